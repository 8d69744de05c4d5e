"""Google Benchmark's --benchmark_filter, which is a POSIX extended regular expression."""

import re


def exact_filter(name: str) -> str:
    """Only what is special is escaped, since a strict library refuses any other escape."""
    return "^" + re.sub(r"[.^$*+?()\[{|\\]", r"\\\g<0>", name) + "$"


def filter_argument(name: str) -> str:
    """Selects that benchmark alone, whatever filter comes before it."""
    return f"--benchmark_filter={exact_filter(name)}"
