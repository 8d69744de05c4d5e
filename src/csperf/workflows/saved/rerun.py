"""`csperf rerun`: measures a saved run again, from its saved sources."""

import contextlib
from pathlib import Path

import msgspec

from csperf.analysis.differences import differences
from csperf.backends import registry
from csperf.model.build import Compiler
from csperf.model.comparison import Difference
from csperf.model.errors import CsperfError, StorageError
from csperf.model.plan import Plan
from csperf.model.version import VERSION
from csperf.report.reproduce import comparing_command
from csperf.store.saved import SavedRun
from csperf.system.environment import recorded_environment, secrets_of, workload_environment
from csperf.system.machine import describe_machine
from csperf.system.tools import tool_output
from csperf.workflows.run.restoring import saved_compiler
from csperf.workflows.saved.loading import load


def open_for_rerun(path: Path) -> SavedRun:
    loaded = load(path)
    if loaded.suite is not None:
        raise StorageError(f"{path} is a suite; name a member's folder, or use `csperf suite`")
    if loaded.comparison is not None:
        command = comparing_command(loaded.comparison, loaded.runs) or "csperf compare"
        raise StorageError(f"{path} is a comparison; race it again with `{command}`")
    if loaded.runs[0].folder is None:
        raise StorageError(f"{path} has no saved sources; name an artifact folder")
    return loaded.runs[0]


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
        in_checkout=False,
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
