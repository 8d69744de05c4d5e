"""Transfer, launch and kernel time against the CPU's."""

from csperf.model.advice import BreakEven, Figure, Figures

_FOR_TRANSFER = ("transfer_bytes", "link_bandwidth")
_FOR_KERNEL = ("flops", "bytes", "peak_flops", "memory_bandwidth")


def value_of(figures: Figures, name: str) -> float | None:
    return figures[name].value if name in figures else None


def missing_options(figures: Figures, *names: str) -> tuple[str, ...]:
    """The options that would give those of these figures that are missing."""
    wanted = {"transfer_time": _FOR_TRANSFER, "kernel_time": _FOR_KERNEL}
    parts = (part for name in names if name not in figures for part in wanted.get(name, (name,)))
    return tuple(f"--{part.replace('_', '-')}" for part in parts if part not in figures)


def with_estimates(figures: Figures) -> Figures:
    """Adds the times that were not measured. A kernel is taken to reach its roof."""
    known = {name: figure.value for name, figure in figures.items()}
    estimates = {}
    if not missing_options(figures, *_FOR_TRANSFER):
        estimates["transfer_time"] = known["transfer_bytes"] / known["link_bandwidth"]
    elif known.get("transfer_bytes") == 0:
        estimates["transfer_time"] = 0
    if not missing_options(figures, *_FOR_KERNEL):
        estimates["kernel_time"] = max(
            known["flops"] / known["peak_flops"], known["bytes"] / known["memory_bandwidth"]
        )
    return {
        name: Figure(seconds * 1e3, "estimated") for name, seconds in estimates.items()
    } | figures


def break_even(figures: Figures) -> BreakEven:
    cpu, transfer, kernel = (
        value_of(figures, f"{part}_time") for part in ("cpu", "transfer", "kernel")
    )
    launch = figures["launches"].value * figures["launch_latency"].value
    total = launch + (transfer or 0) + (kernel or 0)
    needs = missing_options(figures, "cpu_time", "transfer_time", "kernel_time")
    speedup = cpu / total if cpu and total and not needs else None
    share = value_of(figures, "phase_share") or 1
    return BreakEven(
        cpu_ms=cpu,
        transfer_ms=transfer,
        launch_ms=launch,
        kernel_ms=kernel,
        # The parts that are known can be enough to fail.
        pays=False if cpu is not None and total >= cpu else None if needs else True,
        speedup=speedup,
        program_speedup=1 / (1 - share + share / speedup) if speedup else None,
        needs=needs,
    )
