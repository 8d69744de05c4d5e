"""Made-up nights for `csperf history`: as observations, and as sealed folders."""

import datetime
import hashlib
import math
import random

import msgspec
from msgspec.structs import replace

from csperf.analysis.history.grouping import groups_of
from csperf.analysis.history.ordering import in_order
from csperf.analysis.history.series import series_of
from csperf.analysis.summary import summarise
from csperf.model.comparison import Comparison
from csperf.model.history import HistoryCriteria
from csperf.model.machine import GitState
from csperf.model.observation import Hardware, Link, Observation, Quantity, Revision, Setting
from csperf.model.run_record import Run
from csperf.store import documents

from support import FIXTURES

START, DAY = datetime.datetime(2026, 1, 1, 2, tzinfo=datetime.UTC).timestamp(), 86400
TIME = Quantity("host_time", "ms")
SETTING = Setting(Hardware("kind", "", "a machine"), (("flags", "-O2"),))
RUN = next(FIXTURES.glob("format-1/prime_sieve-cpu-*"))
COMPARISON = next(FIXTURES.glob("format-1/prime_sieve-compare-*"))


def commit(number):
    return hashlib.sha1(str(number).encode()).hexdigest()


def revision(number):
    return Revision(commit(number), START + number * DAY - 3600, (commit(number - 1),))


def night(number, value, **changes):
    """It measured the commit of its own number."""
    found = Observation("n", "", "", START + number * DAY, SETTING, f"runner-{number}")
    own = {"revision": revision(number), "quantity": TIME if value else None, "value": value}
    return replace(found, **{"source": f"night-{number}", **own, **changes})


def raced(number, base, ratio, error=0.005, **changes):
    return night(number, 10.0, link=Link(revision(base), ratio, error), **changes)


def noisy(levels, deviation, seed=0):
    generator = random.Random(seed)
    return [level * math.exp(generator.gauss(0, deviation)) for level in levels]


def all_series(nights, join_machines=False, **criteria):
    criteria = HistoryCriteria(**{"recent": 10} | criteria)
    groups = groups_of(in_order(nights, {}, {}), join_machines)
    return [series_of(group, criteria, "current", lambda *_: "bisect") for group in groups]


def one_series(nights, **criteria):
    (series,) = all_series(nights, **criteria)
    return series


def absolute(values, **criteria):
    return one_series([night(at, value) for at, value in enumerate(values)], **criteria)


def utc(seconds):
    return datetime.datetime.fromtimestamp(seconds, datetime.UTC).isoformat()


class Archive:
    """Writes the documents of sealed folders, after those that a released csperf wrote."""

    def __init__(self, directory):
        self.directory = directory
        self._run = documents.read(RUN / "run.json", Run)
        self._comparison = documents.read(COMPARISON / "comparison.json", Comparison)

    def run_of(self, number, times, name="n", of_commit=None, **changes):
        own = revision(number if of_commit is None else of_commit)
        trial = self._run.launches[-1]
        fields = {
            "started_utc": utc(START + number * DAY),
            "plan": replace(self._run.plan, name=name),
            "machine": replace(self._run.machine, hostname=f"runner-{number}"),
            "git": GitState(own.commit, "main", False, utc(own.time), own.parents),
            "launches": tuple(replace(trial, wall_time_ms=time) for time in times),
        }
        return replace(self._run, **fields | changes)

    def add_run(self, number, times, name="n", **changes):
        files = _run_files("", self.run_of(number, times, name, **changes))
        return self._seal(f"{name}-cpu-0-{number}", files)

    def add_race(self, number, base, ratio, times, name="n", margin=0.01):
        """`times` are the base's."""
        names = f"{name}.c at {commit(base)}", f"{name}.c"
        runs = (
            self.run_of(number, times, names[0], of_commit=base),
            self.run_of(number, [time * ratio for time in times], names[1]),
        )
        variants = tuple(
            replace(variant, name=own, folder=folder, axes={})
            for variant, own, folder in zip(
                self._comparison.variants, names, ("old", "new"), strict=True
            )
        )
        middle = sorted(times)[len(times) // 2]
        pair = replace(
            self._comparison.comparisons[0],
            baseline=names[0],
            candidate=names[1],
            ratio=ratio,
            baseline_median=middle,
            candidate_median=middle * ratio,
            ratio_ci=(ratio / (1 + margin), ratio * (1 + margin)),
        )
        comparison = replace(
            self._comparison,
            name=name,
            started_utc=runs[0].started_utc,
            level=0.05,
            variants=variants,
            comparisons=(pair,),
        )
        files = {"comparison.json": comparison}
        files |= _run_files("old/", runs[0]) | _run_files("new/", runs[1])
        return self._seal(f"{name}-compare-{number}", files)

    def _seal(self, name, files):
        folder, lines = self.directory / name, []
        for file, document in files.items():
            data = msgspec.json.format(msgspec.json.encode(document))
            (folder / file).parent.mkdir(parents=True, exist_ok=True)
            (folder / file).write_bytes(data)
            lines.append(f"{hashlib.sha256(data).hexdigest()}  {file}\n")
        (folder / "SHA256SUMS").write_text("".join(lines))
        return folder


def _run_files(lead, run):
    return {f"{lead}run.json": run, f"{lead}timing_summary.json": summarise(run)}
