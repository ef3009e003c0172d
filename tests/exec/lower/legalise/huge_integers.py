#!/usr/bin/env python3
"""usage: huge_integers.py HARNESS BITS...

Runs each operation on integers of more than 128 bits, and expects what Python's own integers give.
"""

import random
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator

LANES = 8


def signed(x: int, bits: int) -> int:
    x %= 1 << bits
    return x - (x >> (bits - 1) << bits)


def literal(bits: int) -> int:
    return -((1 << bits) // 7)


def operations(bits: int, a: int, b: int) -> Iterator[tuple[str, int]]:
    """Code that makes %r from %a and %b, and its result. %n is %b as a shift amount."""
    t, x, y = f"i{bits}", signed(a, bits), signed(b, bits)
    quotient = abs(x) // abs(y) * (1 if (x < 0) == (y < 0) else -1)
    binary = {"add": a + b, "sub": a - b, "mul": a * b, "xor": a ^ b}
    binary |= {"udiv": a // b, "urem": a % b, "sdiv": quotient, "srem": x - quotient * y}
    for name, result in binary.items():
        yield f"%r = {name} {t} %a, %b", result
    yield f"%r = and {t} %a, {literal(bits)}", a & literal(bits)
    for amount, n in ("%n", b % 65536 % bits), ("62", 62), ("128", 128):
        for name, result in ("shl", a << n), ("lshr", a >> n), ("ashr", x >> n):
            yield f"%r = {name} {t} %a, {amount}", result
    for name, holds in ("eq", a == b), ("ule", a <= b), ("sgt", x > y):
        yield f"%c = icmp {name} {t} %a, %b\n%r = sext i1 %c to {t}", -holds
    for width in 1, 24, 64, 100, bits - 1:
        cut = f"%c = trunc {t} %a to i{width}\n"
        yield f"{cut}%r = sext i{width} %c to {t}", signed(a, width)
        yield f"{cut}%r = zext i{width} %c to {t}", a % (1 << width)
    yield f"%r = call {t} @llvm.umax({t} %a, {t} %b)", max(a, b)
    yield f"%r = call {t} @llvm.smin({t} %a, {t} %b)", min(x, y)
    yield f"%r = call {t} @llvm.abs({t} %a, i1 false)", abs(x)
    yield f"%r = call {t} @llvm.ctpop({t} %a)", a.bit_count()
    yield f"%r = call {t} @llvm.ctlz({t} %a, i1 false)", bits - a.bit_length()
    yield f"%r = call {t} @llvm.cttz({t} %a, i1 false)", (a & -a).bit_length() - 1 if a else bits
    yield f"%r = call {t} @second({t} %b, {t} %a)", a
    yield f"%r = load {t}, ptr addrspace(1) getelementptr ({t}, ptr addrspace(1) @table, i32 1)", literal(bits)
    yield f"%p = alloca {t}, addrspace(5)\nstore {t} %a, ptr addrspace(5) %p\n%r = load {t}, ptr addrspace(5) %p", a


def case(bits: int) -> Iterator[str]:
    t, words, top = f"i{bits}", -(-bits // 64), (1 << bits) - 1
    draw = random.Random(bits).getrandbits
    pairs = [(0, 1), (top, top), (top, 1), (1 << (bits - 1), 64), (draw(bits), draw(70)), (draw(40), draw(bits))]
    pairs += [(draw(bits), draw(bits)) for _ in range(LANES - len(pairs))]

    def spell(numbers: Iterable[int]) -> str:
        return " ".join(hex((x & top) >> (64 * i) & (2**64 - 1)) for x in numbers for i in range(words))

    lanes = [dict(operations(bits, a, b)) for a, b in pairs]
    cases = list(lanes[0])
    yield f"; LAUNCH: k {LANES} {LANES}\n; BUFFER: i64 {spell(x for pair in pairs for x in pair)}"
    yield f"; BUFFER: i64 0*{words * len(cases) * LANES}\n; EXPECT: i64"
    yield from (f"; + {spell(lane[code] for lane in lanes)}" for code in cases)
    yield f"@table = addrspace(1) global [2 x {t}] [{t} 1, {t} {literal(bits)}]"
    yield f"define internal {t} @second({t} %x, {t} %y) noinline {{\nret {t} %y\n}}"
    for index, code in enumerate(cases):
        yield f"""define internal void @case{index}({t} %a, {t} %b, {t} %n, ptr addrspace(1) %out) alwaysinline {{
{code}
%whole = call i{64 * words} @pad({t} %r)
%at = getelementptr {t}, ptr addrspace(1) %out, i32 {index * LANES}
store i{64 * words} %whole, ptr addrspace(1) %at
ret void
}}"""
    padded = f"zext {t} %x to i{64 * words}" if bits % 64 else f"freeze {t} %x"
    yield f"define internal i{64 * words} @pad({t} %x) alwaysinline {{\n%y = {padded}\nret i{64 * words} %y\n}}"
    yield f"""define amdgpu_kernel void @k(ptr addrspace(1) %in, ptr addrspace(1) %results) {{
%id = call i32 @llvm.amdgcn.workitem.id.x()
%first = getelementptr [2 x {t}], ptr addrspace(1) %in, i32 %id
%next = getelementptr {t}, ptr addrspace(1) %first, i32 1
%out = getelementptr {t}, ptr addrspace(1) %results, i32 %id
%a = load {t}, ptr addrspace(1) %first
%b = load {t}, ptr addrspace(1) %next
%low = trunc {t} %b to i16
%amount = urem i16 %low, {bits}
%n = zext i16 %amount to {t}"""
    yield from (f"call void @case{i}({t} %a, {t} %b, {t} %n, ptr addrspace(1) %out)" for i in range(len(cases)))
    yield "ret void\n}"


def main() -> None:
    for bits in sys.argv[2:]:
        with tempfile.NamedTemporaryFile("w", suffix=f"-i{bits}.ir") as file:
            print(*case(int(bits)), sep="\n", file=file, flush=True)
            subprocess.run([sys.argv[1], file.name], check=True)


main()
