"""What the reports say of how a function was called."""

from collections.abc import Iterator

from csperf.model.summary import TimingSummary
from csperf.model.text import counted, duration

TRANSFERS_LEFT_OUT = "its arguments were on the device before the clock started"


def function_facts(summary: TimingSummary) -> Iterator[tuple[str, str]]:
    """Each with a label."""
    if (function := summary.function) is None:
        return
    if function.calls_per_sample:
        processes = counted(function.processes, "process")
        calls = f"{function.calls_per_sample:,} a trial, in {processes}; {function.cache} caches"
        yield "calls", calls
    versions = (f"{name} {version}" for name, version in function.libraries.items())
    yield "Python", ", ".join((function.python_version, *versions))
    yield "import", f"{duration(function.import_ms)}, left out"
    if function.threads:
        yield "threads", ", ".join(f"{name} {count}" for name, count in function.threads.items())
    if function.synchronized_with:
        yield "waited for", ", ".join(function.synchronized_with)
    if function.arguments_on_device:
        yield "transfers", f"left out: {TRANSFERS_LEFT_OUT}"
