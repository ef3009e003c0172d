#!/usr/bin/env python3
"""Stands in for hipcc. It asks clang for the jobs that it would run, and runs them with amdcc as the device's back end.

AMDCC_CLANG names clang++, and AMDCC names amdcc.
"""

import os
import re
import subprocess
import sys
import tempfile
from itertools import pairwise
from pathlib import Path

CLANG = os.environ.get("AMDCC_CLANG", "clang++")
AMDCC = os.environ.get("AMDCC", str(Path(__file__).resolve().with_name("amdcc")))
FILE_TYPES = {"-emit-obj": "obj", "-S": "asm"}  # The actions of clang's that generate code.
TAKES_A_FILE = re.compile(r"-(o|I|L|include|M[FTQ]|X\w+)")
WORD = r' "((?:[^"\\]|\\.)*)"'
JOB = re.compile(rf"^(?:{WORD})+$", re.MULTILINE)


def with_hipcc_defaults(arguments: list[str]) -> list[str]:
    """A command that names a GPU has -O3 by default, and its C++ and CUDA sources are HIP."""
    if not any(argument.startswith("--offload-arch") for argument in arguments):
        return arguments
    if any(argument.startswith("-x") for argument in arguments):
        return ["-O3", *arguments]
    result, is_hip = ["-O3"], False
    for before, argument in pairwise(["", *arguments]):
        is_input = not argument.startswith("-") and not TAKES_A_FILE.fullmatch(before)
        if is_input and argument.endswith((".cpp", ".cxx", ".cc", ".cu", ".hip")):
            result, is_hip = [*result, "-x", "hip"], True
        elif is_input and is_hip and re.search(r"\.(c|s|S|o|a|so[.\d]*)$", argument):
            result, is_hip = [*result, "-x", "none"], False
        result.append(argument)
    return result


def values(job: list[str], option: str) -> list[str]:
    return [value for name, value in pairwise(job) if name == option]


def is_for_device(job: list[str]) -> bool:
    return job[1] == "-cc1" and values(job, "-triple")[0].startswith("amdgcn")


def through_amdcc(job: list[str], ir: Path) -> list[list[str]]:
    """The jobs that replace one of clang's."""
    action = next((word for word in job if word in FILE_TYPES), None)
    if not action or not is_for_device(job):
        return [job]
    output = job.index("-o") + 1
    frontend = ["-emit-llvm" if word == action else word for word in job]
    frontend[output] = str(ir)
    backend = [AMDCC, str(ir), "-o", job[output], f"-filetype={FILE_TYPES[action]}"]
    backend += [f"-mcpu={cpu}" for cpu in values(job, "-target-cpu")]
    if features := values(job, "-target-feature"):
        backend.append("-mattr=" + ",".join(features))
    if "-O0" in job:
        backend.append("-O0")
    return [frontend, backend]


def jobs_for(command: list[str], folder: str) -> list[list[str]]:
    """What to run for a command line of clang's. Temporary files go in `folder`."""
    plan = subprocess.run([*command, "-###"], env=os.environ | {"TMPDIR": folder}, capture_output=True)
    text = os.fsdecode(plan.stderr)
    jobs = [[re.sub(r"\\(.)", r"\1", word) for word in re.findall(WORD, line[0])] for line in JOB.finditer(text)]
    if plan.returncode or "-###" in command:
        return [command]
    replaced = [step for job in jobs for step in through_amdcc(job, Path(folder, "device.ll"))]
    if replaced != jobs:
        sys.stderr.writelines(re.findall(r"^\S+: warning: .*\n", text, re.MULTILINE))
        return replaced
    if "-emit-llvm" not in command and any(is_for_device(job) and "-emit-llvm-bc" in job for job in jobs):
        print("amdcc-hipcc: warning: LLVM, not amdcc, will compile this device code when it is linked", file=sys.stderr)
    return [command]


def main() -> int | str:
    with tempfile.TemporaryDirectory(prefix="amdcc-hipcc-") as folder:
        for job in jobs_for([CLANG, *with_hipcc_defaults(sys.argv[1:])], folder):
            if status := subprocess.call(job):
                return status if status > 0 else f"amdcc-hipcc: error: signal {-status} ended {job[0]}"
    return 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except OSError as error:
        sys.exit(f"amdcc-hipcc: error: {error}")
