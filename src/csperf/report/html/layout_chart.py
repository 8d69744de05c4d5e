"""The chart of a pair's ratio in each code layout."""

from collections.abc import Iterator, Sequence

from csperf.model.comparison import Pair
from csperf.model.layouts import OFFSET_STEP, OFFSETS
from csperf.report.html.drawing import Mark, Rows, Scale, row_dot, row_line, span
from csperf.report.layout_words import layouts_text

_MOST_CHARTS = 12


def layout_charts(pairs: Sequence[Pair]) -> Iterator[Rows]:
    """Layouts are grouped by their offset in a cache line, which explains most of their spread."""
    for pair in [pair for pair in pairs if layouts_text(pair)][:_MOST_CHARTS]:
        assert pair.layouts is not None
        ratios = {found.layout: found.ratio for found in pair.layouts.ratios}
        x = Scale.around(
            "candidate over baseline",
            [1, *ratios.values(), *(pair.ratio_ci or ())],
            logarithmic=True,
        )
        groups = [("As linked", 1, [ratios.pop(0)] if 0 in ratios else [])]
        for step in range(OFFSETS):
            label = f"Moved by {step * OFFSET_STEP} bytes" if step else "Moved by whole lines"
            groups.append((label, 0, [r for at, r in ratios.items() if at % OFFSETS == step]))
        rows = [(label, _marks(x, values, series)) for label, series, values in groups if values]
        overall = _marks(x, [pair.ratio or 1], 3)
        overall += [Mark("area", 3, span(x, *pair.ratio_ci, 7, 9))] if pair.ratio_ci else []
        yield Rows(
            f"Layouts of {pair.candidate} over {pair.baseline}, {pair.metric.replace('_', ' ')}",
            x,
            [*rows, ("Over all layouts", overall)],
            f"Each dot is one layout, by how far its code moved in a cache line: "
            f"{layouts_text(pair)}. The bar is the verdict's interval.",
        )


def _marks(x: Scale, ratios: Sequence[float], series: int) -> list[Mark]:
    return [row_line(x, 1), *(row_dot(x, ratio, series, f"{ratio:.3f}") for ratio in ratios)]
