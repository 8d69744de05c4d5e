"""Maps the options of 0.2.0's `run`, and its manifests, onto ours."""

import os
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypedDict

import msgspec

from csperf.backends import registry
from csperf.build.sources import source_head
from csperf.compat import retired
from csperf.compat.configs import Manifest, OptConfig, Warn, read_config
from csperf.compat.experiments import experiment_from
from csperf.compat.result import Destination
from csperf.compat.vendors import ANY, of_vendor, wanted_vendor
from csperf.model.errors import CsperfError, MissingError, UsageError
from csperf.model.plan import Draft
from csperf.model.record import Notice
from csperf.system.environment import workload_environment
from csperf.workflows.run.shaders import refuse_shaders

DEFAULT_OUTPUT = Path("results/latest.json")
_CPU_ENERGY = ("auto", "amd-cpu", "intel-cpu")
_GPU_ENERGY = ("amd-gpu", "nvidia-gpu")


class OldValues(TypedDict):
    inputs: tuple[str, ...]
    output: Path | None
    manifest: Path | None
    build_dir: Path | None
    warmup_runs: int | None
    repeat_runs: int | None
    program_arg: tuple[str, ...]
    execution_timeout: float | None
    cpu_profiler: str | None
    energy: bool
    energy_backend: str | None
    experiment: str | None
    tile_size: int | None
    opt_config: Path | None
    diff_optimize: bool
    output_dir: Path | None
    report_format: str | None
    opencl_measure: str | None
    device_index: int | None
    vendor: str
    policy_config: Path | None


@dataclass(frozen=True)
class Given:
    """Which of our own options, that have defaults, were on the command line."""

    warmup: bool
    repeat: bool


def _is_old_style(old: OldValues) -> bool:
    return bool(old["inputs"] or old["manifest"])


def output_of(old: OldValues) -> Path | None:
    return old["output"] or (DEFAULT_OUTPUT if _is_old_style(old) else None)


def input_files(old: OldValues) -> list[str]:
    configs = (old["manifest"], old["opt_config"], old["policy_config"])
    return [*old["inputs"], *(str(config) for config in configs if config)]


def apply_old_options(
    draft: Draft, old: OldValues, given: Given, warn: Warn
) -> tuple[Draft, Destination]:
    """The command line wins over the manifest, and its lists replace the manifest's."""
    _refuse_doubles(draft, old, given)
    manifest = _manifest(old["manifest"], warn)
    schedule = draft.schedule
    if not given.warmup and (count := _first(old["warmup_runs"], manifest.warmup_runs)) is not None:
        schedule = msgspec.structs.replace(schedule, warmup=max(count, 0))
    if not given.repeat and (count := _first(old["repeat_runs"], manifest.repeat_runs)) is not None:
        schedule = msgspec.structs.replace(schedule, repeat=max(count, 1))
    config = read_config(old["opt_config"], OptConfig, warn) if old["opt_config"] else None
    experiment = experiment_from(old["experiment"], old["tile_size"], config)
    retired.check_profiler(old["cpu_profiler"] or manifest.cpu_profiler)
    wants_energy = old["energy"] or (draft.energy and manifest.use_energy is not False)
    draft = msgspec.structs.replace(
        draft,
        sources=(*old["inputs"], *draft.sources) or tuple(filter(None, [manifest.source])),
        arguments=(*old["program_arg"], *draft.arguments)
        or tuple(map(str, manifest.program_args or ())),
        requested_backend=draft.requested_backend or manifest.backend,
        schedule=schedule,
        compiler=draft.compiler or manifest.compiler,
        compiler_flags=(
            *(draft.compiler_flags or manifest.compiler_flags or ()),
            *experiment.flags,
        ),
        stdin_file=draft.stdin_file or manifest.stdin_file,
        timeout_s=draft.timeout_s or old["execution_timeout"] or manifest.execution_timeout_s,
        device=draft.device if old["device_index"] is None else str(old["device_index"]),
        counters=draft.counters and manifest.use_perf is not False,
        energy=_has_cpu_energy(old["energy_backend"] or manifest.energy_backends) and wants_energy,
    )
    refuse_shaders(draft)
    for macro in (macro.partition("=")[0] for macro in experiment.macros):
        if macro != "CSPERF_ROW_MAJOR" and not any(macro in source_head(s) for s in draft.sources):
            warn(
                Notice(
                    "unused_macro",
                    f"No source names {macro}. Unless a header does, it changes nothing.",
                )
            )
    is_old_style = _is_old_style(old)
    if is_old_style:
        _require_backend(draft)
    build_dir = old["build_dir"] or (Path(manifest.build_dir or "build") if is_old_style else None)
    destination = Destination(
        output_of(old), build_dir, experiment, old["opencl_measure"] or "steady_state"
    )
    return _with_vendor(draft, old, warn), replace(destination, vendor=old["vendor"])


def _first(*counts: int | None) -> int | None:
    return next((count for count in counts if count is not None), None)


def _refuse_doubles(draft: Draft, old: OldValues, given: Given) -> None:
    for ours, theirs, both in (
        ("--warmup", "--warmup-runs", given.warmup and old["warmup_runs"] is not None),
        ("--repeat", "--repeat-runs", given.repeat and old["repeat_runs"] is not None),
        ("--timeout", "--execution-timeout", draft.timeout_s and old["execution_timeout"]),
        ("--device", "--device-index", draft.device and old["device_index"] is not None),
    ):
        if both:
            raise UsageError(f"{theirs} is the old name of {ours}; give one")
    if not old["diff_optimize"] and (old["output_dir"] or old["report_format"]):
        raise UsageError(
            "--output-dir and --report-format need --diff-optimize; see `csperf visualize`"
        )


def _manifest(path: Path | None, warn: Warn) -> Manifest:
    if path is None:
        return Manifest("")
    found = read_config(path, Manifest, warn)

    def beside(file: str) -> str:
        return os.path.normpath(path.parent / file)

    return msgspec.structs.replace(
        found,
        source=beside(found.source),
        stdin_file=found.stdin_file and beside(found.stdin_file),
        build_dir=found.build_dir and beside(found.build_dir),
        compiler=beside(found.compiler)
        if found.compiler and "/" in found.compiler
        else found.compiler or None,
    )


def _has_cpu_energy(listed: str | None) -> bool:
    names = re.findall(r"[^,\s]+", listed or "auto")
    if unknown := [name for name in names if name not in (*_CPU_ENERGY, *_GPU_ENERGY)]:
        raise MissingError(
            f"the energy backend {unknown[0]} is not offered; see `csperf list-energy-backends`"
        )
    return any(name in _CPU_ENERGY for name in names)


def _require_backend(draft: Draft) -> None:
    """0.2.0 counted an unknown backend as a failure, not as wrong usage."""
    try:
        registry.device_backend(draft.requested_backend or registry.HOST)
    except UsageError as error:
        raise CsperfError(str(error)) from None


def _with_vendor(draft: Draft, old: OldValues, warn: Warn) -> Draft:
    """An index then counts that vendor's devices only."""
    if old["vendor"] == ANY and old["policy_config"] is None:
        return draft
    backend = registry.backend(registry.choose_backend(draft).backend)
    vendor = wanted_vendor(old["vendor"], old["policy_config"], backend.name, warn)
    if vendor == ANY or draft.mode == "plan":
        return draft
    if not backend.needs_proof:
        warn(
            Notice(
                "no_effect",
                f"A vendor has no effect on {backend.name}. Leave it out.",
            )
        )
        return draft
    devices, asked = (
        of_vendor(backend.list_devices(workload_environment(draft)).devices, vendor),
        draft.device or "0",
    )
    if not asked.isdecimal() or int(asked) >= len(devices):
        raise MissingError(
            f"there is no {vendor} device {asked}; see `csperf list-devices --backend "
            f"{backend.name} --vendor {vendor}`"
        )
    return msgspec.structs.replace(draft, device=str(devices[int(asked)].index))
