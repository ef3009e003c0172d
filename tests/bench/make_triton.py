#!/usr/bin/env python3
# mypy: ignore-errors
"""Write the IR that Triton 3.6 hands to its AMD back end, for typical kernels. It needs Triton and numpy, but no GPU.

Each kernel gives FOLDER/CPU/NAME.ll, and NAME.json with a launch and its results, for the judges.
"""
import argparse
import json
import struct
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import triton
from triton_kernels import KERNELS, launch_of
from triton_launches import FP8, ROUNDING, Tensor, compile_launch, encode, is_constant


def stop_at_llvm(backend: Any, stages: dict[str, Any], *_: Any) -> None:
    """Skip LLVM's code generator."""
    stages["amdgcn"] = lambda source, metadata: metadata.update(name="") or ""
    stages["hsaco"] = lambda source, metadata: b""


def describe(arg: Tensor | int | float) -> dict[str, Any]:
    if not isinstance(arg, Tensor):
        return {"value": struct.pack("<i" if isinstance(arg, int) else "<f", arg).hex()}
    entry: dict[str, Any] = {"buffer": encode(arg.before, arg.kind).tobytes().hex()}
    if arg.after is not None:
        entry |= {"expect": encode(arg.after, arg.kind).tobytes().hex(), "ulp": False,
                  "type": "u8" if arg.kind in FP8 else arg.kind.replace("fp", "f"),
                  "tolerance": ROUNDING.get(arg.kind, 0) * arg.slack * float(np.abs(arg.after).max())}
    return entry


def write(name: str, cpu: str, folder: Path) -> None:
    launch = launch_of(name, cpu)
    compiled = compile_launch(name, launch, cpu)
    block = [compiled.metadata.num_warps * compiled.metadata.warp_size, 1, 1]
    args = [describe(arg) for arg in launch.args if not is_constant(arg)] + [{}, {}]  # Two unused scratch pointers.
    (folder / f"{name}.ll").write_text(compiled.asm["llir"])
    (folder / f"{name}.json").write_text(json.dumps({"launches": [{
        "name": name, "kernel": launch.kernel.__name__, "dims": 3, "block": block,
        "grid": [size * count for size, count in zip(block, (*launch.groups, 1, 1), strict=False)],
        "dynamic_lds": compiled.metadata.shared, "args": args}]}))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--cpus", default="gfx90a,gfx942,gfx950,gfx1100,gfx1201", help="by default %(default)s")
    options = parser.parse_args()
    triton.knobs.runtime.add_stages_inspection_hook = stop_at_llvm
    with tempfile.TemporaryDirectory() as triton.knobs.cache.dir:
        for cpu in options.cpus.split(","):
            (options.folder / cpu).mkdir(parents=True, exist_ok=True)
            for name in KERNELS:
                write(name, cpu, options.folder / cpu)
                print(cpu, name, flush=True)


if __name__ == "__main__":
    main()
