#!/usr/bin/env python3
"""Time the library from text to a code object, as a JIT uses it, beside opt -O2 and llc without their start-up."""
import argparse
import re
import statistics
import subprocess
import tempfile
from pathlib import Path

from measure import cpu_seconds

TRIPLE = "-mtriple=amdgcn-amd-amdhsa"


def library_seconds(amdcc: str, cpu: str, source: Path) -> float:
    """The passes' own total in a new process, so with cold caches and fresh memory."""
    command = [amdcc, f"-mcpu={cpu}", "-time-passes", "-filetype=hsaco", str(source), "-o", "/dev/null"]
    runs = (subprocess.run(command, check=True, capture_output=True, text=True).stderr for _ in range(5))
    return min(float(re.findall(r"([\d.]+) ms +total", times)[0]) for times in runs) / 1e3


def llvm_seconds(version: str, cpu: str, source: Path, work: Path) -> float:
    optimise = [f"opt-{version}", "-O2", TRIPLE, f"-mcpu={cpu}", str(source), "-o", str(work / "a.bc")]
    generate = [f"llc-{version}", TRIPLE, f"-mcpu={cpu}", "-filetype=obj", str(work / "a.bc"), "-o", "/dev/null"]
    return cpu_seconds(optimise, 3) + cpu_seconds(generate, 3)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kernels", type=Path, help="a folder of unoptimised .ll files")
    parser.add_argument("--amdcc", default="build/amdcc")
    parser.add_argument("--llvm", default="19")
    parser.add_argument("--cpu", default="gfx1100")
    options = parser.parse_args()

    rows = []
    with tempfile.TemporaryDirectory() as work:
        start_up = llvm_seconds(options.llvm, options.cpu, Path("/dev/null"), Path(work))
        for source in sorted(options.kernels.glob("*.ll")):
            ours = library_seconds(options.amdcc, options.cpu, source)
            theirs = llvm_seconds(options.llvm, options.cpu, source, Path(work)) - start_up
            rows.append((ours, theirs))
            print(f"{source.stem:24}{ours * 1e3:8.2f} ms{theirs * 1e3:8.1f} ms{theirs / ours:7.1f}x", flush=True)
    print(f"medians: {statistics.median(ours for ours, _ in rows) * 1e3:.2f} ms, "
          f"{statistics.median(theirs / ours for ours, theirs in rows):.1f} times as fast")


if __name__ == "__main__":
    main()
