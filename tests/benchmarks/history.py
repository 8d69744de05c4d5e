"""`csperf history`: its change points on recorded noise, and its speed on 10,000 folders."""

import functools
import itertools
import math
import os
import random
import shutil
from statistics import fmean, median
from unittest import mock

from csperf.analysis.samples import median_interval
from csperf.model.criteria import Criteria
from csperf.workflows.history.observing import ratio_error

from benchmarks.harness import CSPERF, Figure, seconds_and_peak_mib
from support.histories import Archive, night, one_series, raced
from support.replay import NOISE, Replayed, pairs_and_level

TRIES = 1000
SPEED_TRIES = 3
NIGHTS, TRIALS, FOLDERS = 100, 15, 10_000
# One race must show a step against the parent, so the guide asks for so many rounds there.
PARENT_ROUNDS = 200
# How many comparisons are replayed; each series draws its nights from them.
RACES = 1000
DRIFT = 0.2
FIXED_THRESHOLD = 0.05


def window(noise, generator, length):
    """A night is a stretch of the recording, so it has the drift of its own moment."""
    start = generator.randrange(len(NOISE[noise]) - length)
    return NOISE[noise][start : start + length]


@functools.cache
def races(noise, factor, rounds):
    """Ratios and their errors, from the engine's rounds. With no `rounds` it stops itself."""
    generator, found = random.Random(f"{noise} {factor}"), []
    criteria = Criteria(max_rounds=None) if rounds else Criteria()
    for seed in range(RACES):
        times = iter(window(noise, generator, 2 * (rounds or criteria.max_rounds)))
        targets = [Replayed(times, 1), Replayed(times, factor)]
        (pair,), level = pairs_and_level(targets, criteria, seed, rounds or 30)
        found.append((pair.ratio, ratio_error(pair.ratio_ci, level)))
    return found


def one_try(basis, noise, step, seed):
    """How far from the step each change is, by csperf and by the night before's time.

    Under ratios, the machine's speed also drifts by up to 20% from night to night.
    """
    generator = random.Random(f"{basis} {noise} {step} {seed}")
    place = generator.randrange(NIGHTS // 5, NIGHTS - NIGHTS // 5)
    nights, medians, level = [], [], 1
    for at in range(NIGHTS):
        jump = 1 + step * (at == place)
        level *= jump
        times = [time * level for time in window(noise, generator, TRIALS)]
        if basis == "absolute":
            medians.append(median(times))
            nights.append(night(at, medians[-1], interval=median_interval(times)))
            continue
        medians.append(median(times) * generator.uniform(1, 1 + DRIFT))
        base, factor = (-10, level) if basis == "fixed base" else (at - 1, jump)
        rounds = PARENT_ROUNDS if basis == "parent" else None
        nights.append(raced(at, base, *generator.choice(races(noise, factor, rounds))))
    steps = enumerate((math.log(b / a) for a, b in itertools.pairwise(medians)), 1)
    limit = math.log1p(min(FIXED_THRESHOLD, step / 2) if step else FIXED_THRESHOLD)
    return (
        [change.index - place for change in one_series(nights).changes],
        [at - place for at, size in steps if abs(size) > limit],
    )


def false_changes(basis, noise):
    tries = [one_try(basis, noise, 0, seed) for seed in range(TRIES)]
    ours, fixed = (500 * fmean(map(len, side)) / NIGHTS for side in zip(*tries, strict=True))
    name = f"{noise}, {basis}: false changes in 500 points"
    beside = f"5% on the night before: {fixed:.0f}"
    if basis == "parent":
        early = (one_try("parent, stopping early", noise, 0, seed)[0] for seed in range(TRIES))
        rate = 500 * fmean(map(len, early)) / NIGHTS
        beside = f"without --repeat {PARENT_ROUNDS} {rate:.1f}; {beside}"
    return Figure(name, ours, 1, beside=beside)


def placed(basis, noise, step, count):
    tries = [one_try(basis, noise, step, seed) for seed in range(count)]
    ours, fixed = zip(*tries, strict=True)

    def rate(side):
        return fmean(any(abs(offset) <= 1 for offset in found) for found in side)

    others = fmean(sum(abs(offset) > 1 for offset in found) for found in fixed)
    beside = (
        f"found anywhere {fmean(map(bool, ours)):.3f}; half the step on the night before: "
        f"{rate(fixed):.3f}, among {others:.0f} false"
    )
    if basis == "parent":
        early = [one_try("parent, stopping early", noise, step, seed)[0] for seed in range(TRIES)]
        beside = f"without --repeat {PARENT_ROUNDS} {rate(early):.3f}; {beside}"
    name = f"{noise}, {basis}: a {step:.0%} step placed within one point"
    return Figure(name, rate(ours), at_least=0.9, beside=beside)


def change_figures(directory):
    for basis, noise in itertools.product(("absolute", "fixed base", "parent"), NOISE):
        yield false_changes(basis, noise)
    # It lies close to its goal, so it needs a narrow interval.
    yield placed("absolute", "quiet", 0.1, 5 * TRIES)
    for basis, noise in itertools.product(("fixed base", "parent"), NOISE):
        yield placed(basis, noise, 0.03, TRIES)


def archive_of(directory, count, kind):
    """Ten benchmarks a night: runs of 15 trials, or comparisons of 30 rounds."""
    archive, generator = Archive(directory), random.Random(0)
    for number, name in itertools.product(range(count // 10), "abcdefghij"):
        if kind == "runs":
            archive.add_run(number, window("quiet", generator, TRIALS), name)
        else:
            ratio = generator.gauss(1, 0.005)
            archive.add_race(number, -10, ratio, window("quiet", generator, 30), name)
    return archive


def one_speed_try(archive, directory):
    """Seconds and peak MiB with no index, and then with it."""
    shutil.rmtree(directory / "cache", ignore_errors=True)
    with mock.patch.dict(os.environ, XDG_CACHE_HOME=str(directory / "cache")):
        command = CSPERF, "history", archive.directory
        return [seconds_and_peak_mib(*command, cwd=directory) for _ in range(2)]


def speed_figures(directory):
    for kind in ("runs", "comparisons"):
        small = archive_of(directory / "small", FOLDERS // 10, kind)
        large = archive_of(directory / "large", FOLDERS, kind)
        firsts, laters = zip(
            *(one_speed_try(large, directory) for _ in range(SPEED_TRIES)), strict=True
        )
        yield Figure(f"10,000 {kind}: seconds the first time", median(s for s, _ in firsts), 10)
        yield Figure(f"10,000 {kind}: seconds after", median(s for s, _ in laters), 2)
        peak, least = max(mib for _, mib in firsts), one_speed_try(small, directory)[0][1]
        beside = f"{peak:.0f} MiB against {least:.0f} MiB"
        yield Figure(
            f"10,000 {kind}: peak memory over that for 1,000", peak / least, 1.5, beside=beside
        )
        for archive in (small, large):
            shutil.rmtree(archive.directory)


GROUPS = {"history-changes": change_figures, "history-speed": speed_figures}
