"""How good tune's winners are, and how true its claims. Seeded, so the machine does not matter.

RECORDED_SPACES names a directory of recorded spaces; docs/reference/search.md gives their forms.
"""

import functools
import os
from pathlib import Path
from statistics import fmean

from csperf.analysis.search.space import Space
from csperf.options.table import DEFAULT_BUDGET, MOST_SEARCH_JOBS

from benchmarks.harness import Figure
from benchmarks.tuning_spaces import best_found, read_space
from support.tuning_replay import ReplayedBench

SEEDS = 30
NOISE = 0.05
# The final rounds are new each time, so one search can serve many.
FINALS_PER_SEARCH = 10
IDENTICAL_TUNINGS = 400


def on_recorded_spaces(figures, _directory):
    recordings = os.environ.get("RECORDED_SPACES")
    paths = sorted(Path(recordings).glob("*")) if recordings else []
    paths = [path for path in paths if path.name.endswith((".csv", ".json", ".json.gz"))]
    if not paths:
        yield Figure("spaces to replay", 0, at_least=1, beside="set RECORDED_SPACES to a directory")
    for path in paths:
        yield from figures(path.name.partition(".")[0], read_space(path))


def search(name, space):
    ratios = [
        best_found(space, space.time_of, seed, DEFAULT_BUDGET, MOST_SEARCH_JOBS) / space.optimum
        for seed in range(SEEDS)
    ]
    beside = f"worst {max(ratios):.3f}; the optimum in {ratios.count(1)} of {SEEDS}"
    yield Figure(f"{name}: best found over the optimum", fmean(ratios), 1.04, beside=beside)


def noise(name, space):
    """In turn, the default is the slowest, the median, or one of the ten best. That last is the
    hardest, since only the confirmations that came out well are published as a gain."""
    ranked = sorted((time, values) for values, time in space.times.items() if time)
    tunings = []
    for seed in range(SEEDS):
        _, values = ranked[(-1, len(ranked) // 2, seed // 3)[seed % 3]]
        bench = ReplayedBench(space.time_of, NOISE, seed)
        default = dict(zip(space.axes, values, strict=True))
        searched = bench.searched(space, default, DEFAULT_BUDGET)
        tunings += (bench.concluded(searched) for _ in range(FINALS_PER_SEARCH))
    held = [
        low <= space.time_of(tuning.best.axes) / space.time_of(tuning.default.axes) <= high
        for tuning in tunings
        if tuning.best.verdict == "faster"
        for low, high in [tuning.best.ratio_ci]
    ]
    label, beside = f"{name}: the interval holds the true ratio", f"of {len(held)} gains"
    yield Figure(label, fmean(held), at_least=0.95, beside=beside)
    winners = fmean(space.time_of(tuning.best.axes) / space.optimum for tuning in tunings)
    yield Figure(f"{name}: the winner over the optimum", winners, 1.04)


def identical(directory):
    space = Space({"define.A": tuple("12345678"), "define.B": tuple("1234")})
    default, claims = space.configuration((0, 0)), []
    for seed in range(IDENTICAL_TUNINGS):
        bench = ReplayedBench(lambda axes: 1.0, NOISE, seed)
        best = bench.concluded(bench.searched(space, default, DEFAULT_BUDGET)).best
        claims.append(best.axes != default)
    beside = f"{sum(claims)} of {len(claims)} tunings of {space.size} configurations"
    yield Figure("identical configurations: a gain is claimed", fmean(claims), 0.05, beside=beside)


GROUPS = {
    "tuning-search": functools.partial(on_recorded_spaces, search),
    "tuning-noise": functools.partial(on_recorded_spaces, noise),
    "tuning-identical": identical,
}
