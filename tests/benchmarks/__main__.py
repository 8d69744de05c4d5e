"""Usage: make bench [ARGS="group ..."]. A group may be a pattern. Run nothing else meanwhile."""

import fnmatch
import sys
import tempfile
import time
from pathlib import Path

from benchmarks import (
    answers,
    bisection,
    ceilings,
    drift,
    explaining,
    functions,
    google_benchmark,
    history,
    layouts,
    overhead,
    placement,
    replays,
    suites,
    tracing,
    tuning,
    tuning_speed,
    verdicts,
)

GROUPS = {
    "overhead": overhead.figures,
    "tracing": tracing.figures,
    "verdicts": verdicts.figures,
    "replays": replays.figures,
    "drift": drift.figures,
    "answers": answers.figures,
    "ceilings": ceilings.figures,
    "suites": suites.figures,
    **bisection.GROUPS,
    **explaining.GROUPS,
    **functions.GROUPS,
    **google_benchmark.GROUPS,
    **history.GROUPS,
    **layouts.GROUPS,
    **placement.GROUPS,
    **tuning_speed.GROUPS,
    **tuning.GROUPS,
}


def matching(pattern):
    names = fnmatch.filter(GROUPS, pattern)
    return names or sys.exit(f"no group {pattern}; choose from {', '.join(GROUPS)}")


def main(patterns):
    missed = 0
    for name in [name for pattern in patterns or ["*"] for name in matching(pattern)]:
        print(f"\n{name}", flush=True)
        start = time.monotonic()
        with tempfile.TemporaryDirectory(prefix="csperf-bench-") as directory:
            for figure in GROUPS[name](Path(directory)):
                print(figure, flush=True)
                missed += not figure.met
        print(f"  took {time.monotonic() - start:.0f} s")
    sys.exit(f"\n{missed} missed" if missed else 0)


main(sys.argv[1:])
