"""The metric table: each quantity is declared once, with its unit, clock and direction."""

import re
from collections.abc import Callable, Iterable, Sequence
from statistics import fmean
from typing import Literal

from msgspec.structs import replace

from csperf.model.launch import Launch, Role
from csperf.model.plan import MetricChoice
from csperf.model.record import Record
from csperf.model.units import conversion, is_time


class Metric(Record, frozen=True):
    name: str
    label: str
    unit: str
    clock: Literal["host", "device"] | None
    read: Callable[[Launch], float | None]
    lower_is_better: bool = True
    self_reported: bool = False
    # Whether it comes from a trace, and so perhaps from a trial's traced launch.
    traced: bool = False
    # Whether it is of the build, so that how the program ran has no bearing on it.
    of_build: bool = False
    # Whether it has no noise, so that one value settles it.
    exact: bool = False

    @property
    def is_time(self) -> bool:
        return is_time(self.unit)

    def in_unit_of(self, *runs: Iterable[Launch]) -> "Metric":
        """A self-reported one with the unit that these launches print, in which it reads them all.

        Where they print several, that is ms for times, and else the first.
        """
        units = dict.fromkeys(unit for launches in runs for unit in self.printed_units(launches))
        if not units:
            return self
        unit = next(iter(units))
        return self.in_unit("ms" if len(units) > 1 and conversion(unit, "ms") else unit)

    def in_unit(self, unit: str) -> "Metric":
        """Only for a self-reported one."""
        return replace(self, unit=unit, read=lambda launch: _reported(launch, self.name, unit))

    def printed_units(self, launches: Iterable[Launch]) -> list[str]:
        """Those of the trials, each once."""
        if not self.self_reported:
            return []
        trials = (x for x in launches if x.role == "trial" and x.timed and x.outcome == "ok")
        units = (x.reported_units.get(self.name) for x in trials if x.reported_units)
        return [unit for unit in dict.fromkeys(units) if unit is not None]

    def unit_conflict(self, launches: Iterable[Launch]) -> str | None:
        """In words, if some of them print it in a unit that cannot be converted into its own."""
        for unit in self.printed_units(launches):
            if conversion(unit, self.unit) is None:
                given, own = (f"in {u}" if u else "with no unit" for u in (unit, self.unit))
                return f"its {self.label} {given}, which cannot be set against one {own}"
        return None

    def series(self, launches: Iterable[Launch], role: Role | None = "trial") -> list[float]:
        """Its values in launch order, for one role or for all. Failed launches never count."""
        read, roles = self.read, ("warmup", "trial") if role is None else (role,)
        return [
            value
            for launch in launches
            if launch.outcome == "ok" and launch.role in roles
            if (value := read(launch)) is not None
        ]

    def replicates(self, launches: Iterable[Launch]) -> list[int | None]:
        """The replicate of each value in its series of trials."""
        trials = (x for x in launches if x.outcome == "ok" and x.role == "trial")
        return [launch.replicate for launch in trials if self.read(launch) is not None]


def _host_time(launch: Launch) -> float | None:
    return launch.wall_time_ms if launch.timed else None


def _cpu_time(launch: Launch) -> float | None:
    if not launch.timed or launch.user_time_ms is None or launch.system_time_ms is None:
        return None
    return launch.user_time_ms + launch.system_time_ms


def _device_time(launch: Launch) -> float | None:
    return launch.trace.time_ms if launch.trace else None


def _peak_memory(launch: Launch) -> float | None:
    return launch.peak_rss_bytes if launch.timed else None


def _cpu_energy(launch: Launch) -> float | None:
    return launch.cpu_energy_j if launch.timed else None


def _count(launch: Launch, name: str) -> float | None:
    return launch.counters.get(name) if launch.timed and launch.counters else None


def _counter(name: str) -> Metric:
    return Metric(name, name.replace("_", " "), "", None, lambda launch: _count(launch, name))


def _ipc(launch: Launch) -> float | None:
    instructions, cycles = _count(launch, "instruction_count"), _count(launch, "cpu_cycles")
    return instructions / cycles if instructions and cycles else None


HOST_TIME = Metric("host_time", "host clock", "ms", "host", _host_time)
DEVICE_TIME = Metric("device_time", "device clock", "ms", "device", _device_time, traced=True)
CPU_TIME = Metric("cpu_time", "CPU time", "ms", "host", _cpu_time)
PEAK_MEMORY = Metric("peak_memory", "peak memory", "bytes", None, _peak_memory)
CPU_ENERGY = Metric("cpu_energy", "CPU energy", "J", None, _cpu_energy)
USUAL_COUNTERS = (
    *("cpu_cycles", "instruction_count", "cache_references", "cache_misses"),
    *("branch_instructions", "branch_mispredictions"),
)
_OTHER_COUNTERS = (
    *("ref_cycles", "frontend_stall_cycles", "l1_cache_misses", "l1_icache_misses"),
    *("dtlb_load_misses", "itlb_load_misses"),
)
COUNTERS = (
    *map(_counter, (*USUAL_COUNTERS, *_OTHER_COUNTERS)),
    Metric("ipc", "instructions per cycle", "", None, _ipc, lower_is_better=False),
)
CODE_SIZE = Metric(
    "code_size", "code size", "bytes", None, lambda x: x.code_size_bytes, of_build=True, exact=True
)
COMPILE_TIME = Metric(
    "compile_time", "compile time", "ms", "host", lambda x: x.compile_time_ms, of_build=True
)
NAMED = {
    metric.name: metric
    for metric in (
        *(HOST_TIME, CPU_TIME, DEVICE_TIME, PEAK_MEMORY, CPU_ENERGY, CODE_SIZE, COMPILE_TIME),
        *COUNTERS,
    )
}
# Those that --explain can divide among functions or kernels.
EXPLAINED_METRICS = (HOST_TIME.name, CPU_TIME.name, DEVICE_TIME.name)
PART_PREFIXES = ("kernel:", "phase:")


def self_reported(name: str, lower_is_better: bool = True) -> Metric:
    """It reads each number as it was printed, until `in_unit_of` gives it a unit."""

    def read(launch: Launch) -> float | None:
        return _reported(launch, name, None)

    label = f"{name} (self-reported)"
    return Metric(name, label, "", None, read, lower_is_better, self_reported=True)


def _reported(launch: Launch, name: str, into: str | None) -> float | None:
    value = launch.reported.get(name) if launch.timed and launch.reported else None
    if value is None or into is None:
        return value
    factor = conversion((launch.reported_units or {}).get(name, into), into)
    return None if factor is None else value * factor


def _kernel(name: str) -> Metric:
    """A C++ kernel also answers to its name without its return type and parameters."""
    pattern = re.compile(rf"(?:.* |.*::)?{re.escape(name)}(?:[<(].*)?")

    def read(launch: Launch) -> float | None:
        kernels = launch.trace.kernels if launch.trace else ()
        return sum(k.total_ms for k in kernels if pattern.fullmatch(k.name)) or None

    return Metric(f"kernel:{name}", f"time of the kernel {name}", "ms", "device", read, traced=True)


def _phase(name: str) -> Metric:
    def read(launch: Launch) -> float | None:
        phases = launch.trace.phases if launch.trace and not launch.trace.dropped_records else ()
        return next((phase.total_ms for phase in phases if phase.name == name), None)

    return Metric(f"phase:{name}", f"time of the phase {name}", "ms", "host", read, traced=True)


def grows_with_length(metric: Metric) -> bool:
    """Whether a program that runs for longer has more of it."""
    is_level = metric.unit == "bytes" or not metric.lower_is_better
    return not (is_level or metric.self_reported or metric.of_build)


def of_benchmark(metric: Metric, name: str, is_manual: bool = False) -> Metric:
    """The host time or the CPU time of one iteration of a benchmark inside the program."""
    is_cpu = metric.name == CPU_TIME.name

    def read(launch: Launch) -> float | None:
        sample = launch.benchmarks.get(name) if launch.benchmarks else None
        return None if sample is None else sample.cpu_ms if is_cpu else sample.real_ms

    if is_manual and not is_cpu:
        label = f"manual time in {name}"
        return replace(metric, label=label, read=read, clock=None, self_reported=True)
    return replace(metric, label=f"{metric.label} in {name}", read=read)


def metric_for(choice: MetricChoice) -> Metric:
    if choice.pattern is not None:
        return self_reported(choice.name, not choice.higher_is_better)
    kind, _, name = choice.name.partition(":")
    return NAMED.get(choice.name) or (_kernel if kind == "kernel" else _phase)(name)


def is_exact(name: str, unit: str) -> bool:
    """For a stored result. A number that a program prints may have the same name."""
    return (name, unit) == (CODE_SIZE.name, CODE_SIZE.unit)


def change_word(name: str, unit: str, rises: bool) -> str:
    """What a candidate is, if its value of that metric is the higher or the lower one."""
    if is_exact(name, unit):
        return ("smaller", "larger")[rises]
    return (("faster", "slower") if is_time(unit) else ("lower", "higher"))[rises]


def are_exact(choices: Sequence[MetricChoice]) -> bool:
    """Whether one round settles them all."""
    return bool(choices) and all(metric_for(choice).exact for choice in choices)


def metrics_to_judge(choices: Sequence[MetricChoice], on_devices: bool) -> list[Metric]:
    """By default both clocks where all have both: start-up can hide a kernel twice as slow."""
    return list(map(metric_for, choices)) or (
        [DEVICE_TIME, HOST_TIME] if on_devices else [HOST_TIME]
    )


def mean_of_all(values: Sequence[float | None]) -> float | None:
    """None unless every launch has the figure."""
    known = [value for value in values if value is not None]
    return fmean(known) if known and len(known) == len(values) else None
