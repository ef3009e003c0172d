#!/usr/bin/env python3
"""usage: huge_integers.py HARNESS BITS...

Runs each operation on integers of more than 128 bits, and expects what Python's own integers give.
"""

import random
import subprocess
import sys
import tempfile

LANES = 8


def operations(bits):
    """Pairs of code that makes %r from %a and %b, and the same in Python. %n is %b as a shift amount."""
    t, literal = f"i{bits}", -(3 ** (bits // 2))

    def signed(x, width=bits):
        x %= 1 << width
        return x - (x >> (width - 1) << width)

    def quotient(a, b):
        return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)

    binary = {
        "add": lambda a, b: a + b,
        "sub": lambda a, b: a - b,
        "mul": lambda a, b: a * b,
        "xor": lambda a, b: a ^ b,
        "udiv": lambda a, b: a // b,
        "urem": lambda a, b: a % b,
        "sdiv": lambda a, b: quotient(signed(a), signed(b)),
        "srem": lambda a, b: signed(a) - quotient(signed(a), signed(b)) * signed(b),
    }
    for name, model in binary.items():
        yield f"%r = {name} {t} %a, %b", model
    yield f"%r = and {t} %a, {literal}", lambda a, _: a & literal
    shifts = {"shl": lambda a, n: a << n, "lshr": lambda a, n: a >> n, "ashr": lambda a, n: signed(a) >> n}
    for name, shift in shifts.items():
        yield f"%r = {name} {t} %a, %n", lambda a, b, shift=shift: shift(a, b % 65536 % bits)
        for n in (62, 128):
            yield f"%r = {name} {t} %a, {n}", lambda a, _, shift=shift, n=n: shift(a, n)
    tests = {"eq": lambda a, b: a == b, "ule": lambda a, b: a <= b, "sgt": lambda a, b: signed(a) > signed(b)}
    for name, test in tests.items():
        yield f"%c = icmp {name} {t} %a, %b\n%r = sext i1 %c to {t}", lambda a, b, test=test: -test(a, b)
    for width in (1, 24, 64, 100, bits - 1):
        cut = f"%c = trunc {t} %a to i{width}\n"
        yield f"{cut}%r = sext i{width} %c to {t}", lambda a, _, width=width: signed(a, width)
        yield f"{cut}%r = zext i{width} %c to {t}", lambda a, _, width=width: a % (1 << width)
    yield f"%r = call {t} @llvm.umax({t} %a, {t} %b)", max
    yield f"%r = call {t} @llvm.smin({t} %a, {t} %b)", lambda a, b: min(signed(a), signed(b))
    yield f"%r = call {t} @llvm.abs({t} %a, i1 false)", lambda a, _: abs(signed(a))
    yield f"%r = call {t} @llvm.ctpop({t} %a)", lambda a, _: a.bit_count()
    yield f"%r = call {t} @llvm.ctlz({t} %a, i1 false)", lambda a, _: bits - a.bit_length()
    yield f"%r = call {t} @llvm.cttz({t} %a, i1 false)", lambda a, _: (a & -a).bit_length() - 1 if a else bits
    yield f"%r = call {t} @second({t} %b, {t} %a)", lambda a, _: a
    yield f"%r = load {t}, ptr addrspace(1) getelementptr ({t}, ptr addrspace(1) @table, i32 1)", lambda *_: literal
    yield f"%p = alloca {t}, addrspace(5)\nstore {t} %a, ptr addrspace(5) %p\n%r = load {t}, ptr addrspace(5) %p", (
        lambda a, _: a
    )


def case(bits):
    t, words, top = f"i{bits}", -(-bits // 64), (1 << bits) - 1
    draw = random.Random(bits).getrandbits
    pairs = [(0, 1), (top, top), (top, 1), (1 << (bits - 1), 64), (draw(bits), draw(70)), (draw(40), draw(bits))]
    pairs += [(draw(bits), draw(bits)) for _ in range(LANES - len(pairs))]

    def spell(numbers):
        return " ".join(hex((x & top) >> (64 * i) & (2**64 - 1)) for x in numbers for i in range(words))

    cases = list(operations(bits))
    yield f"; LAUNCH: k {LANES} {LANES}\n; BUFFER: i64 {spell(x for pair in pairs for x in pair)}"
    yield f"; BUFFER: i64 0*{words * len(cases) * LANES}\n; EXPECT: i64"
    yield from (f"; + {spell(model(a, b) for a, b in pairs)}" for _, model in cases)
    yield f"@table = addrspace(1) global [2 x {t}] [{t} 1, {t} {-(3 ** (bits // 2))}]"
    yield f"define internal {t} @second({t} %x, {t} %y) noinline {{\nret {t} %y\n}}"
    for index, (code, _) in enumerate(cases):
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


def main():
    for bits in sys.argv[2:]:
        with tempfile.NamedTemporaryFile("w", suffix=f"-i{bits}.ir") as file:
            print(*case(int(bits)), sep="\n", file=file, flush=True)
            subprocess.run([sys.argv[1], file.name], check=True)


main()
