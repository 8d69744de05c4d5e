"""Reads --metric."""

import re
from collections.abc import Sequence

from csperf.model.errors import UsageError
from csperf.model.metrics import NAMED, PART_PREFIXES
from csperf.model.plan import MetricChoice
from csperf.options.errors import Named, OptionError

_ALIASES = {
    **dict.fromkeys(("host", "wall", "wall_time", "time"), "host_time"),
    **dict.fromkeys(("device", "kernel_time", "gpu_time"), "device_time"),
    **dict.fromkeys(("memory", "peak_rss", "rss"), "peak_memory"),
    "cpu": "cpu_time",
    "cycles": "cpu_cycles",
    "instructions": "instruction_count",
    "branch_misses": "branch_mispredictions",
    "energy": "cpu_energy",
    "binary_size": "code_size",
    "build_time": "compile_time",
}


def metric_choices(texts: Sequence[str], higher_is_better: bool) -> tuple[MetricChoice, ...]:
    choices = tuple(dict.fromkeys(_choice(text, higher_is_better) for text in texts))
    if higher_is_better and not any(choice.pattern for choice in choices):
        raise OptionError("{higher_is_better} applies to a {metric} NAME=REGEX; give one")
    if len({choice.name for choice in choices}) < len(choices):
        raise OptionError("two {metric} options have the same name; rename one")
    return choices


def metric_texts(choices: Sequence[MetricChoice]) -> list[str]:
    return ["=".join(filter(None, (choice.name, choice.pattern))) for choice in choices]


def compiled(pattern: str, option: str) -> re.Pattern[str]:
    try:
        return re.compile(pattern, re.MULTILINE)
    except (re.error, OverflowError, RecursionError) as error:
        raise OptionError(
            "{option} {pattern} is not a regular expression: {error}",
            option=Named(option),
            pattern=pattern,
            error=error,
        ) from None


def _choice(text: str, higher_is_better: bool) -> MetricChoice:
    if text.startswith(PART_PREFIXES) and text not in PART_PREFIXES:
        return MetricChoice(text)
    name, has_pattern, pattern = text.partition("=")
    if not has_pattern:
        plain = name.lower().replace("-", "_").removesuffix("_ms").removesuffix("_bytes")
        if (known := _ALIASES.get(plain, plain)) in NAMED:
            return MetricChoice(known)
        raise UsageError(
            f"there is no metric {text!r}; give {', '.join(NAMED)}, kernel:NAME, phase:NAME, or "
            "NAME=REGEX for a number that the program prints"
        )
    if not name or not pattern or (name in NAMED and not NAMED[name].of_build):
        raise OptionError(
            "{metric} {text} needs a name of its own and a pattern, like 'rate=([0-9.]+) MB/s'",
            text=text,
        )
    if compiled(pattern, "metric").groups > 1:
        raise OptionError(
            "{metric} {text} has several groups; keep one, and write the others as (?:...)",
            text=text,
        )
    return MetricChoice(name, pattern, higher_is_better)
