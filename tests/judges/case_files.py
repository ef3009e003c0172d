"""A case is an IR file, and beside it NAME.json with launches and their expected results. NAME.O0.ll shares NAME.json.

Bytes are written in hexadecimal.
"""
import json
from pathlib import Path
from typing import NotRequired, TypedDict


class Argument(TypedDict, total=False):
    """One with no `value`, `buffer` or `local` is a null pointer."""
    value: str
    buffer: str
    local: int  # A size in LDS.
    expect: str  # The buffer afterwards. Any NaN matches any NaN, and -0 matches +0.
    type: str  # Of its elements, as amdrun names them.
    tolerance: float  # An absolute difference, unless `ulp` is set.
    ulp: bool  # The tolerance counts gaps between the expected value and the next one away from zero.
    lanes: list[int]  # For padded vectors: how many elements are used, and how many are stored.


class Launch(TypedDict):
    name: str
    kernel: str
    dims: int
    grid: list[int]
    block: list[int]
    args: list[Argument]
    dynamic_lds: NotRequired[int]


def launches_file(source: Path) -> Path:
    return source.with_name(source.name.split(".")[0] + ".json")


def write_case(source: Path, ir: str, launches: list[Launch]) -> None:
    source.write_text(ir)
    launches_file(source).write_text(json.dumps({"launches": launches}) + "\n")


def read_launches(source: Path) -> list[Launch]:
    launches: list[Launch] = json.loads(launches_file(source).read_text())["launches"]
    return launches
