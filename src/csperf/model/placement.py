"""Where the launches of a comparison's rounds run."""

from typing import Literal

from csperf.model.record import Count, Record

Placement = Literal["free", "same-core", "shared-core"]
PlacementChoice = Literal["auto", "free", "same-core", "shared-core"]


class Core(Record, frozen=True):
    """The CPU on which a launch starts.

    Unless it is `confined`, it keeps all that it may use, and gets an idle one if this is busy.
    """

    number: Count
    confined: bool


class Activity(Record, frozen=True, kw_only=True):
    """What a launch's threads were doing, from `samples` readings of their states.

    The shares are of the time in which one or more, and two or more, ran or were ready to.
    Unlike CPU time, they do not fall when other programs hold the cores.
    """

    samples: Count
    running_share: float
    parallel_share: float


class ToSettle(Record, frozen=True, kw_only=True):
    """What an open result would take if its ratio stayed as it is. `rounds` are in all."""

    more_seconds: float
    rounds: Count
    shared_core_suits: bool
