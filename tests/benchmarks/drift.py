"""Tries the drift that `diff` allows on noise that is recorded now."""

from csperf.model.criteria import DEFAULT_DRIFT

from benchmarks.harness import CSPERF, Figure, compiled, latest_summary, seconds
from benchmarks.load import MACHINES, machine
from support import ROOT
from support.replay import drift_rates

LAUNCHES = 6000
KEPT_IN = ROOT / "artifacts/bench"


def figures(directory):
    program = compiled("spin_in_memory.c", directory)
    KEPT_IN.mkdir(parents=True, exist_ok=True)
    for name in MACHINES:
        with machine(name, directory):
            seconds(CSPERF, "run", f"--repeat={LAUNCHES}", "--", program, cwd=directory)
        times = latest_summary(directory)["trial_wall_time_ms"]
        (KEPT_IN / f"{name}.txt").write_text("".join(f"{time:.5f}\n" for time in times))
        found = drift_rates(times, DEFAULT_DRIFT)
        beside = (
            f"with no allowance {drift_rates(times, 0).different:.3f}; "
            f"1 in 20 drifts by {found.drift_of_one_in_twenty:.1%}"
        )
        yield Figure(
            f"{name}: runs 10 s apart called different", found.different, 0.05, beside=beside
        )
        yield Figure(f"{name}: and the claim does not name drift", found.unqualified, 0.05)
