"""How a program's speed grows with its number of threads."""

from csperf.model.record import Count, Record


class ScalingPoint(Record, frozen=True, kw_only=True):
    """Against the curve's first point. `efficiency` is the speed-up over the growth in threads.

    The figures are null where there is no ratio. `caveats` are those of that ratio.
    """

    threads: Count
    variant: str
    speedup: float | None
    speedup_ci: tuple[float, float] | None
    efficiency: float | None
    efficiency_ci: tuple[float, float] | None
    more_threads_than_cores: bool
    caveats: tuple[str, ...] = ()


class ScalingCurve(Record, frozen=True, kw_only=True):
    """Of variants that differ only in their threads, from the fewest up."""

    name: str
    metric: str
    points: tuple[ScalingPoint, ...]
    # Of a program that holds several.
    benchmark: str | None = None


def thread_count(value: str) -> int | None:
    """0 and `auto` leave the number to the program."""
    return (int(value) or None) if value.isdecimal() and len(value) < 10 else None
