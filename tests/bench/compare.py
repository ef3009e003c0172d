#!/usr/bin/env python3
"""Compile suites of .ll files with amdcc and with llc -O2, and compare time, memory and code.

It prints each file's figures on standard error, and then a table with a row for each suite and processor.
"""
import argparse
import math
import re
import statistics
import sys
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from chart import Panel, Strip, draw
from measure import ASSEMBLY, Command, cpu_seconds, library_seconds, peak_mebibytes

NOT_WORK = ("s_delay_alu", "s_clause", "s_wait", "s_nop")
HEADINGS = ["Input", "Target", "Command, times as fast", "Library call", "Without llc's start-up", "Most MiB",
            "Instructions", "Worst file", "Waves", "Files with more scratch"]
# A SIMD's VGPRs for each lane, their granule, and its most waves, by the start of the processor's name.
REGISTER_FILES = {("gfx90a", "gfx94", "gfx95"): (512, 8, 8), ("gfx101",): (1024, 8, 20),
                  ("gfx1100", "gfx1101", "gfx1151", "gfx12"): (1536, 24, 16), ("gfx1",): (1024, 16, 16),
                  ("gfx",): (256, 4, 10)}


@dataclass
class Result:
    seconds: float
    mebibytes: float
    instructions: int
    waves: float
    scratch: int


@dataclass
class File:
    ours: Result
    theirs: Result
    call_seconds: float


def waves(cpu: str, vgprs: int) -> int:
    size, granule, most = next(file for names, file in REGISTER_FILES.items() if cpu.startswith(names))
    return min(most, size // (math.ceil(max(vgprs, 1) / granule) * granule))


def measure(compiler: str | Path, cpu: str, source: Path, output: Path) -> Result:
    command: Command = [compiler, "-O2", f"-mcpu={cpu}", source, "-o", output]
    mebibytes, seconds = peak_mebibytes(command), cpu_seconds(command, 3, patience=0.5)
    text = output.read_text()
    opcodes = re.findall(r"^\s+((?:[sv]|ds|buffer|flat|global|scratch)_\w+)", text, re.M)

    def each(key: str) -> list[int]:
        return [int(value) for value in re.findall(rf"\.{key}:\s*(\d+)", text)]

    return Result(seconds, mebibytes, sum(not opcode.startswith(NOT_WORK) for opcode in opcodes),
                  statistics.geometric_mean(waves(cpu, vgprs) for vgprs in each("vgpr_count") or [0]),
                  sum(each("private_segment_fixed_size")))


def compare(options: argparse.Namespace, folder: Path, cpu: str, output: Path) -> list[File]:
    sources = sorted((folder / cpu if (folder / cpu).is_dir() else folder).glob("*.ll"))
    if not sources:
        sys.exit(f"{folder} has no .ll files for {cpu}")
    calls = library_seconds(options.build / "libamdcc.so", cpu, ASSEMBLY, sources)
    print(f"{cpu + ', amdcc / llc':30}{'call':>7}{'milliseconds':>16}{'MiB':>12}{'instructions':>16}{'waves':>12}"
          f"{'scratch':>14}", file=sys.stderr)
    files = []
    for source, call in zip(sources, calls, strict=True):
        ours, theirs = (measure(compiler, cpu, source, output) for compiler in (options.build / "amdcc", options.llc))
        files.append(File(ours, theirs, call))
        print(f"{source.stem:30}{call * 1e3:7.2f}{ours.seconds * 1e3:8.2f} /{theirs.seconds * 1e3:6.0f}"
              f"{ours.mebibytes:6.1f} /{theirs.mebibytes:4.0f}{ours.instructions:8} /{theirs.instructions:6}"
              f"{ours.waves:5.1f} /{theirs.waves:5.1f}{ours.scratch:7} /{theirs.scratch:5}", file=sys.stderr)
    return files


def summarise(files: list[File], start_up: float) -> list[str]:
    mean = statistics.geometric_mean
    sizes = [file.ours.instructions / file.theirs.instructions for file in files]
    return [f"{mean(file.theirs.seconds / file.ours.seconds for file in files):.0f}",
            f"{mean(file.theirs.seconds / file.call_seconds for file in files):.0f}",
            f"{sum(file.theirs.seconds - start_up for file in files) / sum(file.call_seconds for file in files):.0f}",
            f"{max(file.ours.mebibytes for file in files):.1f} / {max(file.theirs.mebibytes for file in files):.0f}",
            f"{mean(sizes):.2f}", f"{max(sizes):.2f}",
            f"{mean(file.ours.waves / file.theirs.waves for file in files):.2f}",
            f"{sum(file.ours.scratch > 1.1 * file.theirs.scratch + 16 for file in files)} of {len(files)}"]


def print_row(cells: Iterable[str]) -> None:
    print("|", " | ".join(cells), "|")


def chart(suites: dict[str, list[File]], cpu: str, llc: str) -> str:
    times = Panel(f"Milliseconds to compile each file for {cpu}", [1, 10, 100, 1000, 10000], {
        name: [Strip("ours", [file.ours.seconds * 1e3 for file in files]),
               Strip("theirs", [file.theirs.seconds * 1e3 for file in files])] for name, files in suites.items()})
    sizes = Panel("amdcc's instructions over llc's", [0.25, 0.5, 1, 2], {
        name: [Strip("ours", [file.ours.instructions / file.theirs.instructions for file in files])]
        for name, files in suites.items()})
    return draw(times, sizes, {"ours": "amdcc", "theirs": f"{llc} -O2"})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="+", metavar="[NAME=]FOLDER",
                        help="with .ll files, or with a folder of them for each processor")
    parser.add_argument("--build", type=Path, default=Path("build"), help="the folder with amdcc and libamdcc.so")
    parser.add_argument("--llc", default="llc-22")
    parser.add_argument("--cpus", default=["gfx90a"], type=lambda text: text.split(","))
    parser.add_argument("--chart", type=Path, help="an SVG file, to draw the first processor's figures in")
    options = parser.parse_args()

    folders = {suite.partition("=")[0]: Path(suite.rpartition("=")[2]) for suite in options.suites}
    with tempfile.TemporaryDirectory() as work:
        output = Path(work) / "out.s"
        start_up = cpu_seconds([options.llc, "-mtriple=amdgcn-amd-amdhsa", "/dev/null", "-o", output], 5)
        rows = {(name, cpu): compare(options, folder, cpu, output)
                for name, folder in folders.items() for cpu in options.cpus}
    print_row(HEADINGS)
    print_row("---" for _ in HEADINGS)
    for key, files in rows.items():
        print_row([*key, *summarise(files, start_up)])
    if options.chart:
        cpu = options.cpus[0]
        options.chart.write_text(chart({name: rows[name, cpu] for name in folders}, cpu, options.llc))


if __name__ == "__main__":
    main()
