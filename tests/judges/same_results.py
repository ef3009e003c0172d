#!/usr/bin/env python3
"""Runs gfx950's or GFX12's own intrinsics on random data, as amdcc and llc-22 compile them, and compares the bits.

Both run in amdrun, so this judges which instruction and operands an intrinsic gets, and not what the instruction does.
Each call is made twice: with operands that differ between lanes, and with uniform ones.
"""
import argparse
import itertools
import random
import re
import struct
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from tools import BUILD, TRIPLE, Target, judge_parser, run, vector

LANES, SLOT, OPERANDS = 64, 128, 5
TYPES = {"f32": "float", "f16": "half", "bf16": "bfloat"}
BYTES, HALVES = [f"i32 {byte}" for byte in range(4)], ["i1 0", "i1 1"]
LDS, GLOBAL, SCALES = "ptr addrspace(3)", "ptr addrspace(1)", "scales"
ADDRESSES = {LDS: f"{LDS} %place", GLOBAL: f"{GLOBAL} %global"}

# Values that neither overflow nor are NaNs, which would hide a wrong operand.
ELEMENTS: dict[str, Callable[[random.Random], bytes]] = {
    "float": lambda rng: struct.pack("<f", rng.uniform(-6, 6)),
    "half": lambda rng: struct.pack("<e", rng.uniform(-6, 6)),
    "bfloat": lambda rng: struct.pack("<f", rng.uniform(-6, 6))[2:],
    SCALES: lambda rng: bytes([rng.randrange(124, 131)]),
    "i": lambda rng: bytes([rng.randrange(256) & 0xbb]),
}


class Call(NamedTuple):
    name: str
    result: str
    arguments: tuple[str, ...]  # Each is a constant, or the type of a value to load.


def calls(name: str, result: str, *arguments: str | list[str]) -> list[Call]:
    """One for each choice from the lists."""
    choices = (given if isinstance(given, list) else [given] for given in arguments)
    return [Call(name, result, chosen) for chosen in itertools.product(*choices)]


def conversions(wide: str, kind: str) -> Iterator[Call]:
    stem, pair, row, packed = "cvt.scalef32", vector(2, kind), vector(32, kind), vector(6, "i32")
    two, shorts = [kind, kind] if wide == "f32" else [pair], vector(2, "i16")
    for small in "fp8", "bf8":
        yield from calls(f"{stem}.pk.{wide}.{small}", pair, "i32", "float", HALVES)
        yield from calls(f"{stem}.pk.{small}.{wide}", shorts, shorts, *two, "float", HALVES)
        yield from calls(f"{stem}.sr.{small}.{wide}", "i32", "i32", kind, "i32", "float", BYTES)
        if wide == "f32":
            yield from calls(f"{stem}.f32.{small}", kind, "i32", "float", BYTES)
        elif wide == "f16":
            yield from calls(f"{stem}.f16.{small}", pair, pair, "i32", "float", BYTES, HALVES)
    yield from calls(f"{stem}.pk.{wide}.fp4", pair, "i32", "float", BYTES)
    yield from calls(f"{stem}.pk.fp4.{wide}", "i32", "i32", *two, "float", BYTES)
    yield from calls(f"{stem}.sr.pk.fp4.{wide}", "i32", "i32", pair, "i32", "float", BYTES)
    for small in "fp6", "bf6":
        yield from calls(f"{stem}.pk32.{wide}.{small}", row, packed, "float")
        yield from calls(f"{stem}.sr.pk32.{small}.{wide}", packed, row, "i32", "float")
        if wide == "f32":
            yield from calls(f"{stem}.2xpk16.{small}.f32", packed, vector(16, kind), vector(16, kind), "float")
        else:
            yield from calls(f"{stem}.pk32.{small}.{wide}", packed, row, "float")
    if wide != "f32":
        yield from calls(f"cvt.sr.{wide}.f32", pair, pair, "float", "i32", HALVES)


def products(side: int, count: int) -> Iterator[Call]:
    def shape(depth: int) -> str:
        return f"{side}x{side}x{depth * 32 // side}"

    floats, integers, zero = vector(count, "float"), vector(count, "i32"), "i32 0"
    short, long = vector(4, "i32"), vector(8, "i32")
    for name in "f16", "bf16":
        factor = vector(8, TYPES[name])
        yield from calls(f"mfma.f32.{shape(16)}.{name}", floats, factor, factor, floats, zero, zero, zero)
        yield from calls(f"smfmac.f32.{shape(32)}.{name}", floats, factor, vector(16, TYPES[name]), floats, "i32", zero,
                         BYTES[:2])
    yield from calls(f"mfma.i32.{shape(32)}.i8", integers, short, short, integers, zero, zero, zero)
    yield from calls(f"smfmac.i32.{shape(64)}.i8", integers, short, long, integers, "i32", zero, zero)
    for a, b in itertools.product(("fp8", "bf8"), repeat=2):
        yield from calls(f"smfmac.f32.{shape(64)}.{a}.{b}", floats, short, long, floats, "i32", zero, zero)
    factors = [vector(dwords, "i32") for dwords in (8, 8, 6, 6, 4)]
    for left, right in (0, 1), (1, 4), (2, 0), (3, 2), (4, 3), (4, 4):
        for scale in SCALES, zero:
            yield from calls(f"mfma.scale.f32.{shape(64)}.f8f6f4", floats, factors[left], factors[right], floats,
                             f"i32 {left}", f"i32 {right}", BYTES[left % 4], scale, BYTES[right % 4], scale)


def gfx950_calls() -> Iterator[Call]:
    for wide, kind in TYPES.items():
        yield from conversions(wide, kind)
    yield from products(16, 4)
    yield from products(32, 16)
    for kind in "i16", "i32":
        yield from calls("bitop3", kind, kind, kind, kind, ["i32 27", "i32 202"])
    for sign in "iu":
        yield from calls(f"ashr.pk.{sign}8.i32", "i16", "i32", "i32", "i32 23")
    for width in 16, 32:
        yield from calls(f"permlane{width}.swap", "{i32, i32}", "i32", "i32", HALVES, HALVES)
    reads = {"4.b64": "<2 x i32>", "6.b96": "<3 x i32>", "8.b64": "<2 x i32>", "16.b64": "<4 x half>"}
    for name, result in reads.items():
        yield from calls(f"ds.read.tr{name}", result, LDS)
    yield from calls("prng.b32", "i32", "i32")
    yield from calls("fdot2.f32.bf16", "float", vector(2, "bfloat"), vector(2, "bfloat"), "float", "i1 0")


def gfx12_calls(target: Target) -> Iterator[Call]:
    count = 4 if target.is_wave64 else 8
    floats, integers, shorts = (vector(count, kind) for kind in ("float", "i32", "i16"))
    bytes_, more_bytes = "i32" if target.is_wave64 else vector(2, "i32"), vector(count // 2, "i32")
    for name, kind in ("f16", "half"), ("bf16", "i16"):
        short, long = vector(count, kind), vector(2 * count, kind)
        yield from calls(f"wmma.f32.16x16x16.{name}", floats, short, short, floats)
        yield from calls(f"wmma.{name}.16x16x16.{name}", short, short, short, short, "i1 0")
        yield from calls(f"swmmac.f32.16x16x32.{name}", floats, short, long, floats, "i16")
        yield from calls(f"swmmac.{name}.16x16x32.{name}", short, short, long, short, "i16")
    for name, factor in ("16.iu8", bytes_), ("16.iu4", "i32"), ("32.iu4", bytes_):
        yield from calls(f"wmma.i32.16x16x{name}", integers, HALVES, factor, "i1 0", factor, integers, "i1 1")
    for name, a, b in ("32.iu8", bytes_, more_bytes), ("32.iu4", "i32", bytes_), ("64.iu4", bytes_, more_bytes):
        index = "i32" if name == "64.iu4" and not target.is_wave64 else "i16"
        yield from calls(f"swmmac.i32.16x16x{name}", integers, "i1 0", a, HALVES, b, integers, index, "i1 0")
    for a, b in itertools.product(("fp8", "bf8"), repeat=2):
        yield from calls(f"wmma.f32.16x16x16.{a}.{b}", floats, bytes_, bytes_, floats)
        yield from calls(f"swmmac.f32.16x16x32.{a}.{b}", floats, bytes_, more_bytes, floats, "i16")
        yield from calls(f"dot4.f32.{a}.{b}", "float", "i32", "i32", "float")
    for small in "fp8", "bf8":
        yield from calls(f"cvt.f32.{small}", "float", "i32", BYTES)
        yield from calls(f"cvt.pk.f32.{small}", vector(2, "float"), "i32", HALVES)
        yield from calls(f"cvt.pk.{small}.f32", "i32", "float", "float", "i32", HALVES)
        yield from calls(f"cvt.sr.{small}.f32", "i32", "float", "i32", "i32", BYTES)
    for name in "permlane16.var", "permlanex16.var":
        yield from calls(name, "i32", "i32", "i32", "i32", "i1 0", "i1 0")
    yield from calls("ds.bpermute.fi.b32", "i32", "i32", "i32")
    yield from calls("global.load.tr.b64", bytes_, GLOBAL)
    yield from calls("global.load.tr.b128", shorts, GLOBAL)


def kernel(jobs: list[tuple[Call, str]]) -> str:
    """The input has a row of slots for each kind of element and each operand, and the output has one for each job."""
    lines = ["@lds = internal addrspace(3) global [64 x <4 x i32>] poison",
             "define amdgpu_kernel void @main(ptr addrspace(4) %in, ptr addrspace(1) %out) "
             '"amdgpu-flat-work-group-size"="64,64" {',
             "%lane = call i32 @llvm.amdgcn.workitem.id.x()",
             f"%place = getelementptr <4 x i32>, {LDS} @lds, i32 %lane",
             "%source = getelementptr <4 x i32>, ptr addrspace(4) %in, i32 %lane",
             f"%global = addrspacecast ptr addrspace(4) %source to {GLOBAL}",
             "%data = load <4 x i32>, ptr addrspace(4) %source",
             f"store <4 x i32> %data, {LDS} %place"]
    rows = f"[{LANES} x [{SLOT} x i8]]"
    for job, (call, lane) in enumerate(jobs):
        arguments, loaded = [], 0
        for given in call.arguments:
            if given in ADDRESSES or re.fullmatch(r"i\d+ \d+", given):
                arguments.append(ADDRESSES.get(given, given))
                continue
            element = next(index for index, name in enumerate(ELEMENTS) if re.search(rf"\b{name}", given))
            kind, name = given.replace(SCALES, "i32"), f"{job}.{loaded}"
            row = element * OPERANDS + loaded
            lines += [f"%p{name} = getelementptr {rows}, ptr addrspace(4) %in, i32 {row}, i32 {lane}",
                      f"%a{name} = load {kind}, ptr addrspace(4) %p{name}, align 16"]
            arguments.append(f"{kind} %a{name}")
            loaded += 1
        result = f"call {call.result} @llvm.amdgcn.{call.name}({', '.join(arguments)})"
        if "sr.pk.fp4" in call.name:  # llc loses the old value's other bytes.
            lines.append(f"%whole{job} = {result}")
            result = f"and i32 %whole{job}, u0x{0xff << 8 * BYTES.index(arguments[-1]):x}"
        lines += [f"%r{job} = {result}",
                  f"%q{job} = getelementptr {rows}, ptr addrspace(1) %out, i32 {job}, i32 %lane",
                  f"store {call.result} %r{job}, ptr addrspace(1) %q{job}, align 16"]
        if "2xpk16" in call.name:  # llc lets this result overwrite a dead source, which amdrun refuses.
            lines.append(f'call void asm sideeffect "", "v,v,v"({", ".join(arguments[:2])}, {call.result} %r{job})')
    return "\n".join([*lines, "ret void\n}\n"])


def results_of(folder: Path, amdrun: str, count: int) -> list[bytes]:
    size = LANES * SLOT
    (folder / "out").write_bytes(bytes(count * size))
    run([amdrun, folder / "a.hsaco", "--kernel=main", f"--grid={LANES}", f"--block={LANES}",
         f"in:{folder}/in", f"inout:{folder}/out"])
    output = (folder / "out").read_bytes()
    return [output[job * size:(job + 1) * size] for job in range(count)]


def agrees(options: argparse.Namespace, target: Target) -> bool:
    rng, size = random.Random(0), OPERANDS * LANES * SLOT
    jobs = [(call, lane) for call in (gfx12_calls(target) if target.generation == 12 else gfx950_calls())
            for lane in ("%lane", "0")]
    text = kernel(jobs)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "in").write_bytes(b"".join(b"".join(draw(rng) for _ in range(size // len(draw(rng))))
                                             for draw in ELEMENTS.values()))
        run(["llc-22", "-O1", f"-mtriple={TRIPLE}", *target.flags, "-filetype=obj", "-o", folder / "a.o"], text)
        run(["ld.lld-19", "-shared", folder / "a.o", "-o", folder / "a.hsaco"])
        expected = results_of(folder, options.amdrun, len(jobs))
        run([options.amdcc, "-verify", *target.flags, *options.flags, "-", "-o", folder / "a.hsaco"], text)
        got = results_of(folder, options.amdrun, len(jobs))
    wrong = [job for job, a, b in zip(jobs, got, expected, strict=True) if a != b]
    for call, lane in wrong:
        print(f"{call.name}({', '.join(call.arguments)}) differs, with the operands of lane {lane}")
    print(f"{target}: {len(jobs) - len(wrong)} of {len(jobs)} calls agree")
    return not wrong


def main() -> None:
    parser = judge_parser(__doc__, "gfx950,gfx1201,gfx1201+wavefrontsize64")
    parser.add_argument("--amdrun", default=BUILD / "amdrun")
    options = parser.parse_args()
    verdicts = [agrees(options, target) for target in options.cpus]
    sys.exit(not all(verdicts))


if __name__ == "__main__":
    main()
