#!/usr/bin/env python3
"""Checks the shape of the source.

    layers.py             each folder includes only those below it, and only src/target knows processors by name
    layers.py OBJECT...   no files call each other in a circle
"""
import graphlib
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

# A folder may include these, and what they may. A subfolder with no row is part of its parent.
LAYERS = {
    "include": "",
    "src/support": "",
    "src/target": "src/support",
    "src/isa": "src/target",
    "src/ir": "src/target",
    "src/analysis": "src/ir",
    "src/front": "src/ir",
    "src/front/text": "src/front",
    "src/abi": "src/ir src/isa",
    "src/lower": "src/analysis",
    "src/lower/expand": "src/lower",
    "src/lower/legalise": "src/lower",
    "src/opt": "src/analysis",
    "src/opt/early": "src/opt",
    "src/opt/combine": "src/opt",
    "src/opt/late": "src/opt src/lower",
    "src/mir": "src/abi",
    "src/mir/read": "src/mir",
    "isel/flow": "src/mir src/analysis",
    "isel/build": "isel/flow",
    "isel/select": "isel/build",
    "isel/schedule": "src/mir",
    "regalloc": "src/mir",
    "regalloc/spill": "regalloc",
    "regalloc/assign": "regalloc",
    "regalloc/lower": "regalloc",
    "regalloc/check": "regalloc",
    "regalloc/regalloc.c": "regalloc/spill regalloc/assign regalloc/lower",
    "emit": "src/mir",
    "emit/finish": "emit",
    "emit/write": "emit",
    "src/driver": "include src/front/text src/opt src/lower src/mir/read "
                  "isel/select isel/schedule regalloc/check emit/write",
    "src/api": "src/driver",
    "src/sim": "include src/isa",
    "src/cli": "include",
}

# A grammar is recursive, and so is folding what a fold builds.
RECURSIVE = r"src/front/text/|src/ir/(build|fold)"


def layer_of(path: str) -> str:
    return max((layer for layer in LAYERS if f"{path}/".startswith(f"{layer}/")), key=len)


def visible_from(layer: str) -> set[str]:
    return {layer}.union(*map(visible_from, LAYERS[layer].split()))


def source_faults() -> Iterator[str]:
    for file in sorted(file for top in ("src", "isel", "regalloc", "emit") for file in (ROOT / top).rglob("*")):
        if file.suffix not in (".c", ".h", ".def"):
            continue
        path, text = str(file.relative_to(ROOT)), file.read_text()
        for name in re.findall(r'^#include "(.*/.*)"', text, re.MULTILINE):
            header = next(top + name for top in ("src/", "include/", "") if (ROOT / (top + name)).exists())
            if layer_of(header) not in visible_from(layer_of(path)):
                yield f"{path} may not include {header}"
        code = re.sub(r"/\*.*?\*/", "", text, flags=re.DOTALL)
        named = re.search(r'\bISA_[A-Z]*GFX\w*|"gfx\d\w*"|(->|\.)isa *[<>=!]=? ', code)
        if named and not path.startswith(("src/target/", "src/sim/state/chip.c")):
            yield f"{path} should ask the Target for a feature, not for {named[0]}"


def circles(objects: list[str]) -> Iterator[str]:
    definers, needs = {}, []
    listing = subprocess.run(["nm", "--extern-only", "--portability", "--print-file-name", *objects],
                             check=True, capture_output=True, text=True).stdout
    for path, symbol, kind in re.findall(r"\.dir/(?:\./)?(\S+)\.o: (\S+) ([TU])", listing):
        if kind == "T":
            definers[symbol] = path
        else:
            needs.append((path, symbol))
    if not definers:
        yield "the objects define nothing"
    order: graphlib.TopologicalSorter[str] = graphlib.TopologicalSorter()
    for path, symbol in needs:
        if symbol in definers and not (re.match(RECURSIVE, path) and re.match(RECURSIVE, definers[symbol])):
            order.add(path, definers[symbol])
    try:
        order.prepare()
    except graphlib.CycleError as error:
        yield "a circle of calls: " + " <- ".join(error.args[1])


if __name__ == "__main__":
    sys.exit("\n".join(circles(sys.argv[1:]) if sys.argv[1:] else source_faults()) or 0)
