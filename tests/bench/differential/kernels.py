"""What the text of an IR file says about its kernels, and a variant of it whose silent kernels leave a trace."""

import math
import re
from dataclasses import dataclass

HEADER = re.compile(r"^define [^@\n]*amdgpu_kernel void @([\w.$]+)\(", re.M)
SCALAR = re.compile(r"(?:<(\d+) x )?(i\d+|half|float|double)\b")
EQUALITY = re.compile(r"^  %\S+ = icmp (?:eq|ne) (i32|i64|<(\d+) x (i32|i64)>) (%[\w.]+), ([^,\n]+)")
FLOAT_CODES = {"half": "e", "float": "f", "double": "d"}
INTEGER_CODES = {"i1": "B", "i8": "B", "i16": "H", "i32": "I", "i64": "Q"}


@dataclass(frozen=True)
class Parameter:
    kind: str  # "value", "buffer", "local" or "unused"
    code: str = ""  # The struct module's letter for the value, or for the buffer's elements if they are floats.
    count: int = 1
    read_only: bool = False


@dataclass(frozen=True)
class Kernel:
    name: str
    parameters: tuple[Parameter, ...]
    block: tuple[int, ...] | None  # If the kernel requires one.
    uses_floats: bool
    probed: bool


def split_parameters(text: str, start: int) -> tuple[list[str], int]:
    """The parameters that start at `start`, and where their closing bracket is."""
    parameters, depth, first = [], 0, start
    for at in range(start, len(text)):
        depth += (text[at] in "([{<") - (text[at] in ")]}>")
        if depth < 0 or (depth == 0 and text[at] == ","):
            parameters.append(text[first:at].strip())
            first = at + 1
        if depth < 0:
            return [parameter for parameter in parameters if parameter], at
    raise ValueError("a parameter list doesn't end")


def metadata(text: str, header: str, name: str) -> str:
    reference = re.search(rf"!{name} (!\d+)", header)
    node = reference and re.search(rf"^{reference[1]} = !\{{(.*)\}}$", text, re.M)
    return node[1] if node else ""


def parse_parameter(text: str, source_type: str) -> Parameter:
    scalar = SCALAR.match(text)
    if scalar and "*" not in text:
        count = int(scalar[1] or 1)
        return Parameter("value", (FLOAT_CODES | INTEGER_CODES).get(scalar[2], "Q"), 4 if count == 3 else count)
    if "addrspace(3)" in text:
        return Parameter("local")
    if "readnone" in text:
        return Parameter("unused")
    element = re.match(r"half|float|double", source_type or text)
    return Parameter("buffer", FLOAT_CODES[element[0]] if element else "", read_only="readonly" in text)


def required_block(text: str, header: str, body: str) -> tuple[int, ...] | None:
    """A kernel that allows only a small group is taken to want exactly that."""
    stated = tuple(map(int, re.findall(r"i32 (\d+)", metadata(text, header, "reqd_work_group_size"))))
    group = re.search(r"#\d+", header)
    most = group and re.search(rf'^attributes {group[0]} .*"amdgpu-flat-work-group-size"="\d+,(\d+)"', text, re.M)
    if stated or not most or int(most[1]) >= 256:
        return stated or None
    width = math.gcd(int(most[1]), 32) if "workitem.id.y" in body else int(most[1])
    return width, int(most[1]) // width, 1


def read_kernels(text: str) -> list[Kernel]:
    kernels = []
    for match in HEADER.finditer(text):
        parameters, end = split_parameters(text, match.end())
        header = text[end : text.index("\n", end)]
        types = re.findall(r'!"([^"]*)"', metadata(text, header, "kernel_arg_base_type")) + [""] * len(parameters)
        body = text[end : text.index("\n}", end)]
        uses_floats = bool(re.search(r"\b(half|float|double)\b", body))
        probed = bool(parameters) and parameters[-1].endswith("%probe")
        parsed = tuple(map(parse_parameter, parameters, types))
        kernels.append(Kernel(match[1], parsed, required_block(text, header, body), uses_floats, probed))
    return kernels


def probe_lines(line: str, number: int) -> list[str]:
    """Adds the difference of an equality's operands to the work-item's checksum."""
    match = EQUALITY.match(line)
    if not match:
        return []
    whole, count, element, left, right = match.groups()
    name = f"%probe.{number}"
    lines = [f"{name}.x = xor {whole} {left}, {right}"]
    if whole != "i32":
        words = int(count or 1) * (2 if (element or whole) == "i64" else 1)
        lines.append(f"{name}.v = bitcast {whole} {name}.x to <{words} x i32>")
        lines += [f"{name}.x{i} = extractelement <{words} x i32> {name}.v, i32 {i}" for i in range(words)]
    for word in [f"{name}.x"] if whole == "i32" else [f"{name}.x{i}" for i in range(words)]:
        lines += [
            f"{word}.old = load i32, ptr addrspace(5) %probe.sum",
            f"{word}.new = add i32 {word}.old, {word}",
            f"store i32 {word}.new, ptr addrspace(5) %probe.sum",
        ]
    return ["  " + line for line in lines]


def add_probe(text: str, name: str) -> str:
    """Makes a kernel write a checksum of all that it tests for equality, to a new last argument.

    A password search stores only when a hash matches, which generated inputs never make happen. Its hashes still reach
    those tests."""
    match = next(match for match in HEADER.finditer(text) if match[1] == name)
    parameters, end = split_parameters(text, match.end())
    start, stop = text.index("\n", end) + 1, text.index("\n}", end)
    body = text[start:stop].split("\n")
    lines = [body.pop(0)] if re.match(r"[\w.]+:", body[0]) else []
    lines += ["  %probe.sum = alloca i32, addrspace(5)", "  store i32 0, ptr addrspace(5) %probe.sum"]
    for number, line in enumerate(body):
        if line.startswith("  ret void"):
            lines += [
                f"  %probe.lane{number} = call i32 @llvm.amdgcn.workitem.id.x()",
                f"  %probe.at{number} = getelementptr i32, ptr addrspace(1) %probe, i32 %probe.lane{number}",
                f"  %probe.value{number} = load i32, ptr addrspace(5) %probe.sum",
                f"  store i32 %probe.value{number}, ptr addrspace(1) %probe.at{number}",
            ]
        lines += [line, *probe_lines(line, number)]
    declaration = "declare i32 @llvm.amdgcn.workitem.id.x()\n"
    is_declared = re.search(r"^declare .*@llvm\.amdgcn\.workitem\.id\.x\(", text, re.M)
    parameter = ", " * bool(parameters) + "ptr addrspace(1) noalias %probe"
    return (
        text[:end] + parameter + text[end:start] + "\n".join(lines) + text[stop:] + ("" if is_declared else declaration)
    )


def define_undef(text: str) -> str:
    """Makes each `undef` operand a zero, for a kernel that stores one."""
    return re.sub(r"^  .*", lambda line: re.sub(r"(?<= )undef\b", "zeroinitializer", line[0]), text, flags=re.M)


def add_division_checks(text: str) -> str:
    """Makes a division by zero, whose result is anything, store to a null pointer first."""

    def check(match: re.Match[str]) -> str:
        name, word = f"%audit.{match.start()}", "ptr addrspace(1)"
        return (
            f"  {name}.zero = icmp eq {match[1]} {match[2]}, 0\n"
            f"  {name}.at = select i1 {name}.zero, {word} null, {word} @audit.word\n"
            f"  store volatile i32 0, {word} {name}.at\n{match[0]}"
        )

    checked = re.sub(r"^  %\S+ = [su](?:div|rem) (?:exact )?(i\d+) \S+, (%[\w.]+)", check, text, flags=re.M)
    return checked + "\n@audit.word = internal addrspace(1) global i32 0\n"
