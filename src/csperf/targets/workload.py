"""A kind of workload says what one sample is, and a backend says where it runs."""

import os
import shlex
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from csperf.build.sources import HOST_TYPES, UNKNOWN, SourceType, input_type
from csperf.engine.target import Target
from csperf.model.errors import MissingError, UsageError
from csperf.model.plan import Draft, Plan, Settings
from csperf.model.record import Record
from csperf.options.errors import OptionError
from csperf.options.option import Group, Option
from csperf.system.launcher import Invocation
from csperf.targets.job import Job

if TYPE_CHECKING:
    from csperf.build.recipe import Recipe
    from csperf.targets.kernel_driver import KernelDriver
    from csperf.targets.traced_launches import Collector


class Runtime(Record, frozen=True, kw_only=True):
    """How to build for the device that a backend has chosen, and how to watch it."""

    # How the plan's sources become a program. By default, as their language does on the host.
    recipe: "Callable[[], Recipe] | None" = None
    # None on the host. It raises MissingError if it cannot be had; the work is then only timed.
    collector: "Callable[[Invocation], Collector] | None" = None
    # How to make a program use the device that was asked for.
    device_advice: str = "the program picks a device of its own; drop that or --device"
    # Called once, and only if something is to be launched.
    before_launches: Callable[[], None] = lambda: None


class DeviceProvider:
    """The part of a backend that kinds of workload use."""

    name: str
    source_types: Sequence[SourceType] = HOST_TYPES

    def runtime(self, job: Job) -> Runtime:
        """Chooses the device, notes it in the job, and adds what it needs to the environment."""
        raise MissingError(f"the {self.name} backend has no `runtime` method; upgrade its package")

    def kernel_driver(self) -> "KernelDriver | None":
        """None if it runs no bare kernels."""
        return None


class Kind(ABC):
    """Listed in `kinds.KINDS`, which every command loads: import its Target inside `prepare`."""

    # For messages, such as "a kernel file".
    noun: str
    # The groups of options that suit it, beside those that no kind lists.
    groups: frozenset[Group]
    # Whether a backend with a `prepare` of its own, and no `runtime`, can be given it.
    suits_own_prepare = False
    # Whether a param.NAME reaches it without a {NAME} to fill.
    takes_parameters = False
    # Whether what it prints is part of its answer.
    prints_its_answer = True
    # The rounds that an interval needs, if its samples are not independent.
    fewest_rounds = 1

    @abstractmethod
    def recognises(self, settings: Settings) -> bool: ...

    def from_variant(self, text: str, shared: Draft, directory: str) -> Draft | None:
        """What a VARIANT stands for, if it is of this kind. By default it names source files."""
        files = variant_words(text, directory)
        if not files or UNKNOWN in map(input_type, files):
            return None
        draft = shared.converted(Draft, sources=files)
        return draft if self.recognises(draft) else None

    def label(self, text: str) -> str:
        """What a VARIANT is called in the results."""
        return text

    def completed(self, draft: Draft, directory: str) -> Draft:
        """Fills in its own defaults."""
        return draft

    def with_parameters(self, draft: Draft, values: Mapping[str, str]) -> Draft:
        """Takes the values of --vary param.NAME, after they have filled each {NAME}."""
        return draft

    def beside(
        self, draft: Draft, baseline: Draft, baseline_in: str | None, directory: str
    ) -> Draft:
        """Takes what a variant shares with its baseline, whose paths may start from elsewhere."""
        return draft

    def default_name(self, draft: Draft) -> str:
        return os.path.splitext(os.path.basename(draft.sources[0]))[0]

    def refusal(self, option: Option[Any]) -> UsageError:
        """For an option of a group that does not suit it."""
        return OptionError(
            "{option} cannot apply to {noun}; leave that out", option=option.named, noun=self.noun
        )

    def check(self, plan: Plan) -> None:  # noqa: B027 (most kinds refuse nothing more)
        """Raises UsageError for values that do not fit together. Starts nothing."""

    def check_together(self, jobs: Sequence[Job]) -> None:  # noqa: B027 (likewise)
        """Raises for what shows only once all of a comparison's variants are prepared."""

    @abstractmethod
    def prepare(self, job: Job, backend: DeviceProvider) -> Target | None:
        """Goes as far as the plan's mode says. None if nothing is to be measured."""


def variant_words(text: str, directory: str) -> tuple[str, ...]:
    """One file, or several words in one quoted text. Nothing if its quotes do not close."""
    try:
        return (text,) if os.path.exists(os.path.join(directory, text)) else (*shlex.split(text),)
    except ValueError:
        return ()
