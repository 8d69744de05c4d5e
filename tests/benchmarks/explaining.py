"""--explain: whether it names the one function of 20 that made a program 5% slower."""

import functools
import json
import shutil
import subprocess
import time
from pathlib import Path
from statistics import median

from benchmarks.harness import CSPERF, PROGRAMS, Figure, compiled

TRIES = 20
FUNCTIONS = 20
SLOWDOWN = 0.05
MOST_SECONDS = 10
# Less than the default, so the function must often be named under an open verdict.
VERDICT_SECONDS = 8
SOURCE = "twenty_functions.c"
SAMPLERS = ("perf_event", "ptrace")
CALIBRATIONS = 15


def extra_steps(directory, culprit):
    """As many as make the whole program slower by SLOWDOWN, on this machine."""
    command = [compiled(SOURCE, directory), "calibrate"]
    launches = [subprocess.check_output(command).split() for _ in range(CALIBRATIONS)]
    return round(median(SLOWDOWN * float(it[0]) / float(it[1 + culprit]) for it in launches))


def one_try(directory, sampler, culprit):
    """Returns the pair, and the seconds from the last timed launch to the command's end."""
    denial = [compiled("deny_calls.c", directory)] if sampler == "ptrace" else []
    command = [
        *(*denial, CSPERF, "compare", PROGRAMS / SOURCE, f"--compiler-flag=-DSLOW={culprit}"),
        *("--vary", f"define.EXTRA=0,{extra_steps(directory, culprit)}", "--explain", "--json"),
        *("--max-time", str(VERDICT_SECONDS), "--compiler", "cc"),  # as it was calibrated
    ]
    done = subprocess.run(command, cwd=directory, check=True, capture_output=True)
    end_ns = time.monotonic_ns()
    document = json.loads(done.stdout)
    folder = Path(directory, document["folder"])
    run = json.loads((folder / document["variants"][0]["folder"] / "run.json").read_text())
    shutil.rmtree(folder)
    (pair,) = document["comparisons"]
    if pair["explanation"]["sampler"] != sampler:
        raise SystemExit(f"{sampler} was not used: {pair['explanation']}")
    return pair, (end_ns - run["launches"][-1]["start_ns"]) / 1e9


def figures(directory, sampler):
    right, wrong, added, ratios = 0, 0, [], []
    for culprit in (number % FUNCTIONS for number in range(TRIES)):
        pair, seconds = one_try(directory, sampler, culprit)
        names = [function["name"] for function in pair["functions"]]
        right += names[:1] == [f"f{culprit}"] and seconds <= MOST_SECONDS
        wrong += names[:1] not in ([], [f"f{culprit}"])
        added.append(seconds)
        ratios.append(pair["ratio"])
        print(
            f"    f{culprit:<3}{pair['ratio']:.3f} {pair['verdict']:13}{seconds:4.1f} s {names}",
            flush=True,
        )
    beside = f"{right} of {TRIES}; {wrong} wrong; median ratio {median(ratios):.3f}"
    yield Figure(
        f"{sampler}: the right function first", right / TRIES, at_least=0.95, beside=beside
    )
    beside = f"median {median(added):.1f}"
    yield Figure(
        f"{sampler}: most seconds after the last trial", max(added), MOST_SECONDS, beside=beside
    )


GROUPS = {
    f"explain-{sampler.replace('_', '-')}": functools.partial(figures, sampler=sampler)
    for sampler in SAMPLERS
}
