"""What --placement finds, live, beside `--placement free` and hyperfine with a U test."""

import json
import math
import random
import shlex
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass
from functools import cache, partial
from statistics import fmean, median

from csperf.analysis.ranks import unpaired_shift

from benchmarks import load
from benchmarks.harness import (
    CSPERF,
    PROGRAMS,
    Figure,
    compiled,
    hyperfine,
    hyperfine_times,
    require,
    seconds,
)

PLACEMENTS = ("free", "auto", "same-core", "shared-core")
# For each program: 200 in all for identical code, and 102 for 5%.
IDENTICAL_TRIES, FIVE_PERCENT_TRIES, TRIES, TRIES_BESIDE = 50, 34, 20, 10
# Identical code is seldom settled, so each try would otherwise take the whole 30 s.
IDENTICAL_SECONDS = 2
TABLE_UPDATES, GZIP_BYTES, DICTIONARY_UPDATES = 10_000_000, 2_500_000, 300_000
# The KiB that each side holds and uses. The last two pairs' peak memory hides the difference.
FOOTPRINTS = {
    "L1 against L2": ((16, 16), (400, 400)),
    "L1 against L3": ((16, 16), (4096, 4096)),
    "L2 against L3": ((400, 400), (4096, 4096)),
    "L1 against L2, equal memory": ((400, 16), (400, 400)),
    "L1 against L3, equal memory": ((4096, 16), (4096, 4096)),
}
# By machine, since it is the same for every placement.
_identical_by_hyperfine = {}


@dataclass
class Try:
    verdict: str
    seconds: float
    rounds: int
    ratio: float | None = None
    interval: list[float] | None = None


class Bench:
    def __init__(self, directory, machine):
        self.directory, self.machine = directory, machine
        self.table = compiled("table_updates.c", directory)
        self.chase = compiled("pointer_chase.c", directory)

    def command(self, program, percent_more=0):
        scale = 1 + percent_more / 100
        if program == "table":
            return f"{self.table} {round(TABLE_UPDATES * scale)}"
        if program == "Python":
            script = PROGRAMS / "dictionary_loop.py"
            return f"{sys.executable} {script} {round(DICTIONARY_UPDATES * scale)}"
        if program == "gcc":
            return f"{require('gcc')} -O2 -c {PROGRAMS / 'pointer_chase.c'} -o /dev/null"
        text = self.directory / f"text-{percent_more}"
        text.write_bytes(_prose()[: round(GZIP_BYTES * scale)])
        return f"{require('gzip')} -c {text}"

    def csperf(self, commands, *options):
        start = time.perf_counter()
        command = [CSPERF, "compare", "--json", *commands, *map(str, options)]
        done = subprocess.run(command, cwd=self.directory, capture_output=True)
        elapsed = time.perf_counter() - start
        shutil.rmtree(self.directory / "artifacts", ignore_errors=True)
        if not done.stdout or json.loads(done.stdout)["error"]:
            sys.exit(done.stderr.decode())
        (pair,) = json.loads(done.stdout)["comparisons"]
        return Try(pair["verdict"], elapsed, pair["rounds"], pair["ratio"], pair["ratio_ci"])

    def hyperfine(self, commands, runs):
        """By a U test at 5% on its samples."""
        export = self.directory / "hyperfine.json"
        options = ("-N", "-w3", f"-r{runs}", "--export-json", export)
        elapsed = seconds(hyperfine(), *options, *commands)
        logs = (list(map(math.log, times)) for times in hyperfine_times(export))
        low, high = unpaired_shift(*logs, 0.05).interval
        return Try("slower" if low > 0 else "faster" if high < 0 else "inconclusive", elapsed, runs)

    def runs_within(self, budget_s, command):
        """As many of each of two commands as hyperfine can take in that time."""
        return max(6, int(budget_s / 2 / _typical_seconds(command)) - 3)


def identical(bench, placement):
    programs = {name: [bench.command(name)] * 2 for name in ("table", "gzip", "Python", "gcc")}
    if bench.machine not in _identical_by_hyperfine:
        runs = {name: bench.runs_within(IDENTICAL_SECONDS, it[0]) for name, it in programs.items()}
        _identical_by_hyperfine[bench.machine] = fmean(
            bench.hyperfine(both, runs[name]).verdict != "inconclusive"
            for name, both in programs.items()
            for _ in range(TRIES_BESIDE)
        )
    options = ("--placement", placement, "--max-time", IDENTICAL_SECONDS)
    verdicts = {
        name: [bench.csperf(both, *options).verdict for _ in range(IDENTICAL_TRIES)]
        for name, both in programs.items()
    }
    wrong = {name: it.count("faster") + it.count("slower") for name, it in verdicts.items()}
    count = IDENTICAL_TRIES * len(programs)
    beside = (
        f"of {count}: {', '.join(f'{name} {times}' for name, times in wrong.items())}; "
        f"no verdict {sum(it.count('invalid') for it in verdicts.values())}; "
        f"hyperfine {_identical_by_hyperfine[bench.machine]:.2f}"
    )
    name = f"{placement}: identical code called different"
    yield Figure(name, sum(wrong.values()) / count, 0.05, beside=beside)


def five_percent(bench):
    for program in ("table", "gzip", "Python"):
        ours, free, theirs = _slowdown(bench, program, 5, FIVE_PERCENT_TRIES)
        beside = f"free {_found(free):.2f}, hyperfine {_found(theirs):.2f} in 30 runs"
        yield Figure(f"{program}: 5% found", _found(ours), at_least=0.99, beside=beside)
        rounds, when_free = (median(one.rounds for one in tries) for tries in (ours, free))
        yield Figure(f"{program}: median rounds for 5%", rounds, 15, beside=f"free {when_free:g}")


def two_percent(bench):
    for program in ("table", "gzip"):
        yield _found_in_time(bench, program, 2, 10)


def small_on_a_shared_core(bench):
    for program, percent in (("table", 1), ("gzip", 1), ("Python", 2)):
        yield _found_in_time(bench, program, percent, 5, "shared-core", "--threshold", "0.3%")


def footprints(bench):
    """The true ratio moves with the host's load, so it is taken before the tries and after."""
    for name, sides in FOOTPRINTS.items():
        both = [_chase_of_30_ms(bench, *side) for side in sides]
        alone = ("--placement", "same-core", "--metric", "cpu_time", "--repeat", 100)
        before = bench.csperf(both, *alone).interval
        options = ("--placement", "shared-core", "--threshold", "0.3%", "--max-time", 4)
        tries = [bench.csperf(both, *options) for _ in range(TRIES_BESIDE)]
        low, *_, high = sorted((*before, *bench.csperf(both, *alone).interval))
        intervals = [one.interval for one in tries if one.interval]
        wrong = sum(upper < low or lower > high for lower, upper in intervals)
        beside = f"of {len(tries)}; no verdict {len(tries) - len(intervals)}"
        beside += f"; alone {low:.3f} to {high:.3f}"
        yield Figure(f"{name}: wrong intervals", wrong, 0, beside=beside)


def _slowdown(bench, program, percent, count, budget_s=None, placement="auto", *options):
    """The tries of csperf, of csperf with free placement, and of hyperfine, spread evenly."""
    both = bench.command(program), bench.command(program, percent)
    runs = bench.runs_within(budget_s, both[0]) if budget_s else 30
    if budget_s:  # start-up, saving, and a last round of four launches come out of it too
        options += ("--max-time", round(budget_s - 0.5 - 4 * _typical_seconds(both[0]), 2))
    ours, free, theirs = [], [], []
    for number in range(count):
        ours.append(bench.csperf(both, "--placement", placement, *options))
        if len(free) < (number + 1) * TRIES_BESIDE // count:
            free.append(bench.csperf(both, "--placement", "free", *options))
            theirs.append(bench.hyperfine(both, runs))
    return ours, free, theirs


def _found_in_time(bench, program, percent, budget_s, placement="auto", *options):
    ours, free, theirs = _slowdown(bench, program, percent, TRIES, budget_s, placement, *options)
    beside = (
        f"median {median(one.seconds for one in ours):.1f} s, "
        f"{median(one.rounds for one in ours):g} rounds, "
        f"ratio {median([one.ratio for one in ours if one.ratio] or [math.nan]):.3f}; "
        f"no verdict {sum(one.verdict == 'invalid' for one in ours)}; "
        f"free {_found(free, budget_s):.2f}, hyperfine {_found(theirs):.2f}"
    )
    name = f"{placement}, {program}: {percent}% found within {budget_s} s"
    return Figure(name, _found(ours, budget_s), at_least=0.9, beside=beside)


def _found(tries, budget_s=math.inf):
    return fmean(one.verdict == "slower" and one.seconds <= budget_s for one in tries)


def _chase_of_30_ms(bench, held_kib, used_kib):
    steps = 1_000_000
    for _ in range(4):
        command = f"{bench.chase} {held_kib} {used_kib} {steps}"
        steps = round(steps * 0.03 / _typical_seconds(command))
    return f"{bench.chase} {held_kib} {used_kib} {steps}"


def _typical_seconds(command):
    return median(seconds(*shlex.split(command)) for _ in range(9))


@cache
def _prose():
    """Seeded words with the frequencies of a language, so that every part costs gzip the same."""
    chance = random.Random(0)
    letters = "eeettaaooiinnsshhrdlcumwfgypbvk"
    words = ["".join(chance.choices(letters, k=chance.randint(2, 9))) for _ in range(20_000)]
    weights = [1 / rank for rank in range(1, len(words) + 1)]
    return " ".join(chance.choices(words, weights, k=GZIP_BYTES // 3)).encode()


def _on(machine, goal, directory):
    with load.machine(machine, directory):
        yield from goal(Bench(directory, machine))


GOALS = {
    "shared": small_on_a_shared_core,
    "2": two_percent,
    "5": five_percent,
    "caches": footprints,
    **{f"identical-{name}": partial(identical, placement=name) for name in PLACEMENTS},
}
GROUPS = {
    f"placement-{name}-{machine}": partial(_on, machine, goal)
    for machine in load.MACHINES
    for name, goal in GOALS.items()
}
