#!/usr/bin/env python3
"""Compiles cases that come with expected results, runs them in amdrun, and compares.

With no inputs, the cases are piglit's and the tangles, which are made the first time. Code goes through text, llvm-mc
and ld.lld.

--calibrate judges amdrun instead, on llc's code for piglit's cases: LLVM 19's, or 22's for newer processors. Exactly
those in llc_faults.toml must fail, each in the way that is listed.

The exit status is 1 if any result is not the expected one.
"""
import argparse
import functools
import math
import re
import struct
import sys
import tempfile
import tomllib
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from case_files import Argument, Launch, read_launches
from make_piglit import make_piglit
from make_tangles import make_tangles
from tools import BUILD, HERE, TRIPLE, Command, Failure, Target, in_parallel, ir_files, judge_parser, run

CPUS = ("gfx700,gfx803,gfx900,gfx906,gfx908,gfx90a,gfx940,gfx942,gfx950,gfx1010,gfx1030,gfx1100,"
        "gfx1100+wavefrontsize64,gfx1201")
IMPOSSIBLE = {("calls", "gfx700")}  # Its inline assembly needs GFX8.
FORMATS = {"i8": "<b", "u8": "<B", "i16": "<h", "u16": "<H", "i32": "<i", "u32": "<I", "i64": "<q", "u64": "<Q",
           "f16": "<e", "f32": "<f", "f64": "<d"}
FRACTION_BITS_AND_LEAST_EXPONENT = {"f16": (10, -14), "f32": (23, -126), "f64": (52, -1022)}


class KnownFault(NamedTuple):
    """An entry of llc_faults.toml."""
    reason: str
    cpus: list[str]
    cases: list[str]
    symptom: str
    is_hazard: bool = False


@functools.cache
def known_faults() -> dict[tuple[str, str], KnownFault]:
    faults = [KnownFault(**entry) for entry in tomllib.loads((HERE / "llc_faults.toml").read_text())["fault"]]
    return {(case, cpu): fault for fault in faults for case in fault.cases for cpu in fault.cpus}


def elements(data: bytes, kind: str) -> list[float]:
    if kind == "bf16":
        return elements(b"".join(b"\0\0" + data[at:at + 2] for at in range(0, len(data), 2)), "f32")
    return [element for element, in struct.iter_unpack(FORMATS[kind], data)]


def allowed_error(argument: Argument, expected: float) -> float:
    tolerance = argument.get("tolerance", 0)
    if not argument.get("ulp") or not math.isfinite(expected):
        return tolerance
    fraction_bits, least = FRACTION_BITS_AND_LEAST_EXPONENT[argument["type"]]
    exponent = max(math.frexp(expected)[1] - 1, least) if expected else least
    return math.ldexp(tolerance, exponent - fraction_bits)


def check_buffer(argument: Argument, result: bytes) -> None:
    expected = bytes.fromhex(argument["expect"])
    if len(result) < len(expected):
        raise Failure("a buffer came back short")
    used, stored = argument.get("lanes", [1, 1])
    pairs = zip(elements(result, argument["type"]), elements(expected, argument["type"]), strict=False)
    for index, (have, want) in enumerate(pairs):
        if index % stored >= used or have == want or (math.isnan(have) and math.isnan(want)):
            continue
        if not abs(have - want) <= allowed_error(argument, want):
            raise Failure(f"element {index} is {have!r}, not {want!r}")


def pass_argument(argument: Argument, file: Path) -> str:
    if "buffer" in argument:
        file.write_bytes(bytes.fromhex(argument["buffer"]))
        return f"inout:{file}"
    if "value" in argument:
        return f"hex:{argument['value']}"
    return f"local:{argument['local']}" if "local" in argument else "null"


def check_launch(amdrun: Command, launch: Launch, work: Path) -> str:
    """Returns what amdrun prints."""
    grid, block = (",".join(map(str, extent[:launch["dims"]])) for extent in (launch["grid"], launch["block"]))
    arguments = {work / f"argument{index}": argument for index, argument in enumerate(launch["args"])}
    printed = run([*amdrun, "--kernel", launch["kernel"], "--grid", grid, "--block", block,
                   "--dynamic-lds", str(launch.get("dynamic_lds", 0)),
                   *(pass_argument(argument, file) for file, argument in arguments.items())])
    for file, argument in arguments.items():
        if "expect" in argument:
            check_buffer(argument, file.read_bytes())
    return printed


def first_failure(amdrun: Command, source: Path, work: Path) -> str | None:
    for launch in read_launches(source):
        try:
            check_launch(amdrun, launch, work)
        except Failure as failure:
            return f"{launch['name']}: {failure}"
    return None


def build(compiler: str | Path, target: Target, more_flags: list[str], source: Path, work: Path) -> Path:
    flags = target.flags + more_flags
    assembly = run([compiler, *flags, source, "-o", "-"])
    selection = [flag for flag in flags if flag.startswith(("-mcpu", "-mattr"))]
    run([f"llvm-mc-{target.llvm}", f"-triple={TRIPLE}", *selection, "-filetype=obj", "-o", work / "code.o"], assembly)
    run(["ld.lld-19", "-shared", work / "code.o", "-o", work / "code.hsaco"])
    return work / "code.hsaco"


def judge(options: argparse.Namespace, job: tuple[Path, Target]) -> tuple[str, str | None]:
    """Returns "right", "known" or "unexpected", and for the last what happened."""
    source, target = job
    compiler = f"llc-{target.llvm}" if options.calibrate else options.amdcc
    known = known_faults().get((source.stem, target.cpu)) if options.calibrate else None
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        try:
            amdrun = [options.amdrun, build(compiler, target, options.flags, source, work)]
        except Failure as refusal:
            return "unexpected", str(refusal)
        failure = first_failure(amdrun, source, work)
        if options.calibrate and failure and "was a lane mask" in failure:
            # LLVM 19 lacks half of this fix for GFX11's wave64, so too many cases to list meet the hazard.
            amdrun.append("--ignore-hazards")
            failure = first_failure(amdrun, source, work)
            if not known and not failure:
                return "known", None
        if not known:
            return "unexpected" if failure else "right", failure
        if not failure or not re.search(known.symptom, failure):
            return "unexpected", f"{failure or 'it passes'}, but llc_faults.toml says: {known.reason}"
        failure = first_failure([*amdrun, "--ignore-hazards"], source, work) if known.is_hazard else None
        return "unexpected" if failure else "known", failure


def made_once(folder: Path, make: Callable[[Path, int], None], processes: int) -> Path:
    if not folder.exists():
        print(f"making {folder}", flush=True)
        unfinished = folder.with_suffix(".unfinished")
        make(unfinished, processes)
        unfinished.rename(folder)
    return folder


def main() -> None:
    parser = judge_parser(__doc__, CPUS)
    parser.add_argument("inputs", nargs="*", type=Path, help="cases, or folders of them")
    parser.add_argument("--amdrun", default=BUILD / "amdrun")
    parser.add_argument("--calibrate", action="store_true", help="judge amdrun, on llc's code")
    parser.add_argument("--cache", type=Path, default=BUILD / "judges", help="where the cases are kept")
    options = parser.parse_args()

    inputs = options.inputs
    if not inputs:
        inputs = [made_once(options.cache / "piglit", make_piglit, options.jobs)]
        if not options.calibrate:  # llc crashes on some tangles, and miscompiles others.
            inputs.append(made_once(options.cache / "tangles", make_tangles, options.jobs))
    jobs = [(source, target) for source in ir_files(inputs) for target in options.cpus
            if (source.name.split(".")[0], target.cpu) not in IMPOSSIBLE]
    tally: Counter[str] = Counter()
    verdicts = in_parallel(functools.partial(judge, options), jobs, options.jobs)
    for (source, target), (verdict, failure) in zip(jobs, verdicts, strict=True):
        tally[verdict] += 1
        if failure:
            print(f"{source.name} {target}: {failure}", flush=True)
    known = f", {tally['known']} known faults of llc" if options.calibrate else ""
    print(f"{len(jobs)} runs: {tally['right']} right{known}, {tally['unexpected']} unexpected")
    sys.exit(tally["unexpected"] > 0 or not jobs)


if __name__ == "__main__":
    main()
