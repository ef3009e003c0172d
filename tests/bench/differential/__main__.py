"""Runs real kernels through llc's code and amdcc's on the same generated inputs, and compares their memory.

A kernel counts only if llc's code finishes and writes something, whatever the junk and the order of waves. Floats may
differ by 1e-3 (half: 2e-2, double: 1e-9), absolutely or relatively. The cycles are amdrun's model, not a GPU's."""

import argparse
import dataclasses
import hashlib
import json
import shlex
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from kernels import Kernel, add_division_checks, add_probe, define_undef, read_kernels
from launches import Launch, Runner, difference
from search import STEP_LIMIT, Search, is_repeatable, passes_audit

TRIPLE = "-mtriple=amdgcn-amd-amdhsa"
SEARCH_RULES = "".join((Path(__file__).parent / name).read_text() for name in ("search.py", "launches.py"))


class ToolError(Exception):
    pass


@dataclass
class Result:
    skipped: str = ""
    problem: str = ""
    notes: list[str] = dataclasses.field(default_factory=list)
    ours: dict[str, int] = dataclasses.field(default_factory=dict)  # What amdrun's --stats printed.
    theirs: dict[str, int] = dataclasses.field(default_factory=dict)

    def ratio(self) -> float:
        return self.ours["cycles"] / self.theirs["cycles"]


def run_tool(*command: str | Path) -> None:
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    if done.returncode:
        raise ToolError(f"{Path(command[0]).name} exited with {done.returncode}: {done.stderr.strip()[:200]}")


def digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:24]


class Comparison:
    def __init__(self, options: argparse.Namespace, work: Path) -> None:
        self.options, self.work = options, work
        self.our_runner = Runner(options.amdrun, work)
        # llc misses a few hazards, which changes nothing that an emulator computes.
        self.runner = Runner(options.amdrun, work, ("--ignore-hazards",))
        self.compiled = ""
        self.target = [f"-mcpu={options.cpu}", *([f"-mattr={options.mattr}"] if options.mattr else [])]

    def source_file(self, text: str) -> Path:
        path = self.work / "in.ll"
        path.write_text(text)
        return path

    def their_code(self, text: str, level: str = "-O2") -> Path:
        optimiser = [self.options.opt] if self.options.opt and level != "-O0" else []
        code: Path = self.options.cache / f"{digest(text, self.options.peer, *self.target, level, *optimiser)}.hsaco"
        if not code.exists():
            source = self.source_file(text)
            if optimiser:
                run_tool(*optimiser, level, "-S", TRIPLE, *self.target, source, "-o", source)
            flags = [level, "-filetype=obj", "-amdhsa-code-object-version=5", TRIPLE, *self.target]
            run_tool(self.options.peer, *flags, source, "-o", self.work / "theirs.o")
            run_tool(self.options.linker, "-shared", self.work / "theirs.o", "-o", code)
        return code

    def our_code(self, text: str) -> Path:
        code = self.work / "ours.hsaco"
        if text != self.compiled:
            self.compiled = ""
            flags = [*self.target, *shlex.split(self.options.flags), "-filetype=hsaco"]
            run_tool(self.options.amdcc, *flags, self.source_file(text), "-o", code)
            self.compiled = text
        return code

    def audit_code(self, text: str) -> Path:
        return self.their_code(add_division_checks(text), "-O0")

    def find_launch(self, text: str, kernel: Kernel, audited: bool) -> Launch | str:
        """A launch, or why there is none. One search serves all targets."""
        record = self.options.cache / f"{digest(text, kernel.name + '!' * audited, SEARCH_RULES)}.json"
        if not record.exists():
            search = Search(self.runner, self.their_code(text), kernel, self.audit_code(text) if audited else None)
            launch = search.find()
            record.write_text(json.dumps(dataclasses.asdict(launch) if launch else search.reason))
        found = json.loads(record.read_text())
        return found if isinstance(found, str) else Launch(**found)

    def run_both(self, text: str, kernel: Kernel, launch: Launch) -> Result:
        theirs = self.runner.run(self.their_code(text), kernel, launch, 4 * STEP_LIMIT)
        if theirs.error or not theirs.written:
            return Result(skipped=theirs.error or "it writes nothing")
        try:
            ours = self.our_runner.run(self.our_code(text), kernel, launch, 100 * STEP_LIMIT)
        except ToolError as error:
            return Result(problem=str(error))
        problem = ours.error or difference(kernel, launch, ours, theirs)
        if problem and not is_repeatable(self.runner, self.their_code(text), kernel, launch, theirs):
            return Result(skipped="its results are not repeatable on this target")
        return Result(problem=problem, ours=ours.stats, theirs=theirs.stats, notes=["probed"] * kernel.probed)

    def compare(self, text: str, kernel: Kernel, audited: bool = False) -> Result:
        launch = self.find_launch(text, kernel, audited)
        if isinstance(launch, str):
            if kernel.probed or kernel.uses_floats:
                return Result(skipped=launch)
            probed = add_probe(text, kernel.name)
            return self.compare(probed, next(k for k in read_kernels(probed) if k.name == kernel.name), audited)

        result = self.run_both(text, kernel, launch)
        # Two right compilers may differ where the IR leaves the result open, so a difference has that ruled out.
        if not result.problem or not result.ours:
            return result
        if not audited and not passes_audit(self.runner, self.audit_code(text), kernel, launch):
            return self.compare(text, kernel, audited=True)
        if define_undef(text) != text:
            defined = self.run_both(define_undef(text), kernel, launch)
            if not defined.problem and not defined.skipped:
                return dataclasses.replace(defined, notes=[*defined.notes, "undef as 0"])
        return result


def print_result(name: str, result: Result) -> None:
    name += "".join(f" ({note})" for note in result.notes)
    if result.skipped or result.problem:
        print("SKIP" if result.skipped else "FAIL", name, result.skipped or result.problem, flush=True)
        return
    covered = f"{result.theirs['distinct instructions']:6} covered"
    figures = (f"{key} {result.ours[key]:8} /{result.theirs[key]:8}" for key in ("instructions", "cycles"))
    print(f"{name:56}", covered, *figures, f"{result.ratio():6.2f}x", sep="  ", flush=True)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="differential", description=__doc__)
    parser.add_argument("paths", nargs="+", type=Path, help=".ll files, or folders of them")
    parser.add_argument("--cpu", default="gfx90a")
    parser.add_argument("--mattr", default="", help="for both compilers, as --mattr=+wavefrontsize64")
    parser.add_argument("--flags", default="", help="more flags for amdcc, as --flags=-O0")
    parser.add_argument("--kernel", help="compare only kernels of this name")
    parser.add_argument("--amdcc", type=Path, default=Path("build/amdcc"))
    parser.add_argument("--amdrun", type=Path, default=Path("build/amdrun"))
    parser.add_argument("--peer", default="llc-22")
    parser.add_argument("--opt", help="optimise the peer's input first with this program, such as opt-19")
    parser.add_argument("--linker", default="ld.lld-19")
    parser.add_argument("--cache", type=Path, default=Path("build/differential"), help="for llc's code and the inputs")
    parser.add_argument("--keep", type=Path, help="work in this folder, and leave the last amdrun command there")
    return parser.parse_args()


def main() -> int:
    options = parse_options()
    options.cache.mkdir(parents=True, exist_ok=True)
    sources = [file for path in options.paths for file in (sorted(path.glob("*.ll")) if path.is_dir() else [path])]
    results = []
    with tempfile.TemporaryDirectory() as temporary:
        work = options.keep or Path(temporary)
        work.mkdir(parents=True, exist_ok=True)
        comparison = Comparison(options, work)
        for source in sources:
            text = source.read_text()
            for kernel in read_kernels(text):
                if options.kernel not in (None, kernel.name):
                    continue
                try:
                    results.append(comparison.compare(text, kernel))
                except ToolError as error:
                    results.append(Result(skipped=str(error)))
                print_result(f"{source.stem}:{kernel.name}", results[-1])

    counted = [result for result in results if not result.skipped]
    ratios = [result.ratio() for result in counted if not result.problem]
    probed = sum("probed" in result.notes for result in counted)
    print(f"{len(counted)} of {len(results)} kernels compared, {probed} with a probe; {len(ratios)} agree")
    if ratios:
        print(f"modelled cycles: {statistics.geometric_mean(ratios):.3f}x those of {options.peer} (geometric mean)")
    return 0 if counted and len(ratios) == len(counted) else 1


if __name__ == "__main__":
    sys.exit(main())
