"""How often verdicts are right with the default options, live and beside hyperfine."""

import json
import math
import subprocess
from statistics import fmean, median

from csperf.analysis.ranks import unpaired_shift

from benchmarks.harness import CSPERF, Figure, compiled, hyperfine, hyperfine_times, side_by_side

TRIES = 40


def figures(directory):
    yield from _live("register loop", compiled("spin.c", directory), directory)
    yield from _live("memory loop", compiled("spin_in_memory.c", directory), directory)


def _live(label, spin, directory):
    def with_csperf(size, *options):
        command = [CSPERF, "compare", "--json", f"{spin} 100", f"{spin} {size}", *options]
        return json.loads(subprocess.run(command, cwd=directory, capture_output=True).stdout)[
            "comparisons"
        ][0]

    def hyperfine_differs():
        """By a U test at 5% on its samples, 30 of each."""
        export = directory / "hyperfine.json"
        command = [
            hyperfine(),
            "-N",
            "-w3",
            "-r30",
            "--export-json",
            export,
            f"{spin} 100",
            f"{spin} 100",
        ]
        subprocess.run(command, check=True, capture_output=True)
        logs = (list(map(math.log, times)) for times in hyperfine_times(export))
        low, high = unpaired_shift(*logs, 0.05).interval
        return not low <= 0 <= high

    found = side_by_side(
        TRIES,
        same=lambda: with_csperf(100),
        gate=lambda: with_csperf(100, "--fail-above", "5%"),
        two=lambda: with_csperf(102),
        five=lambda: with_csperf(105),
        hyperfine=hyperfine_differs,
    )

    def share(name, *verdicts):
        return fmean(pair["verdict"] in verdicts for pair in found[name])

    beside = f"hyperfine with a U test: {fmean(found['hyperfine']):.3f}"
    yield Figure(
        f"{label}: identical code called different",
        share("same", "faster", "slower"),
        0.05,
        beside=beside,
    )
    yield Figure(
        f"{label}: a 5% gate failing identical code",
        fmean(p["gate"] == "fail" for p in found["gate"]),
        0.001,
    )
    held = fmean(
        pair["ratio_ci"][0] <= 1 <= pair["ratio_ci"][1] for pair in found["same"] + found["gate"]
    )
    yield Figure(f"{label}: the interval holds the true ratio of 1", held, at_least=0.95)
    yield Figure(f"{label}: 5% more work found", share("five", "slower"), at_least=0.99)
    yield Figure(
        f"{label}: median rounds to find it", median(pair["rounds"] for pair in found["five"]), 20
    )
    yield Figure(f"{label}: 2% more work found", share("two", "slower"), at_least=0.90)
