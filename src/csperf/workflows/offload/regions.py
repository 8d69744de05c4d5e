"""Reads a comparison's results as findings about each region."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import median

import msgspec

from csperf.model.comparison import Pair
from csperf.model.device import Device
from csperf.model.errors import BuildError, LaunchError
from csperf.model.offload import Region, RegionStatus
from csperf.model.record import Notice
from csperf.model.run_record import Run
from csperf.model.text import counted
from csperf.model.traced import phase_launches
from csperf.report.comparison_words import compared_text
from csperf.tracing.proof import untraced
from csperf.workflows.compare.comparing import Compared
from csperf.workflows.offload.loops import Loop
from csperf.workflows.offload.variants import TIMED

NO_LOOP = (
    "There is no OpenMP parallel loop here, so nothing to offload. Mark a loop with "
    "`#pragma omp parallel for`, or if an #if hides the loops, add --compiler-flag=-DNAME."
)
_UNREACHED = "Does this input reach the loop?"


def not_offloaded(label: str, reason: str) -> Region:
    """`label` is also that of its variant, and of its phase in the CPU build."""
    return Region(
        label=label,
        file="",
        line=0,
        directive="",
        status="cannot_offload",
        reason=reason,
        cpu_time_ms=None,
        device_time_ms=None,
        proof=untraced("It was not built for a device."),
        output_parity="unchecked",
        ratio=None,
        verdict=None,
        pays=None,
    )


def region_of(label: str, compared: Compared, on_gpu: bool) -> Region:
    """Only one that works has a time: the others are not in the final comparison."""
    (pair,) = (pair for pair in compared.comparison.comparisons if pair.candidate == label)
    (saved,) = (saved for saved in compared.runs if saved.run.plan.name == label)
    region = msgspec.structs.replace(
        not_offloaded(label, ""),
        proof=saved.run.proof,
        output_parity=pair.output_parity,
        output=pair.output,
        folder=saved.folder and str(Path(*saved.folder.parts[-2:])),
    )
    if fault := _fault(saved.run, pair):
        return msgspec.structs.replace(region, status=fault[0], reason=fault[1])
    region = msgspec.structs.replace(
        region,
        status="offloaded",
        reason=f"the answer was not checked: {pair.output.detail}"
        if pair.output_parity == "unchecked"
        else None,
        device_time_ms=saved.summary.device.time_ms if saved.summary.device else None,
    )
    # The host offload device's speed is no evidence for or against a port.
    if not on_gpu:
        return region
    pays = None if pair.ratio is None else pair.verdict == "faster"
    return msgspec.structs.replace(
        region, ratio=pair.ratio, ratio_ci=pair.ratio_ci, verdict=pair.verdict, pays=pays
    )


def _fault(run: Run, pair: Pair) -> tuple[RegionStatus, str] | None:
    if run.error is not None:
        return "cannot_offload" if run.status == "build_failed" else "failed", _cause(run.error)
    if run.proof.refused or run.proof.outcome == "incomplete":
        return "failed", run.proof.statement
    if run.status != "ok":
        if run.proof.outcome == "no_kernels":
            return "not_run", f"{run.proof.statement} {_UNREACHED}"
        return "not_run", run.proof.statement
    if pair.output_parity == "mismatch":
        return "wrong_answer", f"the answer differs in {pair.output.detail}"
    return None


def _cause(error: Notice) -> str:
    """The CPU build works, so advice to mend the program or its flags is left out."""
    first, *quoted = error.message.split("\n")
    if error.code in (BuildError.code, LaunchError.code):
        first = first.partition("; ")[0]
    return " ".join(": ".join((first, *quoted[:1])).split())


def with_cpu_time(region: Region, final: Compared, has_own_targets: bool) -> Region:
    """Where the program has target regions of its own, a kernel need not be the loop's."""
    timed = _timed_run(final)
    region = msgspec.structs.replace(region, cpu_time_ms=_cpu_time_ms(timed, region.label))
    if not has_own_targets or region.status != "offloaded":
        return region
    if region.cpu_time_ms is not None or timed.error:
        return msgspec.structs.replace(region, pays=None)
    return msgspec.structs.replace(
        region,
        status="not_run",
        reason=f"The CPU build never enters it, so the kernels are others. {_UNREACHED}",
        **dict.fromkeys(("device_time_ms", "ratio", "ratio_ci", "verdict", "pays")),
    )


def placed(region: Region, loop: Loop, label: str) -> Region:
    """What was found of a `parallel` holds for each loop in it."""
    own, reason = loop.directive, region.reason
    if loop.parallel and loop.parallel != own and region.status == "offloaded":
        shared = (
            f"it moved with the whole `parallel` region of line {loop.parallel.line}, whose times "
            "these are. That gives one team; only a `parallel for` can fill a GPU"
        )
        reason = "; ".join(filter(None, (reason, shared)))
    return msgspec.structs.replace(
        region, label=label, file=own.file, line=own.line, directive=own.text, reason=reason
    )


def _timed_run(final: Compared) -> Run:
    return next(saved.run for saved in final.runs if saved.run.plan.name == TIMED)


def _cpu_time_ms(timed: Run, name: str) -> float | None:
    """By the wall, also for a loop that several threads enter at once."""
    traces = [launch.trace for launch in phase_launches(timed.launches) if launch.trace]
    times = [p.covered_ms for trace in traces for p in trace.phases if p.name == name]
    return median(times) if times and not any(t.dropped_records for t in traces) else None


def ranked(regions: Sequence[Region]) -> list[Region]:
    """Keeps their order. On a GPU the fastest program comes first; else the longest loop."""
    working = [region for region in regions if region.status == "offloaded"]
    order = sorted(working, key=lambda region: (region.ratio or 1, -(region.cpu_time_ms or 0)))
    return [
        msgspec.structs.replace(region, rank=order.index(region) + 1 if region in order else None)
        for region in regions
    ]


def statement(
    regions: Sequence[Region], final: Compared, device: Device, in_all: int, has_own_targets: bool
) -> str:
    """`in_all` counts the program's loops, of which --region may have chosen some."""
    working = [region for region in regions if region.status == "offloaded"]
    chosen = f", chosen from {in_all}," if in_all > len(regions) else ""
    parts = [
        f"{len(working)} of {counted(len(regions), 'parallel loop')}{chosen} ran on {device.name}."
    ]
    if device.type != "gpu":
        parts.append(
            "That shows which code offloads, and nothing about GPU speed. Device times are by the "
            "host's clock."
        )
    elif any(region.pays is not None for region in working):
        paying = sum(bool(region.pays) for region in working)
        parts.append(f"Those that pay, by making the whole program faster: {paying}.")
    if error := _timed_run(final).error:
        parts.append(f"The loops have no CPU time, as the {TIMED} failed: {_cause(error)}.")
    if has_own_targets:
        parts.append(
            "The program has target regions of its own, which every device time and ratio "
            "includes, so whether a loop pays is not known."
        )
    return " ".join((*parts, *_of_answers(regions)))


def _of_answers(regions: Sequence[Region]) -> Iterator[str]:
    working = [region for region in regions if region.status == "offloaded"]
    matches = [r.output for r in working if r.output and r.output.outcome == "match"]
    if matches:
        least = min(matches, key=lambda parity: parity.compared_tokens)
        yield (
            f"A match covers only the program's output: {compared_text(least)}. A fault that does "
            "not reach it goes unseen; --check-file compares a file too."
        )
    if unchecked := len(working) - len(matches):
        yield f"The answer of {counted(unchecked, 'loop')} was not checked."
    if any(region.status == "wrong_answer" for region in regions):
        yield "If an answer differs only in a timing, mask that with --ignore-output."
