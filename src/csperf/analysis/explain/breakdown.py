"""One pair's time, function by function."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from msgspec.structs import replace

from csperf.analysis.explain.changes import FEWEST_ROUNDS, function_changes
from csperf.analysis.explain.inlining import Gain, Inlining, fold_inlined
from csperf.analysis.explain.shares import Shares, kernel_shares, sampled_shares, traced_trials
from csperf.analysis.explain.totals import Total, running_and_waiting, whole_of
from csperf.model.comparison import Pair
from csperf.model.explanation import FunctionChange, Sampler
from csperf.model.function_samples import WAITING, Profile, Symbol
from csperf.model.launch import Launch
from csperf.model.metrics import CPU_TIME, DEVICE_TIME

UNNAMED_PROGRAM = Symbol("[stripped program]", "unnamed")
# The part of the error level that goes to the waiting time.
_FOR_WAITING = 0.1
# Of a change, for its caller to be given; and of the time, for a stripped file to be the program.
_MOST = 0.5


class VariantEvidence(NamedTuple):
    launches: Sequence[Launch]
    profiles: Sequence[Profile] = ()

    def profile(self, benchmark: str | None) -> Profile | None:
        return next((it for it in self.profiles if it.benchmark == benchmark), None)


@dataclass(frozen=True)
class Breakdown:
    """`changes` are of all that was tested, largest first. The `shares` are of `running`.

    Each tuple of two has the baseline's and the candidate's. `inlinings` are listed under the
    variant that inlines.
    """

    sampler: Sampler
    whole: Total
    running: Total
    shares: tuple[Shares, Shares]
    changes: Sequence[FunctionChange]
    inlinings: tuple[Sequence[Inlining], Sequence[Inlining]] = ((), ())
    profiles: Sequence[Profile] = ()

    @property
    def rounds(self) -> int:
        return len(self.shares[0].labels)


def why_not_sampled(pair: Pair) -> str | None:
    if pair.verdict == "invalid":
        return "the verdict is invalid"
    # What --setup made may be the same while the data and the scripts beside it differ.
    has_other_cause = "unchanged_binary" in pair.caveats and pair.verdict in ("faster", "slower")
    if pair.identical_builds and not has_other_cause:
        return "both variants are the same program"
    return None if whole_of(pair) else "there were too few rounds for a verdict"


def breakdown_of(
    pair: Pair, evidence: Mapping[str, VariantEvidence], level: float
) -> Breakdown | str:
    """Or why there is none. `level` is the chance that any function's interval misses."""
    if (reason := why_not_sampled(pair)) or not (whole := whole_of(pair)):
        return reason or ""
    both = evidence[pair.baseline], evidence[pair.candidate]
    if pair.metric == DEVICE_TIME.name:
        return _by_kernel([traced_trials(it.launches) for it in both], whole, level)
    profiles = []
    for name, variant in zip((pair.baseline, pair.candidate), both, strict=True):
        profile = variant.profile(pair.benchmark)
        if profile and profile.failure:
            return f"{name} could not be sampled: {profile.failure}"
        profiles += [profile] if profile else []
    if len(profiles) < len(both) and pair.benchmark:
        return "only the benchmarks that changed most are sampled; pick it with --benchmark_filter"
    if len(profiles) < len(both) or min(len(it.launches) for it in profiles) < FEWEST_ROUNDS:
        return "the sampling did not finish"
    if (profiles[0].sampler == "python") != (profiles[1].sampler == "python"):
        return "a Python function and a program have no functions in common"
    return _by_function(pair, profiles, whole, level)


def _by_kernel(trials: Sequence[Sequence[Launch]], whole: Total, level: float) -> Breakdown | str:
    if (rounds := min(map(len, trials))) < FEWEST_ROUNDS:
        return f"it takes {FEWEST_ROUNDS} traced rounds to tell kernels apart"
    first, second = (kernel_shares(launches[:rounds]) for launches in trials)
    changes = function_changes(first, second, whole, level)
    return Breakdown("trace", whole, whole, (first, second), _largest_first([*changes.values()]))


def _by_function(
    pair: Pair,
    profiles: Sequence[Profile],
    whole: Total,
    level: float,
) -> Breakdown | str:
    sampler, is_cpu_time = profiles[0].sampler or "perf_event", pair.metric == CPU_TIME.name
    if is_cpu_time and any(profile.has_unreaped_child for profile in profiles):
        return "the CPU time leaves out a child that nothing waits for; try --metric host_time"
    rounds = min(len(profile.launches) for profile in profiles)
    first, second = (sampled_shares(profile, rounds, is_cpu_time) for profile in profiles)
    first, second = _matched(first, second, profiles)
    running, rows = whole, []
    # Python's samples are taken while it waits too.
    has_waiting = not is_cpu_time and sampler != "python"
    if has_waiting:
        parts = running_and_waiting(whole, profiles, level * _FOR_WAITING, bool(pair.benchmark))
        if parts is None:
            return "threads switched too often to tell running from waiting; try --metric cpu_time"
        running, level = parts[0], level * (1 - _FOR_WAITING)
        rows.append(_waiting(parts[1]))
    changes = function_changes(first, second, running, level)
    in_first: list[Inlining] = []
    in_second: list[Inlining] = []
    if sampler != "python":
        gains = {
            name: Gain(it.change_ci_ms[0], it.change_ms, it.change_ci_ms[1])
            for name, it in changes.items()
        }
        losses = {name: Gain(*(-ms for ms in reversed(gain))) for name, gain in gains.items()}
        (first, in_second), (second, in_first) = (
            fold_inlined(first, second, running.baseline_ms, gains, profiles[1].inlined),
            fold_inlined(second, first, running.candidate_ms, losses, profiles[0].inlined),
        )
        changes = function_changes(first, second, running, level)
    for change in changes.values():
        inlinings = (it for it in (*in_first, *in_second) if it.caller == change.name)
        inlined = tuple(callee for it in inlinings for callee in it.callees)
        rows.append(replace(change, inlined=inlined, caller=_caller(change, first, second)))
    shares, ordered = (first, second), _largest_first(rows)
    return Breakdown(sampler, whole, running, shares, ordered, (in_first, in_second), profiles)


def _matched(first: Shares, second: Shares, profiles: Sequence[Profile]) -> tuple[Shares, Shares]:
    """Gives one name to what differs only in its name: two stripped programs, or two entries."""
    before, after = (profile.entry for profile in profiles)
    if before and after and before not in second.symbols and after not in first.symbols:
        return first.renamed({before: second.symbols.get(after, Symbol(after))}), second
    own = [
        {
            name: UNNAMED_PROGRAM
            for name, symbol in ours.symbols.items()
            if symbol.kind == "unnamed" and _is_of_a_program(symbol)
            if name not in theirs.symbols
        }
        for ours, theirs in ((first, second), (second, first))
    ]
    if not all(own):
        own = _beside_stripped(first, second) or _beside_stripped(second, first)[::-1]
    return (first.renamed(own[0]), second.renamed(own[1])) if own else (first, second)


def _beside_stripped(ours: Shares, theirs: Shares) -> list[dict[str, Symbol]]:
    """New names for each if only our program is stripped, or their functions would seem gone."""
    with_names = {it.module for it in ours.symbols.values() if it.kind == "function"}
    for name, symbol in ours.symbols.items():
        if _is_of_a_program(symbol) and symbol.module not in with_names:
            shared = {it.module for it in ours.symbols.values()} - {symbol.module}
            programs = filter(_is_of_a_program, theirs.symbols.values())
            own = [it for it in programs if it.module not in shared]
            if ours.of(name).mean() > _MOST and any(it.kind == "function" for it in own):
                return [{name: UNNAMED_PROGRAM}, {it.name: UNNAMED_PROGRAM for it in own}]
    return []


def _is_of_a_program(symbol: Symbol) -> bool:
    return symbol.module is not None and ".so" not in symbol.module


def _waiting(total: Total) -> FunctionChange:
    low, high = (end - total.baseline_ms for end in total.candidate_ci_ms)
    return FunctionChange(
        name=WAITING.name,
        baseline_ms=total.baseline_ms,
        candidate_ms=total.candidate_ms,
        change_ci_ms=(low, high),
        kind=WAITING.kind,
    )


def _caller(change: FunctionChange, first: Shares, second: Shares) -> str | None:
    symbol = second.symbols.get(change.name) or first.symbols[change.name]
    if not (symbol.is_library or symbol.kind == "unnamed") or not change.change_ms:
        return None
    under: defaultdict[str | None, float] = defaultdict(float)
    for shares, time_ms in ((first, -change.baseline_ms), (second, change.candidate_ms)):
        stacks = {it: weight for it, weight in shares.stacks.items() if it[-1] == change.name}
        total = sum(stacks.values())
        for frames, weight in stacks.items():
            symbols = (shares.symbols[name] for name in reversed(frames))
            own = (it.name for it in symbols if it.kind == "function" and not it.is_library)
            under[next(own, None)] += time_ms * weight / total / change.change_ms
    return max((it for it in under if under[it] > _MOST), key=under.__getitem__, default=None)


def _largest_first(changes: Sequence[FunctionChange]) -> list[FunctionChange]:
    return sorted(changes, key=lambda change: (-abs(change.change_ms), change.name))
