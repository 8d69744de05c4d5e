"""The six questions that decide whether code suits a GPU."""

import msgspec

from csperf.analysis.advice.break_even import missing_options, value_of
from csperf.model.advice import ChecklistRow, Figures, Layout, Parallelism, Rating

ITEMS = "independent items"
WORKING_SET = "working set over memory"
LAYOUT = "layout"
DEPENDENCE = "dependence"


def checklist(
    figures: Figures, layout: Layout | None, parallelism: Parallelism | None, pays: bool | None
) -> list[ChecklistRow]:
    """`pays` is break-even's answer."""

    def quotient(top: str, bottom: str) -> float | None:
        return (
            None
            if missing_options(figures, top, bottom)
            else figures[top].value / figures[bottom].value
        )

    def rated(
        name: str, value: float | None, form: str, bad: float, good: float, *needed: str
    ) -> ChecklistRow:
        if value is None:
            return _unknown(name, missing_options(figures, *needed))
        sign, words = (1, ("under", "over")) if good > bad else (-1, ("over", "under"))
        rating: Rating = (
            "no-go"
            if sign * value < sign * bad
            else "go"
            if sign * value > sign * good
            else "marginal"
        )
        limits = f"no-go {words[0]} {bad:{form}}, go {words[1]} {good:{form}}"
        return ChecklistRow(name, rating, value, f"{value:{form}} ({limits})")

    # With no kernel time all of the CPU's counts as saved, which gives the least share.
    cpu, transfer = value_of(figures, "cpu_time"), value_of(figures, "transfer_time")
    saved = None if cpu is None else cpu - (value_of(figures, "kernel_time") or 0)
    share = transfer / saved if saved and saved > 0 and transfer is not None else None
    transfers = rated(
        "transfer over time saved", share, ".1%", 0.5, 0.1, "cpu_time", "transfer_time"
    )
    if share is not None and (needs := missing_options(figures, "kernel_time")):
        detail = f"at least {transfers.detail}; the kernel's time is not counted"
        bound = ChecklistRow(transfers.name, transfers.rating, share, detail, needs)
        transfers = _unknown(transfers.name, needs) if transfers.rating == "go" else bound
    if saved is not None and saved <= 0:
        transfers = ChecklistRow(transfers.name, "no-go", None, "the kernel saves no time")
    intensity = rated(
        "operations per byte", quotient("flops", "bytes"), ".3g", 0.5, 2, "flops", "bytes"
    )
    if pays is not None and intensity.rating in ("no-go", "marginal"):
        intensity = _as_bound(intensity, quotient("peak_flops", "memory_bandwidth"))
    return [
        rated(ITEMS, value_of(figures, "items"), ",.0f", 1000, 32_000, "items"),
        transfers,
        intensity,
        rated(
            WORKING_SET,
            quotient("working_set", "device_memory"),
            ".1%",
            0.8,
            0.3,
            "working_set",
            "device_memory",
        ),
        _chosen(LAYOUT, layout, layout == "contiguous", "--layout"),
        _chosen(DEPENDENCE, parallelism, parallelism != "serial", "--parallelism"),
    ]


def _as_bound(intensity: ChecklistRow, ridge: float | None) -> ChecklistRow:
    """Break-even has priced a low intensity in, so the row only says what limits the kernel."""
    assert isinstance(intensity.value, float)
    bound = "compute" if ridge is not None and intensity.value >= ridge else "memory"
    detail = f"{bound}-bound at {intensity.value:.3g}; break-even counts that"
    return msgspec.structs.replace(intensity, rating="marginal", detail=detail)


def _chosen(name: str, choice: str | None, is_good: bool, option: str) -> ChecklistRow:
    if choice is None:
        return _unknown(name, (option,))
    return ChecklistRow(name, "go" if is_good else "no-go", choice, choice)


def _unknown(name: str, needs: tuple[str, ...]) -> ChecklistRow:
    return ChecklistRow(name, "unknown", None, f"give {' and '.join(needs)}", needs)
