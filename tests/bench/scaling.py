#!/usr/bin/env python3
"""Check that time and memory grow in step with the input.

Each shape is generated at a size that takes about 50 ms, and at ten times that size.
"""
import argparse
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from measure import cpu_seconds, peak_mebibytes

TARGET_SECONDS, GROWTH, MOST_TIME_GROWTH, MOST_MEMORY_GROWTH = 0.05, 10, 13, 11
Lines = Iterator[str]


def kernel(body: Iterable[str]) -> Lines:
    """The body starts with %lane and %cell, and ends by defining %result."""
    yield "define amdgpu_kernel void @kernel(ptr addrspace(1) %memory) {\nentry:"
    yield "%lane = call i32 @llvm.amdgcn.workitem.id.x()"
    yield "%cell = getelementptr i32, ptr addrspace(1) %memory, i32 %lane"
    yield "%x0 = load i32, ptr addrspace(1) %cell"
    yield from body
    yield "store i32 %result, ptr addrspace(1) %cell\nret void\n}"


def huge_block(size: int) -> Lines:
    def body() -> Lines:
        for i in range(size):
            yield f"%x{i + 1} = {('add', 'xor', 'mul')[i % 3]} i32 %x{i}, %x{max(0, i - 2 - i % 7)}"
        yield f"%result = add i32 %x{size}, 1"
    return kernel(body())


def chain_of_ifs(size: int) -> Lines:
    def body() -> Lines:
        yield "br label %test0\ntest0:"
        for i in range(size):
            yield f"%c{i} = icmp ult i32 %x{i}, {i + 7}\nbr i1 %c{i}, label %then{i}, label %test{i + 1}"
            yield f"then{i}:\n%y{i} = load volatile i32, ptr addrspace(1) %cell\nbr label %test{i + 1}"
            yield f"test{i + 1}:\n%x{i + 1} = phi i32 [%x{i}, %test{i}], [%y{i}, %then{i}]"
        yield f"%result = add i32 %x{size}, 1"
    return kernel(body())


def nested_loops(size: int) -> Lines:
    def body() -> Lines:
        for i in range(size):
            yield f"br label %head{i}\nhead{i}:\nstore volatile i32 {i}, ptr addrspace(1) %cell"
        for i in reversed(range(size)):
            yield f"%y{i} = load volatile i32, ptr addrspace(1) %cell\n%c{i} = icmp ult i32 %y{i}, 9"
            yield f"br i1 %c{i}, label %head{i}, label %after{i}\nafter{i}:"
        yield "%result = add i32 %x0, 1"
    return kernel(body())


def chain_of_loops(size: int) -> Lines:
    """Each is divergent only because the one before is."""
    def body() -> Lines:
        yield "br label %after0\nafter0:"
        for i in range(size):
            yield f"br label %loop{i}\nloop{i}:\n%n{i} = phi i32 [0, %after{i}], [%x{i + 1}, %loop{i}]"
            yield f"store volatile i32 %n{i}, ptr addrspace(1) %cell\n%x{i + 1} = add i32 %n{i}, 1"
            yield f"%c{i} = icmp ult i32 %x{i + 1}, %x{i}\nbr i1 %c{i}, label %loop{i}, label %after{i + 1}"
            yield f"after{i + 1}:"
        yield f"%result = add i32 %x{size}, 1"
    return kernel(body())


def huge_switch(size: int) -> Lines:
    def body() -> Lines:
        yield "switch i32 %x0, label %join [" + "\n".join(f"i32 {i}, label %case{i}" for i in range(size)) + "]"
        for i in range(size):
            yield f"case{i}:\n%y{i} = load volatile i32, ptr addrspace(1) %cell\nbr label %join"
        yield "join:\n%result = phi i32 [0, %entry], " + ", ".join(f"[%y{i}, %case{i}]" for i in range(size))
    return kernel(body())


def irreducible_mesh(size: int) -> Lines:
    """Each node is an entry, and leads to its neighbour and to a distant node."""
    def body() -> Lines:
        yield f"switch i32 %x0, label %node{size} [" + "\n".join(f"i32 {i}, label %node{i}" for i in range(size)) + "]"
        for i in range(size):
            yield f"node{i}:\n%y{i} = load volatile i32, ptr addrspace(1) %cell\n%c{i} = icmp ult i32 %y{i}, 9"
            yield f"br i1 %c{i}, label %node{i + 1}, label %node{(i * 7919 + 3) % size}"
        yield f"node{size}:\n%result = add i32 %x0, 1"
    return kernel(body())


def checks_in_a_loop(size: int, index: str, failure: str) -> Lines:
    def body() -> Lines:
        yield "%group = call i32 @llvm.amdgcn.workgroup.id.x()\nbr label %check0\ncheck0:"
        yield f"%trip = phi i32 [0, %entry], [%result, %check{size}]\n%base = add i32 %trip, {index}"
        for i in range(size):
            yield f"%i{i} = xor i32 %base, {i}\n%c{i} = icmp ult i32 %i{i}, {100000 + i}"
            yield f"br i1 %c{i}, label %check{i + 1}, label %fail{i}\nfail{i}:\n{failure.format(i)}"
            yield f"check{i + 1}:\nstore volatile i32 %i{i}, ptr addrspace(1) %cell"
        yield "%result = add i32 %trip, 1\n%again = icmp ult i32 %result, 99"
        yield "br i1 %again, label %check0, label %done\ndone:"
    return kernel(body())


def trapping_checks(size: int) -> Lines:
    return checks_in_a_loop(size, "%x0", "call void @llvm.trap()\nunreachable")


def exiting_checks(size: int) -> Lines:
    return checks_in_a_loop(size, "%x0", "store i32 %i{}, ptr addrspace(1) %memory\nret void")


def uniform_checks(size: int) -> Lines:
    return checks_in_a_loop(size, "%group", "store i32 %i{}, ptr addrspace(1) %memory\nret void")


def interpreter(size: int) -> Lines:
    """Each lane runs its own bytecode. One operation in four may stop it."""
    def body() -> Lines:
        cases = range(size)
        yield "br label %fetch\nfetch:"
        yield "%sum = phi i32 [%x0, %entry], " + ", ".join(f"[%y{i}, %case{i}]" for i in cases)
        yield "%op = load volatile i32, ptr addrspace(1) %cell"
        yield "switch i32 %op, label %done [" + "\n".join(f"i32 {i}, label %case{i}" for i in cases) + "]"
        for i in cases:
            yield f"case{i}:\n%y{i} = mul i32 %sum, {2 * i + 3}\nstore volatile i32 %y{i}, ptr addrspace(1) %cell"
            yield f"%c{i} = icmp ult i32 %y{i}, 9"
            yield "br label %fetch" if i % 4 else f"br i1 %c{i}, label %stop{i}, label %fetch"
        for i in cases[::4]:
            yield f"stop{i}:\nstore volatile i32 {i}, ptr addrspace(1) %memory\nbr label %done"
        yield "done:\n%result = add i32 %sum, 1"
    return kernel(body())


def state_machine(size: int) -> Lines:
    """It has one way in, and each state leads a little forwards or back, so its cycles nest ever deeper."""
    def body() -> Lines:
        yield "br label %state0"
        for i in range(size):
            other = max(0, i + (5, -3, -7)[i % 3])
            yield f"state{i}:\n%y{i} = load volatile i32, ptr addrspace(1) %cell\n%c{i} = icmp ult i32 %y{i}, 9"
            yield f"br i1 %c{i}, label %state{i + 1}, label %state{min(other, size)}"
        yield f"state{size}:\n%result = add i32 %x0, 1"
    return kernel(body())


def many_live_values(size: int) -> Lines:
    def body() -> Lines:
        for i in range(size):
            yield f"%y{i} = load volatile i32, ptr addrspace(1) %cell"
        for i in range(size):
            yield f"store volatile i32 %y{i}, ptr addrspace(1) %cell"
        yield "%result = add i32 %x0, 1"
    return kernel(body())


def many_functions(size: int) -> Lines:
    for i in range(size):
        yield f"define i32 @f{i}(i32 %a, i32 %b) {{\n%c = mul i32 %a, %b\n%d = add i32 %c, {i}\nret i32 %d\n}}"


def deep_call_chain(size: int) -> Lines:
    yield "define internal i32 @f0(i32 %a) noinline {\nret i32 %a\n}"
    for i in range(size):
        yield (f"define internal i32 @f{i + 1}(i32 %a) noinline {{\n%b = call i32 @f{i}(i32 %a)\n"
               f"%c = xor i32 %b, {i + 1}\nret i32 %c\n}}")
    yield from kernel([f"%result = call i32 @f{size}(i32 %x0)"])


def kernels_with_lds(size: int) -> Lines:
    """Each kernel has a variable of its own, and calls through a table of functions that have one each."""
    yield f"@table = addrspace(1) global [{size} x ptr] [" + ", ".join(f"ptr @f{i}" for i in range(size)) + "]"
    for i in range(size):
        yield f"@shared{i} = internal addrspace(3) global i8 poison\n@own{i} = internal addrspace(3) global i32 poison"
        yield f"define internal void @f{i}() {{\nstore volatile i8 1, ptr addrspace(3) @shared{i}\nret void\n}}"
        yield f"define amdgpu_kernel void @kernel{i}(i32 %n) {{\nstore volatile i32 %n, ptr addrspace(3) @own{i}"
        yield "%at = getelementptr ptr, ptr addrspace(1) @table, i32 %n\n%f = load ptr, ptr addrspace(1) %at"
        yield "call void %f()\nret void\n}"


def scoped_arrays(size: int) -> Lines:
    def body() -> Lines:
        for i in range(size):
            yield f"%a{i} = alloca [1024 x i32], addrspace(5)"
        for i in range(size):
            yield f"%c{i} = icmp ult i32 %x0, {i + 7}\nbr i1 %c{i}, label %scope{i}, label %after{i}\nscope{i}:"
            yield f"call void @llvm.lifetime.start.p5(i64 4096, ptr addrspace(5) %a{i})"
            yield f"store volatile i32 {i}, ptr addrspace(5) %a{i}"
            yield f"call void @llvm.lifetime.end.p5(i64 4096, ptr addrspace(5) %a{i})\nbr label %after{i}\nafter{i}:"
        yield "%result = add i32 %x0, 1"
    return kernel(body())


def huge_initialiser(size: int) -> Lines:
    items = ", ".join(f"i32 {i * 7919 % 65521}" for i in range(size))
    yield f"@table = addrspace(4) constant [{size} x i32] [{items}]"
    yield from kernel(["%item = getelementptr i32, ptr addrspace(4) @table, i32 %x0",
                       "%result = load i32, ptr addrspace(4) %item"])


SHAPES: list[Callable[[int], Lines]] = [
    huge_block, chain_of_ifs, nested_loops, chain_of_loops, huge_switch, irreducible_mesh, trapping_checks,
    exiting_checks, uniform_checks, interpreter, state_machine, many_live_values, many_functions, deep_call_chain,
    kernels_with_lds, scoped_arrays, huge_initialiser]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", nargs="*", help="only these")
    parser.add_argument("--amdcc", default="build/amdcc")
    parser.add_argument("--cpu", default="gfx90a")
    parser.add_argument("--keep", type=Path, help="a folder for the generated files")
    options = parser.parse_args()

    holds = True
    print(f"{'shape':18}{'size':>9}{'ms':>8}{'MiB':>7}   ten times the size costs")
    with tempfile.TemporaryDirectory() as work:
        def cost(shape: Callable[[int], Lines], size: int) -> tuple[float, float]:
            source = (options.keep or Path(work)) / f"{shape.__name__}.ll"
            source.write_text("\n".join(shape(size)) + "\n")
            command = [options.amdcc, f"-mcpu={options.cpu}", source, "-o", "/dev/null"]
            return cpu_seconds(command, 3), peak_mebibytes(command)

        for shape in SHAPES:
            if options.shapes and shape.__name__ not in options.shapes:
                continue
            size = 20
            while (small := cost(shape, size))[0] < 0.75 * TARGET_SECONDS:
                size = int(size * min(3, TARGET_SECONDS / small[0]))
            time_growth, memory_growth = (b / a for a, b in zip(small, cost(shape, GROWTH * size), strict=True))
            holds &= time_growth <= MOST_TIME_GROWTH and memory_growth <= MOST_MEMORY_GROWTH
            print(f"{shape.__name__:18}{size:9}{small[0] * 1e3:8.1f}{small[1]:7.1f}   "
                  f"{time_growth:.1f} times the time, {memory_growth:.1f} times the memory", flush=True)
    sys.exit(not holds)


if __name__ == "__main__":
    main()
