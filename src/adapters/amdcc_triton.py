"""Makes Triton 3.6 compile for AMD GPUs through libamdcc:

    import amdcc_triton
    amdcc_triton.enable()
"""

import ctypes
import hashlib
import re
from ctypes import POINTER, byref, c_bool, c_char_p, c_int, c_size_t, c_uint32, c_void_p
from pathlib import Path
from types import FunctionType, SimpleNamespace
from typing import Any

import triton  # type: ignore[import]
from triton.backends.amd import compiler as amd  # type: ignore[import]

# Where it lies once this file is installed.
LIBRARY = Path(__file__).resolve().parents[2] / "libamdcc.so"
ASSEMBLY, CODE_OBJECT = 0, 2
CONTRACT_ON, CONTRACT_FAST = 0, 1


class CompileError(triton.TritonError):  # type: ignore[misc]
    """amdcc refused a kernel."""


class _Options(ctypes.Structure):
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


class _Output(ctypes.Structure):
    _fields_ = [
        ("bytes", c_void_p),
        ("size", c_size_t),
        ("reports", c_void_p),
        ("report_count", c_size_t),
        ("times", c_void_p),
        ("time_count", c_size_t),
    ]


class _Diagnostic(ctypes.Structure):
    _fields_ = [
        ("status", c_int),
        ("message", c_char_p),
        ("file", c_char_p),
        ("line", c_uint32),
        ("column", c_uint32),
        ("offset", c_size_t),
    ]


def _compile(amdcc: ctypes.CDLL, ir: str, options: _Options) -> bytes:
    # Triton may compile on several threads, so no context is shared.
    context = c_void_p(amdcc.amdcc_context_create(None))
    if not context:
        raise MemoryError
    try:
        text, output = ir.encode(), _Output()
        if amdcc.amdcc_compile_text(context, text, c_size_t(len(text)), byref(options), byref(output)):
            error = amdcc.amdcc_context_diagnostic(context).contents
            place = f"\nat line {error.line} of the IR: " + ir.split("\n")[error.line - 1].strip() if error.line else ""
            raise CompileError(f"amdcc: {error.message.decode(errors='replace')}{place}")
        return ctypes.string_at(output.bytes, output.size)
    finally:
        amdcc.amdcc_context_destroy(context)


# Triton can't switch LLVM's optimiser off. This is its own function, but with an `llvm` whose optimiser does nothing.
_make_unoptimised_llir = FunctionType(
    amd.HIPBackend.make_llir.__code__,
    vars(amd) | {"llvm": SimpleNamespace(**vars(amd.llvm) | {"optimize_module": lambda *_: None})},
)
_triton_hash = amd.HIPBackend.hash


def _replace_stages(amdcc: ctypes.CDLL, stages: dict[str, Any], options: Any) -> None:
    if triton.knobs.compilation.enable_asan:
        raise CompileError("amdcc: TRITON_ENABLE_ASAN needs LLVM's optimiser")
    assemble = stages["hsaco"]
    sources: dict[str, str] = {}  # The IR behind the assembly that amdcc wrote.

    def run(ir: str, form: int) -> bytes:
        contraction = CONTRACT_FAST if options.enable_fp_fusion else CONTRACT_ON
        return _compile(amdcc, ir, _Options(cpu=options.arch.encode(), format=form, contraction=contraction))

    def make_amdgcn(ir: str, metadata: dict[str, Any]) -> str:
        (metadata["name"],) = re.findall(r"^define amdgpu_kernel void @(\w+)", ir, re.MULTILINE)
        assembly = run(ir, ASSEMBLY).decode()
        sources[assembly] = ir
        if triton.knobs.amd.dump_amdgcn:
            print(assembly)
        return assembly

    def make_hsaco(assembly: str, metadata: dict[str, Any]) -> Any:
        # A user may have overridden the assembly, and amdcc reads only IR.
        return run(sources[assembly], CODE_OBJECT) if assembly in sources else assemble(assembly, metadata)

    stages["llir"] = lambda module, metadata: _make_unoptimised_llir(module, metadata, options)
    stages["amdgcn"] = make_amdgcn
    stages["hsaco"] = make_hsaco


def enable(library: str | Path = LIBRARY) -> None:
    """From now on, amdcc compiles this process's kernels for AMD GPUs. `library` is the path of libamdcc.so."""
    if not triton.__version__.startswith("3.6."):
        raise RuntimeError(f"amdcc_triton needs Triton 3.6, not {triton.__version__}")
    library = Path(library).resolve()
    amdcc = ctypes.CDLL(str(library))
    amdcc.amdcc_context_create.restype = c_void_p
    amdcc.amdcc_context_diagnostic.restype = POINTER(_Diagnostic)
    amdcc.amdcc_version.restype = c_char_p
    # The digest tells apart two builds of one version.
    key = f"amdcc-{amdcc.amdcc_version().decode()}-{hashlib.sha256(library.read_bytes()).hexdigest()}"
    earlier_hook = triton.knobs.runtime.add_stages_inspection_hook

    def hook(backend: Any, stages: dict[str, Any], options: Any, *rest: Any) -> None:
        if earlier_hook:
            earlier_hook(backend, stages, options, *rest)
        if isinstance(backend, amd.HIPBackend):
            _replace_stages(amdcc, stages, options)

    triton.knobs.runtime.add_stages_inspection_hook = hook
    # Triton looks in its cache before it calls the hook.
    amd.HIPBackend.hash = lambda backend: f"{_triton_hash(backend)}-{key}"
