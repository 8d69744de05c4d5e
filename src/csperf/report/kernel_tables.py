"""Kernels, phases and compiled resources, for a terminal."""

from collections.abc import Iterable, Mapping, Sequence

from csperf.model.build import KernelFigures, KernelResources
from csperf.model.kernel_names import short_names
from csperf.model.summary import Phase
from csperf.model.text import counted, duration, size
from csperf.model.trace import KernelTotal, SingleTimes
from csperf.report.layout import dim, table

_MOST_KERNELS = 8
_MOST_PHASES = 8
_MOST_KERNELS_OF_A_PHASE = 2
_MOST_RESOURCES = 20
RESOURCE_HEADING = ("for", "registers", "shared", "stack", "spills")
# What four times leave of a line.
_NAME_WIDTH = 37


def kernel_table(kernels: Sequence[KernelTotal], clock: str) -> list[str]:
    shown = kernels[:_MOST_KERNELS]
    rows = [["kernel", "launches", f"{clock} clock"]]
    names = short_names((kernel.name for kernel in shown), _NAME_WIDTH if _repeats(shown) else 50)
    rows += ([names[k.name].ljust(12), f"{k.launches:,}", duration(k.total_ms)] for k in shown)
    lines = table(rows) + _more(len(kernels) - len(shown), "timing_summary.json")
    return lines + _single_times("one launch", {kernel.name: kernel for kernel in shown})


def phase_table(phases: Sequence[Phase]) -> list[str]:
    if not phases:
        return []
    shown = phases[:_MOST_PHASES]
    rows = [["phase", "count", "host clock", "share", "gain at most"]]
    names = short_names((phase.name for phase in shown), 30)
    for phase in shown:
        gain = "no bound" if phase.max_speedup is None else f"{phase.max_speedup:.2f}x"
        name = names[phase.name].ljust(12)
        rows.append(
            [name, f"{phase.count:,}", duration(phase.total_ms), f"{phase.share:.1%}", gain]
        )
    heading, *aligned = table(rows)
    lines = [heading]
    for phase, line in zip(shown, aligned, strict=True):
        lines += [line, *_kernels_of(phase)]
    lines += _more(len(phases) - len(shown), "timing_summary.json")
    return lines + _single_times("one range", {phase.name: phase for phase in shown})


def _kernels_of(phase: Phase) -> list[str]:
    work = {
        k.name: f"{counted(k.launches, 'launch')}, {duration(k.total_ms)} on the device"
        for k in phase.kernels[:_MOST_KERNELS_OF_A_PHASE]
    }
    names = short_names(work, 73 - max(map(len, work.values()), default=0))
    return [dim(f"    {names[name]}: {text}") for name, text in work.items()]


def _repeats(times: Iterable[SingleTimes]) -> bool:
    """If not, the single times would only say the totals again; or the folder has none."""
    return any(one.max_after_first_ms is not None for one in times)


def _single_times(heading: str, times: Mapping[str, SingleTimes]) -> list[str]:
    if not _repeats(times.values()):
        return []
    rows = [[heading, "first", "median", "min", "max"]]
    for name, short in short_names(times, _NAME_WIDTH).items():
        one = times[name]
        figures = (one.first_ms, one.median_ms, one.min_ms, one.max_ms)
        rows.append([short.ljust(12), *("" if ms is None else duration(ms) for ms in figures)])
    return ["", *table(rows)]


def resource_table(kernels: Sequence[KernelFigures]) -> list[str]:
    if not kernels:
        return []
    names = short_names((kernel.name for kernel in kernels[:_MOST_RESOURCES]), 28)
    rows = [["kernel", *RESOURCE_HEADING]]
    rows += (
        [names[kernel.name].ljust(12), *resource_cells(kernel)]
        for kernel in kernels[:_MOST_RESOURCES]
    )
    return table(rows, left=2) + _more(len(kernels) - _MOST_RESOURCES, "run.json")


def resource_cells(kernel: KernelFigures | KernelResources) -> list[str]:
    spilled = kernel.spilled_registers
    return [
        kernel.architecture or "",
        "unknown" if kernel.registers is None else str(kernel.registers),
        _known_size(kernel.shared_bytes),
        _known_size(kernel.stack_bytes),
        _known_size(kernel.spill_store_bytes) if spilled is None else f"{spilled} regs",
    ]


def _known_size(size_bytes: int | None) -> str:
    return "unknown" if size_bytes is None else size(size_bytes)


def _more(count: int, file: str) -> list[str]:
    return [dim(f"  and {count} more in {file}")] if count > 0 else []
