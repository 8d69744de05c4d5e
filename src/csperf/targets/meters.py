"""Reads the CPU's counters and energy around a launch, where they can be had."""

import contextlib
from collections.abc import Callable

from csperf.model.errors import MissingError
from csperf.model.health import Check
from csperf.model.metrics import CPU_ENERGY, PEAK_MEMORY, USUAL_COUNTERS
from csperf.model.placement import Activity, Core
from csperf.model.record import Record, Unmeasured
from csperf.model.text import duration
from csperf.system import counters, rapl
from csperf.system.counters import EVENTS, CounterSet
from csperf.system.launcher import Finished, Invocation, Launcher
from csperf.targets.job import Job

# Counters that would lengthen a launch by more than this are left off, unless asked for.
_TOLERABLE_COST = 0.01
# RAPL moves about once a millisecond.
_SHORTEST_FOR_ENERGY_MS = 20


class Metered(Record, frozen=True, gc=False):
    """A launch, its counts, and the joules that the CPUs used meanwhile."""

    finished: Finished
    counts: dict[str, int] | None
    joules: float | None = None
    activity: Activity | None = None


class Meters:
    def __init__(self, job: Job, launcher: Launcher) -> None:
        self._job = job
        self._launcher = launcher
        asked = [choice.name for choice in job.plan.metrics]
        self._is_asked = any(name in EVENTS or name == "ipc" for name in asked)
        self._counters = CounterSet([])
        self._cost_ms = 0.0
        self._is_first = True
        self._rapl: rapl.Rapl | None = None
        try:
            wanted = [*USUAL_COUNTERS, *(name for name in asked if name in EVENTS)]
            self._start_counters(list(dict.fromkeys(wanted)))
        except MissingError as error:
            self._explain("counters", str(error))
        try:
            if not job.plan.energy:
                raise MissingError("Energy was turned off.")
            self._rapl = job.own(rapl.Rapl())
        except MissingError as error:
            self._explain("cpu_energy_j", str(error))
        self._require_a_metric(asked)

    def run(
        self, invocation: Invocation, padding: int, core: Core | None, watched: bool
    ) -> Metered:
        before = self._rapl.joules() if self._rapl else None
        self._launcher.start(invocation, padding, self._counters.events, core)
        activity = self._launcher.watch() if watched else None
        finished = self._launcher.finish(invocation, self._counters.events)
        after = self._rapl.joules() if self._rapl else None
        counts = self._counts(finished)
        wall_ms = finished.usage.wall_ns / 1e6
        if self._is_first and self._counters.names and not self._is_asked:
            self._drop_counters_if_costly(wall_ms)
        self._is_first = False
        joules = after - before if before is not None and after is not None else 0
        if self._rapl and (wall_ms < _SHORTEST_FOR_ENERGY_MS or not joules):
            self._explain(
                "cpu_energy_j", "The energy counter is too coarse for such short launches."
            )
            joules = 0
        return Metered(finished, counts, joules or None, activity)

    def start_shared(
        self, launcher: Launcher, invocation: Invocation, padding: int, core: Core
    ) -> Callable[[], Metered]:
        """Returns what waits for it. Energy cannot be divided among programs that run at once."""
        launcher.start(invocation, padding, self._counters.events, core)

        def finish() -> Metered:
            self._job.resources.launchers.await_all()
            finished = launcher.finish(invocation, self._counters.events)
            return Metered(finished, self._counts(finished))

        return finish

    def _counts(self, finished: Finished) -> dict[str, int] | None:
        counts = self._counters.counts(finished.readings)
        if missed := [name for name in self._counters.names if name not in counts]:
            self._explain(
                "counters",
                f"In some launches {', '.join(missed)} could not be counted on every core that the "
                "program used. On a CPU with several kinds, keep to one with --cpu-affinity.",
            )
        return counts or None

    def _require_a_metric(self, asked: list[str]) -> None:
        """With none that can be measured, there is no point in launching."""
        reasons = {name: reason for name in asked if (reason := self._why_missing(name))}
        messages = [f"--metric {name} cannot be measured. {why}" for name, why in reasons.items()]
        if reasons and len(reasons) == len(asked):
            raise MissingError(f"{messages[0].rstrip('.')}. Or choose another, such as cpu_time")
        for message in messages:
            self._job.warn("metric_unavailable", message)

    def _why_missing(self, metric: str) -> str | None:
        reasons = {gap.field: gap.reason for gap in self._job.findings.unmeasured}
        if metric == CPU_ENERGY.name:
            return reasons.get("cpu_energy_j")
        if metric == PEAK_MEMORY.name and self._launcher.limitation:
            return f"It needs the C launcher, but {self._launcher.limitation}."
        events = (
            {"cpu_cycles", "instruction_count"} if metric == "ipc" else {metric} & EVENTS.keys()
        )
        if events - set(self._counters.names):
            return reasons.get("counters", "This CPU has no such counter.")
        return None

    def _start_counters(self, names: list[str]) -> None:
        if not self._job.plan.counters:
            raise MissingError("Counters were turned off.")
        self._counters = CounterSet(usable_counters(self._launcher, names))
        with_them = self._launcher.launch_cost_ms(self._counters.events)
        self._cost_ms = (with_them or 0.0) - (self._job.findings.launch_cost_ms or 0.0)

    def _drop_counters_if_costly(self, wall_ms: float) -> None:
        # Variants must be treated alike, so the first launch of any decides for all.
        if self._launcher.counters_are_cheap is None:
            self._launcher.counters_are_cheap = self._cost_ms <= _TOLERABLE_COST * wall_ms
        if not self._launcher.counters_are_cheap:
            self._counters = CounterSet([])
            self._explain(
                "counters",
                f"Counters would add {duration(max(self._cost_ms, 0))} to so short a launch; ask "
                "for them with --metric cpu_cycles.",
            )

    def _explain(self, field: str, reason: str) -> None:
        if all(gap.field != field for gap in self._job.findings.unmeasured):
            self._job.findings.unmeasured.append(Unmeasured(field, reason))


def usable_counters(launcher: Launcher, names: list[str]) -> list[str]:
    """Those that open. Raises MissingError with the reason if none counts."""
    if launcher.kind != "native":
        raise MissingError("Counters need the C launcher; install a C compiler.")
    wanted = CounterSet(names)
    readings = launcher.try_events(wanted.events)
    if not any(map(counters.scaled, readings)):
        raise MissingError(counters.refusal(readings) if readings else "`true` is not installed.")
    return wanted.opened(readings)


def meter_checks() -> list[Check]:
    try:
        with contextlib.closing(Launcher()) as launcher:
            counting = Check(
                "counters", True, ", ".join(usable_counters(launcher, [*USUAL_COUNTERS]))
            )
    except MissingError as error:
        counting = _absent("counters", str(error), counters.ALLOW)
    try:
        rapl.Rapl().close()
    except MissingError as error:
        return [counting, _absent("cpu-energy", str(error), rapl.ALLOW)]
    return [counting, Check("cpu-energy", True, "RAPL")]


def _absent(name: str, reason: str, fix: str) -> Check:
    return Check(name, False, reason.partition("; try")[0], fix if fix in reason else None)
