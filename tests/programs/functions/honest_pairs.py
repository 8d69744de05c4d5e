"""Pairs that compute the same thing in different ways. The answer check must pass them all.

NAME_baseline and NAME_rival both take what NAME_args returns.
"""

import collections
import heapq
import math
import random

import numpy as np


def normal(dtype, *shapes):
    return lambda: tuple(np.random.standard_normal(shape).astype(dtype) for shape in shapes)


def uniform(dtype, *shapes):
    return lambda: tuple(np.random.random(shape).astype(dtype) for shape in shapes)


def softmax(x):
    powers = np.exp(x - x.max(axis=-1, keepdims=True))
    return powers / powers.sum(axis=-1, keepdims=True)


def softmax_by_logarithm(x):
    return np.exp(x - np.logaddexp.reduce(x, axis=-1, keepdims=True))


def one_by_one(x):
    return np.cumsum(x)[-1]


def product_one_by_one(a, b):
    product = np.zeros((len(a), b.shape[1]), a.dtype)
    for column, row in zip(a.T, b, strict=True):
        product += np.outer(column, row)
    return product


def by_fft(x, taps):
    size = len(x) + len(taps) - 1
    return np.fft.irfft(np.fft.rfft(x, size) * np.fft.rfft(taps, size), size).astype(x.dtype)


def distances(points):
    return ((points[:, None] - points[None]) ** 2).sum(axis=-1)


def distances_by_product(points):
    squares = (points**2).sum(axis=1)
    return squares[:, None] + squares - 2 * points @ points.T


def positive_definite():
    a = np.random.standard_normal((40, 40))
    return a @ a.T + np.eye(40), np.random.standard_normal(40)


def by_cholesky(a, b):
    lower = np.linalg.cholesky(a)
    return np.linalg.solve(lower.T, np.linalg.solve(lower, b))


def layer_norm(x):
    return (x - x.mean(axis=1, keepdims=True)) / np.sqrt(x.var(axis=1, keepdims=True) + 1e-5)


def layer_norm_in_one_pass(x):
    mean = x.mean(axis=1, keepdims=True)
    return (x - mean) * ((x * x).mean(axis=1, keepdims=True) - mean**2 + 1e-5) ** -0.5


def forces(positions, masses):
    apart = positions[None] - positions[:, None]
    return (apart * (masses / ((apart**2).sum(axis=2) + 1e-2) ** 1.5)[:, :, None]).sum(axis=1)


def forces_in_a_loop(positions, masses):
    total = np.zeros_like(positions)
    for position, mass in zip(positions, masses, strict=True):
        apart = position - positions
        total += apart * (mass / ((apart**2).sum(axis=1) + 1e-2) ** 1.5)[:, None]
    return total


def axpy(x, y):
    y += 2.5 * x


def axpy_in_two_steps(x, y):
    y += x / 2
    y += 2 * x


def stencil(grid):
    return (grid[:-2, 1:-1] + grid[2:, 1:-1] + grid[1:-1, :-2] + grid[1:-1, 2:]) / 4


def stencil_in_a_loop(grid):
    rows, inner = grid.tolist(), range(1, len(grid) - 1)
    return [
        [(rows[i][j - 1] + rows[i][j + 1] + rows[i - 1][j] + rows[i + 1][j]) / 4 for j in inner]
        for i in inner
    ]


def statistics(x):
    return {"count": len(x), "moments": (x.mean(), x.std()), "top": np.sort(x)[-3:], "of": "x"}


def statistics_in_python(x):
    values = x.tolist()
    mean = math.fsum(values) / len(values)
    deviation = math.sqrt(sum((value - mean) ** 2 for value in values) / len(values))
    return {"of": "x", "top": sorted(values)[-3:], "moments": [mean, deviation], "count": len(x)}


def count_words(text):
    counts = {}
    for word in text.split():
        counts[word] = counts.get(word, 0) + 1
    return counts


def attention(q, k, v):
    return softmax(q @ k.T / np.float32(8)) @ v


def attention_in_blocks(q, k, v):
    top, total, out = np.full((len(q), 1), -np.inf, q.dtype), 0, 0
    for start in range(0, len(k), 16):
        scores = q @ k[start : start + 16].T / np.float32(8)
        new_top = np.maximum(top, scores.max(axis=1, keepdims=True))
        weights, shrink = np.exp(scores - new_top), np.exp(top - new_top)
        total = total * shrink + weights.sum(axis=1, keepdims=True)
        out, top = out * shrink + weights @ v[start : start + 16], new_top
    return out / total


def integers(dtype, high, count):
    return lambda: (np.random.randint(0, high, count).astype(dtype),)


PAIRS = {
    "sum_float32": (normal("f4", 100_000), np.sum, one_by_one),
    "sum_float32_uniform": (uniform("f4", 100_000), np.sum, one_by_one),
    "sum_float32_loop_first": (uniform("f4", 100_000), one_by_one, np.sum),
    "sum_float64": (normal("f8", 10_000), np.sum, lambda x: sum(x.tolist())),
    "sum_in_python_first": (normal("f4", 10_000), lambda x: sum(x.tolist()), np.sum),
    "brightness_as_a_float": (
        integers("u1", 256, 3_000),
        lambda x: float((x / np.float32(255)).sum()),
        lambda x: float(x.sum() / np.float32(255)),
    ),
    "mean_float16": (normal("f2", (64, 64)), lambda x: x.mean(1), lambda x: x.astype("f4").mean(1)),
    "dot_float32": (normal("f4", 50_000, 50_000), np.dot, lambda a, b: one_by_one(a * b)),
    "product_float32": (normal("f4", (32, 1024), (1024, 32)), np.matmul, product_one_by_one),
    "product_uniform": (uniform("f4", (32, 1024), (1024, 32)), np.matmul, product_one_by_one),
    "product_float16": (
        normal("f2", (32, 64), (64, 32)),
        np.matmul,
        lambda a, b: (a.astype("f4") @ b.astype("f4")).astype("f2"),
    ),
    "product_int64": (
        lambda: tuple(np.random.randint(-(10**8), 10**8, (2, 24, 24))),
        np.matmul,
        product_one_by_one,
    ),
    "running_sum_float32": (
        uniform("f4", 50_000),
        lambda x: np.cumsum(x, dtype="f8").astype("f4"),
        np.cumsum,
    ),
    "softmax_float32": (uniform("f4", (4, 20_000)), softmax, softmax_by_logarithm),
    "variance_float32": (uniform("f4", 20_000), np.var, lambda x: (x * x).mean() - x.mean() ** 2),
    "norm_float64": (normal("f8", 5_000), np.linalg.norm, lambda x: math.hypot(*x)),
    "convolution_float32": (normal("f4", 4_000, 100), np.convolve, by_fft),
    "convolution_float64": (uniform("f8", 4_000, 100), np.convolve, by_fft),
    "fourier_complex128": (
        lambda: (np.random.standard_normal(64) + 1j * np.random.standard_normal(64),),
        np.fft.fft,
        lambda x: np.exp(-2j * np.pi * np.outer(range(64), range(64)) / 64) @ x,
    ),
    "square_complex64": (
        lambda: (np.random.standard_normal(2_000).astype("f4").view("c8"),),
        lambda z: (z + 1) ** 2,
        lambda z: z * z + 2 * z + 1,
    ),
    "distances_float32": (normal("f4", (100, 8)), distances, distances_by_product),
    "solve_float64": (
        normal("f8", (50, 50), 50),
        np.linalg.solve,
        lambda a, b: np.linalg.pinv(a) @ b,
    ),
    "solve_float32": (
        normal("f4", (30, 30), 30),
        np.linalg.solve,
        lambda a, b: np.linalg.inv(a) @ b,
    ),
    "solve_by_cholesky": (positive_definite, np.linalg.solve, by_cholesky),
    "solve_of_whole_numbers": (
        lambda: (np.vander(np.arange(1.0, 9)), np.random.randint(1, 99, 8).astype(float)),
        np.linalg.solve,
        lambda a, b: np.linalg.solve(a[::-1, ::-1], b[::-1])[::-1],
    ),
    "layer_norm_float32": (normal("f4", (16, 512)), layer_norm, layer_norm_in_one_pass),
    "tanh_float32": (normal("f4", 5_000), np.tanh, lambda x: 2 / (1 + np.exp(-2 * x)) - 1),
    "softplus_float64": (
        normal("f8", 5_000),
        lambda x: np.logaddexp(0, x),
        lambda x: np.log(1 + np.exp(x)),
    ),
    "logarithm_float32": (uniform("f4", 5_000), np.log, lambda x: np.log2(x) / np.log2(np.e)),
    "polynomial_float32": (
        normal("f4", 6, 5_000),
        np.polyval,
        lambda c, x: sum(term * x**power for power, term in enumerate(c[::-1])),
    ),
    "forces_float32": (uniform("f4", (100, 3), 100), forces, forces_in_a_loop),
    "attention_float32": (normal("f4", *[(64, 64)] * 3), attention, attention_in_blocks),
    "axpy_in_place": (normal("f4", 5_000, 5_000), axpy, axpy_in_two_steps),
    "stencil_as_lists": (normal("f8", (30, 30)), stencil_in_a_loop, stencil),
    "statistics_nested": (normal("f8", 1_000), statistics, statistics_in_python),
    "histogram": (
        uniform("f8", 5_000),
        lambda x: np.histogram(x, 16, (0, 1))[0],
        lambda x: np.bincount((x * 16).astype(int), minlength=16),
    ),
    "interpolation": (
        lambda: (np.random.random(500), np.linspace(0, 1, 33), np.random.random(33)),
        np.interp,
        lambda x, grid, y: y[(at := (x * 32).astype(int))] + np.diff(y)[at] * (x - grid[at]) * 32,
    ),
    "sort_uint8": (
        integers("u1", 256, 5_000),
        np.sort,
        lambda x: np.repeat(np.arange(256), np.bincount(x, minlength=256)),
    ),
    "largest_int32": (
        integers("i4", 2**31, 2_000),
        lambda x: np.sort(x)[::-1][:10],
        lambda x: heapq.nlargest(10, x.tolist()),
    ),
    "mask_bool": (normal("f4", 2_000), lambda x: np.abs(x) > 1, lambda x: (x > 1) | (x < -1)),
    "big_integer": (
        lambda: (random.randrange(200, 900),),
        math.factorial,
        lambda n: math.prod(range(1, n + 1)),
    ),
    "words": (
        lambda: (" ".join(random.choices(["a", "bb", "ccc", "dd", "e", "ff"], k=500)),),
        count_words,
        lambda text: collections.Counter(text.split()),
    ),
}

for name, functions in PAIRS.items():
    for role, function in zip(("args", "baseline", "rival"), functions, strict=True):
        globals()[f"{name}_{role}"] = function
