#!/usr/bin/env python3
"""Build a corpus of real OpenCL kernels as LLVM IR for amdgcn-amd-amdhsa.

Writes one self-contained, optimised, GPU-neutral .ll per row of a table (by default
corpus.txt, beside this script), and VERSIONS, the packages that they came from.
Needs Debian 12 with current apt lists, clang-19 and llvm-19.

A table has two kinds of line, split as a shell would; '#' starts a comment.

  = PROJECT PACKAGE[,PACKAGE] PLACE [OPTION...]
  NAME SOURCE[+SOURCE] KERNEL[,KERNEL] [OPTION...]

An '=' line holds for the rows below it. A row makes PROJECT-NAME.ll from its
sources, concatenated and compiled with the options of both lines. PLACE is a
path in the packages. If it is a directory, a source is a file in it. Otherwise
it is a binary, and a source is a few words that pick the shortest embedded
program containing them. Kernels that no KERNEL glob matches are dropped.
"""
import argparse
import re
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

CLANG = ["clang-19", "-target", "amdgcn-amd-amdhsa", "-nogpulib", "-O2", "-w", "-emit-llvm"]
LIBRARY_PACKAGE = "rocm-device-libs"
LIBRARY_DIR = "usr/lib/x86_64-linux-gnu/amdgcn/bitcode"


class Row(NamedTuple):
    name: str
    packages: list[str]
    place: str
    sources: list[str]
    kernels: str
    options: list[str]


def run(command: Sequence[str | Path], data: bytes = b"", cwd: Path | None = None) -> bytes:
    done = subprocess.run(command, input=data, cwd=cwd, capture_output=True)
    if done.returncode:
        sys.exit(f"{shlex.join(map(str, command))}\n{done.stderr.decode(errors='replace')}")
    return done.stdout


def read_table(path: Path) -> Iterator[Row]:
    for line in path.read_text().replace("\\\n", " ").splitlines():
        words = shlex.split(line, comments=True)
        if words[:1] == ["="]:
            _, project, packages, place, *common = words
        elif words:
            name, sources, kernels, *options = words
            yield Row(f"{project}-{name}", packages.split(","), place, sources.split("+"), kernels, common + options)


def unpack(packages: set[str], root: Path) -> str:
    run(["apt-get", "download", *sorted(packages)], cwd=root)
    debs = sorted(root.glob("*.deb"))
    for deb in debs:
        run(["dpkg", "-x", deb, root])
    return "".join(deb.stem + "\n" for deb in debs)


def read_source(place: Path, source: str) -> bytes:
    if place.is_dir():
        return (place / source).read_bytes()
    strings = place.read_bytes().split(b"\0")
    return min((s for s in strings if source.encode() in s and b"{" in s), key=len)


def library_options(root: Path, options: list[str]) -> Iterator[str | Path]:
    # ISA 701 is the oldest with a fast FMA, and needs nothing that later GPUs lack.
    fast = "on" if "-cl-fast-relaxed-math" in options else "off"
    daz = "on" if "-cl-denorms-are-zero" in options else "off"
    for name in ["opencl", "ocml", "ockl", "oclc_isa_version_701", "oclc_abi_version_500",
                 "oclc_wavefrontsize64_on", "oclc_correctly_rounded_sqrt_off",
                 f"oclc_daz_opt_{daz}", f"oclc_finite_only_{fast}", f"oclc_unsafe_math_{fast}"]:
        yield from ["-Xclang", "-mlink-builtin-bitcode", "-Xclang", str(root / LIBRARY_DIR / f"{name}.bc")]


def build(root: Path, row: Row) -> str:
    name, _, relative_place, sources, kernels, options = row
    place = root / relative_place
    text = b"\n".join(read_source(place, source) for source in sources)
    text = text.replace(b'#include "for_eclipse.h"', b"")  # an editor aid that pyFAI does not ship
    code = run([*CLANG, "-c", "-Xclang", "-disable-llvm-passes", "-cl-std=CL1.2", "-I.", *options,
                *library_options(root, options), "-x", "cl", "-", "-o", "-"],
               text, cwd=place if place.is_dir() else root)
    defined = re.findall(r"^define .*amdgpu_kernel void @(\w+)", run(["llvm-dis-19"], code).decode(), re.M)
    keep = [k for k in defined if any(Path(k).match(glob) for glob in kernels.split(","))]
    code = run(["opt-19", "-passes=internalize,globaldce", "-internalize-public-api-list=" + ",".join(keep)], code)
    code = run([*CLANG, "-c", "-x", "ir", "-", "-o", "-"], code)
    ir = run(["opt-19", "-S", "-discard-value-names"], code).decode()
    ir = re.sub(r' "target-(cpu|features)"="[^"]*"', "", ir)
    ir = re.sub(r"\A; ModuleID.*\nsource_filename.*", f'source_filename = "{name}"', ir)
    missing = re.findall(r"^declare [^@]*@(?!llvm\.)([\w.]+)", ir, re.M)
    if missing or not keep:
        sys.exit(f"{name}: undefined: {' '.join(missing) or kernels}")
    return ir


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("outdir", type=Path)
    parser.add_argument("--table", type=Path, default=Path(__file__).with_name("corpus.txt"))
    args = parser.parse_args()
    rows = list(read_table(args.table))
    args.outdir.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as tmp:
        root = Path(tmp)
        versions = unpack({LIBRARY_PACKAGE}.union(*(row.packages for row in rows)), root)
        for row in rows:
            print(row.name, flush=True)
            (args.outdir / f"{row.name}.ll").write_text(build(root, row))
    (args.outdir / "VERSIONS").write_text(versions)


if __name__ == "__main__":
    main()
