"""Whether `csperf bisect` names the right commit, live, beside `git bisect run` with hyperfine."""

import functools
import json
import random
import re
import shutil
import subprocess
import sys
import time
from statistics import fmean, median
from typing import NamedTuple

from benchmarks import load
from benchmarks.harness import CSPERF, PROGRAMS, Figure, hyperfine, hyperfine_times

TRIES = 20
COMMITS, PERCENT, HYPERFINE_RUNS = 64, 5, 30
BUILD = "cc -O2 -include settings.h word_counts.c features.c -o work"
# For `git bisect run`. Its arguments are the limit in seconds, and the hyperfine command.
JUDGE = f"""\
import json, statistics, subprocess, sys
subprocess.run({BUILD!r}, shell=True, check=True)
subprocess.run(sys.argv[2:], check=True, capture_output=True)
(result,) = json.load(open("times.json"))["results"]
times = [it["time_wall_clock"]["value"] for it in result["measurements"]]
sys.exit(statistics.median(times) > float(sys.argv[1]))
"""


class Try(NamedTuple):
    """`named` has every commit that it blames, the leading one first."""

    named: list[str]
    culprit: str
    seconds: float

    @property
    def is_right(self):
        return self.named[:1] == [self.culprit]

    @property
    def is_wrong(self):
        return bool({*self.named} - {self.culprit})


def git(repository, *arguments):
    command = ["git", "-c", "user.name=t", "-c", "user.email=t@t.invalid", *arguments]
    return subprocess.check_output(command, cwd=repository, text=True, stderr=subprocess.STDOUT)


def make_history(repository, slow):
    """Every commit adds a function, so no two build the same program. Returns the culprit."""
    repository.mkdir()
    git(repository, "init")
    shutil.copy(PROGRAMS / "word_counts.c", repository)
    for number in range(COMMITS + 1):
        with (repository / "features.c").open("a") as features:
            features.write(f"int feature{number}(int x) {{ return x * {number} + 1; }}\n")
        (repository / "settings.h").write_text(f"#define EXTRA {PERCENT * (number >= slow)}\n")
        git(repository, "add", ".")
        git(repository, "commit", "--message", f"Add feature {number}")
    return git(repository, "rev-parse", f"HEAD~{COMMITS - slow}").strip()


def by_csperf(repository):
    """The other names no function, so this does not either."""
    command = [CSPERF, "bisect", f"HEAD~{COMMITS}..HEAD", "./work", "--setup", BUILD]
    done = subprocess.run([*command, "--no-explain", "--json"], cwd=repository, capture_output=True)
    if done.returncode:
        sys.exit(done.stderr.decode())
    return [one["commit"] for one in json.loads(done.stdout)["culprits"]]


def by_git_bisect(repository):
    """The limit lies midway between the medians of the two ends."""
    timing = [hyperfine(), "-N", "--warmup", "3", "--runs", str(HYPERFINE_RUNS)]
    timing += ["--export-json", "times.json", "./work"]
    ends = git(repository, "rev-parse", "HEAD", f"HEAD~{COMMITS}").split()
    medians = []
    for commit in ends:
        git(repository, "checkout", commit)
        subprocess.run(BUILD, shell=True, cwd=repository, check=True)
        subprocess.run(timing, cwd=repository, check=True, capture_output=True)
        medians.append(median(*hyperfine_times(repository / "times.json")))
    git(repository, "bisect", "start", *ends)
    judge = (sys.executable, "-c", JUDGE, str(fmean(medians)), *timing)
    return re.findall(r"^(\w+) is the first bad", git(repository, "bisect", "run", *judge), re.M)


def one_try(directory, number):
    """Gives csperf's and git's, on one history."""
    repository = directory / f"history-{number}"
    culprit, tries = make_history(repository, random.Random(number).randint(1, COMMITS)), []
    for search in (by_csperf, by_git_bisect):
        start = time.perf_counter()
        tries.append(Try(search(repository), culprit, time.perf_counter() - start))
    shutil.rmtree(repository)
    return tries


def figures(machine, directory):
    with load.machine(machine, directory):
        ours, theirs = zip(*(one_try(directory, number) for number in range(TRIES)), strict=True)
    seconds = [median(one.seconds for one in tries) for tries in (ours, theirs)]
    yield Figure(
        f"the right commit, {PERCENT}% among {COMMITS}, {machine}",
        fmean(one.is_right for one in ours),
        at_least=0.95,
        beside=f"of {TRIES}, median {seconds[0]:.1f} s; git bisect with hyperfine "
        f"{fmean(one.is_right for one in theirs):.2f}, {seconds[1]:.1f} s",
    )
    yield Figure(
        f"tries with a wrong commit confirmed, {machine}",
        sum(one.is_wrong for one in ours),
        at_most=0,
        beside=f"git bisect with hyperfine names {sum(one.is_wrong for one in theirs)}",
    )


GROUPS = {f"bisect-{name}": functools.partial(figures, name) for name in load.MACHINES}
