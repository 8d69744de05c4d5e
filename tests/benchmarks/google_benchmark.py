"""Whether a 5% slowdown in one of 20 Google benchmarks is found, and no other is called different.

Beside it is the library's own method, as in its tools/compare.py: one program after the other, with
9 repetitions, and a two-sided U test of each benchmark's real times at 5%. It gets the same time.
"""

import json
import shutil
import subprocess
import sys
from statistics import fmean, median

from scipy.stats import mannwhitneyu

from benchmarks.harness import CSPERF, PROGRAMS, Figure

BENCHMARKS = 20
# Each benchmark is slowed in turn.
TRIES = 20
SECONDS, REPETITIONS, ALPHA = 30, 9, 0.05


def build(directory, name, slowed):
    program = directory / "twenty.o"
    if not program.exists():
        source = PROGRAMS / "twenty_benchmarks.cpp"
        subprocess.run(["c++", "-O2", "-c", source, "-o", program], check=True)
    (directory / "slowed.cpp").write_text(f"extern const int slowed = {slowed};\n")
    command = ["c++", program, "slowed.cpp", "-lbenchmark", "-lpthread", "-o", name]
    subprocess.run(command, cwd=directory, check=True)


def by_csperf(directory):
    """The verdicts, in the order of the benchmarks."""
    command = [CSPERF, "compare", "./old", "./new", "--json"]
    done = subprocess.run(command, cwd=directory, capture_output=True)
    shutil.rmtree(directory / "artifacts", ignore_errors=True)
    if done.returncode:
        sys.exit(done.stderr.decode())
    return [pair["verdict"] for pair in json.loads(done.stdout)["comparisons"]]


def real_times(directory, program):
    # A repetition takes 1.4 times the min_time.
    min_time = SECONDS / (2 * BENCHMARKS * REPETITIONS * 1.4)
    flags = [f"--benchmark_repetitions={REPETITIONS}", f"--benchmark_min_time={min_time:.3f}"]
    command = [program, *flags, "--benchmark_format=json"]
    done = subprocess.run(command, cwd=directory, capture_output=True, check=True)
    times = {}
    for row in json.loads(done.stdout)["benchmarks"]:
        if row["run_type"] == "iteration":
            times.setdefault(row["name"], []).append(row["real_time"])
    return list(times.values())


def by_u_test(directory):
    def verdict(old, new):
        if mannwhitneyu(old, new, alternative="two-sided").pvalue >= ALPHA:
            return "inconclusive"
        return "slower" if median(new) > median(old) else "faster"

    return list(map(verdict, real_times(directory, "./old"), real_times(directory, "./new")))


def one_try(directory, number):
    """For each method: whether it found the slowdown, and whether it called any other different."""
    slowed = number * 7 % BENCHMARKS
    build(directory, "old", -1)
    build(directory, "new", slowed)
    outcomes = []
    for method in (by_csperf, by_u_test):
        verdicts = method(directory)
        assert len(verdicts) == BENCHMARKS
        is_found = verdicts.pop(slowed) == "slower"
        outcomes.append((is_found, not {"faster", "slower"}.isdisjoint(verdicts)))
    return outcomes


def figures(directory):
    tries = [one_try(directory, number) for number in range(TRIES)]
    (found, false), (found_by_u, false_by_u) = (
        map(fmean, zip(*method, strict=True)) for method in zip(*tries, strict=True)
    )
    beside = f"U test {{:.2f}}; {TRIES} tries".format
    yield Figure(
        "5% in one of 20 benchmarks: found", found, at_least=0.9, beside=beside(found_by_u)
    )
    yield Figure("any other called different", false, at_most=0.05, beside=beside(false_by_u))


GROUPS = {"google-benchmark": figures}
