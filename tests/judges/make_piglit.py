#!/usr/bin/env python3
"""Turns a sample of piglit's OpenCL program tests into cases for run_cases.py, with piglit's expected results.

The programs come from Debian's piglit package, which is downloaded and not installed, so apt's lists must be current.
Needs clang-19, llvm-19 and libclc-19.
"""
import array
import functools
import hashlib
import json
import math
import os
import random
import re
import struct
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from case_files import Argument, Launch, write_case
from tools import HERE, TRIPLE, Failure, in_parallel, new_parser, run

LIBCLC = Path("/usr/lib/clc/amdgcn--amdhsa.bc")
CLANG = ["clang-19", "-x", "cl", f"--target={TRIPLE}", "-nogpulib", "-mcode-object-version=5", "-emit-llvm", "-w",
         "-Dmad_hi(a,b,c)=(mul_hi(a,b)+(c))"]  # libclc has mad_hi only as a macro.
CPUS_THAT_LLC_MUST_TAKE = ["gfx700", "gfx90a", "gfx1100"]
WRITTEN, GENERATED = "tests/cl/program/execute", "generated_tests/cl"

# These families repeat one test for many types, so only one program in N is taken.
ONE_IN = {"store": 4, "vload": 2, "vstore": 2, "misc": 2}
CLOBBER_STACK_POINTER = {"call-clobbers-amdgcn", "amdgcn-callee-saved-registers"}
# Kernels whose launches are wrong in piglit. Its own check misses the first kind, because there an expected NaN or
# infinity accepts any number.
FAULTY_KERNELS = {
    "wrong NaN or infinity expected": r"fdiv_4_y_f\d+|test_\d+_(copysign|fmod|pow|tgamma)_float",
    "runs past its buffers": r"v_bswap_v2u16|v_clz_u16|v_firstbit_u16|constant_load_global_store_1"
                             r"|opencl_pmk_kernel|vload(_half)?3_(local|private)_offset",
}

TYPES = {"char": "i8", "uchar": "u8", "short": "i16", "ushort": "u16", "int": "i32", "uint": "u32", "long": "i64",
         "ulong": "u64", "half": "f16", "float": "f32", "double": "f64"}
ARGUMENT = re.compile(r"(\d+)\s+(buffer\s+)?([a-z]+)(\d*)(?:\[(\d+)\])?\s+(.*?)(?:\s+tolerance\s+(\S+)(\s+ulp)?)?")
ANY_VALUE = 1 << 24  # The tolerance with which piglit accepts every result.
UNWRITTEN = "cd"  # Fills output buffers, so that a missing store shows.
LARGEST_GROUP = 256


class Program(NamedTuple):
    name: str
    path: Path
    also_unoptimised: bool


@dataclass
class Section:
    """A [config] or [test] section of a program's header."""
    keys: dict[str, str] = field(default_factory=dict)
    inputs: list[str] = field(default_factory=list)
    outputs: list[str] = field(default_factory=list)


class Declared(NamedTuple):
    """An arg_in or arg_out line."""
    position: int
    is_buffer: bool
    size: int
    data: str | None
    comparison: Argument


def download(work: Path) -> Path:
    run(["apt-get", "-qq", "download", "piglit"], folder=work)
    run(["sh", "-c", f"dpkg-deb --fsys-tarfile piglit_*.deb | tar x --wildcards '*/{WRITTEN}/*' '*/{GENERATED}/*'"],
        folder=work)
    return next(work.glob("usr/lib/*/piglit"))


def stable_hash(text: str) -> int:
    return int.from_bytes(hashlib.sha256(text.encode()).digest()[:8], "little")


def sample(root: Path) -> Iterator[Program]:
    """Two programs in three, and fewer of the repetitive ones."""
    for top in WRITTEN, GENERATED:
        for path in sorted((root / top).rglob("*")):
            name = re.sub(r"-1\.\d\.generated$", "", path.stem).replace(".", "-")
            is_drawn = stable_hash(name) % 3 and not stable_hash(f"sample {name}") % ONE_IN.get(path.parent.name, 1)
            if is_drawn and path.suffix in (".cl", ".program_test") and name not in CLOBBER_STACK_POINTER:
                yield Program(name, path, top == WRITTEN)


def read_program(path: Path) -> tuple[str, Section, list[Section]]:
    """Returns the source, the configuration and the tests."""
    source = path.read_text()
    header = re.findall(r"(?s)/\*!(.*)!\*/", source)[0] if path.suffix == ".cl" else source
    sections = []
    for line in re.sub(r"\\[ \t]*\n", "", re.sub("#.*", "", header)).splitlines():
        key, _, value = (part.strip() for part in line.partition(":"))
        if key.startswith("["):
            sections.append(Section())
        elif key == "arg_in":
            sections[-1].inputs.append(value)
        elif key == "arg_out":
            sections[-1].outputs.append(value)
        elif key:
            sections[-1].keys[key] = value
    config, *tests = sections
    if "program_source_file" in config.keys:
        source = (path.parent / config.keys["program_source_file"]).read_text()
    if "need_image_support" in config.keys or re.search(r"\b(printf|image\dd_t|sampler_t)\b", source):
        raise Failure("images, samplers or printf")
    return source, config, [Section(config.keys | test.keys, test.inputs, test.outputs) for test in tests]


def encode(word: str, kind: str) -> bytes:
    """The bytes of a number that is written as in C."""
    bits = int(kind[1:])
    if not kind.startswith("f"):
        integer = int(word, 8 if re.fullmatch(r"[+-]?0\d+", word) else 0)
        return (integer % (1 << bits)).to_bytes(bits // 8, "little")
    number = float.fromhex(word) if "x" in word.lower() else float(word)
    if bits == 16:  # piglit truncates, and its out-of-range filler 0xdeadp1 becomes a NaN.
        double = int.from_bytes(struct.pack("<d", number), "little")
        exponent = min(max((double >> 52 & 0x7ff) - 1023 + 15, 0), 31)
        return struct.pack("<H", double >> 63 << 15 | exponent << 10 | double >> 42 & 0x3ff)
    return array.array("f" if bits == 32 else "d", [number]).tobytes()


def read_argument(text: str) -> Declared:
    if not (found := ARGUMENT.fullmatch(text)):
        raise Failure(f"unknown form of argument: {text}")
    position, buffer, base, width, length, values, tolerance, ulp = found.groups()
    kind, used, count = TYPES[base], int(width or 1), int(length or 1)
    stored, element_size = 4 if used == 3 else used, int(kind[1:]) // 8
    size, words = count * stored * element_size, values.split()
    if words[0].lower() == "null":
        data = None
    elif words[0].lower() == "random":
        data = random.Random(text).randbytes(size).hex()
    else:
        repeats = words[0].lower() == "repeat"
        elements = [encode(word, kind) for word in (words[1:] if repeats else words)]
        if not repeats and len(elements) != count * used:
            raise Failure("wrong number of values")
        data = b"".join(elements[(index * used + lane) % len(elements)] if lane < used else bytes(element_size)
                        for index in range(count) for lane in range(stored)).hex()
    comparison = Argument(type=kind, tolerance=json.loads(tolerance or "0"), ulp=bool(ulp))
    if used != stored:
        comparison["lanes"] = [used, stored]
    return Declared(int(position), bool(buffer), size, data, comparison)


def make_arguments(test: Section, parameters: list[str]) -> list[Argument]:
    arguments: dict[int, Argument] = {}
    for position, is_buffer, size, data, _ in map(read_argument, test.inputs):
        if data is not None:
            arguments[position] = Argument(buffer=data) if is_buffer else Argument(value=data)
        elif "addrspace(3)" in parameters[position]:
            # For a null buffer piglit asks for the size of a handle.
            arguments[position] = Argument(local=max(size, 8) if is_buffer else size)
        else:
            arguments[position] = Argument()
    for position, _, size, data, comparison in map(read_argument, test.outputs):
        argument = arguments.setdefault(position, Argument(buffer=UNWRITTEN * size))
        if data is not None and comparison["tolerance"] < ANY_VALUE:
            comparison["buffer"], comparison["expect"] = argument["buffer"], data
            arguments[position] = comparison
    if sorted(arguments) != list(range(len(parameters))):
        raise Failure("the arguments don't fit the kernel")
    if not any("expect" in argument for argument in arguments.values()):
        raise Failure("no result is checked")
    return [arguments[position] for position in sorted(arguments)]


def make_launch(test: Section, ir: str) -> Launch:
    dims, kernel = int(test.keys.get("dimensions", 1)), test.keys["kernel_name"]

    def extent(key: str, default: int) -> list[int]:
        words = test.keys.get(key, "null").lower().split()
        return [int(words[axis]) if axis < dims and words != ["null"] else default for axis in range(3)]

    grid, block = extent("global_size", 1), extent("local_size", 1)
    if any(extent("global_offset", 0)):
        raise Failure("a global offset")
    if math.prod(block) > LARGEST_GROUP:
        raise Failure("too large a work-group")
    if test.keys.get("expect_test_fail") in ("true", "1"):
        raise Failure("meant to fail")
    for fault, kernels in FAULTY_KERNELS.items():
        if re.fullmatch(kernels, kernel):
            raise Failure(fault)
    parameters = re.findall(rf"(?m)^define .*amdgpu_kernel void @{kernel}\((.*)\)", ir)[0].split(", ")
    return Launch(name=test.keys.get("name", kernel), kernel=kernel, dims=dims, grid=grid, block=block,
                  args=make_arguments(test, parameters))


def make_ir(source: str, config: Section, level: str, builtins: Path) -> str:
    standard = "CL2.0" if config.keys.get("clc_version_min") == "20" else "CL1.2"
    link = [word for library in (builtins, LIBCLC)
            for word in ("-Xclang", "-mlink-builtin-bitcode", "-Xclang", str(library))]
    ir = run([*CLANG, level, f"-cl-std={standard}", *config.keys.get("build_options", "").split(), *link, "-S", "-o-",
              "-"], source)
    ir = re.sub(r' "(target-cpu|target-features|amdgpu-waves-per-eu)"="[^"]*"', "", ir)
    if missing := re.search(r"(?m)^declare [^@]*@(?!llvm\.)([^(]*)", ir):
        raise Failure(f"{missing[1]} is undefined")
    for cpu in CPUS_THAT_LLC_MUST_TAKE:
        run(["llc-19", "-O2", f"-mcpu={cpu}", "-filetype=null"], ir)
    return ir


def convert(folder: Path, builtins: Path, program: Program) -> list[str]:
    """Writes a program's cases, and returns what it had to leave out."""
    left_out, launches = [], []
    name = program.name
    try:
        source, config, tests = read_program(program.path)
        ir = make_ir(source, config, "-O2", builtins)
        for test in tests:
            try:
                launches.append(make_launch(test, ir))
            except Failure as reason:
                left_out.append(f"{name} [{test.keys.get('name')}]: {reason}")
        if not launches:
            raise Failure("no launch is left")
        write_case(folder / f"{name}.ll", ir, launches)
        if program.also_unoptimised:
            name += ".O0"
            (folder / f"{name}.ll").write_text(make_ir(source, config, "-O0", builtins))
    except Failure as reason:
        left_out.append(f"{name}: {reason}")
    return left_out


def make_piglit(folder: Path, processes: int) -> None:
    """LEFT-OUT, beside the cases, gives the reason for each program or launch that makes none."""
    if not LIBCLC.exists():
        raise Failure(f"{LIBCLC} is missing: install libclc-19")
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as work, (folder / "LEFT-OUT").open("w") as log:
        builtins = Path(work, "builtins.bc")
        run([*CLANG, "-O2", "-c", HERE / "piglit_builtins.cl", "-o", builtins])
        programs = sample(download(Path(work)))
        for left_out in in_parallel(functools.partial(convert, folder, builtins), programs, processes):
            log.writelines(line + "\n" for line in left_out)


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--jobs", default=os.cpu_count(), type=int)
    options = parser.parse_args()
    make_piglit(options.folder, options.jobs)


if __name__ == "__main__":
    main()
