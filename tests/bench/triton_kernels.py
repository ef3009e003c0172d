# mypy: ignore-errors
"""Typical Triton kernels, each with a small launch and numpy's results for it."""
import math
import zlib
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import triton
import triton.language as tl
from triton.language.extra import libdevice
from triton_launches import FP8, Launch, Random, Tensor, result, rounded, sample


def softmax_of(x: np.ndarray) -> np.ndarray:
    powers = np.exp(x - x.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


# Matrix products.

@triton.jit
def matmul(a, b, c, m, n, k, a_row, b_row, b_column, c_row,
           TM: tl.constexpr, TN: tl.constexpr, TK: tl.constexpr, SUM: tl.constexpr):
    across = tl.cdiv(n, TN)
    band, place = tl.program_id(0) // (4 * across), tl.program_id(0) % (4 * across)
    height = tl.minimum(tl.cdiv(m, TM) - 4 * band, 4)
    rows = (4 * band + place % height) * TM + tl.arange(0, TM)
    columns = place // height * TN + tl.arange(0, TN)
    depth = tl.arange(0, TK)
    left = a + (rows % m)[:, None] * a_row + depth[None, :]
    right = b + depth[:, None] * b_row + (columns % n)[None, :] * b_column
    total = tl.zeros((TM, TN), SUM)
    for done in range(0, k, TK):
        x = tl.load(left, depth[None, :] < k - done, 0.0)
        y = tl.load(right, depth[:, None] < k - done, 0.0)
        total = tl.dot(x, y, total, out_dtype=SUM)
        left += TK
        right += TK * b_row
    tl.store(c + rows[:, None] * c_row + columns[None, :], total.to(c.dtype.element_ty),
             (rows[:, None] < m) & (columns[None, :] < n))


def launch_matmul(kind: str, tm: int, tn: int, tk: int, transposed: bool, random: Random, cpu: str,
                  **options: int) -> Launch:
    if kind == "fp8":
        kind = "fp8e4b8" if cpu == "gfx942" else "fp8e4nv"
    m, n, k = tm - 3, tn + (16 if tm * tn < 128 * 128 else 0), 8 * tk - 16
    a, b = sample(random, kind, m, k), sample(random, kind, k, n)
    out = {"i8": "i32"}.get(kind, "fp16" if kind in FP8 else kind)
    return Launch(matmul, (triton.cdiv(n, tn),),
                  [Tensor(kind, a), Tensor(kind, b.T if transposed else b), result(out, a @ b), m, n, k, k,
                   *((1, k) if transposed else (n, 1)), n],
                  {"TM": tm, "TN": tn, "TK": tk, "SUM": {"i8": tl.int32, "fp64": tl.float64}.get(kind, tl.float32)},
                  options)


@triton.jit
def matmul_int4(a, packed, scales, zeros, c, m, n, k, TM: tl.constexpr, TN: tl.constexpr, TK: tl.constexpr):
    rows = tl.program_id(0) * TM + tl.arange(0, TM)
    columns = tl.program_id(1) * TN + tl.arange(0, TN)
    depth = tl.arange(0, TK)
    total = tl.zeros((TM, TN), tl.float32)
    for step in range(k // TK):
        at = step * TK + depth
        x = tl.load(a + rows[:, None] * k + at[None, :], rows[:, None] < m, 0.0)
        words = tl.load(packed + (at // 8)[:, None] * n + columns[None, :])
        levels = (words >> (depth % 8 * 4)[:, None] & 15) - tl.load(zeros + step * n + columns)[None, :]
        total = tl.dot(x, levels.to(tl.float16) * tl.load(scales + step * n + columns)[None, :], total)
    tl.store(c + rows[:, None] * n + columns[None, :], total.to(tl.float16), rows[:, None] < m)


def launch_matmul_int4(random: Random, cpu: str) -> Launch:
    m, n, k = 29, 128, 384
    a, scales = sample(random, "fp16", m, k), sample(random, "fp16", k // 64, n)
    levels, zeros = random.integers(0, 16, (k, n)), random.integers(6, 10, (k // 64, n))
    packed = (levels.reshape(-1, 8, n) << 4 * np.arange(8)[:, None]).sum(1).astype("<u4").view("<i4")
    b = rounded((levels - zeros.repeat(64, 0)) * scales.repeat(64, 0), "fp16")
    return Launch(matmul_int4, (1, 1), [Tensor("fp16", a), Tensor("i32", packed), Tensor("fp16", scales),
                                        Tensor("i8", zeros), result("fp16", a @ b), m, n, k],
                  {"TM": 32, "TN": 128, "TK": 64})


# Attention.

@triton.jit
def attention(q, k, v, out, log_sums, length, scale,
              D: tl.constexpr, TQ: tl.constexpr, TK: tl.constexpr, CAUSAL: tl.constexpr, WINDOW: tl.constexpr):
    head, first = tl.program_id(1) * length, tl.program_id(0) * TQ
    rows, features = first + tl.arange(0, TQ), tl.arange(0, D)
    queries = tl.load(q + (head + rows)[:, None] * D + features[None, :])
    peak, mass = tl.full((TQ,), -1e30, tl.float32), tl.zeros((TQ,), tl.float32)
    total = tl.zeros((TQ, D), tl.float32)
    for start in range(tl.maximum(first - WINDOW, 0) if WINDOW else 0, first + TQ if CAUSAL else length, TK):
        keys = start + tl.arange(0, TK)
        scores = tl.dot(queries, tl.load(k + (head + keys)[None, :] * D + features[:, None])) * (scale * 1.44269504)
        if CAUSAL:
            scores = tl.where(keys[None, :] <= rows[:, None], scores, float("-inf"))
        if WINDOW:
            scores = tl.where(keys[None, :] > rows[:, None] - WINDOW, scores, float("-inf"))
        higher = tl.maximum(peak, tl.max(scores, 1))
        weights, fade = tl.exp2(scores - higher[:, None]), tl.exp2(peak - higher)
        mass, peak = mass * fade + tl.sum(weights, 1), higher
        values = tl.load(v + (head + keys)[:, None] * D + features[None, :])
        total = tl.dot(weights.to(values.dtype), values, total * fade[:, None])
    tl.store(log_sums + head + rows, (peak + tl.log2(mass)) * 0.69314718)
    tl.store(out + (head + rows)[:, None] * D + features[None, :], (total / mass[:, None]).to(out.dtype.element_ty))


def launch_attention(kind: str, d: int, tq: int, tk: int, causal: bool, window: int, random: Random, cpu: str,
                     **options: Any) -> Launch:
    length = 256
    q, k, v = sample(random, kind, 3, length, d)
    age = np.arange(length)[:, None] - np.arange(length)
    scores = np.where((age >= 0) & (age < (window or length)) if causal else True, q @ k.T / d ** 0.5, -np.inf)
    return Launch(attention, (length // tq, 1),
                  [Tensor(kind, q), Tensor(kind, k), Tensor(kind, v), result(kind, softmax_of(scores) @ v),
                   result("fp32", np.log(np.exp(scores).sum(1))), length, d ** -0.5],
                  {"D": d, "TQ": tq, "TK": tk, "CAUSAL": causal, "WINDOW": window}, options)


@triton.jit
def attention_backward(q, k, v, d_out, log_sums, deltas, d_q, d_k, d_v, length, scale,
                       D: tl.constexpr, WIDE: tl.constexpr, NARROW: tl.constexpr):
    first, features = tl.program_id(0) * WIDE, tl.arange(0, D)
    own = first + tl.arange(0, WIDE)
    tile = own[:, None] * D + features[None, :]
    keys, values = tl.load(k + tile), tl.load(v + tile)
    key_sum, value_sum = tl.zeros((WIDE, D), tl.float32), tl.zeros((WIDE, D), tl.float32)
    for start in range(first, length, NARROW):
        rows = start + tl.arange(0, NARROW)
        queries = tl.load(q + rows[:, None] * D + features[None, :])
        slopes = tl.load(d_out + rows[:, None] * D + features[None, :])
        weights = tl.exp(tl.dot(keys, tl.trans(queries)) * scale - tl.load(log_sums + rows)[None, :])
        weights = tl.where(own[:, None] <= rows[None, :], weights, 0.0)
        value_sum = tl.dot(weights.to(tl.float16), slopes, value_sum)
        change = weights * (tl.dot(values, tl.trans(slopes)) - tl.load(deltas + rows)[None, :])
        key_sum = tl.dot(change.to(tl.float16), queries, key_sum)
    tl.store(d_k + tile, (key_sum * scale).to(tl.float16))
    tl.store(d_v + tile, value_sum.to(tl.float16))

    own_queries, own_slopes = tl.load(q + tile), tl.load(d_out + tile)
    own_logs, own_deltas = tl.load(log_sums + own), tl.load(deltas + own)
    query_sum = tl.zeros((WIDE, D), tl.float32)
    for start in range(0, first + WIDE, NARROW):
        columns = start + tl.arange(0, NARROW)
        turned = columns[None, :] * D + features[:, None]
        some_keys = tl.load(k + turned)
        shares = tl.exp(tl.dot(own_queries, some_keys) * scale - own_logs[:, None])
        shares = tl.where(columns[None, :] <= own[:, None], shares, 0.0)
        shares *= tl.dot(own_slopes, tl.load(v + turned)) - own_deltas[:, None]
        query_sum = tl.dot(shares.to(tl.float16), tl.trans(some_keys), query_sum)
    tl.store(d_q + tile, (query_sum * scale).to(tl.float16))


def launch_attention_backward(d: int, wide: int, narrow: int, random: Random, cpu: str) -> Launch:
    length, scale = 128, d ** -0.5
    q, k, v, d_out = sample(random, "fp16", 4, length, d)
    scores = np.where(np.tri(length), q @ k.T * scale, -np.inf)
    weights = softmax_of(scores)
    deltas = (weights @ v * d_out).sum(1)
    change = weights * (d_out @ v.T - deltas[:, None]) * scale
    return Launch(attention_backward, (length // wide,),
                  [*(Tensor("fp16", x) for x in (q, k, v, d_out)), Tensor("fp32", np.log(np.exp(scores).sum(1))),
                   Tensor("fp32", deltas), *(result("fp16", x) for x in (change @ k, change.T @ q, weights.T @ d_out)),
                   length, scale], {"D": d, "WIDE": wide, "NARROW": narrow}, {"num_stages": 1})


# A row for each group.

@triton.jit
def softmax(x, y, n, T: tl.constexpr):
    at, used = tl.program_id(0) * n + tl.arange(0, T), tl.arange(0, T) < n
    row = tl.load(x + at, used, float("-inf"))
    powers = tl.exp(row - tl.max(row))
    tl.store(y + at, powers / tl.sum(powers), used)


def launch_softmax(random: Random, cpu: str) -> Launch:
    x = sample(random, "fp32", 3, 1823)
    return Launch(softmax, (3,), [Tensor("fp32", x), result("fp32", softmax_of(x)), 1823], {"T": 2048})


@triton.jit
def layer_norm(x, gain, bias, y, means, scales, n, T: tl.constexpr):
    row, columns = tl.program_id(0), tl.arange(0, T)
    values = tl.load(x + row * n + columns, columns < n, 0.0).to(tl.float32)
    mean = tl.sum(values) / n
    centred = tl.where(columns < n, values - mean, 0.0)
    scale = 1 / tl.sqrt(tl.sum(centred * centred) / n + 1e-5)
    tl.store(means + row, mean)
    tl.store(scales + row, scale)
    tl.store(y + row * n + columns,
             centred * scale * tl.load(gain + columns, columns < n) + tl.load(bias + columns, columns < n), columns < n)


def launch_layer_norm(random: Random, cpu: str) -> Launch:
    x, (gain, bias) = sample(random, "fp16", 3, 4000), sample(random, "fp16", 2, 4000)
    mean, scale = x.mean(1, keepdims=True), (x.var(1, keepdims=True) + 1e-5) ** -0.5
    return Launch(layer_norm, (3,), [Tensor("fp16", x), Tensor("fp16", gain), Tensor("fp16", bias),
                                     result("fp16", (x - mean) * scale * gain + bias), result("fp32", mean, 10),
                                     result("fp32", scale), 4000], {"T": 4096}, {"num_warps": 8})


@triton.jit
def layer_norm_backward(x, d_y, gain, means, scales, d_x, d_gain, lock, n, T: tl.constexpr):
    row, columns = tl.program_id(0), tl.arange(0, T)
    used, scale = columns < n, tl.load(scales + row)
    normal = tl.where(used, (tl.load(x + row * n + columns, used) - tl.load(means + row)) * scale, 0.0)
    slope = tl.load(d_y + row * n + columns, used, 0.0).to(tl.float32)
    scaled = slope * tl.load(gain + columns, used, 0.0)
    tl.store(d_x + row * n + columns, (scaled - (normal * tl.sum(normal * scaled) + tl.sum(scaled)) / n) * scale, used)
    while tl.atomic_cas(lock, 0, 1) != 0:
        pass
    tl.store(d_gain + columns, tl.load(d_gain + columns, used) + slope * normal, used)
    tl.debug_barrier()
    tl.atomic_xchg(lock, 0)


def launch_layer_norm_backward(random: Random, cpu: str) -> Launch:
    (x, d_y), gain = sample(random, "fp16", 2, 3, 2000), sample(random, "fp16", 2000)
    mean, scale = x.mean(1, keepdims=True), 1 / x.std(1, keepdims=True)
    normal, scaled = (x - mean) * scale, d_y * gain
    d_x = (scaled - normal * (normal * scaled).mean(1, keepdims=True) - scaled.mean(1, keepdims=True)) * scale
    return Launch(layer_norm_backward, (3,),
                  [Tensor("fp16", x), Tensor("fp16", d_y), Tensor("fp16", gain), Tensor("fp32", mean),
                   Tensor("fp32", scale), result("fp16", d_x), Tensor("fp32", np.zeros(2000), (d_y * normal).sum(0)),
                   Tensor("i32", np.zeros(1), np.zeros(1)), 2000], {"T": 2048})


@triton.jit
def rms_norm(x, residual, gain, y, n, T: tl.constexpr):
    columns = tl.arange(0, T)
    at, used = tl.program_id(0) * n + columns, columns < n
    row = tl.load(x + at, used, 0.0, cache_modifier=".cg").to(tl.float32) + tl.load(residual + at, used, 0.0)
    tl.store(y + at, row * tl.rsqrt(tl.sum(row * row) / n + 1e-6) * tl.load(gain + columns, used), used)


def launch_rms_norm(random: Random, cpu: str) -> Launch:
    (x, residual), gain = sample(random, "bf16", 2, 2, 3584), sample(random, "bf16", 3584)
    y = (x + residual) / (((x + residual) ** 2).mean(1, keepdims=True) + 1e-6) ** 0.5 * gain
    return Launch(rms_norm, (2,), [Tensor("bf16", x), Tensor("bf16", residual), Tensor("bf16", gain),
                                   result("bf16", y), 3584], {"T": 4096})


@triton.jit
def cross_entropy(logits, labels, losses, slopes, n, T: tl.constexpr):
    base, label = tl.program_id(0).to(tl.int64) * n, tl.load(labels + tl.program_id(0))
    if label < 0:
        tl.store(losses + tl.program_id(0), 0.0)
        return
    peak, mass = float("-inf"), 0.0
    for start in range(0, n, T):
        columns = start + tl.arange(0, T)
        x = tl.load(logits + base + columns, columns < n, float("-inf")).to(tl.float32)
        higher = tl.maximum(peak, tl.max(x))
        mass, peak = mass * tl.exp(peak - higher) + tl.sum(tl.exp(x - higher)), higher
    log_sum = peak + tl.log(mass)
    tl.store(losses + tl.program_id(0), log_sum - tl.load(logits + base + label))
    for start in range(0, n, T):
        columns = start + tl.arange(0, T)
        share = tl.exp(tl.load(logits + base + columns, columns < n) - log_sum)
        tl.store(slopes + base + columns, tl.where(columns == label, share - 1, share), columns < n)


def launch_cross_entropy(random: Random, cpu: str) -> Launch:
    logits, labels = sample(random, "bf16", 3, 5008), np.array([4321, -100, 7])
    shares, kept = softmax_of(logits), labels >= 0
    slopes = np.where(kept[:, None], shares - (np.arange(5008) == labels[:, None]), 0)
    return Launch(cross_entropy, (3,),
                  [Tensor("bf16", logits), Tensor("i64", labels),
                   result("fp32", -np.log(shares[range(3), labels]) * kept),
                   Tensor("fp32", np.zeros(slopes.shape), slopes), 5008], {"T": 2048})


@triton.jit
def quantise(x, y, scales, T: tl.constexpr):
    at = tl.program_id(0) * T + tl.arange(0, T)
    row = tl.load(x + at).to(tl.float32)
    scale = tl.exp2(tl.ceil(tl.log2(tl.max(tl.abs(row)) / 128)))
    tl.store(scales + tl.program_id(0), scale)
    tl.store(y + at, tl.clamp(row / scale, -128.0, 128.0).to(y.dtype.element_ty))


def launch_quantise(random: Random, cpu: str) -> Launch:
    kind = "fp8e4b8" if cpu == "gfx942" else "fp8e4nv"
    x = rounded(sample(random, kind, 2, 1024) * 1.01, "fp16")  # Never near a tie.
    scales = 2 ** np.ceil(np.log2(np.abs(x).max(1, keepdims=True) / 128))
    return Launch(quantise, (2,), [Tensor("fp16", x), result(kind, x / scales), result("fp32", scales)], {"T": 1024})


@triton.jit
def scan(x, y, n, T: tl.constexpr):
    carry = 0.0
    for start in range(0, n, T):
        columns = start + tl.arange(0, T)
        values = tl.load(x + tl.program_id(0) * n + columns, columns < n, 0.0)
        tl.store(y + tl.program_id(0) * n + columns, carry + tl.cumsum(values), columns < n)
        carry += tl.sum(values)


def launch_scan(random: Random, cpu: str) -> Launch:
    x = sample(random, "fp32", 2, 3008)
    return Launch(scan, (2,), [Tensor("fp32", x), result("fp32", x.cumsum(1)), 3008], {"T": 1024})


@triton.jit
def sort(x, y, T: tl.constexpr):
    at = tl.program_id(0) * T + tl.arange(0, T)
    tl.store(y + at, tl.sort(tl.load(x + at)))


def launch_sort(random: Random, cpu: str) -> Launch:
    x = sample(random, "fp32", 2, 512)
    return Launch(sort, (2,), [Tensor("fp32", x), result("fp32", np.sort(x), 0)], {"T": 512})


# Elements, atomics and indices.

@triton.jit
def dropout(x, y, n, rate, seed, T: tl.constexpr):
    at = tl.program_id(0) * T + tl.arange(0, T)
    tl.store(y + at, tl.where(tl.rand(seed, at) > rate, tl.load(x + at, at < n) / (1 - rate), 0.0), at < n)


def philox(seed: int, count: int) -> np.ndarray:
    a, (b, c, d), low = np.arange(count, dtype=np.uint64), np.zeros((3, count), np.uint64), 0xffffffff
    for step in range(10):
        first, second = a * 0xd2511f53, c * 0xcd9e8d57
        a, b, c, d = (second >> 32 ^ b ^ (seed + step * 0x9e3779b9 & low), second & low,
                      first >> 32 ^ d ^ (step * 0xbb67ae85 & low), first & low)
    return np.where(a >> 31, a ^ low, a) / 2 ** 31


def launch_dropout(random: Random, cpu: str) -> Launch:
    x = sample(random, "fp16", 2000)
    return Launch(dropout, (2,), [Tensor("fp16", x), result("fp16", (philox(1234, 2000) > 0.25) * x / 0.75),
                                  2000, 0.25, 1234], {"T": 1024})


@triton.jit
def histogram(x, counts, T: tl.constexpr, BINS: tl.constexpr):
    found = tl.histogram(tl.load(x + tl.program_id(0) * T + tl.arange(0, T)), BINS)
    tl.atomic_add(counts + tl.arange(0, BINS), found)


def launch_histogram(random: Random, cpu: str) -> Launch:
    x = random.integers(0, 128, 2048)
    return Launch(histogram, (2,), [Tensor("i32", x), Tensor("i32", np.zeros(128), np.bincount(x, minlength=128))],
                  {"T": 1024, "BINS": 128})


@triton.jit
def scatter(x, places, sums, peaks, halves, counts, n, T: tl.constexpr):
    at = tl.program_id(0) * T + tl.arange(0, T)
    values, place = tl.load(x + at, at < n), tl.load(places + at, at < n)
    tl.atomic_add(sums + place, values, at < n, sem="relaxed")
    tl.atomic_max(peaks + place, values, at < n)
    tl.atomic_add(halves + tl.arange(0, T), values.to(halves.dtype.element_ty), at < n, sem="relaxed")
    tl.atomic_add(counts + place, 1, at < n)


def launch_scatter(kind: str, random: Random, cpu: str) -> Launch:
    x, places = sample(random, "fp32", 1008), random.integers(0, 50, 1008)
    peaks = np.full(50, -9.0)
    np.maximum.at(peaks, places, x)
    return Launch(scatter, (2,),
                  [Tensor("fp32", x), Tensor("i32", places), Tensor("fp32", np.zeros(50), np.bincount(places, x)),
                   Tensor("fp32", np.full(50, -9.0), peaks),
                   Tensor(kind, np.zeros(512), np.pad(x, (0, 16)).reshape(2, 512).sum(0)),
                   Tensor("i64", np.zeros(50), np.bincount(places)), 1008], {"T": 512})


@triton.jit
def gather(table, tokens, order, out, n, ROWS: tl.constexpr, D: tl.constexpr):
    rows, features = tl.program_id(0) * ROWS + tl.arange(0, ROWS), tl.arange(0, D)
    tile, used = rows[:, None] * D + features[None, :], rows[:, None] < n
    found = tl.load(table + tl.load(tokens + rows, rows < n, 0)[:, None] * D + features[None, :])
    tl.store(out + tile, tl.gather(found, tl.load(order + tile, used, 0), 1), used)


def launch_gather(random: Random, cpu: str) -> Launch:
    table, tokens = sample(random, "fp16", 90, 128), random.integers(0, 90, 27)
    order = random.integers(0, 128, (27, 128))
    return Launch(gather, (2,), [Tensor("fp16", table), Tensor("i64", tokens), Tensor("i32", order),
                                 result("fp16", np.take_along_axis(table[tokens], order, 1), 0), 27],
                  {"ROWS": 16, "D": 128})


@triton.jit
def mathematics(x, y, T: tl.constexpr):
    at = tl.arange(0, T)
    value = tl.load(x + at)
    tl.store(y + at, libdevice.tanh(value) + tl.sin(value * 9) + tl.cos(value))
    tl.store(y + T + at, libdevice.pow(tl.abs(value), value * 0.25) + libdevice.log1p(value * value))
    tl.store(y + 2 * T + at, libdevice.atan2(value, value * value - 1) + libdevice.expm1(value * 0.25) + tl.erf(value))


def launch_mathematics(kind: str, random: Random, cpu: str) -> Launch:
    x = sample(random, kind, 512)
    y = [np.tanh(x) + np.sin(x * 9) + np.cos(x), np.abs(x) ** (x / 4) + np.log1p(x * x),
         np.arctan2(x, x * x - 1) + np.expm1(x / 4) + np.vectorize(math.erf)(x)]
    return Launch(mathematics, (1,), [Tensor(kind, x), result(kind, np.array(y))], {"T": 512})


Maker = Callable[[Random, str], Launch]
KERNELS: dict[str, Maker] = {
    "matmul_f16_64x64x64_s1": partial(launch_matmul, "fp16", 64, 64, 64, False, num_stages=1),
    "matmul_f16_128x128x32_s2": partial(launch_matmul, "fp16", 128, 128, 32, False),
    "matmul_f16_128x64x32_s3_far": partial(launch_matmul, "fp16", 128, 64, 32, False, num_stages=3),
    "matmul_f16_256x256x64_s2": partial(launch_matmul, "fp16", 256, 256, 64, True, num_warps=8,
                                        matrix_instr_nonkdim=16),
    "matmul_bf16_128x128x64_s2": partial(launch_matmul, "bf16", 128, 128, 64, True, waves_per_eu=2),
    "matmul_f32_64x64x16_s2": partial(launch_matmul, "fp32", 64, 64, 16, False),
    "matmul_i8_128x128x64_s2": partial(launch_matmul, "i8", 128, 128, 64, True),
    "matmul_fp8_128x128x64_s2": partial(launch_matmul, "fp8", 128, 128, 64, True, num_warps=8),
    "matmul_int4": launch_matmul_int4,
    "attention_64": partial(launch_attention, "fp16", 64, 128, 64, False, 0, num_stages=1, waves_per_eu=2),
    "attention_128_causal": partial(launch_attention, "fp16", 128, 128, 64, True, 0),
    "attention_256_bf16": partial(launch_attention, "bf16", 256, 128, 32, True, 0, num_stages=1),
    "attention_backward_64": partial(launch_attention_backward, 64, 128, 32),
    "softmax": launch_softmax,
    "layer_norm": launch_layer_norm,
    "layer_norm_backward": launch_layer_norm_backward,
    "rms_norm": launch_rms_norm,
    "cross_entropy_far": launch_cross_entropy,
    "quantise_fp8": launch_quantise,
    "dropout": launch_dropout,
    "scan": launch_scan,
    "sort": launch_sort,
    "histogram": launch_histogram,
    "scatter_f16": partial(launch_scatter, "fp16"),
    "gather": launch_gather,
    "mathematics_f32": partial(launch_mathematics, "fp32"),
}


def launch_of(name: str, cpu: str) -> Launch:
    return KERNELS[name](np.random.default_rng(zlib.crc32(name.encode())), cpu)
