"""The kind of workload whose sample is one launch of a kernel, with no host program."""

from typing import Any

from msgspec.structs import replace

from csperf.build.sources import OPENCL, require_sources, source_type
from csperf.engine.target import Target
from csperf.model.errors import BuildError, UsageError
from csperf.model.function import FunctionOptions
from csperf.model.plan import DEFAULT_GLOBAL_SIZE, Draft, KernelOptions, Plan, Settings
from csperf.options.errors import OptionError
from csperf.options.option import Option
from csperf.targets.job import Job
from csperf.targets.workload import DeviceProvider, Kind

_REFUSALS = {
    "args": "arguments after -- cannot apply to a kernel file; leave that out",
    "trace": "{trace} once cannot apply to a kernel file; leave that out",
    "check_file": "a kernel writes no file; use {readback_arg} in place of {check_file}",
}


class BareKernel(Kind):
    noun = "a kernel file"
    groups = frozenset(("kernel", "cache", "build", "architecture", "device"))
    suits_own_prepare = True

    def recognises(self, settings: Settings) -> bool:
        return bool(settings.bare_kernel) or OPENCL in map(source_type, settings.sources)

    def completed(self, draft: Draft, directory: str) -> Draft:
        kernel, function = draft.kernel or KernelOptions(), draft.function
        if function and function.cache != "warm":
            kernel = replace(kernel, cache=function.cache)
            function = replace(function, cache="warm")
        # --python is for a reference too.
        python = draft.reference.python if draft.reference else None
        is_unset = function in (FunctionOptions(), FunctionOptions(python=python))
        return draft.converted(Draft, kernel=kernel, function=None if is_unset else function)

    def refusal(self, option: Option[Any]) -> UsageError:
        template = _REFUSALS.get(option.name)
        return OptionError(template) if template else super().refusal(option)

    def check(self, plan: Plan) -> None:
        from csperf.targets.kernel.arguments import Buffer, parse_argument

        if len(plan.sources) > 1:
            raise OptionError(
                "a .cl file is run by itself; to time a host program that loads it, name only the "
                "host's sources, with {backend} opencl"
            )
        options = plan.kernel or KernelOptions()
        arguments = [parse_argument(text) for text in options.arguments]
        for position in options.readbacks if arguments else ():
            if position >= len(arguments) or not isinstance(arguments[position], Buffer):
                raise OptionError(
                    "{readback_arg} {position} is not a buffer; it counts every {kernel_arg}, "
                    "from 0",
                    position=position,
                )
        if options.local_size is not None:
            _check_sizes(options.global_size or DEFAULT_GLOBAL_SIZE, options.local_size)

    def prepare(self, job: Job, backend: DeviceProvider) -> Target | None:
        from csperf.targets.kernel.target import prepare_kernel

        require_sources(job.plan, backend.source_types, job.build_directory)
        if (driver := backend.kernel_driver()) is None:
            raise BuildError(f"the {backend.name} backend runs no bare kernels; use a host program")
        if job.plan.kernel and job.plan.kernel.cache == "cold" and not driver.controls_cache:
            raise OptionError(
                "the {name} backend cannot empty its caches; leave out {cache}", name=backend.name
            )
        return prepare_kernel(job, driver)


def _check_sizes(global_size: tuple[int, ...], local_size: tuple[int, ...]) -> None:
    if len(local_size) != len(global_size):
        raise OptionError("give {local_size} as many dimensions as {global_size}")
    for whole, part in zip(global_size, local_size, strict=True):
        if whole % part:
            raise OptionError(
                "the local size {part} does not divide the global size {whole}; use a global size "
                "of {rounded}, or leave out {local_size}",
                part=part,
                whole=whole,
                rounded=whole + -whole % part,
            )
