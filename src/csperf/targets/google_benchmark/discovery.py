"""Lists a program's benchmarks, and launches each to learn whether it runs and how fast."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from msgspec.structs import replace

from csperf.model.errors import LaunchError
from csperf.model.run_record import Benchmark
from csperf.model.secrets import Secrets
from csperf.model.text import first_few
from csperf.system.launcher import Finished
from csperf.targets.google_benchmark.pacing import LONG_S, SHORT_S, Pace
from csperf.targets.google_benchmark.program import OR_WHOLE, Program, matched_nothing
from csperf.targets.google_benchmark.rare_costs import Probe, costlier_when_long
from csperf.targets.google_benchmark.report import Result, Timed, Untimed


@dataclass
class Selection:
    """What the filter for one listed name selects: one benchmark, or several that share the name.

    Their own names are made distinct. It has no `pace` if none of them gave a time.
    """

    listed: str
    benchmarks: list[Benchmark]
    pace: Pace | None
    is_parallel: bool


def discover(program: Program, secrets: Secrets) -> list[Selection]:
    lines = Counter(program.listing(program.flags.filter or "."))
    found: list[Selection] = []
    names: set[str] = set()
    unmatched: list[str] = []
    for listed, count in lines.items():
        finished = program.time(listed, program.seconds(SHORT_S), 1, warms_up=True)
        if matched_nothing(finished):
            unmatched += [listed] * count
            continue
        results = _results(program, listed, finished)
        free = _free_names(storable(listed, secrets), names, lines.keys() - {listed})
        benchmarks = [_benchmark(next(free), listed, result, secrets) for result in results]
        names.update(benchmark.name for benchmark in benchmarks)
        timed = [result for result in results if isinstance(result, Timed)]
        pace = _pace(program, timed, finished) if timed else None
        found.append(Selection(listed, benchmarks, pace, _is_parallel(timed, finished)))
    # What the program prints of its own is no benchmark, and it prints as much when it lists none.
    if unmatched and len(unmatched) > len(program.listing("^$")):
        raise LaunchError(
            f"it lists {unmatched[-1]!r}, but no filter selects that; rename it, {OR_WHOLE}"
        )
    if not found:
        raise LaunchError(_none_listed(program))
    _lengthen(program, found)
    return found


def _none_listed(program: Program) -> str:
    every = Counter(program.listing(".")) - Counter(program.listing("^$"))
    if not (program.flags.filter and every):
        return f"the program lists no benchmark; register one, {OR_WHOLE}"
    return f"no benchmark matches {program.flags.filter}; choose among {first_few(every)}"


def storable(text: str, secrets: Secrets) -> str:
    return secrets.in_message(os.fsencode(text).decode(errors="replace"))


def _results(program: Program, listed: str, finished: Finished) -> Sequence[Result]:
    """One that crashes costs the others nothing."""
    if finished.outcome != "ok":
        return [Untimed("error", f"it {program.ending(finished)}")]
    return program.results(listed, finished)


def _free_names(name: str, *taken: set[str]) -> Iterator[str]:
    number = 0
    while number := number + 1:
        free = name if number == 1 else f"{name} #{number}"
        if not any(free in names for names in taken):
            yield free


def _benchmark(name: str, listed: str, result: Result, secrets: Secrets) -> Benchmark:
    benchmark = Benchmark(name=name, manual_time="/manual_time" in listed)
    if isinstance(result, Timed):
        return benchmark
    return replace(benchmark, outcome=result.outcome, message=storable(result.message, secrets))


def _is_parallel(timed: Sequence[Timed], finished: Finished) -> bool:
    has_threads = any(result.threads > 1 for result in timed)
    return has_threads or _cpu_s(finished) > 1.1 * finished.usage.wall_ns / 1e9


def _pace(program: Program, timed: Sequence[Timed], finished: Finished) -> Pace:
    launch_s = min(_cpu_s(finished), finished.usage.wall_ns / 1e9)
    return Pace.usual(_slowest(timed).iteration_s, launch_s, program.flags)


def _lengthen(program: Program, selections: Sequence[Selection]) -> None:
    """Those with a cost that a short repetition would miss."""
    short = {it.listed: it for it in selections if it.pace and it.pace.is_short}
    for listed, long in costlier_when_long(list(short), partial(_probe, program)).items():
        count, repetitions = LONG_S / long.iteration_s, program.flags.repetitions or 1
        short[listed].pace = Pace.of(long.iteration_s, count, repetitions, needs_length=True)


def _probe(program: Program, listed: str, seconds: float, repetitions: int) -> Probe | None:
    finished = program.time(listed, program.seconds(seconds), repetitions, warms_up=True)
    timed = [it for it in _results(program, listed, finished) if isinstance(it, Timed)]
    return Probe(_slowest(timed), finished.usage.involuntary_switches > 1) if timed else None


def _slowest(timed: Sequence[Timed]) -> Timed:
    """Benchmarks of one name run together, so it decides."""
    return max(timed, key=lambda result: result.iteration_s)


def _cpu_s(finished: Finished) -> float:
    return (finished.usage.user_us + finished.usage.system_us) / 1e6
