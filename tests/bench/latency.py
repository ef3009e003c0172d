#!/usr/bin/env python3
"""Time the library from text to a code object, as a JIT uses it, beside opt -O2 and llc without their start-up."""
import argparse
import statistics
import tempfile
from pathlib import Path

from measure import CODE_OBJECT, cpu_seconds, library_seconds

TRIPLE = "-mtriple=amdgcn-amd-amdhsa"


def llvm_seconds(version: str, cpu: str, source: Path, work: Path) -> float:
    optimise = [f"opt-{version}", "-O2", TRIPLE, f"-mcpu={cpu}", str(source), "-o", str(work / "a.bc")]
    generate = [f"llc-{version}", TRIPLE, f"-mcpu={cpu}", "-filetype=obj", str(work / "a.bc"), "-o", "/dev/null"]
    return cpu_seconds(optimise, 3) + cpu_seconds(generate, 3)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kernels", type=Path, help="a folder of unoptimised .ll files")
    parser.add_argument("--build", type=Path, default=Path("build"), help="the folder with libamdcc.so")
    parser.add_argument("--llvm", default="19")
    parser.add_argument("--cpu", default="gfx1100")
    options = parser.parse_args()

    sources = sorted(options.kernels.glob("*.ll"))
    calls = library_seconds(options.build / "libamdcc.so", options.cpu, CODE_OBJECT, sources)
    ratios = []
    with tempfile.TemporaryDirectory() as work:
        start_up = llvm_seconds(options.llvm, options.cpu, Path("/dev/null"), Path(work))
        for source, ours in zip(sources, calls, strict=True):
            theirs = llvm_seconds(options.llvm, options.cpu, source, Path(work)) - start_up
            ratios.append(theirs / ours)
            print(f"{source.stem:24}{ours * 1e3:8.2f} ms{theirs * 1e3:8.1f} ms{ratios[-1]:7.1f}x", flush=True)
    print(f"medians: {statistics.median(calls) * 1e3:.2f} ms, {statistics.median(ratios):.1f} times as fast")


if __name__ == "__main__":
    main()
