"""Whether two kernels gave the same answer, from how each stood against the expected one."""

from collections.abc import Sequence

from csperf.model.comparison import Parity
from csperf.model.reference import ReferenceCheck

# The `source` of a mismatch, whose detail then names the variant that is wrong.
BY_REFERENCE = "reference"


def reference_parity(
    names: Sequence[str], first: ReferenceCheck | None, second: ReferenceCheck | None
) -> Parity | None:
    """None if the checks do not settle it, as when they expected different values."""
    for name, check in zip(names, (first, second), strict=True):
        if check and check.outcome == "mismatch":
            detail = f"{name}: {check.detail}"
            return Parity(outcome="mismatch", source=BY_REFERENCE, detail=detail)
    if first is None or second is None:
        return None
    if [it.sha256 for it in first.buffers] != [it.sha256 for it in second.buffers]:
        return None
    if weak := next((it for it in (first, second) if it.outcome == "unchecked"), None):
        return Parity(outcome="unchecked", source=BY_REFERENCE, detail=weak.detail)
    return Parity(
        outcome="match",
        # The longer one also has a tolerance that only that kernel needed.
        detail=max(first.detail, second.detail, key=len),
        compared_tokens=sum(buffer.values for buffer in first.buffers),
    )
