"""Usage: make bench [ARGS="group ..."]. Run nothing else meanwhile."""

import sys
import tempfile
from pathlib import Path

from benchmarks import answers, ceilings, drift, overhead, replays, suites, tracing, verdicts

GROUPS = {
    "overhead": overhead.figures,
    "tracing": tracing.figures,
    "verdicts": verdicts.figures,
    "replays": replays.figures,
    "drift": drift.figures,
    "answers": answers.figures,
    "ceilings": ceilings.figures,
    "suites": suites.figures,
}


def main(names):
    if unknown := set(names) - set(GROUPS):
        sys.exit(f"no group {unknown.pop()}; choose from {', '.join(GROUPS)}")
    missed = 0
    for name in names or GROUPS:
        print(f"\n{name}")
        with tempfile.TemporaryDirectory(prefix="csperf-bench-") as directory:
            for figure in GROUPS[name](Path(directory)):
                print(figure, flush=True)
                missed += not figure.met
    sys.exit(f"\n{missed} missed" if missed else 0)


main(sys.argv[1:])
