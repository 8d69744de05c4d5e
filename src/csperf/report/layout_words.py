"""What a comparison found over code layouts, in words."""

from collections.abc import Iterator, Sequence

from csperf.model.comparison import Pair

_MOST_NOTES = 6


def layouts_text(pair: Pair) -> str:
    """Empty unless it was judged over several."""
    layouts = pair.layouts
    if layouts is None or not layouts.ratios or layouts.spread is None:
        return ""
    ratios = [layout.ratio for layout in layouts.ratios]
    as_linked = f"{layouts.as_linked_ratio:.3f} as linked, and " if layouts.as_linked_ratio else ""
    return (
        f"{as_linked}{min(ratios):.3f} to {max(ratios):.3f} in {layouts.count} layouts "
        f"(a spread of {layouts.spread:.1%}, with noise)"
    )


def layout_note(pair: Pair) -> str:
    """For where its statement is not shown."""
    return "; ".join(
        filter(None, (layouts_text(pair), pair.layouts.note if pair.layouts else None))
    )


def layout_notes(pairs: Sequence[Pair], with_doubts: bool = True) -> Iterator[str]:
    """Each says which pair it is about, if there are several."""
    if any(pair.benchmark for pair in pairs):
        yield from _benchmark_notes(pairs)
        return
    texts = ((pair, layout_note(pair) if with_doubts else layouts_text(pair)) for pair in pairs)
    noted = [(pair, text) for pair, text in texts if text]
    has_metrics = len({pair.metric for pair in pairs}) > 1
    sides = {(pair.baseline, pair.candidate) for pair in pairs}
    has_baselines = len({candidate for _, candidate in sides}) < len(sides)
    for pair, text in noted[:_MOST_NOTES]:
        against = f" against {pair.baseline}" * has_baselines
        metric = f" by {pair.metric.replace('_', ' ')}" * has_metrics
        yield f"{pair.candidate}{against}{metric}: {text}" if len(pairs) > 1 else text
    if rest := noted[_MOST_NOTES:]:
        yield f"{len(rest)} more are in comparison.json"


def _benchmark_notes(pairs: Sequence[Pair]) -> Iterator[str]:
    """A program has many benchmarks, so each doubt is given once, for all that it is about."""
    doubted: dict[str, list[str]] = {}
    for pair in pairs:
        if pair.layouts and pair.layouts.note:
            doubted.setdefault(pair.layouts.note, []).append(pair.subject)
    for note, (first, *others) in doubted.items():
        yield f"{first}{f' and {len(others):,} more' * bool(others)}: {note}"
    if (count := max(pair.layouts.count if pair.layouts else 1 for pair in pairs)) > 1:
        yield f"the rounds ran in {count} layouts"
