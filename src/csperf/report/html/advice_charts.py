"""The roofline and the break-even bar."""

from csperf.model.advice import Advice
from csperf.model.text import duration, time_unit
from csperf.report.html.drawing import MUTED, Mark, Plot, Rows, Scale, dots, line, span


def advice_charts(advice: Advice) -> list[Plot | Rows]:
    return [chart for chart in (_break_even(advice), _roofline(advice)) if chart]


def _break_even(advice: Advice) -> Rows | None:
    balance = advice.break_even
    parts = (
        ("transfer", balance.transfer_ms, 1),
        ("launch", balance.launch_ms, 3),
        ("kernel", balance.kernel_ms, 0),
    )
    if not balance.cpu_ms:
        return None
    longest = max(balance.cpu_ms, sum(ms or 0 for _, ms, _ in parts))
    unit, length = time_unit(longest)
    x = Scale(
        f"time ({unit}): the CPU's and launches by the host clock, the rest by the device's",
        0,
        longest / length,
    )
    marks, start = [], 0.0
    for name, ms, series in parts:
        if ms:
            path = span(x, start / length, (start + ms) / length)
            marks.append(Mark("area", series, path, f"{name}: {duration(ms)}"))
            start += ms
    label = " + ".join(
        f"{name} {'unknown' if ms is None else duration(ms)}" for name, ms, _ in parts
    )
    cpu = Mark("area", MUTED, span(x, 0, balance.cpu_ms / length), duration(balance.cpu_ms))
    return Rows(
        "Break-even", x, [(f"CPU: {duration(balance.cpu_ms)}", [cpu]), (f"Device: {label}", marks)]
    )


def _roofline(advice: Advice) -> Plot | None:
    ridge, own = advice.ridge_flops_per_byte, advice.flops_per_byte
    if not ridge or "peak_flops" not in advice.figures:
        return None
    peak = advice.figures["peak_flops"].value / 1e9
    low, high = min(ridge, own or ridge) / 10, max(ridge, own or ridge) * 10
    roof = [(low, peak * low / ridge), (ridge, peak), (high, peak)]
    points = (
        [(own, advice.roof_flops / 1e9 * (advice.share_of_roof or 1))]
        if own and advice.roof_flops
        else []
    )
    x = Scale.around("operations per byte", (low, high), logarithmic=True)
    y = Scale.around("GFLOP/s", (rate for _, rate in (*roof, *points)), logarithmic=True)
    legend = [
        (0, "the roof"),
        *[(1, "as measured" if advice.share_of_roof else "at best")] * len(points),
    ]
    return Plot("Roofline", x, y, [line(x, y, roof, 0), dots(x, y, points, 1)], legend)
