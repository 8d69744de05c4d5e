"""One trial's host, phases, copies and kernels on one axis, from its trace.json."""

from collections import defaultdict

import msgspec

from csperf.model.kernel_names import short_names
from csperf.model.text import duration, time_unit
from csperf.report.html.drawing import MUTED, WIDTH, Mark, Rows, Scale, span
from csperf.store.saved import SavedRun
from csperf.tracing.chrome_trace import Event, Timeline

_SERIES = {
    "host": MUTED,
    "phase": 3,
    **dict.fromkeys(("setup", "build", "enqueue", "refused", "wait"), 2),
    "copy": 1,
    "kernel": 0,
}
_MOST_ROWS = 8
# Past this share of the launch the device's work is plain to see without a closer view.
_VISIBLE_SHARE = 0.3


def timeline_charts(saved: SavedRun) -> list[Rows]:
    path = saved.path("trace.json")
    try:
        events = msgspec.json.decode(path.read_bytes(), type=Timeline).trace_events if path else []
    except (OSError, msgspec.DecodeError):
        return []
    spans = [event for event in events if event.ph == "X" and event.cat in _SERIES]
    if len(spans) < 2:
        return []
    charts = [_chart("Timeline of the median trial", spans, *_extent(spans))]
    if on_device := [event for event in spans if event.cat in ("copy", "kernel")]:
        start, end = _extent(on_device)
        whole = _extent(spans)
        if end - start < _VISIBLE_SHARE * (whole[1] - whole[0]):
            charts.append(_chart("The same, while the device worked", on_device, start, end))
    return charts


def _extent(spans: list[Event]) -> tuple[float, float]:
    start = min(event.ts or 0 for event in spans)
    return start, max(start + 1e-3, *((event.ts or 0) + (event.dur or 0) for event in spans))


def _chart(title: str, spans: list[Event], start_us: float, end_us: float) -> Rows:
    unit, length_ms = time_unit(end_us / 1e3)
    per_unit = length_ms * 1e3
    x = Scale(
        f"time since the launch began, host clock ({unit})", start_us / per_unit, end_us / per_unit
    )
    groups: dict[tuple[str, str], list[Event]] = defaultdict(list)
    for event in spans:
        groups[event.cat or "", event.name].append(event)
    rows = []
    for category, series in _SERIES.items():
        named = ((name, own) for (kind, name), own in groups.items() if kind == category)
        totals = sorted(
            ((sum(e.dur or 0 for e in own), name, own) for name, own in named),
            key=lambda row: -row[0],
        )
        short = short_names((name for _, name, _ in totals[:_MOST_ROWS]), 120)
        for total_us, name, own in totals[:_MOST_ROWS]:
            pieces = (
                ((e.ts or 0) / per_unit, ((e.ts or 0) + (e.dur or 0)) / per_unit) for e in own
            )
            distinct = {
                tuple(round(x.share(end) * WIDTH) for end in piece): piece for piece in pieces
            }
            path = "".join(span(x, *piece) for piece in distinct.values())
            label = f"{category}: {short[name]}, {len(own):,} in {duration(total_us / 1e3)}"
            first, last = (duration(end / 1e3) for end in _extent(own))
            rows.append((label, [Mark("area", series, path, f"{label}, from {first} to {last}")]))
    return Rows(
        title,
        x,
        rows,
        "Copies and kernels are timed by the device's clock, and placed on the host's.",
    )
