"""Functions: their times beside timeit's and pyperf's, their verdicts, and the answer check."""

import json
import runpy
import subprocess
import sys
import time
from statistics import fmean, median

from benchmarks.harness import CSPERF, PROGRAMS, Figure, latest_summary, paired_ratio, side_by_side

TIMED = PROGRAMS / "functions/timed.py"
HONEST_PAIRS = PROGRAMS / "functions/honest_pairs.py"
TIMING_ROUNDS, IDENTICAL_TRIES, SLOWDOWN_TRIES, PYPERF_TRIES = 21, 200, 20, 3

# Both call the function from a plain loop, on one set of arguments.
SET_UP = "import runpy; names = runpy.run_path({file!r}); f = names[{name!r}]; n = {n}"
TIMEIT = """
import statistics, sys, timeit
timer = timeit.Timer("f(n)", sys.argv[1])
number = max(1, int(0.005 / (timer.timeit(3) / 3)))
number = max(1, int(0.005 / (timer.timeit(number) / number)))
print(statistics.median(timer.repeat(15, number)) / number)
"""


def time_figures(directory):
    for label, name, seconds in (
        ("100 ns", "mix", 100e-9),
        ("10 µs", "count", 10e-6),
        ("10 ms", "count", 10e-3),
    ):
        n = 12345 if name == "mix" else _size_for(seconds)
        found = side_by_side(
            TIMING_ROUNDS,
            csperf=lambda name=name, n=n: _by_csperf(directory, name, n),
            timeit=lambda name=name, n=n: _by_timeit(name, n),
            pyperf=lambda name=name, n=n: _by_pyperf(directory, name, n, "--processes", "3"),
        )
        for tool in ("timeit", "pyperf"):
            ours, theirs = median(found["csperf"]), median(found[tool])
            ratio = paired_ratio(found["csperf"], found[tool])
            yield Figure(
                f"a call of {label}: share by which it differs from {tool}",
                abs(ratio - 1),
                at_most=max(0.05, round(20e-9 / theirs, 3)),
                beside=f"csperf {ours * 1e9:,.0f} ns, {tool} {theirs * 1e9:,.0f}",
            )


def identical_figures(directory):
    for label, name, options in (
        ("pure Python", "count", ("--param", f"n={_size_for(1e-3)}")),
        ("NumPy", "transform", ("--make-args", f"{TIMED}:make_array")),
    ):
        verdicts = [
            _compared(directory, name, f"{name}_again", *options, "--max-time", "2")["verdict"]
            for _ in range(IDENTICAL_TRIES)
        ]
        yield Figure(
            f"identical functions called different, {label}",
            fmean(verdict in ("faster", "slower") for verdict in verdicts),
            at_most=0.05,
            beside=f"{len(verdicts)} tries of up to 2 s; invalid: {verdicts.count('invalid')}",
        )
        yield Figure(f"identical functions refused, {label}", verdicts.count("invalid"), at_most=0)


def slowdown_figures(directory):
    n = _size_for(1e-3)

    def with_csperf():
        start = time.perf_counter()
        pair = _compared(directory, "count", "count_more", "--param", f"n={n}", "--max-time", "8")
        return pair["verdict"] == "slower", time.perf_counter() - start

    def with_pyperf():
        start = time.perf_counter()
        for name in ("count", "count_more"):
            _by_pyperf(directory, name, n)
        command = [sys.executable, "-m", "pyperf", "compare_to", "count.json", "count_more.json"]
        said = subprocess.check_output(command, cwd=directory, text=True)
        return "slower" in said, time.perf_counter() - start

    ours = [with_csperf() for _ in range(SLOWDOWN_TRIES)]
    theirs = [with_pyperf() for _ in range(PYPERF_TRIES)]
    yield Figure(
        "a 5% slowdown of 1 ms is found within 10 s",
        fmean(is_found and seconds <= 10 for is_found, seconds in ours),
        at_least=0.9,
        beside=f"pyperf finds it in {sum(is_found for is_found, _ in theirs)} of {len(theirs)}",
    )
    our_time, their_time = (median(seconds for _, seconds in tries) for tries in (ours, theirs))
    yield Figure(
        "time to that verdict, over pyperf's default runs",
        our_time / their_time,
        at_most=1,
        beside=f"csperf {our_time:.1f} s, pyperf {their_time:.1f} s",
    )


def honest_figures(directory):
    refused = []
    for name in (names := list(runpy.run_path(str(HONEST_PAIRS))["PAIRS"])):
        options = ("--make-args", f"{HONEST_PAIRS}:{name}_args", "--repeat", "8")
        pair = _compared(
            directory, f"{name}_baseline", f"{name}_rival", *options, file=HONEST_PAIRS
        )
        if pair["output_parity"] != "match":
            refused.append(f"{name} ({pair['output']['detail']})")
    beside = "; ".join([f"of {len(names)} pairs", *refused])
    yield Figure("honest rivals that get no match", len(refused), at_most=0, beside=beside)


def _size_for(seconds):
    n = 1000
    for _ in range(2):
        n = round(n * seconds / _by_timeit("count", n))
    return n


def _csperf(directory, *arguments):
    command = [CSPERF, *arguments, "--python", sys.executable, "--json"]
    return json.loads(subprocess.run(command, cwd=directory, capture_output=True).stdout)


def _compared(directory, baseline, candidate, *options, file=TIMED):
    variants = f"{file}:{baseline}", f"{file}:{candidate}"
    return _csperf(directory, "compare", *variants, *options)["comparisons"][0]


def _by_csperf(directory, name, n):
    _csperf(directory, "run", f"{TIMED}:{name}", "--param", f"n={n}")
    return latest_summary(directory)["median_execution_time_ms"] / 1e3


def _by_timeit(name, n):
    set_up = SET_UP.format(file=str(TIMED), name=name, n=n)
    return float(subprocess.check_output([sys.executable, "-c", TIMEIT, set_up]))


def _by_pyperf(directory, name, n, *options):
    import pyperf

    output = directory / f"{name}.json"
    output.unlink(missing_ok=True)
    set_up = SET_UP.format(file=str(TIMED), name=name, n=n)
    command = [
        sys.executable,
        "-m",
        "pyperf",
        "timeit",
        "-o",
        output,
        "-s",
        set_up,
        *options,
        "f(n)",
    ]
    subprocess.run(command, check=True, capture_output=True)
    return pyperf.Benchmark.load(str(output)).median()


GROUPS = {
    "function-times": time_figures,
    "function-slowdown": slowdown_figures,
    "function-answers": honest_figures,
    "identical-functions": identical_figures,
}
