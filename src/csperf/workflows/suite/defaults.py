"""Gives each benchmark of a suite its own options, and those defaults that suit it."""

import re
from collections.abc import Callable

from csperf.model.errors import UsageError
from csperf.model.expressions import short_name
from csperf.model.plan import Draft, KernelOptions
from csperf.model.record import Notice
from csperf.model.suite import Selection
from csperf.options import table
from csperf.options.suite_file import KEYS, Benchmark, Defaults, SuiteFile
from csperf.options.values import Texts, texts_from
from csperf.workflows.compare.combinations import VARIANT
from csperf.workflows.compare.variants import suitability_of

# A suite's comparisons are there for their verdicts.
_OF_COMPARE = {option.name for option in table.options_of("compare")} - {table.BUILD_ONLY.name}
# The suite itself runs a plain run's `setup`.
_OF_RUN = {option.name for option in (*table.options_of("run"), table.SETUP)}
_FOR_ANSWERS = {option.name for option in table.options_of("run") if option.group == "answer"}
_FOR_LAUNCHES = {"reference", "flops", "bytes", "device_profile"}
_PAIRING = (table.BASELINE.name, table.BY.name)


def merged_options(
    file: SuiteFile, selection: Selection, directory: str, warn: Callable[[Notice], None]
) -> dict[str, Texts]:
    """By the benchmark's name. The command line wins over a benchmark, and that over defaults."""
    defaults = _texts(file.defaults)
    wanted = {
        option.name: option.texts_of(value)
        for option in (table.AGAINST, table.FAIL_ABOVE, table.STRICT)
        if (value := getattr(selection, option.name))
    }
    merged, idle = dict[str, Texts](), dict[str, str]()
    for benchmark in file.benchmark:
        own = _texts(benchmark)
        options = _overridden(_suited(defaults, benchmark, own, directory), own) | wanted
        if options.get(table.AGAINST.name):
            options = _without_pairing(options, own)
        known = _OF_COMPARE
        if not is_comparison(benchmark, options):
            _require_one_preparation(benchmark, options)
            expects = options.get(table.EXPECT.name) and not options.get(table.BUILD_ONLY.name)
            known = _OF_RUN if expects else _OF_RUN - _FOR_ANSWERS
            if options.get(table.BUILD_ONLY.name):
                known = known - _FOR_LAUNCHES
            elif options.get(table.REFERENCE.name):
                known = known | {table.RTOL.name, table.ATOL.name}
        merged[benchmark.name] = {name: texts for name, texts in options.items() if name in known}
        for key in _keys(benchmark):
            is_overruled = key in _PAIRING and key not in options
            if is_overruled or KEYS[key].name not in {*known, table.VARY.name}:
                idle.setdefault(key, f"benchmark {benchmark.name!r}")
    used = {name for options in merged.values() for name in options}
    idle |= {key: "[defaults]" for key in _keys(file.defaults) if KEYS[key].name not in used}
    for key, where in idle.items():
        message = f"`{key}` in {where} has no effect: it is for {_purpose(KEYS[key].name)}."
        warn(Notice("idle_option", message))
    return merged


def _without_pairing(options: Texts, own: Texts) -> dict[str, tuple[str, ...]]:
    """`against` decides the pairs. A benchmark that itself asks for both is refused later."""
    return {
        name: texts
        for name, texts in options.items()
        if name not in _PAIRING or (name in own and table.AGAINST.name in own)
    }


def is_comparison(benchmark: Benchmark, options: Texts) -> bool:
    has_backends = len(options.get(table.BACKEND.name, ())) > 1
    is_varied = options.get(table.VARY.name) or options.get(table.AGAINST.name)
    return bool(benchmark.variants or is_varied or has_backends)


def _keys(written: Defaults) -> list[str]:
    return [key for key in KEYS if getattr(written, key) is not None]


def _texts(written: Defaults) -> Texts:
    return texts_from({key: getattr(written, key) for key in _keys(written)}, "run", "compare")


def _suited(defaults: Texts, benchmark: Benchmark, own: Texts, directory: str) -> Texts:
    merged = {**defaults, **own}
    # These tell a .cu or .hip file's kind of workload, beside its text.
    known = Draft(
        sources=benchmark.sources or (),
        compiler=next(iter(own.get(table.COMPILER.name, ())), None),
        compiler_flags=merged.get(table.COMPILER_FLAG.name, ()),
        kernel=KernelOptions() if any(KEYS[name].group == "kernel" for name in own) else None,
    )
    backends = merged.get(table.BACKEND.name, ())
    suits = suitability_of(benchmark.variants or (), known, backends, directory)
    kept = {name: suits.kept(KEYS[name], texts) for name, texts in defaults.items()}
    varied = own.get(table.VARY.name, kept.get(table.VARY.name, ()))
    axes = [text.partition("=")[0] for text in varied]
    known_axes = {*axes, *map(short_name, axes)}
    known_axes |= {VARIANT, table.BACKEND.name} if benchmark.variants or backends[1:] else set()
    for name in kept.keys() & {*_PAIRING, table.LABEL.name}:
        if not all(known_axes.issuperset(_axes_in(name, text)) for text in kept[name]):
            kept[name] = ()
    if table.BY.name in defaults and not kept[table.BY.name] and table.BASELINE.name in kept:
        kept[table.BASELINE.name] = ()  # it is a value of that axis
    return {name: texts for name, texts in kept.items() if texts or not defaults[name]}


def _axes_in(option: str, text: str) -> list[str]:
    """Those that a value of `by`, `baseline` or `label` needs."""
    if option == table.BY.name:
        return [text]
    return re.findall(r"\{([\w.]+)\}" if option == table.LABEL.name else r"(?:^|,)([\w.]+)=", text)


def _overridden(defaults: Texts, own: Texts) -> dict[str, tuple[str, ...]]:
    """A table, such as `env`, is merged key by key."""
    replaced = {KEYS[name].replaces for name in own}
    options = {name: texts for name, texts in defaults.items() if name not in replaced} | {**own}
    for name in options:
        if KEYS[name].is_keyed:
            both = (*defaults.get(name, ()), *own.get(name, ()))
            options[name] = tuple({text.partition("=")[0]: text for text in both}.values())
    return options


def _require_one_preparation(benchmark: Benchmark, options: Texts) -> None:
    if len(set(options.get(table.PREPARE.name, ()))) > 1:
        raise UsageError(
            f"benchmark {benchmark.name!r} is a plain run, so `prepare` is one command; use &&"
        )


def _purpose(name: str) -> str:
    if name in _PAIRING:
        return "a comparison that has that axis or variant, and no --against"
    if name in _FOR_ANSWERS - {table.EXPECT.name}:
        return "a comparison; add --against, `vary` or `expect`"
    if name in _OF_RUN & _OF_COMPARE | {table.VARY.name}:
        return "another kind of benchmark; remove it"
    return "a plain run" if name in _OF_RUN else "a comparison; add --against, or `vary`"
