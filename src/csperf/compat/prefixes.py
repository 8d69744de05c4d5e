"""0.2.0 took any start of an option's name that fits only one."""

from collections.abc import Collection, Iterator, Sequence

_OPTIONS = {
    "run": "input manifest backend output build-dir warmup-runs repeat-runs compiler compiler-flag "
    "program-arg stdin-file execution-timeout cpu-affinity no-perf cpu-profiler energy no-energy "
    "energy-backend experiment tile-size opt-config diff-optimize output-dir report-format "
    "kernel-name global-size local-size kernel-arg readback-arg opencl-measure device-index vendor "
    "policy-config plan-only json",
    "diff": "derived-config output csv json",
    "visualize": "output format",
    "list-devices": "backend vendor policy-config json",
    "doctor": "json install all dry-run",
    "quickstart": "output-dir json",
}


def expanded(
    command: str, words: Sequence[str], valued: Collection[str], known: Collection[str]
) -> Iterator[str]:
    """`known` are today's options, and `valued` those among them that take a value."""
    old = [f"--{name}" for name in _OPTIONS.get(command, "json").split()]
    rest = iter(words)
    for word in rest:
        name, equals, value = word.partition("=")
        fits = [option for option in old if option.startswith(name) and option in known]
        if name.startswith("--") and name != "--" and name not in known and len(fits) == 1:
            word = fits[0] + equals + value
        yield word
        if word == "--":
            yield from rest
        elif word in valued and (following := next(rest, None)) is not None:
            yield following
