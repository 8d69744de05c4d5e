"""What 0.2.0 offered and this does not, each with what to use."""

from csperf.model.errors import MissingError

COMMANDS = {
    "dashboard": "there is no dashboard; `csperf visualize RESULT...` writes a page",
    "validate": "there is no validate; use `csperf doctor` or `csperf verify`",
}


def check_profiler(name: str | None) -> None:
    if name not in (None, "auto", "perf"):
        what = "PAPI" if "papi" in (name or "") else f"the profiler {name!r}"
        raise MissingError(
            f"{what} is not offered; use perf, or leave it out: counters come from the kernel"
        )
