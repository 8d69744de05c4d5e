"""The kind of workload whose sample is one process of a Python script."""

import os
from typing import Any

from msgspec.structs import replace

from csperf.engine.target import Target
from csperf.model.errors import UsageError
from csperf.model.function import FunctionOptions
from csperf.model.plan import Draft, Plan, Settings
from csperf.options.errors import OptionError
from csperf.options.option import Option
from csperf.options.table import BUILD_ONLY
from csperf.system.paths import which
from csperf.targets.function.references import model_in
from csperf.targets.job import Job
from csperf.targets.program import check_surroundings
from csperf.targets.program_kinds import ReadyCommand, process_target
from csperf.targets.shell import command_words, shell_line
from csperf.targets.workload import DeviceProvider, Kind, variant_words


class PythonScript(Kind):
    noun = "a script"
    groups = ReadyCommand.groups | frozenset(("python",))

    def recognises(self, settings: Settings) -> bool:
        return settings.is_script

    def from_variant(self, text: str, shared: Draft, directory: str) -> Draft | None:
        """It may have arguments. A file that runs by itself is a command, but for --python."""
        file, *words = variant_words(text, directory) or ("",)
        if not file.endswith(".py") or (not words and model_in(file, directory)):
            return None
        has_python = shared.function is not None and shared.function.python is not None
        is_here = os.path.isfile(os.path.join(directory, file))
        if which(file, directory) and not (has_python and is_here):
            return None
        if words and shared.shell:
            rest = text.strip().split(maxsplit=1)[1]
            if not text.strip().startswith(file):  # it is quoted, which only a shell can undo
                return None
            own: tuple[str, ...] = (f"{rest} {shell_line(shared.arguments)}".strip(),)
        else:
            own = (
                *(command_words([text], True, directory)[1:] if words else ()),
                *shared.arguments,
            )
        return shared.converted(Draft, sources=(file,), arguments=own)

    def completed(self, draft: Draft, directory: str) -> Draft:
        """A KernelBench file turns into the function that it stands for."""
        first, *others = draft.sources
        if model := model_in(first, directory):
            return draft.converted(Draft, sources=(model, *others))
        if draft.function is None:
            return draft
        rest = replace(draft.function, python=None)
        return draft.converted(
            Draft,
            interpreter=draft.function.python or draft.interpreter,
            function=None if rest == FunctionOptions() else rest,
        )

    def refusal(self, option: Option[Any]) -> UsageError:
        if option.group not in ("function", "cache"):
            return super().refusal(option)
        return OptionError(
            "{option} is for a function, and a .py file runs as a script; name one as FILE.py:NAME",
            option=option.named,
        )

    def check(self, plan: Plan) -> None:
        if len(plan.sources) > 1:
            raise UsageError(
                "a script is run by itself; put its arguments after --, or race several with "
                "`csperf compare`"
            )
        if plan.mode == "build":
            raise self.refusal(BUILD_ONLY)

    def prepare(self, job: Job, backend: DeviceProvider) -> Target | None:
        from csperf.targets.script import save_script, script_invocation

        save_script(job)
        check_surroundings(job)
        runtime = backend.runtime(job)
        return process_target(job, runtime, script_invocation(job))
