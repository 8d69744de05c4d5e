"""From a bisection's command to its commits and its plan. Nothing is built or launched."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from csperf.backends import registry
from csperf.model.bisection import Commit
from csperf.model.errors import MissingError, UsageError
from csperf.model.function import is_sent
from csperf.model.metrics import Metric, metrics_to_judge
from csperf.model.plan import MetricChoice, Plan
from csperf.model.secrets import Secrets
from csperf.model.tuning import Invocation
from csperf.options import table
from csperf.options.errors import OptionError
from csperf.options.values import Values
from csperf.store.files import file_sha256
from csperf.system.checkouts import Repository
from csperf.system.commit_log import commits_between, merge_base
from csperf.targets.kinds import kind_of
from csperf.workflows.compare.bases import read_bases
from csperf.workflows.compare.from_options import request_from
from csperf.workflows.compare.layouts import check_layouts
from csperf.workflows.compare.matrix import check_bases, with_kernel_options
from csperf.workflows.compare.placement import check_placement
from csperf.workflows.compare.request import Request
from csperf.workflows.compare.resuming import Command, invocation_of
from csperf.workflows.compare.withholding import secrets_of_variants
from csperf.workflows.run.planning import complete_plan

_EXAMPLE = "`csperf bisect v1.0..HEAD solver.c`"


class CommitRange(NamedTuple):
    """`merge_base` is set only if `good` is no ancestor of `bad`."""

    text: str
    good: str
    bad: str
    merge_base: str | None
    commits: tuple[Commit, ...]


@dataclass(frozen=True)
class BisectJob:
    """`compared` holds all that each race shares with an ordinary comparison."""

    command: Command
    values: Values
    compared: Request
    plan: Plan
    metric: Metric
    secrets: Secrets

    def invocation(self, folder: Path) -> Invocation:
        kept = invocation_of(self.command, self.secrets, folder)
        return replace(kept, fingerprint=self.fingerprint())

    def fingerprint(self) -> str:
        """Of the files that every commit takes from the working tree."""
        plan = self.plan
        names = (plan.stdin_file, plan.expect and plan.expect.file, *plan.from_working_tree)
        paths = [Path(self.command.directory, name) for name in names if name]
        files = (file for path in paths for file in (path, *sorted(path.rglob("*"))))
        hashes = (file_sha256(it) for it in files if os.access(it, os.R_OK) and it.is_file())
        return hashlib.sha256(" ".join(hashes).encode()).hexdigest()


def read_range(text: str, directory: str) -> CommitRange:
    first, dots, last = text.partition("..")
    if not (first and dots) or last.startswith(".") or ".." in last:
        given = f", not {text}" if text else ""
        raise UsageError(f"give the commits first, as GOOD..BAD{given}; for example {_EXAMPLE}")
    repository = Repository.at(directory)
    good, bad = repository.commit(first), repository.commit(last or "HEAD")
    base = merge_base(repository, good, bad)
    if good == bad:
        raise UsageError(f"both ends of {text} are the same commit; give an older one first")
    if base == bad:
        raise UsageError(
            f"{first} is newer than {last or 'HEAD'}; give the older one first, and add "
            "--improvement to find what made it better"
        )
    if base is None:
        raise MissingError(
            f"the ends of {text} share no history here; in a shallow clone, run `git fetch "
            "--unshallow` first"
        )
    commits = commits_between(repository, base, bad)
    return CommitRange(text, good, bad, None if base == good else base, commits)


def plan_bisection(command: Command, scratch: Path) -> BisectJob:
    """Refuses what is wrong for every commit."""
    variant, texts, directory = command
    values = Values.read("bisect", texts)
    if not (variant or values[table.ARGS]):
        raise UsageError(f"nothing to measure; give a variant, as in {_EXAMPLE}")
    if is_sent(variant):
        raise UsageError("a callable is the same at every commit; name it as FILE.py:NAME")
    if len(values[table.METRIC]) > 1:
        raise OptionError("a bisection follows one metric; give {metric} once")
    if values[table.EXPLAIN] and values[table.NO_EXPLAIN]:
        raise OptionError("{explain} and {no_explain} conflict; drop one")
    compared = request_from(Values.read("compare", texts), [variant] if variant else [])
    compared = with_kernel_options(compared)
    (base,) = read_bases(compared, scratch, directory)
    if base.from_folder:
        raise UsageError(f"{variant} is a saved run, whose sources are fixed; name the sources")
    check_bases(compared, [base])
    plan = complete_plan(base.plan, None, verbatim=True, directory=directory)
    if values[table.BENCHMARK] and table.HARNESS.group not in kind_of(plan).groups:
        raise kind_of(plan).refusal(table.BENCHMARK)
    if values[table.BENCHMARK] and plan.harness == "none":
        raise OptionError("{harness} none times the whole process; leave it or {benchmark} out")
    check_placement(compared, [plan, plan])
    check_layouts([plan, plan], compared.criteria)
    backend = registry.loaded(plan.backend)
    metric = metrics_to_judge(plan.metrics, backend is None or backend.needs_proof)[0]
    plan = replace(plan, metrics=plan.metrics or (MetricChoice(metric.name),))
    return BisectJob(command, values, compared, plan, metric, secrets_of_variants(compared, [base]))
