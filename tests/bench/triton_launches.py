# mypy: ignore-errors
"""A Triton kernel with its arguments and the results that it must give, and how Triton compiles it.

Arguments are specialised as Triton's JIT does it: a 1 is a constant, a multiple of 16 is known to be one, and a tensor
under 2 GiB is reached through buffer instructions. The kernels named *_far stand for larger tensors.
"""
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import triton
from triton.backends.compiler import GPUTarget

PLAIN = {"fp16": "<f2", "fp32": "<f4", "fp64": "<f8", "i8": "i1", "u8": "u1", "i32": "<i4", "i64": "<i8"}
FP8 = {"fp8e4nv": (3, 7), "fp8e4b8": (3, 8), "fp8e5": (2, 15)}  # Bits of fraction, and the exponent's bias.
ROUNDING = {"fp16": 2e-3, "bf16": 1.6e-2, "fp32": 2e-5, "fp64": 1e-12}  # Relative to the largest result.
Random = np.random.Generator


def fp8_values(kind: str) -> np.ndarray:
    """The value of each code below 120, all of which are finite and positive."""
    bits, bias = FP8[kind]
    exponent, fraction = np.divmod(np.arange(120), 1 << bits)
    return (fraction / (1 << bits) + (exponent > 0)) * 2.0 ** (np.maximum(exponent, 1) - bias)


def encode(values: np.ndarray, kind: str) -> np.ndarray:
    if kind == "bf16":
        bits = np.ascontiguousarray(values, "<f4").view("<u4")
        return ((bits + 0x7fff + (bits >> 16 & 1)) >> 16).astype("<u2")
    if kind in FP8:
        codes = np.abs(np.abs(values)[..., None] - fp8_values(kind)).argmin(-1)
        return (codes | np.where((values < 0) & (codes > 0), 128, 0)).astype("u1")
    return np.ascontiguousarray(values, PLAIN[kind])


def rounded(values: np.ndarray, kind: str) -> np.ndarray:
    codes = encode(values, kind)
    if kind == "bf16":
        return (codes.astype("<u4") << 16).view("<f4").astype(float)
    if kind in FP8:
        return fp8_values(kind)[codes & 127] * np.where(codes > 127, -1, 1)
    return codes.astype(float if kind in ROUNDING else np.int64)


def sample(random: Random, kind: str, *shape: int) -> np.ndarray:
    return random.integers(-128, 128, shape) if kind == "i8" else rounded(random.standard_normal(shape), kind)


@dataclass
class Tensor:
    kind: str
    before: np.ndarray
    after: np.ndarray | None = None
    slack: float = 1  # Multiplies the type's tolerance.


def result(kind: str, after: np.ndarray, slack: float = 1) -> Tensor:
    return Tensor(kind, np.full(after.shape, 77), after, slack)


@dataclass
class Launch:
    kernel: Any
    groups: tuple[int, ...]
    args: list[Tensor | int | float]
    constants: dict[str, Any]
    options: dict[str, Any] = field(default_factory=dict)


def is_constant(arg: Tensor | int | float) -> bool:
    return isinstance(arg, int) and arg == 1


def compile_launch(name: str, launch: Launch, cpu: str) -> Any:
    is_far = name.endswith("_far")
    signature, constants, attributes = {}, dict(launch.constants), {}
    for index, (parameter, arg) in enumerate(zip(launch.kernel.arg_names, launch.args, strict=False)):
        if isinstance(arg, Tensor):
            signature[parameter] = "*" + arg.kind
            attributes[index,] = [["tt.divisibility", 16]] + ([] if is_far else [["tt.pointer_range", 32]])
        elif is_constant(arg):
            signature[parameter], constants[parameter] = "constexpr", 1
        elif isinstance(arg, int):
            signature[parameter] = "i32"
            attributes[index,] = [] if arg % 16 else [["tt.divisibility", 16]]
        else:
            signature[parameter] = "fp32"
    signature |= dict.fromkeys(launch.constants, "constexpr")
    return triton.compile(triton.compiler.ASTSource(launch.kernel, signature, constants, attributes),
                          GPUTarget("hip", cpu, 64 if cpu.startswith("gfx9") else 32), launch.options)
