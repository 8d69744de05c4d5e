"""What a Target tells of the files whose code it runs."""

from typing import Protocol, runtime_checkable

from csperf.system.launcher import Invocation


@runtime_checkable
class RunsProgram(Protocol):
    @property
    def as_built(self) -> Invocation: ...
    @property
    def relinked_program(self) -> str | None:
        """The file that the next launch executes in place of the built one."""
        ...


@runtime_checkable
class RunsWorkers(Protocol):
    """A worker is spent once it has given its last sample, and keeps its files mapped till then."""

    def code_of_spent_worker(self) -> list[str]: ...
    def end_spent_worker(self) -> None: ...
