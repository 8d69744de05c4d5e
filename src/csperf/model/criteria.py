"""What variants and their answers are judged by."""

from typing import Literal

from csperf.model.placement import PlacementChoice
from csperf.model.record import Count, Record

DEFAULT_THRESHOLD = 0.01
DEFAULT_CONFIDENCE = 0.95
DEFAULT_MAX_ROUNDS = 200
DEFAULT_MAX_TIME_S = 30.0
DEFAULT_RTOL = 1e-5
DEFAULT_ATOL = 1e-8
# Medians taken ten seconds apart differ by this one time in twenty: on the calmer recordings of
# shared machines, and on the worst.
DEFAULT_DRIFT = 0.25
WORST_RECORDED_DRIFT = 0.7

Flaw = Literal["failed", "unproven", "mismatch", "no_ratio"]
# Why a verdict is invalid: the pair's `flaw`, and the start of its statement.
InvalidReason = tuple[Flaw, str]


class Criteria(Record, frozen=True, kw_only=True):
    """Shares are fractions: 0.01 for 1%. `max_rounds` is null when the rounds are fixed."""

    threshold: float = DEFAULT_THRESHOLD
    confidence: float = DEFAULT_CONFIDENCE
    max_rounds: Count | None = DEFAULT_MAX_ROUNDS
    fail_above: float | None = None
    strict: bool = False
    drift: float | None = None
    placement: PlacementChoice = "auto"
    layouts: Count | Literal["auto"] = "auto"
    explain: bool = False


class OutputRules(Record, frozen=True, kw_only=True):
    """`check` is null to let the variants decide whether a mismatch is an error.

    Whole numbers are allowed only a tolerance that was given.
    """

    check: bool | None = None
    rtol: float = DEFAULT_RTOL
    atol: float = DEFAULT_ATOL
    ignore: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    rtol_given: bool = False
    atol_given: bool = False
    extra_inputs: bool = True

    @property
    def has_tolerances(self) -> bool:
        return self.rtol_given or self.atol_given or bool(self.ignore)

    @classmethod
    def of(cls, rtol: float | None, atol: float | None, ignore: tuple[str, ...]) -> "OutputRules":
        return cls(
            rtol=DEFAULT_RTOL if rtol is None else rtol,
            atol=DEFAULT_ATOL if atol is None else atol,
            ignore=ignore,
            rtol_given=rtol is not None,
            atol_given=atol is not None,
        )
