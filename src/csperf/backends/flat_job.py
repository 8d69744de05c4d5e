"""The Job of a backend from another package, which may use the flat names of 0.3 and 0.4."""

from collections.abc import Callable
from typing import Any

from csperf.targets.findings import Findings
from csperf.targets.job import Job, ProgramOutput

_PART_WITH = {
    **dict.fromkeys(Findings.__struct_fields__, "findings"),
    **dict.fromkeys(ProgramOutput.__struct_fields__, "output"),
    "launchers": "resources",
}
_RENAMED = {"places": "work_dirs"}


class FlatJob(Job):
    """`job.devices` is `job.findings.devices`, and so on, both to read and to set."""

    def __getattr__(self, name: str) -> Any:
        if name in _PART_WITH:
            return getattr(getattr(self, _PART_WITH[name]), name)
        return object.__getattribute__(self, _RENAMED.get(name, name))

    def __setattr__(self, name: str, value: Any) -> None:
        if name in _PART_WITH:
            setattr(getattr(self, _PART_WITH[name]), name, value)
        else:
            object.__setattr__(self, _RENAMED.get(name, name), value)

    def on_release(self, action: Callable[[], None]) -> None:
        self.resources.on_close(action)

    def release(self) -> None:
        self.resources.close()
