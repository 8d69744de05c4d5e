"""What the benchmarks time. Each NAME_again is a second copy of the same code."""

import types


def make_args(n=1000):
    return (n,)


def mix(n):
    return n * 31


def count(n):
    total = 0
    for step in range(n):
        total = (total + step) & 127
    return total + n


def count_more(n):
    """The same answer, for 5% more steps."""
    return count(n) + 0 * count(n // 20)


def make_array():
    import numpy as np

    return (np.random.standard_normal(20_000),)


def transform(x):
    x = x * x + 1
    x.sort()
    return x**0.5


count_again, transform_again = (
    types.FunctionType(function.__code__.replace(), globals()) for function in (count, transform)
)
