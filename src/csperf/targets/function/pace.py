"""How many calls make one sample, and how many samples one process gives."""

from csperf.model.limits import FEWEST_REPLICATES
from csperf.model.record import Record

_SAMPLE_NS = 5e6
# New arguments for each call can cost far more than the calls.
_MOST_MAKING_NS = 20e6
_LEAD_IN_NS = 1e6
_LONGEST_UNTIMED_NS = 50e6
_MOST_UNTIMED_BYTES = 64 << 20
# A batch's arguments are made together, and must still be in the cache when their turn comes.
_BATCH_BYTES = 256 << 10
_GPU_BATCH_BYTES = 8 << 20
_USUAL_TRIALS_PER_PROCESS = 3
_PROCESSES_OF_ONE_LENGTH = 20
FEWEST_ROUNDS = FEWEST_REPLICATES * _USUAL_TRIALS_PER_PROCESS


class Pace(Record, frozen=True):
    """A sample is `calls` calls, with the clock read around each `batch` of them.

    `lead_in` untimed calls come first, since the worker and its threads have just been woken.
    With `leads_batches`, one or two more come before each batch.
    """

    calls: int = 1
    batch: int = 1
    lead_in: int = 0
    leads_batches: bool = False

    def is_close_to(self, other: "Pace") -> bool:
        return max(self.calls, other.calls) <= 2 * min(self.calls, other.calls)


def pace_for(
    call_ns: float, making_ns: float, argument_bytes: int, on_gpu: bool, is_cold: bool
) -> Pace:
    """The first three are for one call."""
    call_ns, making_ns = max(call_ns, 1), max(making_ns, 1)
    calls = max(1, int(min(_SAMPLE_NS / call_ns, _MOST_MAKING_NS / making_ns)))
    if is_cold:
        return Pace(calls)
    room = _GPU_BATCH_BYTES if on_gpu else _BATCH_BYTES
    batch = max(1, min(calls, room // argument_bytes if argument_bytes else calls))
    lead_in = int(calls * _LEAD_IN_NS / _SAMPLE_NS)
    is_cheap = call_ns < _LONGEST_UNTIMED_NS and argument_bytes < _MOST_UNTIMED_BYTES
    return Pace(calls, batch, lead_in, leads_batches=is_cheap)


def trials_in_process(process: int, repeat: int) -> int:
    """Few trials are spread over enough processes for an interval. A long run starts fewer."""
    at_first = max(1, min(_USUAL_TRIALS_PER_PROCESS, repeat // FEWEST_REPLICATES))
    return at_first * (1 + process // _PROCESSES_OF_ONE_LENGTH)
