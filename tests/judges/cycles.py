#!/usr/bin/env python3
"""Runs cases through amdcc's code and llc-22's, checks both results, and compares the modelled cycles.

The cases are those that tests/bench/make_triton.py writes, in a folder for each processor. llc gets the options that
Triton gives LLVM. Both inputs lose `inreg`, so that neither preloads arguments. A kernel's hot loop is the one with the
most matrix instructions, and then the longest.
"""
import re
import statistics
import tempfile
from pathlib import Path
from typing import NamedTuple

from case_files import read_launches
from run_cases import check_launch
from tools import BUILD, TRIPLE, Command, Target, ir_files, judge_parser, run

INSTRUCTION = re.compile(r"^\s+((?:[sv]|ds|buffer|flat|global|scratch)_\w+)", re.M)
FAKE_16 = "-mattr=-real-true16"


class Figures(NamedTuple):
    cycles: int
    hot_loop: int
    has_scratch: bool


def hot_loop(assembly: str) -> int:
    lines = assembly.split("\n")
    labels = {label[1]: at for at, line in enumerate(lines) if (label := re.match(r"([.\w]+):", line))}
    loops = [INSTRUCTION.findall("\n".join(lines[labels[branch[1]]:at + 1])) for at, line in enumerate(lines)
             if (branch := re.match(r"\s+s_c?branch\w*\s+([.\w]+)", line)) and labels.get(branch[1], at) < at]
    return max(((sum("mfma" in op or "wmma" in op for op in loop), len(loop)) for loop in loops), default=(0, 0))[1]


def measure(compiler: Command, amdrun: Path, target: Target, source: Path) -> Figures:
    assembly = run([*compiler, *target.flags, "-fp-contract=fast"], source.read_text().replace(" inreg ", " "))
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        run(["llvm-mc-22", f"-triple={TRIPLE}", *target.flags, FAKE_16, "-filetype=obj", "-o", work / "a.o"], assembly)
        run(["ld.lld-19", "-shared", work / "a.o", "-o", work / "a.hsaco"])
        stats = check_launch([amdrun, work / "a.hsaco", "--stats"], read_launches(source)[0], work)
    return Figures(int(re.findall(r"(?m)^cycles: (\d+)", stats)[0]), hot_loop(assembly),
                   bool(re.search(r"\.private_segment_fixed_size:\s*[1-9]", assembly)))


def main() -> None:
    parser = judge_parser(__doc__, "gfx90a,gfx942,gfx950,gfx1100,gfx1201")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--amdrun", default=BUILD / "amdrun")
    options = parser.parse_args()
    compilers = [options.amdcc, *options.flags], ["llc-22", "-O3", FAKE_16]
    for target in options.cpus:
        pairs = [[measure(compiler, options.amdrun, target, source) for compiler in compilers]
                 for source in ir_files([options.folder / target.cpu])]
        cycles = [ours.cycles / theirs.cycles for ours, theirs in pairs]
        loops = [ours.hot_loop / theirs.hot_loop for ours, theirs in pairs if ours.hot_loop and theirs.hot_loop]
        print(f"{target}: {len(pairs)} kernels are right; over llc's, cycles {statistics.geometric_mean(cycles):.3f} "
              f"(at worst {max(cycles):.2f}), hot loops {statistics.geometric_mean(loops):.3f}; "
              f"{sum(ours.has_scratch > theirs.has_scratch for ours, theirs in pairs)} use scratch where llc's don't",
              flush=True)


if __name__ == "__main__":
    main()
