"""The raw samples: one record for every launch."""

from typing import Literal

from csperf.model.placement import Activity, Core
from csperf.model.record import Count, Milliseconds, Record, Sha256
from csperf.model.trace import TraceDigest

Role = Literal["warmup", "trial"]
LaunchOutcome = Literal["ok", "exit", "signal", "timeout"]


class Extent(Record, frozen=True):
    """A range of bytes in one of the folder's files."""

    file: str
    offset: Count
    size: Count


class Output(Record, frozen=True):
    """What a launch wrote to one stream. Size and hash cover all of it; the log is capped.

    If it is `concealed`, they are of the text with placeholders for its secrets. The hash of a
    truncated output is always that of the true text.
    """

    size_bytes: Count
    sha256: Sha256
    truncated: bool
    log: Extent | None
    concealed: bool = False


class Readback(Record, frozen=True):
    """A buffer copied back after a kernel. `first_value` is null if it is not finite."""

    argument: Count
    sha256: Sha256
    first_value: int | float | None
    host_time_ms: Milliseconds


class BenchmarkSample(Record, frozen=True, kw_only=True, gc=False):
    """The time of one iteration, as a harness reported it: the least of a process's repetitions.

    With threads it is their median. `iterations` is of one repetition, over all threads. It is null
    if only aggregates were given.
    """

    real_ms: Milliseconds
    cpu_ms: Milliseconds
    iterations: Count | None
    label: str | None = None


class Launch(Record, frozen=True, kw_only=True, gc=False):
    """One start of the program or kernel.

    `timed` is false for a traced launch, whose host time includes tracing and is never reported.
    It is also false for one that `shared` its core with other variants, which stretches its times.
    `stdout` and `stderr` are positions in the run's `outputs`; null means nothing was written.
    """

    role: Role
    timed: bool = True
    demoted: bool = False
    outcome: LaunchOutcome = "ok"
    start_ns: Count = 0
    wall_time_ms: Milliseconds
    user_time_ms: Milliseconds | None = None
    system_time_ms: Milliseconds | None = None
    peak_rss_bytes: Count | None = None
    minor_faults: Count | None = None
    major_faults: Count | None = None
    voluntary_switches: Count | None = None
    involuntary_switches: Count | None = None
    exit_code: int | None = None
    signal: int | None = None
    leftover_processes: Count = 0
    env_padding_bytes: Count | None = None
    stdout: Count | None = None
    stderr: Count | None = None
    trace: TraceDigest | None = None
    trace_records: Extent | None = None
    readbacks: tuple[Readback, ...] = ()
    counters: dict[str, Count] | None = None
    cpu_energy_j: float | None = None
    reported: dict[str, float] | None = None
    # The unit of each of those, or "" for none. Null in folders that kept no units.
    reported_units: dict[str, str] | None = None
    # Launches with one number share their luck, as those from one process do.
    replicate: Count | None = None
    # For a function, how many calls were timed. The times are per call.
    calls: Count | None = None
    # The code layout that it ran in; null or 0 as linked.
    layout: Count | None = None
    # Null if the scheduler chose.
    core: Core | None = None
    shared: bool = False
    # Only of a launch that was watched, as a comparison's warm-ups are.
    activity: Activity | None = None
    # Only under the --metric of that name: of the program as linked, and of a fresh build of it.
    code_size_bytes: Count | None = None
    compile_time_ms: Milliseconds | None = None
    # Under a harness, by name, each from a process of its own. The times above are then their
    # geometric means.
    benchmarks: dict[str, BenchmarkSample] | None = None
