"""`csperf rerun`: measures a saved run or comparison again, from its saved sources."""

import contextlib
import dataclasses
import tempfile
from collections.abc import Sequence
from pathlib import Path

import msgspec

from csperf.analysis.differences import differences
from csperf.backends import registry
from csperf.model.build import Compiler
from csperf.model.comparison import Comparison, Difference
from csperf.model.errors import CsperfError, StorageError
from csperf.model.plan import Draft, Plan
from csperf.model.progress import Display
from csperf.model.tuning import Tuning
from csperf.model.version import VERSION
from csperf.options import table
from csperf.options.values import Values
from csperf.report.reproduce import comparing_command
from csperf.store.saved import Loaded, SavedRun
from csperf.system.environment import recorded_environment, secrets_of, workload_environment
from csperf.system.machine import describe_machine
from csperf.system.tools import tool_output
from csperf.workflows.compare.bases import read_bases
from csperf.workflows.compare.comparing import Compared, compare
from csperf.workflows.compare.request import Request
from csperf.workflows.run.restoring import saved_compiler
from csperf.workflows.saved.loading import load
from csperf.workflows.saved.tunings import why_no_runs


def open_for_rerun(path: Path) -> Loaded:
    loaded = load(path)
    if loaded.bisection and loaded.members:  # the search is not repeated
        (loaded,) = loaded.members
    if loaded.tuning is not None:
        return _fresh_rounds(loaded, loaded.tuning, path)
    if loaded.suite is not None:
        raise StorageError(f"{path} is a suite; name a member's folder, or use `csperf suite`")
    if loaded.comparison is not None and not _follows_from_its_runs(loaded.comparison, loaded.runs):
        command = comparing_command(loaded.comparison, loaded.runs) or "csperf compare"
        raise StorageError(f"{path} is a comparison; race it again with `{command}`")
    if loaded.runs[0].folder is None:
        raise StorageError(f"{path} has no saved sources; name an artifact folder")
    return loaded


def _fresh_rounds(loaded: Loaded, tuning: Tuning, path: Path) -> Loaded:
    """The comparison that a tuning's statement rests on. The search is not repeated."""
    if not loaded.runs:
        raise StorageError(f"{path} {why_no_runs(tuning)}")
    (fresh,) = loaded.members
    runs = tuple(s for s in fresh.runs if s.run.status == "ok" and not s.exclusion)
    return Loaded(runs, fresh.comparison if len(runs) > 1 else None) if runs else fresh


def _follows_from_its_runs(comparison: Comparison, runs: Sequence[SavedRun]) -> bool:
    """The runs do not say which of them may differ in their answers."""
    return (
        comparison.criteria.drift is None
        and comparison.error is None
        and all(saved.folder for saved in runs)
        and not any(pair.has_different_answer for pair in comparison.all_pairs())
    )


def compare_again(
    comparison: Comparison, runs: Sequence[SavedRun], values: Values, display: Display
) -> Compared:
    """With the same rules and seed, and so with the same paddings."""
    plan, criteria = runs[0].run.plan, comparison.criteria
    schedule = msgspec.structs.replace(plan.schedule, **values.fields("plan.schedule"))
    if values[table.REPEAT]:
        criteria = msgspec.structs.replace(criteria, max_rounds=None)
    kept = {name: getattr(plan, name) for name in ("seed", "metrics", "counters", "energy")}
    request = Request(
        variants=tuple(str(saved.folder) for saved in runs),
        shared=Draft(**kept, **values.fields("plan"), schedule=schedule),
        criteria=criteria,
        output_rules=comparison.output_rules,
        name=values[table.NAME] or comparison.name,
        paired_as=comparison if len(runs) == len(comparison.variants) else None,
    )
    with tempfile.TemporaryDirectory(prefix="csperf-rerun-") as scratch:
        named = zip(read_bases(request, Path(scratch)), runs, strict=True)
        bases = [dataclasses.replace(base, label=saved.name) for base, saved in named]
        return compare(request, values[table.ARTIFACTS_DIR], display, bases)


def what_differs_here(saved: SavedRun, plan: Plan) -> list[Difference]:
    """Found before anything is built: the machine, the device, the compilers, the environment."""
    run, environment = saved.run, workload_environment(plan)
    secrets = secrets_of(plan)
    devices, device = run.devices, run.device
    if device is not None:
        index, devices = run.devices[device].index, ()
        with contextlib.suppress(CsperfError):
            found = registry.backend(plan.backend).list_devices(environment).devices
            devices = tuple(known for known in found if known.index == index)
    compilers = tuple(map(_as_it_is_here, run.build.compilers if run.build else ()))
    if compilers and plan.compiler and plan.compiler != saved_compiler(saved):
        chosen = msgspec.structs.replace(compilers[0], command=(plan.compiler,))
        compilers = (_as_it_is_here(chosen), *compilers[1:])
    here = msgspec.structs.replace(
        run,
        tool_version=VERSION,
        plan=msgspec.structs.replace(run.plan, env=secrets.in_plan(plan).env),
        machine=describe_machine(),
        environment={
            name: secrets.in_variable(name, value)
            for name, value in recorded_environment(environment).items()
        },
        devices=devices,
        device=0 if devices else None,
        build=run.build and msgspec.structs.replace(run.build, compilers=compilers),
    )
    return differences(run, here)


def _as_it_is_here(compiler: Compiler) -> Compiler:
    banner = tool_output(*compiler.command, "--version") if compiler.command else compiler.version
    if compiler.version in (banner or ""):
        return compiler
    lines = (banner or "not installed").splitlines() or ["unknown"]
    version = next((line for line in lines if line.startswith("Cuda compilation")), lines[0])
    return msgspec.structs.replace(compiler, version=version)
