#!/usr/bin/env python3
"""Compiles an IR file to assembly through ctypes: compile.py libamdcc.so gfx90a in.ir"""

import ctypes
import sys
from ctypes import POINTER, byref, c_bool, c_char_p, c_int, c_size_t, c_uint32, c_void_p
from pathlib import Path


class Options(ctypes.Structure):
    _fields_ = [
        ("cpu", c_char_p),
        ("features", c_char_p),
        ("triple", c_char_p),
        ("format", c_int),
        ("code_object_version", c_uint32),
        ("max_vgprs", c_uint32),
        ("max_sgprs", c_uint32),
        ("unoptimised", c_bool),
        ("verify", c_bool),
        ("report", c_bool),
        ("time_passes", c_bool),
        ("contraction", c_int),
        ("print_after", c_char_p),
        ("dump", c_void_p),
        ("dump_user", c_void_p),
    ]


class Output(ctypes.Structure):
    _fields_ = [
        ("bytes", c_void_p),
        ("size", c_size_t),
        ("reports", c_void_p),
        ("report_count", c_size_t),
        ("times", c_void_p),
        ("time_count", c_size_t),
    ]


class Diagnostic(ctypes.Structure):
    _fields_ = [
        ("status", c_int),
        ("message", c_char_p),
        ("file", c_char_p),
        ("line", c_uint32),
        ("column", c_uint32),
        ("offset", c_size_t),
    ]


def compile_text(library: str, cpu: str, text: bytes) -> bytes:
    amdcc = ctypes.CDLL(library)
    amdcc.amdcc_context_create.restype = c_void_p
    amdcc.amdcc_context_diagnostic.restype = POINTER(Diagnostic)

    context = c_void_p(amdcc.amdcc_context_create(None))
    try:
        options, output = Options(cpu=cpu.encode()), Output()
        if amdcc.amdcc_compile_text(context, text, c_size_t(len(text)), byref(options), byref(output)):
            error = amdcc.amdcc_context_diagnostic(context).contents
            raise ValueError(f"line {error.line}: {error.message.decode(errors='replace')}")
        return ctypes.string_at(output.bytes, output.size)
    finally:
        amdcc.amdcc_context_destroy(context)


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    sys.stdout.buffer.write(compile_text(sys.argv[1], sys.argv[2], Path(sys.argv[3]).read_bytes()))
