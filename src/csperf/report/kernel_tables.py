"""Kernels, phases and compiled resources, for a terminal."""

from collections.abc import Iterable, Mapping, Sequence

from csperf.model.build import KernelFigures, KernelResources
from csperf.model.kernel_names import short_names
from csperf.model.summary import Phase
from csperf.model.text import counted, duration, size
from csperf.model.trace import KernelTotal, SingleTimes
from csperf.report.layout import columns, dim, wrapped

_MOST_KERNELS = 8
_MOST_PHASES = 8
_MOST_KERNELS_OF_A_PHASE = 2
_MOST_RESOURCES = 20
RESOURCE_HEADING = ("for", "registers", "shared", "stack", "spills")
_LEAST_NAME_WIDTH = 12


def kernel_table(kernels: Sequence[KernelTotal], clock: str) -> list[str]:
    shown = kernels[:_MOST_KERNELS]
    rows = [["kernel", "launches", f"{clock} clock"]]
    rows += ([k.name, f"{k.launches:,}", duration(k.total_ms)] for k in shown)
    singles = _single_times("one launch", {kernel.name: kernel for kernel in shown})
    lines, later = _tables(rows, singles)
    return lines + _more(len(kernels) - len(shown), "timing_summary.json") + later


def phase_table(phases: Sequence[Phase]) -> list[str]:
    if not phases:
        return []
    shown = phases[:_MOST_PHASES]
    rows = [["phase", "count", "host clock", "share", "gain at most"]]
    for phase in shown:
        gain = "no bound" if phase.max_speedup is None else f"{phase.max_speedup:.2f}x"
        figures = f"{phase.count:,}", duration(phase.total_ms), f"{phase.share:.1%}", gain
        rows.append([phase.name, *figures])
    singles = _single_times("one range", {phase.name: phase for phase in shown})
    (heading, *aligned), later = _tables(rows, singles, are_symbols=False)
    lines = [heading]
    for phase, line in zip(shown, aligned, strict=True):
        lines += [line, *_kernels_of(phase)]
    return lines + _more(len(phases) - len(shown), "timing_summary.json") + later


def _tables(
    rows: list[list[str]], singles: list[list[str]], left: int = 1, are_symbols: bool = True
) -> tuple[list[str], list[str]]:
    """A text for each of `rows`; and the single times, with what the names leave out."""
    from csperf.report.names import names_for, note_lines, renamed_table  # not for a plain run

    tables = [
        [[own[0][0].ljust(_LEAST_NAME_WIDTH), *own[0][1:]], *own[1:]]
        for own in (rows, singles)
        if own
    ]
    names = names_for(tables, are_symbols=are_symbols)
    first, *others = (renamed_table(own, names, left) for own in tables)
    return first, [*(line for own in others for line in ("", *own)), *note_lines(names)]


def _kernels_of(phase: Phase) -> list[str]:
    work = {
        k.name: f"{counted(k.launches, 'launch')}, {duration(k.total_ms)} on the device"
        for k in phase.kernels[:_MOST_KERNELS_OF_A_PHASE]
    }
    room = columns() - 7 - max(map(len, work.values()), default=0)
    if room >= _LEAST_NAME_WIDTH:
        return [
            dim(f"    {short}: {work[name]}") for name, short in short_names(work, room).items()
        ]
    names = short_names(work, columns() - 5)
    lines = ((f"    {names[name]}:", *wrapped(text, " " * 6)) for name, text in work.items())
    return [dim(line) for own in lines for line in own]


def _repeats(times: Iterable[SingleTimes]) -> bool:
    """If not, the single times would only say the totals again; or the folder has none."""
    return any(one.max_after_first_ms is not None for one in times)


def _single_times(heading: str, times: Mapping[str, SingleTimes]) -> list[list[str]]:
    if not _repeats(times.values()):
        return []
    rows = [[heading, "first", "median", "min", "max"]]
    for name, one in times.items():
        figures = (one.first_ms, one.median_ms, one.min_ms, one.max_ms)
        rows.append([name, *("" if ms is None else duration(ms) for ms in figures)])
    return rows


def resource_table(kernels: Sequence[KernelFigures]) -> list[str]:
    if not kernels:
        return []
    rows = [["kernel", *RESOURCE_HEADING]]
    rows += ([kernel.name, *resource_cells(kernel)] for kernel in kernels[:_MOST_RESOURCES])
    lines, note = _tables(rows, [], left=2)
    return lines + _more(len(kernels) - _MOST_RESOURCES, "run.json") + note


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


def unknown_reasons(kernels: Iterable[KernelFigures]) -> list[str]:
    return list(dict.fromkeys(filter(None, (kernel.unknown_because for kernel in kernels))))
