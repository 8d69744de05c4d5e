"""Takes the verdicts out of a comparison that cannot back them."""

import msgspec

from csperf.model.comparison import Comparison, Pair
from csperf.model.errors import ExitCode

SAMPLES_NOT_STORED = "The samples could not be stored"


def without_verdicts(comparison: Comparison, because: str) -> Comparison:
    def unjudged(pair: Pair) -> Pair:
        return msgspec.structs.replace(
            pair,
            ratio=None,
            ratio_ci=None,
            verdict="invalid",
            flaw="failed",
            gate=None,
            caveats=(),
            functions=(),
            explanation=None,
            statement=f"{because}, so there is no speed claim.",
        )

    return msgspec.structs.replace(
        comparison,
        exit_code=comparison.exit_code or ExitCode.FAILED.value,
        comparisons=tuple(map(unjudged, comparison.comparisons)),
        sweep=None,
        geomeans=(),
        to_settle=None,
    )
