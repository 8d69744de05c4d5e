"""Google Benchmark's --benchmark_filter, which is a POSIX extended regular expression."""

import re
import shlex

from msgspec.structs import replace

from csperf.model.plan import Plan


def exact_filter(name: str) -> str:
    """Only what is special is escaped, since a strict library refuses any other escape."""
    return "^" + re.sub(r"[.^$*+?()\[{|\\]", r"\\\g<0>", name) + "$"


def filter_argument(name: str) -> str:
    """Selects that benchmark alone, whatever filter comes before it."""
    return f"--benchmark_filter={exact_filter(name)}"


def for_one_benchmark(plan: Plan, name: str) -> Plan:
    """A shell's line may end in another program, so it gets an argument only to undo its own."""
    if not plan.shell or len(plan.arguments) > 1:
        return replace(plan, arguments=(*plan.arguments, filter_argument(name)))
    if "--benchmark_filter" in (line := "".join(plan.arguments)):
        return replace(plan, arguments=(f"{line} {shlex.quote(filter_argument(name))}",))
    return replace(plan, env={**plan.env, "BENCHMARK_FILTER": exact_filter(name)})
