"""The [slurm] table of a suite's file."""

from typing import Annotated

import msgspec

from csperf.model.record import Count, Record

SlurmWord = Annotated[str, msgspec.Meta(pattern=r"^[\w.,:&|*()\[\]+=-]+$")]
Positive = Annotated[int, msgspec.Meta(ge=1)]


class Slurm(Record, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """What each task asks for. A `time_limit` is minutes, `2h` or `01:30:00`."""

    partition: SlurmWord | None = None
    gpus: Count | SlurmWord | None = None
    time_limit: Positive | str | None = None
    exclusive: bool | None = None
    cpus: Positive | None = None
    memory: SlurmWord | None = None
    account: SlurmWord | None = None
    qos: SlurmWord | None = None
    constraint: SlurmWord | None = None
    max_parallel: Positive = 256
