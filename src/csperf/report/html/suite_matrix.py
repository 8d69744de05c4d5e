"""A suite's verdicts by one metric: a row for each benchmark, a column for each configuration."""

from collections.abc import Sequence

from csperf.model.comparison import Geomean, Pair
from csperf.report import comparison_words as words
from csperf.report.html.headlines import NamedPair, doubt_note, metric_text, statement, worst_first
from csperf.report.html.labels import concise
from csperf.report.html.pair_table import (
    Judging,
    cell_tone,
    left_out_note,
    mean_tone,
    median_cell,
    pair_table,
)
from csperf.report.html.tables import Cell, Column, Table

_MOST_COLUMNS = 12
# With more, the cells of a row do not fit side by side on a phone.
_MOST_ABREAST = 4

_Sides = tuple[str, str]


def verdict_table(
    named: Sequence[NamedPair], means: Sequence[Geomean], judging: Judging, links: dict[str, str]
) -> tuple[Table, list[Geomean]]:
    """With the means that are of no one column, except an older folder's mean of unlike ratios.

    It is a list where a matrix would have one column, or be mostly empty.
    """
    rows: dict[str, dict[_Sides, Pair]] = {}
    for name, pair in named:
        rows.setdefault(name, {})[pair.baseline, pair.candidate] = pair
    columns = list(dict.fromkeys(sides for row in rows.values() for sides in row))
    if not 1 < len(columns) <= _MOST_COLUMNS or 2 * len(named) <= len(rows) * len(columns):
        return pair_table(named, means, judging, links), []
    names = concise(name for sides in columns for name in sides)
    baselines = list(dict.fromkeys(baseline for baseline, _ in columns))
    only = baselines if len(baselines) == 1 else []
    titles = [
        *(f"{names.of[baseline]} (baseline)" for baseline in only),
        *(names.of[new] + f" over {names.of[old]}" * (not only) for old, new in columns),
    ]
    pairs = [pair for _, pair in named]
    ranked = sorted(rows.items(), key=lambda row: min(map(worst_first, row[1].values())))
    cells = [
        [
            Cell(name, href=links.get(name, "")),
            *(_baseline_cell(next(iter(row.values()))) for _ in only),
            *(_ratio_cell((name, row[it]), judging) if it in row else Cell() for it in columns),
        ]
        for name, row in ranked
    ]
    of_column = {(mean.baseline, mean.candidate): mean for mean in means}
    totals = [_mean_cell(of_column[it], pairs) if it in of_column else Cell() for it in columns]
    has_totals = any(cell.text for cell in totals)
    note = (
        f"Worst first. Each cell has the ratio of {metric_text(pairs[0])} to its baseline's, "
        f"the verdict and the interval; the "
        f"intervals hold together with {judging.confidence * 100:g}% confidence. {names.note}"
    )
    table = Table(
        [Column("benchmark"), *map(Column, titles)],
        cells,
        [[Cell("Geometric mean"), *[Cell()] * len(only), *totals]] * has_totals,
        note.strip(),
        "matrix" + " abreast-cells" * (len(titles) <= _MOST_ABREAST),
    )
    return table, [
        it for it in means if it.candidate and (it.baseline, it.candidate) not in columns
    ]


def _baseline_cell(pair: Pair) -> Cell:
    return median_cell(pair, pair.baseline_median)


def _ratio_cell(named: NamedPair, judging: Judging) -> Cell:
    pair = named[1]
    median = median_cell(pair, pair.candidate_median).text
    return Cell(
        f"{words.ratio_text(pair)} {words.verdict_text(pair)}".strip(),
        cell_tone(pair),
        ", ".join(filter(None, (words.interval_text(pair), doubt_note(pair, judging.said_doubts)))),
        statement(named) + f" Its median is {median}." * bool(median and pair.ratio),
        order=pair.ratio,
    )


def _mean_cell(mean: Geomean, pairs: Sequence[Pair]) -> Cell:
    return Cell(
        f"{words.ratio_text(mean)} {words.verdict_word(mean)}",
        mean_tone(mean, pairs),
        ", ".join(filter(None, (words.interval_text(mean), left_out_note(mean)))),
        words.geomean_text(mean),
    )
