"""Gives each benchmark of a suite its own options, and those defaults that suit it."""

from collections.abc import Callable
from typing import Any

from csperf.build.sources import KERNEL_FILE, UNKNOWN, input_type
from csperf.cli import compare, run
from csperf.cli.options import option_names
from csperf.model.errors import UsageError
from csperf.model.record import Notice
from csperf.model.suite import Selection
from csperf.model.suite_file import Benchmark, Defaults, SuiteFile

# By the names of the fields of `Defaults`.
Options = dict[str, Any]

_OF_RUN, _OF_COMPARE = (
    {name[2:].replace("-", "_") for name in option_names(module.command)} | {"args", "setup"}
    for module in (run, compare)
)
_FOR_KERNELS = {
    "kernel_name",
    "global_size",
    "local_size",
    "kernel_arg",
    "readback_arg",
    "reset_buffers",
}
_FOR_SOURCES = {"compiler", "compiler_flag", "arch", "build_only"}
_FOR_ANSWERS = {"rtol", "atol", "ignore_output"}
_BUILD_AXES = ("compiler", "flags", "define.")
_EXCLUSIVE = {
    "repeat": "max_rounds",
    "max_rounds": "repeat",
    "check_output": "no_check_output",
    "no_check_output": "check_output",
}


def merged_options(
    file: SuiteFile, selection: Selection, warn: Callable[[Notice], None]
) -> dict[str, Options]:
    """By name. The command line wins over a benchmark, and that over the defaults."""
    defaults = _given(file.defaults)
    wanted = {
        "against": selection.against,
        "fail_above": selection.fail_above,
        "strict": selection.strict,
    }
    merged, idle = {}, dict[str, str]()
    for entry in file.benchmark:
        own = _given(entry)
        rivals = {_EXCLUSIVE.get(key) for key in own}
        options = {k: v for k, v in _suited(defaults, entry).items() if k not in rivals} | own
        options |= {key: value for key, value in wanted.items() if value}
        if "env" in own and "env" in defaults:
            options["env"] = (*defaults["env"], *own["env"])
        if not options.get("vary"):
            options.pop("vary", None)
        known = _OF_COMPARE if is_comparison(entry, options) else _OF_RUN
        if known is _OF_RUN:
            _require_one_preparation(entry, options)
            known = known - ({*_FOR_ANSWERS, "expect"} if _expects_nothing(options) else set())
        merged[entry.name] = {key: value for key, value in options.items() if key in known}
        idle |= {
            key: f"benchmark {entry.name!r}" for key in own if key not in {*known, *idle, "vary"}
        }
    used = {key for options in merged.values() for key in options}
    idle |= {key: "[defaults]" for key in defaults if key not in used}
    for key, where in idle.items():
        needs = "a comparison; add --against, or `vary`" if key not in _OF_RUN else "a plain run"
        if key in _FOR_ANSWERS:
            needs = "a comparison; add --against, `vary` or `expect`"
        elif key in _OF_RUN & _OF_COMPARE | {"vary"}:
            needs = "another kind of benchmark; remove it"
        warn(Notice("idle_option", f"`{key}` in {where} has no effect: it is for {needs}."))
    return merged


def is_comparison(entry: Benchmark, options: Options) -> bool:
    has_backends = isinstance(options.get("backend"), tuple)
    return bool(entry.variants or options.keys() & {"vary", "against"} or has_backends)


def _expects_nothing(options: Options) -> bool:
    return "expect" not in options or bool(options.get("build_only"))


def _require_one_preparation(entry: Benchmark, options: Options) -> None:
    if isinstance(options.get("prepare"), tuple) and len(set(options["prepare"])) > 1:
        raise UsageError(
            f"benchmark {entry.name!r} is a plain run, so `prepare` is one command; use &&"
        )


def _given(table: Defaults) -> Options:
    options = {key: getattr(table, key) for key in Defaults.__struct_fields__}
    if isinstance(table.env, dict):
        options["env"] = tuple(f"{name}={value}" for name, value in table.env.items())
    if isinstance(table.backend, tuple) and len(table.backend) < 2:
        options["backend"] = next(iter(table.backend), None)
    if table.vary:
        # TOML reads define.N as a table inside a table.
        options["vary"] = {
            f"{axis}.{name}".rstrip("."): values
            for axis, inner in table.vary.items()
            for name, values in (inner if isinstance(inner, dict) else {"": inner}).items()
        }
    return {key: value for key, value in options.items() if value is not None}


def _suited(defaults: Options, entry: Benchmark) -> Options:
    words = [word for text in entry.variants or () for word in text.split()]
    kinds = set(map(input_type, (*(entry.sources or ()), *words)))
    is_built = bool(kinds - {UNKNOWN})
    unsuited = (set() if KERNEL_FILE in kinds else _FOR_KERNELS) | (
        set() if is_built else _FOR_SOURCES
    )
    suited = {key: value for key, value in defaults.items() if key not in unsuited}
    if kinds == {KERNEL_FILE}:
        suited.pop("compiler", None)
    if not is_built and "vary" in suited:
        suited["vary"] = {a: v for a, v in suited["vary"].items() if not a.startswith(_BUILD_AXES)}
    return suited
