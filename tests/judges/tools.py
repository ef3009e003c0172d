"""What the judges share: running programs, naming processors, finding inputs and the common options."""
import argparse
import os
import re
import shlex
import subprocess
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple, TypeVar

TRIPLE = "amdgcn-amd-amdhsa"
HERE = Path(__file__).resolve().parent
BUILD = HERE.parent.parent / "build"

Command = Sequence[str | Path]
Job = TypeVar("Job")
Result = TypeVar("Result")


class Failure(Exception):
    """Something went wrong with one input. The message says what."""


class ProgramFailure(Failure):
    def __init__(self, command: Command, status: int, errors: str):
        causes = re.findall(r"(?m)^.*(?:error|ERROR|fault:|\*\*\*|- instruction).*", errors) or errors.splitlines()
        super().__init__(f"{Path(command[0]).name} exited with {status}: {' | '.join(causes[:3])[:400]}")
        self.status = status


def run(command: Command, text: str = "", *, seconds: int = 600, folder: Path | None = None) -> str:
    """Gives a program `text`, and returns what it prints."""
    try:
        done = subprocess.run(command, input=text, capture_output=True, errors="replace", timeout=seconds, cwd=folder)
    except subprocess.TimeoutExpired:
        raise Failure(f"{Path(command[0]).name} took over {seconds} s") from None
    if done.returncode:
        raise ProgramFailure(command, done.returncode, done.stderr)
    return done.stdout


def in_parallel(work: Callable[[Job], Result], jobs: Iterable[Job], processes: int) -> Iterator[Result]:
    pool = ProcessPoolExecutor(processes)
    try:
        yield from pool.map(work, jobs)
    finally:
        pool.shutdown(cancel_futures=True)


class Target(NamedTuple):
    """A processor with features, written as gfx1100+wavefrontsize64 or gfx90a-xnack."""
    cpu: str
    features: tuple[str, ...] = ()

    @staticmethod
    def parse(text: str) -> "Target":
        cpu, *features = re.split(r"(?=\+|-xnack)", text)
        return Target(cpu, tuple(features))

    def __str__(self) -> str:
        return self.cpu + "".join(self.features)

    @property
    def generation(self) -> int:
        return int(self.cpu[3:5] if self.cpu.startswith("gfx1") else self.cpu[3])

    @property
    def llvm(self) -> int:
        """The version of LLVM whose assembler its text is for."""
        return 22 if self.cpu in ("gfx950", "gfx1153") or self.generation >= 12 or "generic" in self.cpu else 19

    @property
    def is_wave64(self) -> bool:
        return self.generation < 10 or "+wavefrontsize64" in self.features

    @property
    def flags(self) -> list[str]:
        return [f"-mcpu={self.cpu}"] + ([f"-mattr={','.join(self.features)}"] if self.features else [])


def vector(count: int, element: str) -> str:
    return f"<{count} x {element}>"


def ir_files(paths: Iterable[Path]) -> list[Path]:
    """The files named, and the IR under the folders named."""
    files = []
    for path in paths:
        files += sorted(file for file in path.rglob("*") if file.suffix in (".ll", ".ir")) if path.is_dir() else [path]
    return files


def new_parser(description: str) -> argparse.ArgumentParser:
    return argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)


def judge_parser(description: str, cpus: str) -> argparse.ArgumentParser:
    """A parser with the options that every judge takes."""
    parser = new_parser(description)
    parser.add_argument("--amdcc", default=BUILD / "amdcc")
    parser.add_argument("--cpus", default=cpus, type=lambda text: [Target.parse(word) for word in text.split(",")],
                        help="processors, each with any +features; by default %(default)s")
    parser.add_argument("--flags", default="", type=shlex.split, help="more options for the compiler: --flags=-O0")
    parser.add_argument("--jobs", default=os.cpu_count(), type=int)
    return parser
