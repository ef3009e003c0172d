#!/usr/bin/env python3
"""Writes random kernels with tangled control flow as cases for run_cases.py.

The kernels mix uniform and per-lane branches, switches, irreducible loops, early returns, calls, a private array and
more live values than their register limits allow. The expected results come from running the same program here, one
lane at a time.
"""
import functools
import operator
import os
import random
import struct
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from case_files import Argument, Launch, write_case
from tools import TRIPLE, in_parallel, new_parser, run

COUNT = 200
LANES, GROUP = 192, 96  # A group ends in a partly filled wave.
TABLE, RESULTS, ARRAY = 64, 8, 16  # Words in the shared input, in a lane's output and in its private array.
BITS = {"i1": 1, "i32": 32, "i64": 64}
ARITHMETIC: dict[str, Callable[[int, int], int]] = {
    "add": operator.add, "sub": operator.sub, "mul": operator.mul, "xor": operator.xor, "and": operator.and_,
    "or": operator.or_, "shl": operator.lshift, "lshr": operator.rshift, "udiv": operator.floordiv,
    "urem": operator.mod,
}

KERNEL = ("define amdgpu_kernel void @tangle(ptr addrspace(1) noalias %table, ptr addrspace(1) noalias %results, "
          "i32 %seed) #0")
HELPER = "define internal i32 @helper(i32 %seed, i32 %lane, ptr addrspace(1) %table, ptr addrspace(1) %out) noinline"
KERNEL_SETUP = ["  %group = call i32 @llvm.amdgcn.workgroup.id.x()",
                "  %item = call i32 @llvm.amdgcn.workitem.id.x()",
                f"  %first = mul i32 %group, {GROUP}",
                "  %lane = add i32 %first, %item",
                f"  %out = getelementptr inbounds [{RESULTS} x i32], ptr addrspace(1) %results, i32 %lane"]


class Lane(NamedTuple):
    """The state of one lane in one call."""
    values: dict[str, int]  # Variables and results, by their names in the IR.
    memory: dict[str, list[int]]


class Value(NamedTuple):
    kind: str
    text: str
    of: Callable[[Lane], int]

    def __str__(self) -> str:
        return f"{self.kind} {self.text}"


@dataclass
class Block:
    steps: list[Callable[[Lane], None]] = field(default_factory=list)
    successor: Callable[[Lane], int] | None = None


def constant(kind: str, number: int) -> Value:
    return Value(kind, str(number), lambda _: number)


def named(kind: str, name: str) -> Value:
    return Value(kind, name, lambda lane: lane.values[name])


def signed(value: int, bits: int) -> int:
    return value - (value >> bits - 1 << bits)


class Builder:
    """Builds each instruction twice: as IR text, and as a step that Python can run."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self.blocks: list[Block] = []
        self.variables: dict[str, str] = {}  # The type of each.
        self.names = 0

    def start_block(self) -> None:
        self.lines.append(f"b{len(self.blocks)}:")
        self.blocks.append(Block())

    def end_block(self, text: str, successor: Callable[[Lane], int] | None) -> None:
        self.lines.append(f"  {text}")
        self.blocks[-1].successor = successor

    def variable(self, name: str, kind: str) -> str:
        self.variables[name] = kind
        return name

    def define(self, text: str) -> str:
        self.names += 1
        self.lines.append(f"  %t{self.names} = {text}")
        return f"%t{self.names}"

    def assign(self, name: str, kind: str, compute: Callable[[Lane], int]) -> None:
        limit = 1 << BITS[kind]
        self.blocks[-1].steps.append(lambda lane: operator.setitem(lane.values, name, compute(lane) % limit))

    def emit(self, kind: str, text: str, compute: Callable[[Lane], int]) -> Value:
        name = self.define(text)
        self.assign(name, kind, compute)
        return named(kind, name)

    def read(self, variable: str) -> Value:
        kind = self.variables[variable]
        return self.emit(kind, f"load {kind}, ptr addrspace(5) {variable}", named(kind, variable).of)

    def write(self, variable: str, value: Value) -> None:
        self.lines.append(f"  store {value}, ptr addrspace(5) {variable}")
        self.assign(variable, value.kind, value.of)

    def binary(self, operation: str, a: Value, other: Value | int) -> Value:
        b = constant(a.kind, other) if isinstance(other, int) else other
        return self.emit(a.kind, f"{operation} {a}, {b.text}",
                         lambda lane: ARITHMETIC[operation](a.of(lane), b.of(lane)))

    def less(self, a: Value, other: Value | int, is_signed: bool = False) -> Value:
        b, bits = constant(a.kind, other) if isinstance(other, int) else other, BITS[a.kind]
        if is_signed:
            return self.emit("i1", f"icmp slt {a}, {b.text}",
                             lambda lane: signed(a.of(lane), bits) < signed(b.of(lane), bits))
        return self.emit("i1", f"icmp ult {a}, {b.text}", lambda lane: a.of(lane) < b.of(lane))

    def cast(self, value: Value, kind: str) -> Value:
        if value.kind == kind:
            return value
        return self.emit(kind, f"{'zext' if BITS[kind] > BITS[value.kind] else 'trunc'} {value} to {kind}", value.of)

    def address(self, memory: str, index: Value) -> str:
        pointer = f"ptr addrspace({5 if memory == 'array' else 1})"
        return f"{pointer} " + self.define(f"getelementptr inbounds i32, {pointer} %{memory}, {index}")

    def load(self, memory: str, index: Value) -> Value:
        return self.emit("i32", f"load i32, {self.address(memory, index)}",
                         lambda lane: lane.memory[memory][index.of(lane)])

    def store(self, memory: str, index: Value, value: Value) -> None:
        self.lines.append(f"  store {value}, {self.address(memory, index)}")
        self.blocks[-1].steps.append(lambda lane: operator.setitem(lane.memory[memory], index.of(lane), value.of(lane)))


class Function(Builder):
    """A random function. Its uniform variables are computed only from each other, and it returns %v0."""

    def __init__(self, rng: random.Random, last_block: int, variables: int, is_kernel: bool,
                 callee: "Function | None" = None):
        super().__init__()
        self.rng, self.is_kernel, self.callee = rng, is_kernel, callee
        kinds = ["i32", "i1", "i64", *rng.choices(["i32", "i64", "i1"], [6, 2, 1], k=variables)]
        self.uniform = [self.variable(f"%u{index}", kind) for index, kind in enumerate(kinds)]
        self.varying = [self.variable(f"%v{index}", kind) for index, kind in enumerate(kinds)]
        self.everything = self.uniform + self.varying
        self.start_block()
        self.initialise()
        for label in range(1, last_block):
            self.start_block()
            for _ in range(rng.randint(0, 6)):
                self.statement()
            if label > last_block // 2 and rng.random() < 0.06:
                self.finish(label, rng.sample(self.everything, 4))
            else:
                self.branch(label, last_block)
        self.start_block()
        self.finish(last_block, self.everything)

    def initialise(self) -> None:
        seed, lane = named("i32", "%seed"), named("i32", "%lane")
        for index in range(ARRAY):
            self.store("array", constant("i32", index), self.binary("add", lane, index))
        for variables, source in (self.uniform, seed), (self.varying, lane):
            for index, variable in enumerate(variables):
                kind = self.variables[variable]
                word = self.load("table", self.binary("and", self.binary("add", source, index), TABLE - 1))
                self.write(variable, self.binary("mul", self.cast(word, kind), (2 * index + 1) % (1 << BITS[kind])))
        self.end_block("br label %b1", lambda _: 1)

    def pick(self, pool: list[str], kind: str) -> Value:
        return self.read(self.rng.choice([variable for variable in pool if self.variables[variable] == kind]))

    def expression(self, pool: list[str], kind: str) -> Value:
        rng, roll = self.rng, self.rng.random()
        a, b = self.pick(pool, kind), self.pick(pool, kind)
        if kind == "i1":
            if roll < 0.4:
                return self.binary(rng.choice(["xor", "and", "or"]), a, b)
            wide = rng.choice(["i32", "i64"])
            return self.less(self.pick(pool, wide), self.pick(pool, wide), roll < 0.7)
        if roll < 0.12:
            which = self.pick(pool, "i1")
            return self.emit(kind, f"select {which}, {a}, {b}", lambda lane: (a if which.of(lane) else b).of(lane))
        if roll < 0.22:
            b = self.cast(self.load("table", self.binary("and", self.pick(pool, "i32"), TABLE - 1)), kind)
        elif roll < 0.32:
            b = self.binary(rng.choice(["shl", "lshr"]), b, self.binary("and", a, BITS[kind] - 1))
        elif roll < 0.35:
            b = self.binary(rng.choice(["udiv", "urem"]), a, self.binary("or", self.binary("lshr", b, 9), 1))
        elif roll < 0.45:
            b = self.cast(self.pick(pool, rng.choice(list(BITS))), kind)
        elif roll < 0.6:
            b = self.binary("mul", b, rng.choice([3, 65, rng.getrandbits(31) | 1]))
        return self.binary(rng.choice(["add", "sub", "xor"]), a, b)

    def call(self, callee: "Function", a: Value, b: Value) -> Value:
        return self.emit("i32", f"call i32 @helper({a}, {b}, ptr addrspace(1) %table, ptr addrspace(1) %out)",
                         lambda lane: callee.run(a.of(lane), b.of(lane), lane.memory["table"], lane.memory["out"]))

    def statement(self) -> None:
        roll, word = self.rng.random(), functools.partial(self.pick, self.everything, "i32")
        if roll < 0.12:
            index = self.binary("and", word(), ARRAY - 1)
            self.store("array", index, self.binary("add", self.load("array", index), word()))
        elif roll < 0.18:
            self.store("out", constant("i32", self.rng.randrange(1, RESULTS)), word())
        elif roll < 0.22 and self.callee:
            self.write("%v0", self.call(self.callee, word(), word()))
        else:
            targets, pool = (self.uniform, self.uniform) if roll < 0.55 else (self.varying, self.everything)
            target = self.rng.choice(targets)
            self.write(target, self.expression(pool, self.variables[target]))

    def branch(self, label: int, last_block: int) -> None:
        rng, following = self.rng, label + 1
        pool = rng.choice([self.uniform, self.everything])
        ahead = [min(last_block, label + rng.randint(1, 4)) for _ in range(3)]
        roll = rng.random()
        if roll < 0.15:
            key = self.binary("and", self.pick(pool, "i32"), 3)
            cases = " ".join(f"i32 {index}, label %b{target}" for index, target in enumerate(ahead))
            self.end_block(f"switch {key}, label %b{following} [ {cases} ]",
                           lambda lane: [*ahead, following][key.of(lane)])
            return
        taken, target = self.expression(pool, "i1"), ahead[0]
        if roll < 0.5:  # A counter that is never reset bounds each backward edge.
            counter = self.variable(f"%trips{label}", "i32")
            trips = self.binary("add", self.read(counter), 1)
            self.write(counter, trips)
            taken = self.binary("and", self.binary("or", taken, self.less(trips, 2)), self.less(trips, 5))
            target = max(1, label - rng.randint(0, 5))
        self.end_block(f"br {taken}, label %b{target}, label %b{following}",
                       lambda lane: target if taken.of(lane) else following)

    def finish(self, label: int, variables: list[str]) -> None:
        total = constant("i32", label)
        for variable in variables:
            value = self.read(variable)
            if value.kind == "i64":
                value = self.binary("xor", value, self.binary("lshr", value, 32))
            total = self.binary("add", self.binary("mul", total, 31), self.cast(value, "i32"))
        total = self.binary("xor", total, self.load("array", self.binary("and", total, ARRAY - 1)))
        self.store("out", constant("i32", 0), total)
        self.write("%v0", total)
        self.end_block("ret void" if self.is_kernel else f"ret {total}", None)

    def text(self) -> str:
        lines = [f"{KERNEL} {{", "entry:", *KERNEL_SETUP] if self.is_kernel else [f"{HELPER} {{", "entry:"]
        lines.append(f"  %array = alloca [{ARRAY} x i32], addrspace(5)")
        for variable, kind in self.variables.items():
            lines += [f"  {variable} = alloca {kind}, addrspace(5)", f"  store {kind} 0, ptr addrspace(5) {variable}"]
        return "\n".join([*lines, "  br label %b0", *self.lines, "}\n"])

    def run(self, seed: int, lane_number: int, table: list[int], out: list[int]) -> int:
        lane = Lane(dict.fromkeys(self.variables, 0) | {"%seed": seed, "%lane": lane_number},
                    {"table": table, "out": out, "array": [0] * ARRAY})
        block = self.blocks[0]
        while True:
            for step in block.steps:
                step(lane)
            if not block.successor:
                return lane.values["%v0"]
            block = self.blocks[block.successor(lane)]


def in_hex(words: list[int]) -> str:
    return struct.pack(f"<{len(words)}I", *words).hex()


def write_tangle(folder: Path, number: int) -> None:
    rng = random.Random(number)
    helper = Function(rng, rng.randint(2, 8), rng.choice([2, 20]), is_kernel=False) if rng.random() < 0.3 else None
    kernel = Function(rng, rng.randint(3, 40), rng.choice([2, 8, 30, 90]), is_kernel=True, callee=helper)
    limits = "" if helper else rng.choice(["", ' "amdgpu-num-vgpr"="32" "amdgpu-num-sgpr"="48"'])
    source = (f'target triple = "{TRIPLE}"\n{kernel.text()}{helper.text() if helper else ""}'
              f'attributes #0 = {{ "amdgpu-flat-work-group-size"="1,{GROUP}"{limits} }}\n')

    table, seed, results = [rng.getrandbits(32) for _ in range(TABLE)], rng.getrandbits(32), []
    for lane in range(LANES):
        out = [0] * RESULTS
        kernel.run(seed, lane, table, out)
        results += out
    arguments = [Argument(buffer=in_hex(table)),
                 Argument(buffer=in_hex([0] * len(results)), expect=in_hex(results), type="u32"),
                 Argument(value=in_hex([seed]))]
    launch = Launch(name="tangle", kernel="tangle", dims=1, grid=[LANES, 1, 1], block=[GROUP, 1, 1], args=arguments)
    write_case(folder / f"tangle-{number}.ll", run(["opt-19", "-S", "-passes=mem2reg"], source), [launch])


def make_tangles(folder: Path, processes: int, numbers: range = range(COUNT)) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    list(in_parallel(functools.partial(write_tangle, folder), numbers, processes))


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--first", type=int, default=0, help="the first kernel's number, which seeds it")
    parser.add_argument("--count", type=int, default=COUNT)
    parser.add_argument("--jobs", default=os.cpu_count(), type=int)
    options = parser.parse_args()
    make_tangles(options.folder, options.jobs, range(options.first, options.first + options.count))


if __name__ == "__main__":
    main()
