"""The kind of workload whose sample is a number of calls of a Python function."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from csperf.engine.target import Target
from csperf.model.errors import UsageError
from csperf.model.function import FunctionOptions, is_sent
from csperf.model.metrics import COUNTERS, CPU_ENERGY, PEAK_MEMORY
from csperf.model.plan import Draft, Plan, Settings
from csperf.options.errors import OptionError
from csperf.options.option import Option
from csperf.targets.function import references
from csperf.targets.function.pace import FEWEST_ROUNDS
from csperf.targets.function.references import is_reference
from csperf.targets.job import Job
from csperf.targets.workload import DeviceProvider, Kind

_OF_PROCESSES = {metric.name for metric in (PEAK_MEMORY, CPU_ENERGY, *COUNTERS)}


class PythonFunction(Kind):
    noun = "a function"
    groups = frozenset(("function", "python", "cache", "directory", "device", "tracing"))
    takes_parameters = True
    prints_its_answer = False
    fewest_rounds = FEWEST_ROUNDS

    def recognises(self, settings: Settings) -> bool:
        return any(map(is_reference, settings.sources[:1]))

    def from_variant(self, text: str, shared: Draft, directory: str) -> Draft | None:
        """An executable file stays a command, and so does a line such as `app.py --call a.py:f`."""
        if os.access(os.path.join(directory, text), os.X_OK):
            return None
        file = references.file_of(text) or text
        is_one_word = len(text.split()) == 1 or os.path.isfile(os.path.join(directory, file))
        model = references.model_in(text, directory, shared.function)
        reference = text if is_reference(text) else model
        return shared.converted(Draft, sources=(reference,)) if is_one_word and reference else None

    def label(self, text: str) -> str:
        return references.name_of(text) if is_sent(text) else text

    def completed(self, draft: Draft, directory: str) -> Draft:
        return draft.converted(Draft, function=draft.function or FunctionOptions())

    def with_parameters(self, draft: Draft, values: Mapping[str, str]) -> Draft:
        options = draft.function or FunctionOptions()
        parameters = {**options.parameters, **values}
        return draft.converted(Draft, function=replace(options, parameters=parameters))

    def beside(
        self, draft: Draft, baseline: Draft, baseline_in: str | None, directory: str
    ) -> Draft:
        """Every variant gets the baseline's arguments, so that none can shrink its own problem."""
        options = draft.function or FunctionOptions()
        is_other = draft is not baseline and self.recognises(baseline)
        if is_other and options.baseline is None and options.make_args is None:
            completed = self.completed(baseline, directory)
            theirs = completed.function or FunctionOptions()
            named = FunctionOptions(
                baseline=theirs.baseline or completed.sources[0], make_args=theirs.make_args
            ).moved(lambda file: os.path.join(baseline_in or "", file))
            options = replace(options, baseline=named.baseline, make_args=named.make_args)
        return draft.converted(Draft, function=replace(options, seed=baseline.seed))

    def default_name(self, draft: Draft) -> str:
        return references.name_of(draft.sources[0])

    def refusal(self, option: Option[Any]) -> UsageError:
        if option.name == "args":
            return OptionError(
                "a function takes no words after --; give it arguments with {make_args}"
            )
        return super().refusal(option)

    def check(self, plan: Plan) -> None:
        first, options = plan.sources[0], plan.function or FunctionOptions()
        if len(plan.sources) > 1:
            raise UsageError("a function is run by itself; race several with `csperf compare`")
        if options.make_args and not is_reference(options.make_args):
            raise OptionError("write {make_args} as FILE.py:NAME or package.module:NAME")
        if plan.mode == "build":
            raise OptionError("a function is not built; leave out {build_only}")
        if plan.expect:
            raise OptionError(
                "{expect} is for what a program prints; to check {name}, compare it with a "
                "function that you trust",
                name=first,
            )
        if unusable := _OF_PROCESSES & {it.name for it in plan.metrics if not it.pattern}:
            raise OptionError(
                "{metric} {name} is of a whole process, with the imports and the arguments; use "
                "host_time or cpu_time for a function",
                name=min(unusable),
            )

    def check_together(self, jobs: Sequence[Job]) -> None:
        from csperf.targets.function.setup import require_used_parameters

        require_used_parameters(jobs)

    def prepare(self, job: Job, backend: DeviceProvider) -> Target | None:
        from csperf.targets.function.target import prepare_function

        return prepare_function(job, backend)
