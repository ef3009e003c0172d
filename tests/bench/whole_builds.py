#!/usr/bin/env python3
"""Time whole Triton and HIP compiles through the adapters, beside the same compiles with LLVM.

It needs a Python with Triton and numpy, and what tests/adapters/run installs.
"""
import argparse
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

from measure import cpu_seconds

ROOT = Path(__file__).resolve().parents[2]
ADAPTERS = ROOT / "src/adapters"
HIP_SOURCES = [ROOT / "tests/adapters/programs.hip"]
HIP_BUILDS = ["-O3"], ["-O0", "-g"]
Row = tuple[str, float, float]


def time_triton(library: Path, cpu: str, repeats: int) -> Iterator[Row]:
    """amdcc and LLVM take turns in this process."""
    sys.path.append(str(ADAPTERS))
    import amdcc_triton
    from triton import knobs  # type: ignore[import]
    from triton_kernels import KERNELS, launch_of
    from triton_launches import Launch, compile_launch

    knobs.compilation.always_compile = True
    amdcc_triton.enable(library)
    hooks = [knobs.runtime.add_stages_inspection_hook, None]

    def turn(name: str, launch: Launch) -> Iterator[float]:
        for hook in hooks:
            knobs.runtime.add_stages_inspection_hook = hook
            start = time.process_time()
            compile_launch(name, launch, cpu)
            yield time.process_time() - start

    with tempfile.TemporaryDirectory() as knobs.cache.dir:
        list(turn("gather", launch_of("gather", cpu)))  # A process's first compiles also load and digest Triton itself.
        for name in KERNELS:
            launch = launch_of(name, cpu)
            ours, theirs = zip(*(turn(name, launch) for _ in range(repeats)), strict=True)
            yield name, min(ours), min(theirs)


def time_hip(sources: list[Path], clang: str, cpu: str, repeats: int) -> Iterator[Row]:
    for source in sources:
        for flags in HIP_BUILDS:
            command = [clang, "-x", "hip", "--rocm-path=/usr", f"--offload-arch={cpu}", *flags, "-c", str(source)]
            command += ["-o", os.devnull]
            ours = cpu_seconds([sys.executable, ADAPTERS / "amdcc_hipcc.py", *command], repeats)
            yield " ".join([source.name, *flags]), ours, cpu_seconds(command, repeats)


def show(title: str, rows: Iterable[Row]) -> None:
    print(f"{title:32}{'amdcc':>9}{'LLVM':>9}")
    ratios = []
    for name, ours, theirs in rows:
        ratios.append(theirs / ours)
        print(f"{name:32}{ours:7.3f} s{theirs:7.3f} s{ratios[-1]:7.2f}x", flush=True)
    print(f"{title}: {statistics.geometric_mean(ratios):.2f} times as fast, by the geometric mean\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", type=Path, nargs="*", default=HIP_SOURCES, help="HIP files")
    parser.add_argument("--build", type=Path, default=Path("build"), help="the folder with amdcc and libamdcc.so")
    parser.add_argument("--clang", default="clang++-19")
    parser.add_argument("--cpu", default="gfx90a")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--only", choices=["triton", "hip"])
    options = parser.parse_args()

    if options.only != "hip":
        show("Triton", time_triton(options.build / "libamdcc.so", options.cpu, options.repeats))
    if options.only != "triton":
        os.environ["AMDCC"] = str(options.build.resolve() / "amdcc")
        os.environ.setdefault("HIP_DEVICE_LIB_PATH", f"{sys.prefix}/lib/amdgcn/bitcode")
        show("HIP", time_hip(options.sources, options.clang, options.cpu, options.repeats))


if __name__ == "__main__":
    main()
