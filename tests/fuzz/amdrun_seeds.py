#!/usr/bin/env python3
"""Writes seeds of every kind for amdrun_fuzzer, and with TARGET runs that on them.

    amdrun_seeds.py AMDCC FOLDER [TARGET]
"""
import re
import struct
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

EXECUTION_TESTS = Path(__file__).resolve().parent.parent / "exec"
CPUS = ["gfx700", "gfx803", "gfx906", "gfx908", "gfx90a", "gfx942", "gfx950", "gfx1010", "gfx1030", "gfx1100",
        "gfx1150", "gfx1201"]
LARGEST_FILE = 8192
WAVE32 = 4


def code_of(file: bytes) -> bytes:
    table, count = struct.unpack_from("<32xQ16xH", file)
    segments = [struct.unpack_from("<4xIQ16xQ", file, table + 56 * i) for i in range(count)]
    return next(file[start:start + size] for flags, start, size in segments if flags & 1)


def compiled(amdcc: str) -> Iterator[bytes]:
    """Each execution test for one of its processors, whole and as a piece of bare code."""
    for number, test in enumerate(sorted(EXECUTION_TESTS.rglob("*.ir"))):
        named = re.search(r"^; CPUS: (.*)", test.read_text(), re.MULTILINE)
        cpus = named[1].split() if named else CPUS
        cpu, _, features = cpus[number % len(cpus)].partition("/")
        options = [f"-mcpu={cpu}", f"-mattr={features}", "-filetype=hsaco"]
        file = subprocess.check_output([amdcc, *options, test, "-o", "-"])
        if len(file) <= LARGEST_FILE:
            yield file + bytes(number % 4)
        is_wave32 = cpu.startswith("gfx1") and "wavefrontsize64" not in features
        yield bytes([ord("C"), file[48], number % 4 | WAVE32 * is_wave32]) + code_of(file)[:256]


def words(*values: int) -> bytes:
    return struct.pack(f"<{len(values)}Q", *values)


def host_call(service: int, payload: bytes) -> bytes:
    return struct.pack("<BQQII64s", 32, 0, 1, service, 1, payload)


def written() -> Iterator[bytes]:
    begins, ends, word = 1, 2, 32
    yield (b"H" + host_call(2, words(begins | 4 * word, 0) + b"%-4s %*.2f %#llx%c%p\n")
           + host_call(2, words(ends | 6 * word) + b"text\0\0\0\0" + words(8, 0x3ff8 << 48, 255, 65, 16)))
    yield b"H" + host_call(3, words(0, 100)) + host_call(3, words(3072 << 36))
    yield (b"P1:2:4:16:%+hhd\\72 %v3hlf\\n\n2:1:8:%.3s%%\n\n" + struct.pack("<Ii4f", 1, -3, 1, 2, 3, 0)
           + struct.pack("<I8s", 2, b"text"))
    yield (b"P0:0:ab,%05d %e\n\n" + struct.pack("<IQqd", 28 << 2 | 2, 0xab, 7, 0.5)
           + struct.pack("<I8sq", 20 << 2, b"%zu", 9))


if __name__ == "__main__":
    folder = Path(sys.argv[2])
    folder.mkdir(parents=True, exist_ok=True)
    seeds = {folder / str(number): seed for number, seed in enumerate([*written(), *compiled(sys.argv[1])])}
    for path, seed in seeds.items():
        path.write_bytes(seed)
    if sys.argv[3:]:
        subprocess.run([sys.argv[3], *seeds], check=True)
