#!/usr/bin/env python3
"""Runs Csmith's programs through amdcc and amdrun, and compares their checksums with the host's.

An even seed is Csmith's C program as it is, run by one work-item. An odd seed is its C++ program with the globals
made members of a struct: 40 work-items each get their own copy with other starting values, so branches diverge.
A program is skipped if it is slow on the host, has too much data, or uses a misaligned pointer.

Each program becomes IR in three ways: clang -O0, clang -O2 before LLVM's passes, and clang -O2. Each IR is compiled
for each processor at -O2, and for processors taken in turn at -O0 and with few registers.

The exit status is 1 after any disagreement, fault, crash or refusal, or if most seeds were skipped.
"""
import argparse
import functools
import re
import shlex
import shutil
import struct
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from tools import BUILD, HERE, TRIPLE, Command, Failure, ProgramFailure, Target, in_parallel, judge_parser, run

CPUS = "gfx700,gfx900,gfx90a,gfx1030,gfx1100"
LANES, ROOM, MOST_STEPS, HOST_SECONDS = 40, 1 << 17, 60_000_000, 3
MAIN = r"int main \(void\)\s*{"
ONE_LANE = "static uint64_t one_lane(unsigned lane, char *room) {"
FORMS = {"O0": ["-O0", "-Xclang", "-disable-O0-optnone"], "raw": ["-O2", "-Xclang", "-disable-llvm-passes"],
         "O2": ["-O2"]}
FEW_REGISTERS = ["-max-vgprs=36", "-max-sgprs=42", "-verify"]
VERDICTS = ["agreed", "wrong", "faulted", "crashed", "refused"]


def source_for_one_lane(text: str) -> str:
    return re.sub(MAIN, f"{ONE_LANE} uint64_t sum = 1;", text)


def source_for_many_lanes(text: str, is_on_stack: bool) -> str:
    head, variables, _, functions = re.split(r"/\* --- (?:GLOBAL VARIABLES|FORWARD DECLARATIONS|FUNCTIONS) --- \*/",
                                             text)
    scalars = re.findall(r"(?m)^(?:static )?(?:volatile )?u?int\d+_t (g_\d+) =", variables)
    stir = "".join(f"if (lane && ((lane * 2654435761u + {index * 40503}u) * 2246822519u >> 29) < 3) "
                   f"{name} ^= lane >> {index % 3};\n" for index, name in enumerate(scalars))
    functions = re.sub(MAIN, "uint64_t checksum(unsigned lane) { uint64_t sum = 1;\n" + stir, functions)
    members = re.sub(r"(?m)^static ", "", variables + functions)
    make = "Program own, *p = &own;" if is_on_stack else "Program *p = new (room + lane * ROOM) Program;"
    return (f"{head}namespace {{ struct Program {{\n{members}\n}}; }}\n"
            f"{ONE_LANE} if (sizeof(Program) > ROOM / 4) __builtin_trap();\n"
            f"{make} return p->checksum(lane); }}\n")


@dataclass
class Program:
    seed: int
    folder: Path

    @property
    def lanes(self) -> int:
        return LANES if self.seed % 2 else 1

    @property
    def is_in_global_memory(self) -> bool:
        return self.seed % 4 == 3

    @property
    def source(self) -> Path:
        return self.folder / ("program.cpp" if self.lanes > 1 else "program.c")

    def clang(self, *flags: str | Path) -> None:
        run(["clang-19", "-w", "-Wno-narrowing", "-fsigned-char", "-fno-strict-aliasing", "-fno-exceptions",
             f"-I{HERE}/csmith", "-I/usr/include/csmith", f"-DROOM={ROOM}", f"-DLANES={self.lanes}", self.source,
             *flags])

    def generate(self, flags: list[str]) -> None:
        csmith = ["csmith", "--seed", str(self.seed), "--no-argc", "--max-funcs", str(3 + self.seed // 2 % 6), *flags]
        if self.lanes > 1:
            text = run([*csmith, "--lang-cpp", "--cpp11"], seconds=120, folder=self.folder)
            text = source_for_many_lanes(text, not self.is_in_global_memory)
        else:
            text = source_for_one_lane(run(csmith, seconds=120, folder=self.folder))
        self.source.write_text(text + '#include "entry.h"\n')

    def run_on_host(self) -> bool:
        """Returns whether the program is fit to use."""
        host = self.folder / "host"
        self.clang("-finstrument-functions", "-fsanitize=alignment", "-fsanitize-trap=alignment", "-o", host)
        try:
            checksums = map(int, run([host], seconds=HOST_SECONDS).split())
        except Failure:
            return False
        (self.folder / "expected.bin").write_bytes(struct.pack(f"<{self.lanes}Q", *checksums))
        return True

    def to_ir(self, form: str) -> Path:
        ir = self.folder / f"{form}.ll"
        self.clang(*FORMS[form], f"--target={TRIPLE}", "-nogpulib", "-ffreestanding", "-fvisibility=hidden", "-S",
                   "-emit-llvm", "-o", ir)
        return ir

    def judge(self, compiler: Command, amdrun: Path) -> tuple[str, str]:
        """Returns one of VERDICTS, and its cause."""
        code, out = self.folder / "code.hsaco", self.folder / "out.bin"
        try:
            run([*compiler, "-o", code])
        except Failure as failure:
            cause = str(failure)
            is_refusal = isinstance(failure, ProgramFailure) and failure.status == 1 and "internal error" not in cause
            return "refused" if is_refusal else "crashed", cause.split("error: ", 1)[-1]
        room = f"out:/dev/null:{ROOM * self.lanes}" if self.is_in_global_memory else "null"
        try:
            run([amdrun, code, "--kernel", "checksums", "--grid", str(self.lanes), "--block", str(self.lanes),
                 "--max-steps", str(MOST_STEPS), "--seed", str(self.seed), f"out:{out}:{8 * self.lanes}", room])
        except Failure as failure:
            return "faulted", str(failure)
        return "agreed" if out.read_bytes() == (self.folder / "expected.bin").read_bytes() else "wrong", ""


def settings(targets: list[Target], turn: int, is_full: bool) -> Iterator[list[str]]:
    for index, target in enumerate(targets):
        wave64 = ["-mattr=+wavefrontsize64"] if turn % 2 and not target.is_wave64 else []
        yield [*target.flags, "-O2", *wave64]
        if is_full or index == turn % len(targets):
            yield [*target.flags, "-O0"]
        if is_full or index == (turn + 1) % len(targets):
            yield [*target.flags, "-O2", *FEW_REGISTERS]


def try_seed(options: argparse.Namespace, seed: int) -> tuple[list[str], Counter[str]]:
    """Returns the lines to print, and the count of each verdict."""
    lines: list[str] = []
    tally: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as folder:
        program = Program(seed, Path(folder))
        try:
            program.generate(options.csmith)
            if not program.run_on_host():
                return [], Counter(["skipped"])
        except Failure as failure:
            return [f"seed {seed}: {failure}"], tally
        refusals = set()
        for turn, form in enumerate(FORMS, seed):
            try:
                ir = program.to_ir(form)
            except Failure as failure:
                lines.append(f"seed {seed} {form}: {failure}")
                continue
            for flags in settings(options.cpus, turn, options.full):
                verdict, cause = program.judge([options.amdcc, *flags, *options.flags, ir], options.amdrun)
                tally[verdict] += 1
                if verdict != "agreed" and cause not in refusals:
                    lines.append(f"seed {seed} {form} {' '.join(flags)}: {verdict} {cause}")
                if verdict == "refused":
                    refusals.add(cause)
        if lines and options.keep:
            shutil.copytree(folder, options.keep / str(seed), dirs_exist_ok=True)
    return lines, tally


def main() -> None:
    parser = judge_parser(__doc__, CPUS)
    parser.add_argument("--amdrun", default=BUILD / "amdrun")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, required=True)
    parser.add_argument("--full", action="store_true", help="-O0 and few registers on every processor")
    parser.add_argument("--csmith", default="", type=shlex.split, help="more for Csmith: --csmith=--no-bitfields")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="leave each failing seed's files in DIR/SEED")
    options = parser.parse_args()

    tally: Counter[str] = Counter()
    has_failed = False
    seeds = range(options.first, options.first + options.count)
    for lines, counts in in_parallel(functools.partial(try_seed, options), seeds, options.jobs):
        for line in lines:
            print(line, flush=True)
            has_failed = True
        tally += counts
    print(f"{len(seeds)} seeds, {tally['skipped']} skipped;", ", ".join(f"{tally[name]} {name}" for name in VERDICTS))
    sys.exit(has_failed or not tally["agreed"] or 2 * tally["skipped"] > len(seeds))


if __name__ == "__main__":
    main()
