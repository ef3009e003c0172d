"""Runs and reads the code objects that an adapter made."""

import ctypes
import subprocess
import sys
import tempfile
from array import array
from collections.abc import Iterable
from pathlib import Path
from typing import Any


def run(code: bytes, kernel: str, block: int, values: Iterable[float], *rest: str, lds: int = 0) -> list[float]:
    """The floats behind a kernel's first argument, after one group has run in amdrun."""
    with tempfile.TemporaryDirectory() as folder:
        file, data = Path(folder, "code.hsaco"), Path(folder, "data")
        file.write_bytes(code)
        data.write_bytes(array("f", values))
        launch = [f"--kernel={kernel}", f"--grid={block}", f"--block={block}", f"--dynamic-lds={lds}"]
        subprocess.run(["amdrun", file, *launch, f"inout:{data}", *rest], check=True)
        return list(array("f", data.read_bytes()))


def target_by_comgr(code: bytes, kernel: str) -> str:
    """The target that ROCm's code object manager reads. It must also find the kernel's descriptor and the metadata."""
    comgr = ctypes.CDLL(f"{sys.prefix}/lib/libamd_comgr.so")

    def call(name: str, *arguments: Any) -> None:
        assert getattr(comgr, "amd_comgr_" + name)(*arguments) == 0, name

    def handle(name: str, *arguments: Any) -> ctypes.c_uint64:
        result = ctypes.c_uint64()
        call(name, *arguments, ctypes.byref(result))
        return result

    executable = 8
    data = handle("create_data", executable)
    call("set_data", data, ctypes.c_size_t(len(code)), code)
    handle("metadata_lookup", handle("get_data_metadata", data), b"amdhsa.kernels")
    handle("symbol_lookup", data, f"{kernel}.kd".encode())
    size = ctypes.c_size_t()
    call("get_data_isa_name", data, ctypes.byref(size), None)
    name = ctypes.create_string_buffer(size.value)
    call("get_data_isa_name", data, ctypes.byref(size), name)
    return name.value.decode()
