"""The `compare` command that confirms what `diff` found. One that might not run is not offered."""

import re
import shlex
import shutil
from collections.abc import Sequence
from dataclasses import dataclass

from csperf.model.criteria import Criteria
from csperf.model.errors import UsageError
from csperf.model.plan import AnyPlan, Draft, MetricChoice
from csperf.model.record import Notice
from csperf.options import table
from csperf.options.values import path_word
from csperf.report.reproduce import metric_options, option_words
from csperf.report.shell_words import shell_command
from csperf.store.saved import SavedRun
from csperf.targets.shell import shell_line, split_command

_QUOTED = re.compile(r"""'[^']*'|\\.|"(?:\\.|[^"\\])*\"""", re.DOTALL)
# What a shell acts on beyond its operators: an assignment, a group, a pattern, a comment.
_SHELL_SYNTAX = re.compile(r"^\s*\w+=|[()\[\n$]|(?:^|\s)[~#!{]")
_BUILT_IN = (":", ".", "cd", "command", "eval", "exec", "exit", "export", "read", "set", "ulimit")
_SURROUNDINGS = (
    *(table.BACKEND, table.BACKEND_OPTION, table.DEVICE, table.ARCH, table.STDIN_FILE),
    *(table.CWD, table.PREPARE, table.CLEANUP, table.OK_EXIT, table.CPU_AFFINITY, table.ENV),
    table.HARNESS,
)
_NO_COMMAND = Notice(
    "no_command",
    "No command is offered to settle it: the results do not say in full what was run, or need "
    "different options. Give `csperf compare` the two commands yourself.",
)
_SAME_COMMAND = Notice(
    "same_command",
    "Both results name the same program, so the command that settles it compares that with "
    "itself. Keep a copy of the older one and name it first, or add --against.",
)


@dataclass(frozen=True)
class _Variant:
    """A VARIANT of `compare`, and what it needs of the options that all variants share."""

    text: str
    is_command: bool = False
    options: tuple[str, ...] = ()
    flags: tuple[str, ...] = ()
    arguments: tuple[str, ...] = ()
    compiler: str | None = None

    @property
    def needs_shell(self) -> bool:
        if not self.is_command:
            return False
        try:
            program = split_command(self.text)[0]
        except UsageError:
            return True
        is_built_in = program in _BUILT_IN and not shutil.which(program)
        return is_built_in or _SHELL_SYNTAX.search(_QUOTED.sub("", self.text)) is not None


def confirming_command(
    baseline: SavedRun, candidate: SavedRun, choices: Sequence[MetricChoice], criteria: Criteria
) -> tuple[str | None, list[Notice]]:
    first, second = _variant(baseline), _variant(candidate)
    words = _variant_words(first, second) if first and second else None
    commands = (saved.imported and saved.imported.command for saved in (baseline, candidate))
    harnesses = {command.harness if command else "auto" for command in commands}
    if first is None or words is None or len(harnesses) > 1:
        return None, [_NO_COMMAND]
    words += (*table.HARNESS.words(harnesses - {"auto"}), *metric_options(choices))
    words += table.FAIL_ABOVE.words(table.FAIL_ABOVE.from_field(criteria.fail_above))
    words += ["--", *first.arguments] if first.arguments else []
    is_same = first == second and baseline.folder is None
    return shell_command(["csperf", "compare", *words]), [_SAME_COMMAND] * is_same


def _variant_words(first: _Variant, second: _Variant) -> list[str] | None:
    if (first.options, first.arguments) != (second.options, second.arguments):
        return None
    shared = [*first.options]
    axes = {}
    if first.flags == second.flags:
        shared += (f"--compiler-flag={flag}" for flag in first.flags)
    else:
        axes["flags"] = [shlex.join(first.flags), shlex.join(second.flags)]
    if first.compiler == second.compiler:
        shared += [f"--compiler={first.compiler}"] * bool(first.compiler)
    elif first.compiler and second.compiler:
        axes["compiler"] = [first.compiler, second.compiler]
    else:
        return None
    if axes:  # several would multiply
        (axis, values), *others = axes.items()
        listed = ",".join(value.replace(",", "\\,") for value in values)
        is_one_source = first.text == second.text and not others
        return [first.text, "--vary", f"{axis}={listed}", *shared] if is_one_source else None
    if first.is_command and second.is_command:
        with_shell = ["--shell"] * (first.needs_shell or second.needs_shell)
        return [first.text, second.text, *with_shell, *shared]
    # --shell would also apply to the folder or the source.
    texts = (shlex.join(["sh", "-c", v.text]) if v.needs_shell else v.text for v in (first, second))
    return [*texts, *shared]


def _variant(saved: SavedRun) -> _Variant | None:
    plan = saved.run.plan
    if saved.folder:
        return _Variant(path_word(str(saved.folder)))
    if None in plan.env.values() or plan.kernel or (plan.sources and plan.shell):
        return None
    if saved.imported and not plan.sources:
        if saved.imported.command is None:
            return None
        exports = (
            f"export {name}={shlex.quote(value or '')}; " for name, value in plan.env.items()
        )
        return _Variant("".join((*exports, saved.imported.command.line)), is_command=True)
    if not plan.sources:
        line = shell_line(plan.arguments) if plan.shell else shlex.join(plan.arguments)
        return _Variant(line, is_command=True, options=_options(plan))
    if saved.imported and plan.backend == "opencl":  # its kernel's arguments were not read
        return None
    sources = list(map(path_word, plan.sources))
    text = sources[0] if len(sources) == 1 else shlex.join(sources)
    return _Variant(text, False, _options(plan), plan.compiler_flags, plan.arguments, plan.compiler)


def _options(plan: AnyPlan) -> tuple[str, ...]:
    """Those that say where and how the program is launched."""
    backend = plan.requested_backend or (plan.backend if plan.backend != "cpu" else None)
    others = [option for option in table.OPTIONS if option not in _SURROUNDINGS]
    return tuple(option_words("run", others, plan=plan.converted(Draft, requested_backend=backend)))
