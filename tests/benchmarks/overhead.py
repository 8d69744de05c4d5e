"""What csperf adds to short C programs, beside hyperfine and a bare vfork-and-wait loop."""

import subprocess
import sys
from statistics import median

from benchmarks.harness import (
    CSPERF,
    MIB,
    Figure,
    compiled,
    hyperfine,
    hyperfine_times,
    latest_summary,
    paired_ratio,
    scaling,
    seconds,
    seconds_and_peak_mib,
    side_by_side,
    version_of,
)

TRIALS = 3000
ROUNDS = 9
SHORT_TRIALS = 200
SHORT_ROUNDS = 81
FEW_TRIALS = 10
FEW_ROUNDS = 41
# For ten trials of a 10 ms program, csperf 0.4.0 took 0.31 s and hyperfine 0.12 s. The difference
# is the fixed cost, and the goal is half of it.
START_UP_GOAL = round((0.12 + (0.31 - 0.12) / 2) / 0.12, 2)


def figures(directory):
    rival = hyperfine()
    empty, loop = compiled("empty.c", directory), compiled("bare_loop.c", directory)
    ten_ms = compiled("spin.c", directory)

    def with_csperf(trials=TRIALS, program=empty):
        elapsed = seconds(CSPERF, "run", "--repeat", str(trials), "--", program, cwd=directory)
        summary = latest_summary(directory)
        return summary["median_execution_time_ms"], elapsed, summary["peak_rss_bytes"]

    def with_hyperfine(trials=TRIALS, program=empty):
        export = directory / "hyperfine.json"
        elapsed = seconds(rival, "-N", "-w3", f"-r{trials}", "--export-json", export, program)
        (times,) = hyperfine_times(export)
        return median(times) * 1e3, elapsed

    # The machine drifts by more than the goal within seconds, so these rounds are short.
    reported = side_by_side(
        SHORT_ROUNDS,
        csperf=lambda: with_csperf(SHORT_TRIALS)[0],
        hyperfine=lambda: with_hyperfine(SHORT_TRIALS)[0],
        bare=lambda: float(subprocess.check_output([loop, str(SHORT_TRIALS), empty])),
    )
    yield Figure(
        "time reported for an empty program, over the bare loop's",
        paired_ratio(reported["csperf"], reported["bare"]),
        1.05,
        beside=f"{version_of(rival)}: {paired_ratio(reported['hyperfine'], reported['bare']):.3f}",
    )
    results = side_by_side(ROUNDS, csperf=with_csperf, hyperfine=with_hyperfine)
    _, elapsed, peaks = zip(*results["csperf"], strict=True)
    _, their_elapsed = zip(*results["hyperfine"], strict=True)
    yield Figure("its reported peak memory, MiB", max(peaks) / MIB, 2)
    yield Figure(
        f"whole command, {TRIALS:,} trials, over hyperfine's",
        paired_ratio(elapsed, their_elapsed),
        1.1,
        beside=f"{median(elapsed):.2f} s and {median(their_elapsed):.2f} s",
    )

    few = side_by_side(
        FEW_ROUNDS,
        csperf=lambda: with_csperf(FEW_TRIALS, ten_ms)[1],
        hyperfine=lambda: with_hyperfine(FEW_TRIALS, ten_ms)[1],
    )
    yield Figure(
        f"whole command, {FEW_TRIALS} trials of 10 ms, over hyperfine's",
        paired_ratio(few["csperf"], few["hyperfine"]),
        START_UP_GOAL,
        beside=f"{median(few['csperf']):.3f} s and {median(few['hyperfine']):.3f} s",
    )

    starts = side_by_side(
        31,
        help=lambda: seconds(CSPERF, "--help"),
        click=lambda: seconds(sys.executable, "-c", "import click"),
    )
    yield Figure("csperf --help, over importing click", paired_ratio(*starts.values()), 1.5)

    yield Figure(
        "30,000 trials: time per trial, over 3,000's, less start-up",
        scaling(3, lambda trials: with_csperf(trials)[1], 1, TRIALS, 10 * TRIALS),
        1.1,
    )
    many = (CSPERF, "run", "--repeat", str(10 * TRIALS), "--", empty)
    _, peak_mib = seconds_and_peak_mib(*many, cwd=directory)
    yield Figure("30,000 trials: csperf's peak memory, MiB", peak_mib, 300)
