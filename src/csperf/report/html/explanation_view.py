"""The page's part for --explain: the table of functions, a flame graph and the machine code."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

from csperf.analysis.explain.breakdown import VariantEvidence, breakdown_of
from csperf.analysis.explain.explaining import level_of
from csperf.model.comparison import Comparison, Pair
from csperf.model.errors import StorageError
from csperf.model.explanation import FunctionChange
from csperf.model.function_samples import Profile
from csperf.report.explanation_summary import (
    explained_pairs,
    function_notes,
    function_rows,
    source_text,
    title_of,
)
from csperf.report.html.code_listing import LinePair, side_by_side
from csperf.report.html.flame_graph import Block, flame_graph
from csperf.report.html.frame import Section
from csperf.report.html.tables import Cell, Table
from csperf.store.function_samples import read_profiles
from csperf.store.saved import SavedRun

STYLES = ("explanation.css",)
_MOST_ROWS = 25
# A large matrix would otherwise make a page of many megabytes.
_MOST_DRAWN = 6


@dataclass(frozen=True)
class PairView:
    title: str
    notes: Sequence[str]
    table: Table | None
    names: tuple[str, str]
    flame_graph: Sequence[Block] = ()
    listed: str = ""
    code: Sequence[LinePair] = ()


def explanation_section(comparison: Comparison, runs: Sequence[SavedRun]) -> Section | None:
    """`runs` are in the order of the comparison's variants."""
    if not (pairs := explained_pairs(comparison)):
        return None
    evidence = {
        variant.name: VariantEvidence(saved.run.launches, _profiles(saved))
        for variant, saved in zip(comparison.variants, runs, strict=False)
    }
    drawn = [pair for pair in pairs if pair.functions][:_MOST_DRAWN]
    views = []
    for pair in pairs:
        blocks: Sequence[Block] = ()
        code: Sequence[LinePair] = ()
        top = next((it.name for it in pair.functions if it.kind == "function"), "")
        if pair in drawn and {pair.baseline, pair.candidate} <= evidence.keys():
            found = breakdown_of(pair, evidence, level_of(comparison))
            if not isinstance(found, str) and found.profiles:
                blocks, code = flame_graph(found, pair.functions), side_by_side(top, found.profiles)
        notes, names = function_notes(pair, _MOST_ROWS), (pair.baseline, pair.candidate)
        views.append(PairView(title_of(pair), notes, _table(pair), names, blocks, top, code))
    return Section("explanation.html.jinja", views, STYLES)


def _profiles(saved: SavedRun) -> Sequence[Profile]:
    """The table is in the comparison itself, and stands without them."""
    with contextlib.suppress(StorageError):
        return read_profiles(saved.folder)
    return ()


def _table(pair: Pair) -> Table | None:
    if not (rows := function_rows(pair, _MOST_ROWS)):
        return None
    heading, *named, rest, whole = rows
    cells = [_cells(change, row) for change, row in zip(pair.functions, named, strict=False)]
    table = Table.of([heading, *cells, rest], note=source_text(pair))
    return replace(table, totals=[list(map(Cell, whole))])


def _cells(change: FunctionChange, row: Sequence[str]) -> list[str | Cell]:
    name, before, after, difference, interval = row
    module = change.module if change.kind == "function" else None
    inlined = f"with {', '.join(change.inlined[:3])}" if change.inlined else None
    return [
        Cell(name, note="; ".join(filter(None, (module, inlined)))),
        before,
        after,
        Cell(difference, "bad" if change.change_ms > 0 else "good"),
        Cell(interval, order=change.change_ci_ms[0]),
    ]
