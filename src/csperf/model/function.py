"""A Python function as a workload: what was asked for, and how it was called."""

from collections.abc import Callable
from typing import Literal

from msgspec import field
from msgspec.structs import replace

from csperf.model.record import Count, Milliseconds, Record

CacheState = Literal["warm", "cold"]


def is_sent(reference: str) -> bool:
    """Whether it stands for a callable that the Python API was given."""
    return reference.rpartition(":")[0].endswith(".pickle")


class FunctionOptions(Record, frozen=True, kw_only=True):
    """`parameters` are the values of --vary param.NAME, as they were given."""

    make_args: str | None = None
    python: str | None = None
    cache: CacheState = "warm"
    parameters: dict[str, str] = field(default_factory=dict)
    # In a comparison: the function whose file has the default make_args, and the seed of the
    # values that all variants get.
    baseline: str | None = None
    seed: Count | None = None

    def moved(self, change: Callable[[str], str]) -> "FunctionOptions":
        """With another path for each file that it names."""

        def reference(text: str | None) -> str | None:
            file, _, name = (text or "").rpartition(":")
            return f"{change(file)}:{name}" if file.endswith((".py", ".pickle")) else text

        return replace(self, make_args=reference(self.make_args), baseline=reference(self.baseline))


class PythonState(Record, frozen=True, kw_only=True):
    """Versions and settings. `simulators` are the variables that have turned one on."""

    python_version: str
    libraries: dict[str, str]
    threads: dict[str, int]
    precision: dict[str, str]
    garbage_collector: bool
    simulators: tuple[str, ...]


class FunctionSetup(PythonState, frozen=True, kw_only=True):
    """What the first worker process found. `make_args` is null if there are no arguments.

    `gpu_runtimes` held a GPU in some process.
    """

    python: str
    make_args: str | None
    cache: CacheState
    import_ms: Milliseconds
    synchronized_with: tuple[str, ...]
    gpu_runtimes: tuple[str, ...]
    # Neither make_args nor the function has these.
    unused_parameters: tuple[str, ...]
    # Some were on a device before the clock started, so the times leave those transfers out.
    arguments_on_device: bool


class FunctionSummary(FunctionSetup, frozen=True, kw_only=True):
    """The run's times are per call. `calls_per_sample` is null if no trial finished."""

    processes: Count
    calls_per_sample: Count | None
