"""The rows of a Google Benchmark file: whose each is, and whether it is a repetition."""

import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec

from csperf.store.importers.common import scaled

_MILLISECONDS = {"ns": 1e-6, "us": 1e-3, "ms": 1.0, "s": 1e3}
_STATISTICS = ("mean", "median", "stddev", "cv")
_FITS = ("BigO", "RMS")


@dataclass(frozen=True)
class Row:
    """`aggregate` is None for a repetition. `problem` says why there is no `real_ms`."""

    benchmark: str
    # It tells apart two benchmarks of one name.
    instance: tuple[int | None, int | None] = (None, None)
    aggregate: str | None = None
    repetitions: int | None = None
    real_ms: float | None = None
    cpu_ms: float | None = None
    error: str | None = None
    skip: str | None = None
    problem: str | None = None
    iterations: int | None = None
    threads: int = 1
    label: str | None = None


class _Fields(msgspec.Struct):
    name: str
    run_name: str | None = None
    run_type: str | None = None
    aggregate_name: str | None = None
    aggregate_unit: str = "time"
    family_index: int | None = None
    per_family_instance_index: int | None = None
    repetitions: int | None = None
    iterations: Any = None
    threads: Any = None
    label: Any = None
    real_time: Any = None
    cpu_time: Any = None
    time_unit: str = "ns"
    big_o: Any = None
    rms: Any = None
    error_occurred: bool = False
    error_message: str | None = None
    skipped: bool = False
    skip_message: str | None = None

    @property
    def is_fit(self) -> bool:
        """A curve through several benchmarks, which has no time of its own."""
        return self.aggregate_name in _FITS or (
            self.real_time is None and (self.big_o, self.rms) != (None, None)
        )


def read_rows(entries: Sequence[Any]) -> list[Row]:
    """One that cannot be read becomes a row with a `problem`."""
    parsed = [_parsed(entry, at) for at, entry in enumerate(entries)]
    readable = [it for it in parsed if isinstance(it, _Fields)]
    stems = {id(row): stem for row, stem in _suffixed_aggregates(readable)}
    return [
        it if isinstance(it, Row) else _row(it, stems.get(id(it)))
        for it in parsed
        if isinstance(it, Row) or not it.is_fit
    ]


def _parsed(entry: Any, position: int) -> _Fields | Row:
    try:
        return msgspec.convert(entry, _Fields, strict=False)
    except msgspec.ValidationError as error:
        name = entry.get("run_name") or entry.get("name") if isinstance(entry, dict) else None
        return Row(
            name if isinstance(name, str) else f"benchmarks[{position}]",
            problem=f"its row is not as Google Benchmark writes it: {error}",
        )


def _suffixed_aggregates(rows: Sequence[_Fields]) -> Iterator[tuple[_Fields, str]]:
    """Before 1.5 only its name marked an aggregate. Gives each with its benchmark's name."""
    counts = Counter(row.name for row in rows)
    # Neighbours of one name are repetitions.
    groups = [list(group) for _, group in itertools.groupby(rows, lambda row: row.name)]
    lone = [g[0] if len(g) == 1 and g[0].run_type != "iteration" else None for g in groups]
    at = 0
    while at < len(lone):
        stem, block = _statistics_at(lone, at, counts)
        at += len(block) or 1
        yield from ((row, stem) for row in block)
        while block and at < len(lone) and (row := lone[at]):  # the user's own statistics follow
            is_own = row.name.startswith(f"{stem}_") and row.iterations == block[-1].iterations
            if not is_own or _statistics_at(lone, at, counts)[1]:
                break
            at += 1
            yield row, stem


def _statistics_at(
    rows: Sequence[_Fields | None], start: int, counts: Counter[str]
) -> tuple[str, list[_Fields]]:
    """A benchmark's name, and its usual aggregates if they start there.

    One of the user's may be called `rolling_mean` too, so a suffix counts only beside the
    repetitions that it sums up, or beside the other aggregates.
    """
    stem = first.name.rpartition("_")[0] if (first := rows[start]) else ""
    found: dict[str, _Fields] = {}
    for row in rows[start : start + len(_STATISTICS)]:
        kind = row.name.removeprefix(f"{stem}_") if row else ""
        if not (row and stem) or kind not in _STATISTICS or kind in found:
            break
        found[kind] = row
    block = list(found.values())
    are_aggregates = (
        counts[stem] > 1
        or {"mean", "stddev"} <= found.keys()
        or (len(block) > 1 and all(row.iterations == block[0].iterations for row in block))
        or all(row.run_type == "aggregate" for row in block)
    )
    return stem, block if are_aggregates else []


def _row(fields: _Fields, stem: str | None) -> Row:
    kind = "" if fields.run_type == "aggregate" else None
    if stem is not None:
        kind = fields.name.removeprefix(f"{stem}_")
    scale = _MILLISECONDS.get(fields.time_unit) if fields.aggregate_unit == "time" else None
    real_ms, problem = scaled(fields.real_time, scale), None
    if real_ms is None and fields.aggregate_unit == "time":
        given = "missing" if fields.real_time is None else f"{fields.real_time} {fields.time_unit}"
        problem = f"its real_time is {given}"
    has_error = fields.error_occurred or fields.error_message
    is_skipped = fields.skipped or fields.skip_message
    return Row(
        benchmark=fields.run_name or stem or fields.name,
        instance=(fields.family_index, fields.per_family_instance_index),
        aggregate=fields.aggregate_name or kind,
        repetitions=fields.repetitions or None,
        real_ms=real_ms,
        cpu_ms=scaled(fields.cpu_time, scale),
        error=(fields.error_message or "it reported an error") if has_error else None,
        skip=f"it was skipped: {fields.skip_message or 'no reason given'}" if is_skipped else None,
        problem=problem,
        iterations=_count(fields.iterations),
        threads=_count(fields.threads) or 1,
        label=fields.label if isinstance(fields.label, str) else None,
    )


def _count(value: Any) -> int | None:
    return value if isinstance(value, int) and value > 0 else None
