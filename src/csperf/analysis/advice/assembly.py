"""Puts the advice together."""

from collections.abc import Sequence

from csperf.analysis.advice.break_even import break_even, value_of, with_estimates
from csperf.analysis.advice.checklist import checklist
from csperf.analysis.advice.decision import Provenance, decide
from csperf.model.advice import Advice, Figures, Finding, Layout, Occupancy, Parallelism


def advice_from(
    figures: Figures,
    layout: Layout | None,
    parallelism: Parallelism | None,
    findings: Sequence[Finding] = (),
    occupancy: Sequence[Occupancy] = (),
    notes: Sequence[str] = (),
    provenance: Provenance | None = None,
) -> Advice:
    figures = with_estimates(figures)
    flops, moved, peak, bandwidth = (
        value_of(figures, name) for name in ("flops", "bytes", "peak_flops", "memory_bandwidth")
    )
    intensity = flops / moved if flops is not None and moved else None
    ridge = peak / bandwidth if peak and bandwidth else None
    roof = (
        min(peak, intensity * bandwidth) if intensity is not None and peak and bandwidth else None
    )
    kernel = figures.get("kernel_time")
    is_measured = kernel is not None and kernel.source != "estimated" and kernel.value > 0
    balance = break_even(figures)
    rows = checklist(figures, layout, parallelism, balance.pays)
    verdict, reason = decide(rows, balance, not is_measured, provenance or Provenance())
    return Advice(
        schema_version=1,
        verdict=verdict,
        reason=reason,
        transfer_ms=balance.transfer_ms,
        ridge_flops_per_byte=ridge,
        flops_per_byte=intensity,
        bound=None
        if intensity is None or ridge is None
        else "memory"
        if intensity < ridge
        else "compute",
        roof_flops=roof,
        share_of_roof=flops / (kernel.value / 1e3) / roof
        if kernel and is_measured and flops and roof
        else None,
        fp64_cost=value_of(figures, "fp64_cost"),
        break_even=balance,
        checklist=tuple(rows),
        findings=tuple(findings),
        occupancy=tuple(occupancy),
        figures=figures,
        notes=tuple(notes),
    )
