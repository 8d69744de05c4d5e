"""The kinds of workload whose sample is one process."""

import os
import re
from typing import Any

from msgspec.structs import replace

from csperf.build.sources import language_recipe, require_sources
from csperf.engine.target import Target
from csperf.model.errors import UsageError
from csperf.model.function import FunctionOptions
from csperf.model.plan import TRAINED_FLAG, Draft, Plan, Settings
from csperf.options.errors import OptionError
from csperf.options.option import Option
from csperf.options.table import BUILD_ONLY
from csperf.system.launcher import Invocation
from csperf.system.paths import which
from csperf.targets.function.references import model_in
from csperf.targets.harness import uses_harness
from csperf.targets.job import Job
from csperf.targets.phases import InlinePhases
from csperf.targets.process_target import ProcessTarget
from csperf.targets.program import check_surroundings, program_invocation
from csperf.targets.shell import command_words, shell_line
from csperf.targets.workload import DeviceProvider, Kind, Runtime, variant_words


class ReadyCommand(Kind):
    noun = "a ready command"
    groups = frozenset(("process", "files", "device", "tracing", "placement", "directory"))
    suits_own_prepare = True

    def recognises(self, settings: Settings) -> bool:
        return not settings.sources

    def from_variant(self, text: str, shared: Draft, directory: str) -> Draft:
        if shared.shell:
            words: tuple[str, ...] = (" ".join((text, shell_line(shared.arguments))).strip(),)
        else:
            words = (*command_words([text], True, directory), *shared.arguments)
        return shared.converted(Draft, arguments=words)

    def default_name(self, draft: Draft) -> str:
        return os.path.basename(next(iter(draft.arguments[0].split()), "command"))

    def refusal(self, option: Option[Any]) -> UsageError:
        if option.group not in ("build", "compiler") or option.name == "train":
            return super().refusal(option)
        return OptionError(
            "a ready command is not built, so {compiler}, {compiler_flag} and {build_only} cannot "
            "apply; give sources before --, or {setup}, or leave them out"
        )

    def check(self, plan: Plan) -> None:
        if plan.mode == "build":
            raise self.refusal(BUILD_ONLY)

    def prepare(self, job: Job, backend: DeviceProvider) -> Target | None:
        check_surroundings(job)
        return _process_target(job, backend.runtime(job), program_invocation(job, built=None))


class SetUpCommand(ReadyCommand):
    """The options of a build reach --setup, through CC, CFLAGS and their kin."""

    noun = "a command that --setup builds"
    groups = ReadyCommand.groups | frozenset(("build", "compiler"))

    def recognises(self, settings: Settings) -> bool:
        return not settings.sources and settings.setup is not None

    def check(self, plan: Plan) -> None:
        """It can be built without being launched."""
        if plan.train:
            raise OptionError(
                "{train} is for sources that csperf builds; have {setup} do its own training run"
            )


class BuiltProgram(Kind):
    noun = "a program"
    groups = ReadyCommand.groups | frozenset(("build", "compiler", "architecture"))
    suits_own_prepare = True

    def recognises(self, settings: Settings) -> bool:
        return bool(settings.sources)

    def completed(self, draft: Draft, directory: str) -> Draft:
        """--train is for those variants that ask for a profile."""
        flags = " ".join((draft.compiler or "", *draft.compiler_flags))
        return draft if re.search(TRAINED_FLAG, flags) else draft.converted(Draft, train=())

    def prepare(self, job: Job, backend: DeviceProvider) -> Target | None:
        from csperf.targets.building import build

        plan, directory, types = job.plan, job.build_directory, backend.source_types
        require_sources(plan, types, directory)
        check_surroundings(job)
        runtime = backend.runtime(job)
        recipe = runtime.recipe() if runtime.recipe else language_recipe(plan, (), directory, types)
        return _process_target(job, runtime, program_invocation(job, build(job, recipe)))


class PythonScript(Kind):
    noun = "a script"
    groups = ReadyCommand.groups | frozenset(("python",))

    def recognises(self, settings: Settings) -> bool:
        return settings.is_script

    def from_variant(self, text: str, shared: Draft, directory: str) -> Draft | None:
        """It may have arguments. A file that runs by itself is a command, but for --python."""
        file, *words = variant_words(text, directory) or ("",)
        if not file.endswith(".py") or (not words and model_in(file, directory, shared.function)):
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
        if model := model_in(first, directory, draft.function):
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
        return _process_target(job, runtime, script_invocation(job))


def _process_target(job: Job, runtime: Runtime, invocation: Invocation | None) -> Target | None:
    if invocation is None:
        return None
    if uses_harness(job, invocation, is_on_device=runtime.collector is not None):
        from csperf.targets.google_benchmark.target import BenchmarkTarget

        runtime.before_launches()
        return BenchmarkTarget(job, invocation)
    tracer = phases = None
    if collector := runtime.collector:
        from csperf.targets.traced_launches import traced_launches_for

        tracer = traced_launches_for(
            job, invocation, lambda _: collector(invocation), runtime.device_advice
        )
    elif job.plan.trace != "off":
        phases = InlinePhases(job)
    runtime.before_launches()
    return ProcessTarget(job, invocation, tracer, phases)
