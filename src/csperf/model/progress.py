"""How a run tells its caller what it is doing."""

from csperf.model.launch import Role
from csperf.model.record import Record


class Progress(Record, frozen=True):
    """The `number`th round of its role is next. `total` and `remaining_s` are estimates."""

    role: Role
    number: int
    done: int
    total: int
    remaining_s: float | None


class Display:
    """Shows nothing. It is called only while nothing is being timed."""

    def stage(self, description: str) -> None:
        pass

    def is_due(self) -> bool:
        return False

    def progress(self, progress: Progress) -> None:
        pass

    def heading(self, text: str) -> None:
        """Says which part of a longer job the stages now belong to."""

    def log(self, line: str) -> None:
        """A line that stays."""
