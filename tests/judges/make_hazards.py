#!/usr/bin/env python3
"""Prints random kernels that are dense in hazards, as `recheck.py --random` checks them.

They mix matrix products, dots, DPP, lane operations, transcendentals, 16-bit arithmetic, wide stores, atomics, calls,
branches and loops. They are meant to be compiled, not run.
"""
import random
import re
from typing import NamedTuple

from tools import Target, new_parser, vector

F16, F32, F64, I16, I32, I64 = "half", "float", "double", "i16", "i32", "i64"
BITS = {F16: 16, F32: 32, F64: 64, I16: 16, I32: 32, I64: 64}
CPUS_WITH_DOTS = ("gfx906", "gfx908", "gfx90a", "gfx94", "gfx95", "gfx9-4", "gfx103", "gfx10-3", "gfx11", "gfx12")
KERNELS = 12
DEEPEST_REGION = 2


class Value(NamedTuple):
    kind: str
    name: str

    def __str__(self) -> str:
        return f"{self.kind} {self.name}"


class Matrix(NamedTuple):
    intrinsic: str
    factor: str
    result: str


def dwords(kind: str) -> int:
    count, _, element = kind[1:-1].split() if kind.startswith("<") else ("1", "x", kind)
    return int(count) * BITS[element] // 32


def number(value: int, kind: str = I32) -> Value:
    return Value(kind, str(value))


def mfma_family(name: str, factor: str, element: str, depths: tuple[int, ...]) -> list[Matrix]:
    """A family has up to five shapes, which differ from other families' only in depth."""
    shapes = [(32, 32), (16, 16), (4, 4), (32, 16), (16, 4)]
    return [Matrix(name.format(f"{side}x{side}x{depth}"), factor, vector(results, element))
            for depth, (side, results) in zip(depths, shapes, strict=False)]


def matrices_of(target: Target) -> list[Matrix]:
    if target.cpu == "gfx9-4-generic":
        return [found for found in matrices_of(Target("gfx942")) if not re.search("xf32|fp8", found.intrinsic)]
    count = 4 if target.is_wave64 else 8
    if target.generation == 12:
        halves, eights = vector(count, F16), I32 if target.is_wave64 else vector(2, I32)
        return [Matrix("wmma.f32.16x16x16.f16", halves, vector(count, F32)),
                Matrix("wmma.f32.16x16x16.fp8.bf8", eights, vector(count, F32)),
                Matrix("wmma.f16.16x16x16.f16", halves, halves),
                Matrix("swmmac.f16.16x16x32.f16", halves, halves)]
    if target.generation == 11:
        return [Matrix("wmma.f32.16x16x16.f16", vector(16, F16), vector(count, F32)),
                Matrix("wmma.f32.16x16x16.bf16", vector(16, I16), vector(count, F32)),
                Matrix("wmma.f16.16x16x16.f16", vector(16, F16), vector(2 * count, F16))]
    if not target.cpu.startswith(("gfx908", "gfx90a", "gfx94", "gfx95")):
        return []
    is_gfx94x = target.cpu.startswith(("gfx94", "gfx95"))
    found = mfma_family("mfma.f32.{}f32", F32, F32, (1, 1, 1, 2, 4))
    found += mfma_family("mfma.f32.{}f16", vector(4, F16), F32, (4, 4, 4, 8, 16))
    found += mfma_family("mfma.i32.{}i8", I32, I32, (4, 4, 4) if is_gfx94x else (4, 4, 4, 8, 16))
    if not is_gfx94x:
        found += mfma_family("mfma.f32.{}bf16", vector(2, I16), F32, (2, 2, 2, 4, 8))
    if target.cpu != "gfx908":
        found += mfma_family("mfma.f32.{}bf16.1k", vector(4, I16), F32, (4, 4, 4, 8, 16))
        found += 3 * [Matrix("mfma.f64.16x16x4f64", F64, vector(4, F64)), Matrix("mfma.f64.4x4x4f64", F64, F64)]
    if target.cpu == "gfx950":
        found += 2 * [Matrix("mfma.f32.16x16x32.f16", vector(8, F16), vector(4, F32)),
                      Matrix("mfma.i32.32x32x32.i8", vector(4, I32), vector(16, I32)),
                      Matrix("mfma.scale.f32.16x16x128.f8f6f4", vector(8, I32), vector(4, F32)),
                      Matrix("mfma.scale.f32.32x32x64.f8f6f4", vector(8, I32), vector(16, F32))]
    elif is_gfx94x:
        found += [Matrix("mfma.f32.16x16x8.xf32", vector(2, F32), vector(4, F32)),
                  Matrix("mfma.f32.32x32x4.xf32", vector(2, F32), vector(16, F32))]
    if is_gfx94x:
        found += [Matrix("mfma.i32.32x32x16.i8", I64, vector(16, I32)),
                  Matrix("mfma.i32.16x16x32.i8", I64, vector(4, I32)),
                  Matrix("mfma.f32.16x16x32.fp8.bf8", I64, vector(4, F32)),
                  Matrix("mfma.f32.32x32x16.bf8.fp8", I64, vector(16, F32))]
    return found


class Body:
    """A kernel's instructions. Operands are mostly the latest results, since only close neighbours make hazards."""

    def __init__(self, target: Target, rng: random.Random):
        self.target, self.rng = target, rng
        self.lines: list[str] = []
        self.names, self.depth, self.block = 0, 0, "entry"
        self.words = ["%id", "%u"]
        self.wide_values: list[Value] = []
        matrices = matrices_of(target)
        self.matrices = rng.sample(matrices, min(len(matrices), rng.choice((0, 1, 2, 4))))

    def new_name(self) -> str:
        self.names += 1
        return f"t{self.names}"

    def let(self, text: str) -> str:
        name = "%" + self.new_name()
        self.lines.append(f"  {name} = {text}")
        return name

    def word(self) -> str:
        return self.rng.choice(self.words[-3:] if self.rng.random() < 0.8 else self.words)

    def operand(self, kind: str) -> str:
        size, rng = dwords(kind), self.rng
        fitting = [value for value in self.wide_values[-4:]
                   if dwords(value.kind) == size and (value.kind == kind or rng.random() < 0.8)]
        if fitting and rng.random() < 0.7:
            return self.let(f"bitcast {rng.choice(fitting)} to {kind}")
        if size == 1:
            return self.let(f"bitcast i32 {self.word()} to {kind}")
        if size > 4 and rng.random() < 0.7:
            return rng.choice(("zeroinitializer", self.let(f"load {kind}, {self.address(1)}, align 16")))
        built = "poison"
        for index in range(size // 2 if rng.random() < 0.15 else size):  # The rest stays undefined.
            built = self.let(f"insertelement {vector(size, I32)} {built}, i32 {self.word()}, i32 {index}")
        return self.let(f"bitcast {vector(size, I32)} {built} to {kind}")

    def uniform(self) -> Value:
        return Value(I32, self.let(f"call i32 @llvm.amdgcn.readfirstlane(i32 {self.word()})"))

    def address(self, space: int | None = None) -> str:
        rng = self.rng
        space = rng.choice((1, 1, 1, 0, 3, 5)) if space is None else space
        index = self.uniform() if rng.random() < 0.3 else Value(I32, rng.choice((self.word(), "%id", "%u")))
        pointer = f"ptr addrspace({space})"
        return f"{pointer} " + self.let(f"getelementptr inbounds <4 x i32>, {pointer} %p{space}, {index}")

    def condition(self) -> str:
        left = self.uniform() if self.rng.random() < 0.3 else Value(I32, self.word())
        return self.let(f"icmp slt {left}, {self.rng.choice(('%u', '7', self.word()))}")

    def produce(self, kind: str, text: str) -> None:
        """Offers an instruction's result to later ones."""
        value, size = Value(kind, self.let(text)), dwords(kind)
        if size == 1:
            self.words.append(self.let(f"bitcast {value} to i32"))
            return
        self.wide_values.append(value)
        raw = Value(vector(size, I32), self.let(f"bitcast {value} to {vector(size, I32)}"))
        for _ in range(self.rng.randrange(3)):
            self.words.append(self.let(f"extractelement {raw}, i32 {self.rng.randrange(size)}"))

    def intrinsic(self, kind: str, name: str, *arguments: Value | str) -> None:
        """An argument is a value, or the type of one to pick."""
        values = [given if isinstance(given, Value) else Value(given, self.operand(given)) for given in arguments]
        self.produce(kind, f"call {kind} @llvm.{name}({', '.join(map(str, values))})")

    def binary(self, kinds: tuple[str, ...], operations: str) -> None:
        kind = self.rng.choice(kinds)
        self.produce(kind, f"{self.rng.choice(operations.split())} {kind} {self.operand(kind)}, {self.operand(kind)}")

    def region(self) -> None:
        """An if or a loop, through which a word and a wide value flow."""
        if self.depth == DEEPEST_REGION:
            return
        is_loop = self.rng.random() < 0.4
        inside, after, before = self.new_name(), self.new_name(), self.block
        words, wide_values = self.words[:], self.wide_values[:]
        starts = [Value(I32, self.word()), *self.wide_values[-1:]]
        branch = f"  br label %{inside}" if is_loop else f"  br i1 {self.condition()}, label %{inside}, label %{after}"
        self.lines += [branch, f"{inside}:"]
        self.block, top = inside, len(self.lines)
        phis = [Value(start.kind, "%" + self.new_name()) for start in starts]
        if is_loop:
            self.words, self.wide_values = [*words, phis[0].name], wide_values + phis[1:]
        self.depth += 1
        self.steps(self.rng.randrange(1, 6))
        self.depth -= 1
        ends = [self.words[-1], *(self.operand(start.kind) for start in starts[1:])]
        merges = [f"  {phi.name} = phi {phi.kind} [{start.name}, %{before}], [{end}, %{self.block}]"
                  for phi, start, end in zip(phis, starts, ends, strict=True)]
        if is_loop:
            self.lines += [f"  br i1 {self.condition()}, label %{inside}, label %{after}", f"{after}:"]
            self.lines[top:top] = merges
        else:
            self.lines += [f"  br label %{after}", f"{after}:", *merges]
            self.words, self.wide_values = [*words, phis[0].name], wide_values + phis[1:]
        self.block = after

    def transcendental(self) -> None:
        self.intrinsic(F32, "amdgcn." + self.rng.choice(("rcp", "rsq", "sqrt", "sin", "exp2", "log")), F32)

    def dpp(self) -> None:
        if self.target.generation >= 8:
            row_shr_1, banks, zeroes = 0x111, self.rng.choice((3, 15)), self.rng.randrange(2)
            self.intrinsic(I32, "amdgcn.update.dpp", I32, I32, number(row_shr_1), number(15), number(banks),
                           number(zeroes, "i1"))

    def lane_operation(self) -> None:
        choices: list[tuple[str, list[Value | str]]] = [
            ("readlane", [I32, self.uniform()]), ("ds.swizzle", [I32, number(31)]),
            ("writelane", [self.uniform(), self.uniform(), I32])]
        name, arguments = self.rng.choice(choices)
        self.intrinsic(I32, f"amdgcn.{name}", *arguments)

    def permlane(self) -> None:
        no = number(0, "i1")
        self.intrinsic(I32, "amdgcn.permlanex16", I32, I32, self.uniform(), self.uniform(), no, no)

    def lane_swap(self) -> None:
        pair = self.let(f"call {{i32, i32}} @llvm.amdgcn.permlane{self.rng.choice((16, 32))}.swap(i32 {self.word()}, "
                        f"i32 {self.word()}, i1 0, i1 0)")
        for index in range(2):
            self.produce(I32, f"extractvalue {{i32, i32}} {pair}, {index}")

    def scaled_conversion(self) -> None:
        byte, half = number(self.rng.randrange(4)), number(self.rng.randrange(2), "i1")
        choices: list[tuple[str, str, list[Value | str]]] = [
            ("pk.fp4.f32", I32, [I32, F32, F32, F32, byte]), ("sr.fp8.f32", I32, [I32, F32, I32, F32, byte]),
            ("sr.pk.fp4.f16", I32, [I32, vector(2, F16), I32, F32, byte]),
            ("pk.fp8.f32", vector(2, I16), [vector(2, I16), F32, F32, F32, half]),
            ("f16.bf8", vector(2, F16), [vector(2, F16), I32, F32, byte, half]),
            ("pk.f32.fp4", vector(2, F32), [I32, F32, byte]), ("pk32.f16.fp6", vector(32, F16), [vector(6, I32), F32])]
        name, kind, arguments = self.rng.choice(choices)
        self.intrinsic(kind, f"amdgcn.cvt.scalef32.{name}", *arguments)

    def transposed_load(self) -> None:
        self.produce(vector(4, F16), f"call <4 x half> @llvm.amdgcn.ds.read.tr16.b64({self.address(3)})")

    def dot(self) -> None:
        if self.target.cpu.startswith(CPUS_WITH_DOTS):
            name, factor, kind = self.rng.choice((("fdot2", vector(2, F16), F32), ("udot4", I32, I32),
                                                  ("udot8", I32, I32)))
            self.intrinsic(kind, f"amdgcn.{name}", factor, factor, kind, number(0, "i1"))

    def fma(self) -> None:
        kind = self.rng.choice((F32, F64, vector(2, F32), vector(2, F16)))
        self.intrinsic(kind, "fma", kind, kind, kind)

    def float_arithmetic(self) -> None:
        self.binary((F32, F32, F64, vector(2, F16)), "fdiv fadd fmul")

    def integer_arithmetic(self) -> None:
        self.binary((I64, I64, I32, vector(2, I16)), "add sub mul shl lshr")

    def select(self) -> None:
        self.produce(I32, f"select i1 {self.condition()}, i32 {self.word()}, i32 {self.word()}")

    def store_words(self) -> None:
        self.lines.append(f"  store <4 x i32> {self.operand(vector(4, I32))}, {self.address()}, align 16")

    def store_wide_value(self) -> None:
        if self.wide_values:
            self.lines.append(f"  store {self.rng.choice(self.wide_values[-2:])}, {self.address()}, align 16")
        else:
            self.store_words()

    def load(self) -> None:
        kind = self.rng.choice((I32, I64, vector(4, I32)))
        self.produce(kind, f"load {kind}, {self.address()}, align 16")

    def atomic(self) -> None:
        kind, operation = self.rng.choice(((I32, "add"), (I64, "xchg"), (F32, "fadd"), (F32, "fmax")))
        address = self.address(self.rng.choice((0, 1, 3)))
        self.produce(kind, f'atomicrmw {operation} {address}, {kind} {self.operand(kind)} syncscope("agent") '
                           "monotonic, !amdgpu.no.fine.grained.memory !0")

    def narrow(self) -> None:
        self.produce(vector(2, F16), f"fptrunc <2 x float> {self.operand(vector(2, F32))} to <2 x half>")

    def indexed_element(self) -> None:
        elements = self.operand(vector(16, I32))
        self.produce(I32, f"extractelement <16 x i32> {elements}, {self.rng.choice((self.uniform(), 'i32 %id'))}")

    def rare_call(self) -> None:
        if self.rng.random() < 0.15:
            self.produce(I32, f"call i32 @callee(i32 {self.word()})")

    def buffer_store(self) -> None:
        data, offset = self.operand(vector(4, I32)), self.word()
        self.lines.append(f"  call void @llvm.amdgcn.raw.buffer.store(<4 x i32> {data}, <4 x i32> %buffer, "
                          f"i32 {offset}, {self.rng.choice((self.uniform(), number(0)))}, i32 0)")

    def matrix_product(self) -> None:
        name, factor, result = self.rng.choice(self.matrices)
        if name.startswith("swmmac"):
            places = Value(I16, self.let(f"trunc i32 {self.word()} to i16"))
            self.intrinsic(result, f"amdgcn.{name}", factor, vector(4 * dwords(factor), F16), result, places)
            return
        if name.startswith("mfma.scale"):
            formats = [number(self.rng.randrange(5)) for _ in range(2)]
            scale = self.rng.choice((Value(I32, self.word()), number(0)))
            self.intrinsic(result, f"amdgcn.{name}", factor, factor, result, *formats, number(1), scale, number(2),
                           scale)
            return
        modes = [number(0)] * 3 if name.startswith("mfma") else [number(0, "i1")] * name.startswith("wmma.f16")
        self.intrinsic(result, f"amdgcn.{name}", factor, factor, result, *modes)

    def steps(self, count: int) -> None:
        steps = [self.region, self.transcendental, self.dpp, self.lane_operation,
                 self.permlane if self.target.generation >= 10 else self.dot, self.dot, self.fma,
                 self.float_arithmetic, self.integer_arithmetic, self.select, self.store_wide_value, self.store_words,
                 self.load, self.atomic, self.narrow, self.indexed_element, self.rare_call, self.buffer_store]
        if self.target.cpu == "gfx950":
            steps += [self.lane_swap, self.scaled_conversion] * 2 + [self.transposed_load]
        if self.matrices:
            steps += [self.matrix_product] * 8
        for _ in range(count):
            self.rng.choice(steps)()


def kernel(name: str, target: Target, rng: random.Random) -> list[str]:
    body = Body(target, rng)
    body.steps(rng.randrange(10, 50))
    kept = [Value(I32, word) for word in body.words[2::3]] + body.wide_values[::2]
    flush = '"denormal-fp-math-f32"="preserve-sign"' * rng.randrange(2)
    return [f"define amdgpu_kernel void @{name}(ptr %p0, ptr addrspace(1) %p1, ptr addrspace(3) %p3, i32 %u, "
            f'<4 x i32> %buffer) "amdgpu-flat-work-group-size"="1,{rng.choice((64, 256, 512, 1024))}" {flush} {{',
            "entry:",
            "  %p5 = alloca [64 x i32], align 16, addrspace(5)",
            "  %id = call i32 @llvm.amdgcn.workitem.id.x()",
            *body.lines,
            *(f"  store volatile {value}, ptr addrspace(1) %p1, align 16" for value in kept),
            "  ret void",
            "}"]


def hazardous_module(target: Target, seed: int) -> str:
    rng = random.Random(f"{target.cpu}{seed}")
    lines = ["declare i32 @callee(i32)"]
    for index in range(KERNELS):
        lines += kernel(f"k{index}", target, rng)
    return "\n".join([*lines, "!0 = !{}\n"])


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("cpu", type=Target.parse, help="a processor, with any +features")
    parser.add_argument("seed", type=int)
    options = parser.parse_args()
    print(hazardous_module(options.cpu, options.seed), end="")


if __name__ == "__main__":
    main()
