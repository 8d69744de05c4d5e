"""Advice, in words."""

from collections.abc import Iterator, Sequence

from csperf.analysis.advice.break_even import missing_options
from csperf.analysis.advice.findings import NAME_WIDTH
from csperf.model.advice import Advice, Figure, Occupancy
from csperf.model.kernel_names import short_names
from csperf.model.text import counted, duration, factor, rate, size
from csperf.report.layout import labelled, styled, table, wrapped

_MOST_KERNELS = 8
_COLOURS = {"go": "green", "marginal": "yellow", "no-go": "red"}


def figure_text(name: str, figure: Figure) -> str:
    value = figure.value
    if name.endswith(("_time", "_latency")):
        return duration(value)
    if name.endswith("_bandwidth") or name == "peak_flops":
        return rate(value, "FLOP/s" if name == "peak_flops" else "B/s")
    if name.endswith(("bytes", "_set", "_memory")):
        return size(value)
    return (
        f"{value:.1%}"
        if name == "phase_share"
        else f"{value:,.0f}"
        if value >= 100 and value < 1e9
        else f"{value:.3g}"
    )


def advice_facts(advice: Advice) -> Iterator[tuple[str, str]]:
    balance = advice.break_even
    parts = (
        ("transfer", balance.transfer_ms),
        ("launch", balance.launch_ms),
        ("kernel", balance.kernel_ms),
        ("the CPU", balance.cpu_ms),
    )
    *device, cpu = (f"{name} {'unknown' if ms is None else duration(ms)}" for name, ms in parts)
    outcome = "it does not pay" if balance.pays is False else f"give {', '.join(balance.needs)}"
    if balance.speedup and balance.program_speedup:
        outcome = factor(balance.speedup)
        if "phase_share" in advice.figures:
            outcome += f" for that part, {factor(balance.program_speedup)} for the program"
        if advice.figures["kernel_time"].source == "estimated":
            outcome += ", if the kernel reaches its roof"
    yield "break-even", f"{' + '.join(device)}, against {cpu}: {outcome}"
    missing = missing_options(advice.figures, "peak_flops", "memory_bandwidth")
    roofline = [
        f"the ridge is at {advice.ridge_flops_per_byte:.3g} operations per byte"
        if advice.ridge_flops_per_byte
        else f"give {' and '.join(missing)}"
    ]
    if advice.bound and advice.roof_flops is not None:
        roofline.append(
            f"{advice.flops_per_byte:.3g} is {advice.bound}-bound, under a roof of "
            f"{rate(advice.roof_flops, 'FLOP/s')}"
        )
    if advice.share_of_roof is not None:
        roofline.append(f"the kernels reach {advice.share_of_roof:.0%} of it")
    yield "roofline", "; ".join(roofline)
    if advice.fp64_cost:
        yield "FP64", f"takes {advice.fp64_cost:.3g}x as long as FP32 on this device"
    yield from (("occupancy", text) for text in _occupancy_texts(advice.occupancy))
    yield from (("finding", finding.message) for finding in advice.findings)
    yield from (("note", note) for note in advice.notes)


def _occupancy_texts(kernels: Sequence[Occupancy]) -> Iterator[str]:
    shown = kernels[:_MOST_KERNELS]
    names = short_names((it.kernel for it in shown), NAME_WIDTH)
    for it in shown:
        shared = f"{size(it.shared_bytes)} shared"
        share = f"{it.occupancy:.0%} on {it.architecture}, limited by {it.limited_by}"
        if it.is_upper_bound:
            share, shared = f"at most {share}", f"{shared} and unknown dynamic shared memory"
        uses = f"{it.registers} registers, blocks of {it.block_size}, {shared}"
        yield f"{names[it.kernel]}: {share} ({uses})"
    if rest := len(kernels) - len(shown):
        yield f"{counted(rest, 'shorter kernel')} more; --json has all"


def advice_summary(advice: Advice) -> Iterator[str]:
    def coloured(rating: str) -> str:
        return styled(rating.ljust(9), _COLOURS.get(rating), "bold")

    yield from wrapped(advice.reason, f"{coloured(advice.verdict or 'unknown')} ")
    yield ""
    for row in advice.checklist:
        yield from wrapped(row.detail, f"  {coloured(row.rating)}{row.name:26}")
    yield ""
    for label, text in advice_facts(advice):
        yield from labelled(label, text)
    yield ""
    rows = (
        [name.replace("_", " "), it.source, figure_text(name, it)]
        for name, it in advice.figures.items()
    )
    yield from table([["figure", "source", "value"], *rows], left=2)
