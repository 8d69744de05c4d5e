"""0.2.0's options of `run`. They work, and stay out of --help."""

from typing import Any

import click

from csperf.cli import options
from csperf.compat.result import MEASURES
from csperf.compat.vendors import ANY, VENDORS
from csperf.model.limits import MAX_TRIALS
from csperf.model.quantities import parse_count

_COUNT = options.Parsed("n", lambda text: parse_count(text, -MAX_TRIALS, MAX_TRIALS))


def hidden(name: str, **settings: Any) -> options.Decorator:
    return click.option(name, hidden=True, **settings)


vendor_options = options.options(
    hidden("--vendor", type=click.Choice(VENDORS), default=ANY),
    hidden("--policy-config", type=options.PATH),
)
old_run_options = options.options(
    vendor_options,
    *(
        hidden(name, type=options.PATH)
        for name in ("--manifest", "--build-dir", "--opt-config", "--output-dir")
    ),
    *(
        hidden(name, type=_COUNT)
        for name in ("--warmup-runs", "--repeat-runs", "--tile-size", "--device-index")
    ),
    *(hidden(name, is_flag=True) for name in ("--energy", "--diff-optimize")),
    *(hidden(name) for name in ("--energy-backend", "--experiment")),
    hidden("--program-arg", multiple=True),
    hidden("--execution-timeout", type=options.SECONDS),
    hidden("--cpu-profiler", type=click.Choice(["auto", "perf", "papi", "papi-native"])),
    hidden("--report-format", type=click.Choice(["html", "pdf", "both", "none"])),
    hidden("--opencl-measure", type=click.Choice(list(MEASURES))),
)
