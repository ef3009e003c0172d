#!/usr/bin/env python3
"""Compile each .ll file of a folder with amdcc and with llc -O2, and compare time, memory and code."""
import argparse
import re
import statistics
import tempfile
from dataclasses import dataclass
from pathlib import Path

from measure import Command, cpu_seconds, peak_mebibytes

NOT_WORK = {"s_delay_alu", "s_clause", "s_waitcnt", "s_nop"}


@dataclass
class Result:
    seconds: float
    mebibytes: float
    instructions: int
    vgprs: int
    scratch: int


def measure(command: Command, output: Path, repeats: int) -> Result:
    seconds, mebibytes = cpu_seconds(command, repeats), peak_mebibytes(command)
    text = output.read_text()
    opcodes = re.findall(r"^\s+((?:[sv]|ds|buffer|flat|global|scratch)_\w+)", text, re.M)

    def total(key: str) -> int:
        return sum(map(int, re.findall(rf"\.{key}:\s*(\d+)", text)))

    return Result(seconds, mebibytes, sum(opcode not in NOT_WORK for opcode in opcodes), total("vgpr_count"),
                  total("private_segment_fixed_size"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="a folder that make_corpus.py wrote, or any other with .ll files")
    parser.add_argument("--amdcc", default="build/amdcc")
    parser.add_argument("--llc", default="llc-22")
    parser.add_argument("--cpu", default="gfx90a")
    options = parser.parse_args()

    print(f"{'amdcc / llc':24}{'milliseconds':>18}{'MiB':>14}{'instructions':>16}{'VGPRs':>12}{'scratch':>14}")
    rows = []
    with tempfile.TemporaryDirectory() as work:
        output = Path(work) / "out.s"
        for source in sorted(options.corpus.glob("*.ll")):
            arguments = ["-O2", f"-mcpu={options.cpu}", source, "-o", output]
            ours = measure([options.amdcc, *arguments], output, 5)
            theirs = measure([options.llc, *arguments], output, 1)
            rows.append((ours, theirs))
            print(f"{source.stem:24}{ours.seconds * 1e3:10.2f} /{theirs.seconds * 1e3:6.0f}"
                  f"{ours.mebibytes:8.1f} /{theirs.mebibytes:4.0f}{ours.instructions:8} /{theirs.instructions:6}"
                  f"{ours.vgprs:6} /{theirs.vgprs:4}{ours.scratch:7} /{theirs.scratch:5}", flush=True)

    speed = statistics.geometric_mean(theirs.seconds / ours.seconds for ours, theirs in rows)
    size = statistics.geometric_mean(ours.instructions / theirs.instructions for ours, theirs in rows)
    print(f"geometric means: {speed:.1f} times as fast, with {size:.3f} times the instructions")
    print(f"most memory: {max(ours.mebibytes for ours, _ in rows):.1f} MiB, "
          f"and {max(theirs.mebibytes for _, theirs in rows):.0f} MiB for {options.llc}")


if __name__ == "__main__":
    main()
