"""What two runs differ in, other than their times."""

import shlex
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Literal

import msgspec

from csperf.analysis.function_summary import differing_settings
from csperf.model.comparison import Difference
from csperf.model.run_record import Run
from csperf.model.secrets import PLACEHOLDER, placeholder
from csperf.model.text import size

Area = Literal["machine", "toolchain", "flags", "source", "workload"]
Facts = dict[tuple[Area, str], str | None]

_UNKNOWN = "withheld, so it may differ"


def differences(
    baseline: Run, candidate: Run, more: tuple[Facts, Facts] = ({}, {}), together: bool = False
) -> list[Difference]:
    """`more` are facts that a Run has no field for.

    Only in runs that were measured `together` does one placeholder stand for one value.
    """
    before, after = facts_of(baseline) | more[0], facts_of(candidate) | more[1]
    if baseline.function and candidate.function:
        for name, one, other in differing_settings(baseline.function, candidate.function):
            before["toolchain", name], after["toolchain", name] = one, other
    found = []
    for key in before | after:
        if before.get(key) != after.get(key):
            found.append(Difference(*key, before.get(key), after.get(key)))
        elif not together and PLACEHOLDER.search(before.get(key) or ""):
            found.append(Difference(*key, _UNKNOWN, _UNKNOWN))
    return found


def differences_of_all(found: Sequence[tuple[str, Sequence[Difference]]]) -> list[Difference]:
    """Of several benchmarks, by name. One that they do not all have says whose it is."""
    counts = Counter(difference for _, each in found for difference in each)
    return [
        *(difference for difference, count in counts.items() if count == len(found)),
        *(
            msgspec.structs.replace(difference, field=f"{name}: {difference.field}")
            for name, each in found
            for difference in each
            if counts[difference] < len(found)
        ),
    ]


def facts_of(run: Run) -> Facts:
    machine, plan, kernel = run.machine, run.plan, run.kernel
    device = run.used_device
    compilers = run.build.compilers if run.build else ()
    commit = run.git and run.git.commit and run.git.commit[:12] + "+changes" * run.git.dirty
    facts: Facts = {
        ("machine", "host"): machine.hostname,
        ("machine", "CPU"): machine.cpu.cpu_model,
        ("machine", "usable CPUs"): str(machine.cpu.usable_cpus or ""),
        ("machine", "governor"): ", ".join(machine.cpu.governors),
        ("machine", "memory"): size(machine.memory_bytes) if machine.memory_bytes else None,
        ("machine", "system"): machine.platform,
        ("machine", "distribution"): machine.distribution,
        ("machine", "device"): device.name if device else None,
        ("machine", "driver"): device.driver_version if device else None,
        ("toolchain", "backend"): plan.backend,
        ("toolchain", "compiler"): "; ".join(compiler.version for compiler in compilers),
        ("toolchain", "csperf"): run.tool_version,
        ("flags", "flags"): shlex.join(plan.compiler_flags),
        ("flags", "setup"): plan.setup,
        ("flags", "architecture"): plan.arch,
        ("source", "commit"): commit or None,
        ("source", "program"): (run.executable.sha256 or "")[:12] if run.executable else None,
        ("source", "from the working tree"): shlex.join(plan.from_working_tree),
        **dict(_inputs(run)),
        ("workload", "arguments"): shlex.join(plan.arguments),
        ("workload", "directory"): "a temporary checkout" if run.in_checkout else plan.cwd,
        ("workload", "prepare"): plan.prepare,
        ("workload", "kernel"): " ".join((kernel.name, *kernel.arguments)) if kernel else None,
        ("workload", "global size"): str(list(kernel.global_size)) if kernel else None,
        ("workload", "caches"): "cold" if plan.kernel and plan.kernel.cache == "cold" else None,
        ("workload", "parameters"): shlex.join(
            map("=".join, plan.function.parameters.items() if plan.function else ())
        ),
        ("workload", "CPU affinity"): ",".join(map(str, plan.cpu_affinity or ())),
    }
    for name, text in plan.backend_options.items():
        facts["flags", f"backend option {name}"] = text
    for name, value in (run.environment | plan.env).items():
        facts["workload", f"${name}"] = placeholder(name) if value is None else value
    return {key: value or None for key, value in facts.items()}


def _inputs(run: Run) -> Iterator[tuple[tuple[Area, str], str]]:
    for file in run.inputs:
        area: Area = "source" if file.role in ("source", "header") else "workload"
        yield (area, file.path), file.sha256[:12]
