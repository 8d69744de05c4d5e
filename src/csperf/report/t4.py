"""A tuning in T4, the format of results that Kernel Tuner and KTT share."""

import datetime
import math
from collections.abc import Iterator

from csperf.analysis.tuning_search import search_values
from csperf.model.record import Notice
from csperf.model.text import counted
from csperf.model.tuning import Configuration, Tuning
from csperf.report.tuning_words import short_names
from csperf.store.json_text import to_json

_INVALIDITY = {
    "ok": "correct",
    "wrong_answer": "correctness",
    "build_failed": "compile",
    "failed": "runtime",
    "timeout": "timeout",
}
# Readers of the format know these two in place of a value.
_NOT_BUILT, _NOT_RUN = "CompilationFailedConfig", "RuntimeFailedConfig"


def t4_text(tuning: Tuning) -> str:
    values = search_values(tuning.configurations)
    document = {
        "schema_version": "1.0.0",
        "metadata": {
            "timeunit": "milliseconds",
            "autotuner": "csperf",
            "autotuner_version": tuning.tool_version,
            "timestamp": tuning.started_utc,
            "metric": tuning.objective.name,
            "statement": tuning.statement,
        },
        "results": [_result(tuning, *it) for it in zip(tuning.configurations, values, strict=True)],
    }
    return to_json(document).decode()


def t4_warnings(tuning: Tuning) -> Iterator[Notice]:
    working = (one for one in tuning.configurations if one.status == "ok")
    if count := sum(not _is_checked(one, tuning) for one in working):
        yield Notice(
            "unchecked",
            f"The answers of {counted(count, 'configuration')} were not checked, so their "
            "`correctness` is 0. Give `csperf tune` an answer to check.",
        )


def _result(tuning: Tuning, one: Configuration, value: float | None) -> dict[str, object]:
    objective, names = tuning.objective, short_names(one.axes)
    is_time = objective.clock is not None and objective.unit == "ms"
    name = "time" if is_time else objective.name
    absent = _NOT_BUILT if one.status == "build_failed" else _NOT_RUN
    times: dict[str, object] = {"runtimes": one.samples if is_time else ()}
    if one.compile_time_ms is not None:
        # The schema has the first key, and Kernel Tuner's files the second.
        times |= dict.fromkeys(("compilation_time", "compilation"), one.compile_time_ms)
    measurements = [
        {"name": name, "value": absent if value is None else value, "unit": objective.unit},
        *([{"name": "node", "value": one.node, "unit": ""}] if one.node else []),
    ]
    return {
        "timestamp": _timestamp(tuning, one),
        "configuration": {names[axis]: _typed(text) for axis, text in one.axes.items()},
        "times": times,
        "invalidity": _INVALIDITY[one.status],
        "correctness": int(one.status == "ok" and _is_checked(one, tuning)),
        "measurements": measurements,
        "objectives": [name],
    }


def _is_checked(one: Configuration, tuning: Tuning) -> bool:
    is_standard = tuning.answers.against == "default" and one.axes == tuning.default.axes
    return is_standard or one.output_parity == "match"


def _timestamp(tuning: Tuning, one: Configuration) -> str:
    """Any pause before a --resume is left out."""
    try:
        start = datetime.datetime.fromisoformat(tuning.started_utc)
        return str(start + datetime.timedelta(seconds=one.elapsed_s or 0))
    except (ValueError, OverflowError):
        return tuning.started_utc


def _typed(text: str) -> int | float | str:
    """A number only if it reads back as the same text, so that `010` and `10` stay apart."""
    for kind in (int, float):
        try:
            number = kind(text)
        except ValueError:
            continue
        if str(number) == text and abs(number) < 2**53 and math.isfinite(number):
            return number
    return text
