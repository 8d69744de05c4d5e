"""A bisection from its options to its folder."""

import datetime
import tempfile
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from csperf.analysis.bisection.conclusion import Replay, concluded
from csperf.analysis.bisection.search import RaceRequest, Search
from csperf.build.cache import BuildCache
from csperf.model.bisection import Bisection, Race
from csperf.model.errors import CsperfError, ExitCode, Interrupted, UsageError
from csperf.model.progress import Display
from csperf.model.record import Notice
from csperf.model.tuning import Objective
from csperf.model.version import VERSION
from csperf.options import table
from csperf.options.values import Values
from csperf.report.bisection_words import race_heading, race_line
from csperf.store.bisection_folder import BisectionFolder
from csperf.store.folder import dated_name
from csperf.system import interrupts
from csperf.system.checkouts import Repository
from csperf.workflows.bisect.planning import BisectJob, CommitRange, plan_bisection, read_range
from csperf.workflows.bisect.racing import Racer
from csperf.workflows.compare.resuming import Command, given_command, resumed_command
from csperf.workflows.project.checkouts import Checkouts
from csperf.workflows.run.measurement import Failure

_LIMITS = (table.MAX_ROUNDS.name, table.MAX_TIME.name)
# These change nothing that the saved races showed, so a resumed bisection may have others.
_MAY_CHANGE = (*_LIMITS, table.STRICT.name, table.NO_EXPLAIN.name)
# Findings that longer races may settle.
_OPEN = ("unclear", "unconfirmed")


@dataclass(frozen=True)
class Bisected:
    bisection: Bisection
    failure: Failure | None = None


def bisect(
    values: Values, named: Collection[str], operands: Sequence[str], display: Display | None = None
) -> Bisected:
    """Raises for wrong usage and a folder that cannot be written; other failures are recorded.

    `operands` are the range and the variant, and `named` the options that the user gave.
    """
    text, *variants = operands or [""]
    command, display = given_command(values, named, variants), display or Display()
    with tempfile.TemporaryDirectory(prefix="csperf-bisect-", ignore_cleanup_errors=True) as path:
        scratch = Path(path)
        if resumed := values[table.RESUME]:
            return _resume(BisectionFolder(resumed.resolve()), text, command, scratch, display)
        commits = read_range(text, command.directory)
        job, started = plan_bisection(command, scratch), datetime.datetime.now(datetime.UTC)
        name = job.secrets.in_command(job.compared.name or job.plan.name)
        with interrupts.deferred():
            parent = values[table.ARTIFACTS_DIR]
            folder = BisectionFolder.create(parent, dated_name(name, "bisect", started))
            with folder.writing():
                outline = _outline(job, commits, folder, name, started)
                return _run(job, outline, folder, scratch, display)


def _resume(
    folder: BisectionFolder, text: str, given: Command, scratch: Path, display: Display
) -> Bisected:
    earlier = folder.read()
    command = resumed_command(earlier.invocation, earlier.seed, folder.path, given, _MAY_CHANGE)
    _check_range(earlier, text, command.directory)
    has_new_limits = any(
        command.texts.get(it) != earlier.invocation.options.get(it) for it in _LIMITS
    )
    if earlier.status == "complete" and not (has_new_limits and earlier.finding in _OPEN):
        strict = table.STRICT.name in command.texts
        return Bisected(concluded(replace(earlier, strict=strict, folder=folder.shown_path)))
    job = plan_bisection(command, scratch)
    _check_inputs(earlier, job)
    with interrupts.deferred(), folder.writing():
        # Read again, as no other can be writing now.
        return _run(job, _taken_up(folder.read(), job, folder), folder, scratch, display)


def _outline(
    job: BisectJob,
    commits: CommitRange,
    folder: BisectionFolder,
    name: str,
    started: datetime.datetime,
) -> Bisection:
    criteria = job.compared.criteria
    return Bisection(
        schema_version=1,
        tool_version=VERSION,
        name=name,
        started_utc=started.isoformat(),
        status="unfinished",
        exit_code=ExitCode.FAILED,
        range=commits.text,
        good=commits.good,
        bad=commits.bad,
        merge_base=commits.merge_base,
        invocation=job.invocation(folder.path),
        seed=job.plan.seed,
        objective=Objective.of(job.metric),
        improvement=job.values[table.IMPROVEMENT],
        threshold=criteria.threshold,
        confidence=criteria.confidence,
        strict=criteria.strict,
        commits=commits.commits,
    )


def _check_range(earlier: Bisection, text: str, directory: str) -> None:
    """The same text stands for the same commits, although HEAD may have moved since."""
    if text and text != earlier.range:
        given = read_range(text, directory)
        if (given.good, given.bad) != (earlier.good, earlier.bad):
            raise UsageError(
                f"this is a bisection of {earlier.range}, not of {text}; start a new one, without "
                "--resume"
            )


def _check_inputs(earlier: Bisection, job: BisectJob) -> None:
    """A commit that is gone would otherwise be skipped, as if it did not build."""
    Repository.at(job.command.directory).commit(earlier.bad)
    if _sound_races(earlier) and job.fingerprint() != earlier.invocation.fingerprint:
        raise UsageError(
            "the files that it takes from the working tree have changed since it was begun, so "
            "its times no longer hold; start a new bisection, without --resume"
        )


def _sound_races(earlier: Bisection) -> tuple[Race, ...]:
    """It starts afresh if its ends failed, or if it ended with nothing settled."""
    has_failed = earlier.races and earlier.races[0].error
    return () if has_failed or earlier.finding in _OPEN else earlier.races


def _taken_up(earlier: Bisection, job: BisectJob, folder: BisectionFolder) -> Bisection:
    return replace(
        earlier,
        tool_version=VERSION,
        status="unfinished",
        exit_code=ExitCode.FAILED,
        error=None,
        invocation=job.invocation(folder.path),
        strict=job.compared.criteria.strict,
        races=_sound_races(earlier),
    )


def _run(
    job: BisectJob, outline: Bisection, folder: BisectionFolder, scratch: Path, display: Display
) -> Bisected:
    def so_far() -> Bisection:
        return replace(outline, races=tuple(replay.races))

    def race(request: RaceRequest) -> Race:
        folder.write(before := concluded(so_far()))
        display.heading(race_heading(request.stage, len(before.steps)))
        found = racer.race(request, before.races)
        display.log(race_line(concluded(replace(outline, races=(*before.races, found)))))
        return found

    replay = Replay(outline.races, race)
    failure: Failure | None = None
    display.log(f"bisecting into {folder.shown_path}")
    try:
        cache = BuildCache(scratch / "builds")
        with Checkouts(job.command.directory, cache, later_display=display) as checkouts:
            racer = Racer(job, checkouts, folder.path, scratch, display)
            Search(outline, replay).run()
    except (CsperfError, Interrupted) as error:
        failure = error
    with interrupts.held():
        # A signal may come before the saved races have all been replayed.
        ended = outline if failure and len(replay.races) < len(outline.races) else so_far()
        return Bisected(folder.seal(concluded(_ended(ended, failure, job))), failure)


def _ended(bisection: Bisection, failure: Failure | None, job: BisectJob) -> Bisection:
    if failure is not None:
        return replace(
            bisection,
            status="interrupted" if isinstance(failure, Interrupted) else "failed",
            exit_code=int(failure.exit_code),
            error=Notice(failure.code, job.secrets.in_message(str(failure))),
        )
    ends = bisection.races[0]
    if ends.error:
        return replace(bisection, status="failed", exit_code=ends.exit_code, error=ends.error)
    return replace(bisection, status="complete")
