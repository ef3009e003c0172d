"""Launches with generated inputs: how one is described, run and compared."""

import functools
import math
import random
import re
import struct
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

from kernels import Kernel, Parameter

LOCAL_BYTES = 16384
PATTERN_ELEMENTS = 2 * 1031  # Twice a prime, so that no stride meets the same values again soon.
TOLERANCES = {"e": 2e-2, "f": 1e-3, "d": 1e-9}


@dataclass
class Launch:
    block: list[int]
    groups: list[int]
    values: list[int | str]  # For each parameter: an integer, or the name of a pattern.
    sizes: list[int]  # For each parameter that is a buffer, its bytes.


@dataclass
class Outcome:
    error: str = ""
    stats: dict[str, int] = field(default_factory=dict)
    written: dict[int, bytes] = field(default_factory=dict)  # The buffers that changed, by parameter.


@functools.lru_cache(maxsize=1024)
def pattern_elements(pattern: str, code: str, index: int) -> bytes:
    """A pattern is "kind:limit", or "kind:limit:variant" for other random values of the same kind."""
    kind, bound, *_ = pattern.split(":")
    count, limit, rng = PATTERN_ELEMENTS, int(bound), random.Random(f"{pattern} {index}")
    if kind == "bytes":
        return bytes(rng.choices(range(limit), k=4 * count))
    if kind in ("positive", "signed"):
        least = 0.05 if kind == "positive" else -1
        return struct.pack(f"<{count}{code or 'f'}", *(limit * rng.uniform(least, 1) for _ in range(count)))
    words = {
        "all": lambda _: limit,
        "upto": lambda _: rng.randint(1, limit),
        "index": lambda _: rng.randrange(limit),
        "rising": lambda i: i * limit,
        "wide": lambda i: 0 if i % 2 else rng.randint(1, limit),
        "sparse": lambda _: rng.choice([0, 0, 1, 1, 2, limit]),
    }[kind]
    return struct.pack(f"<{count}I", *map(words, range(count)))


def contents(pattern: str, code: str, index: int, size: int) -> bytes:
    period = pattern_elements(pattern, code, index)
    return (period * (size // len(period) + 1))[:size]


def value_bytes(parameter: Parameter, value: int | str, index: int) -> bytes:
    size = struct.calcsize(parameter.code)
    if isinstance(value, str):
        return contents(value, parameter.code, index, size * parameter.count)
    return (value % (1 << 8 * size)).to_bytes(size, "little") * parameter.count


@dataclass
class Runner:
    amdrun: Path
    work: Path
    options: tuple[str, ...] = ()

    def read_only_file(self, pattern: str, code: str, index: int, size: int) -> Path:
        """Large inputs are costly to write, and a search mostly leaves them as they were."""
        path, label = self.work / f"{index}.in", self.work / f"{index}.label"
        wanted = f"{pattern} {code} {size}"
        if not label.exists() or label.read_text() != wanted:
            path.write_bytes(contents(pattern, code, index, size))
            label.write_text(wanted)
        return path

    def run(self, code: Path, kernel: Kernel, launch: Launch, steps: int, seed: int = 0) -> Outcome:
        arguments, buffers = [], {}
        locals_count = sum(parameter.kind == "local" for parameter in kernel.parameters)
        for index, (parameter, value) in enumerate(zip(kernel.parameters, launch.values, strict=True)):
            if parameter.kind == "value":
                arguments.append(f"hex:{value_bytes(parameter, value, index).hex()}")
            elif parameter.read_only:
                arguments.append(f"in:{self.read_only_file(str(value), parameter.code, index, launch.sizes[index])}")
            elif parameter.kind == "buffer":
                buffers[index] = contents(str(value), parameter.code, index, launch.sizes[index])
                (self.work / str(index)).write_bytes(buffers[index])
                arguments.append(f"inout:{self.work / str(index)}")
            else:
                arguments.append(
                    f"local:{min(LOCAL_BYTES, 32768 // locals_count)}" if parameter.kind == "local" else "null"
                )

        grid = ",".join(str(size * count) for size, count in zip(launch.block, launch.groups, strict=True))
        options = [f"--kernel={kernel.name}", f"--grid={grid}", f"--block={','.join(map(str, launch.block))}"]
        options += [f"--max-steps={steps}", f"--seed={seed}", "--stats", *self.options]
        command = [str(self.amdrun), str(code), *options, *arguments]
        (self.work / "command").write_text(" ".join(command) + "\n")
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        stats = {name: int(number) for name, number in re.findall(r"^(.+): (\d+)$", done.stdout, re.M)}
        if done.returncode:
            return Outcome(done.stderr.strip() or f"amdrun exited with {done.returncode}", stats)
        after = {index: (self.work / str(index)).read_bytes() for index in buffers}
        return Outcome(
            stats=stats,
            written={index: data for index, data in after.items() if data != buffers[index]},
        )


def floats_agree(code: str, ours: bytes, theirs: bytes) -> bool:
    (a,), (b,) = struct.unpack(code, ours), struct.unpack(code, theirs)
    return (math.isnan(a) and math.isnan(b)) or math.isclose(a, b, rel_tol=TOLERANCES[code], abs_tol=TOLERANCES[code])


def looks_like_float(word: bytes) -> bool:
    value: float = struct.unpack("f", word)[0]
    return 2**-40 < abs(value) < 2**40


def difference(kernel: Kernel, launch: Launch, ours: Outcome, theirs: Outcome) -> str:
    """The first place where memory differs by more than rounding, or nothing."""
    for index in sorted(ours.written.keys() | theirs.written.keys()):
        code = kernel.parameters[index].code
        before = contents(str(launch.values[index]), code, index, launch.sizes[index])
        have, want = ours.written.get(index, before), theirs.written.get(index, before)
        size = struct.calcsize(code or "f")
        for at in range(0, len(want) if have != want else 0, size):
            a, b = have[at : at + size], want[at : at + size]
            # Kernels also keep floats in buffers of bytes or structs.
            is_float = code or (kernel.uses_floats and a != b and looks_like_float(a) and looks_like_float(b))
            if a != b and not (is_float and floats_agree(code or "f", a, b)):
                return f"argument {index} has 0x{a[::-1].hex()} at byte {at}, not 0x{b[::-1].hex()}"
    return ""
