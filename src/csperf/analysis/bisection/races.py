"""What a bisection keeps of each comparison."""

from csperf.model.bisection import Race, Stage
from csperf.model.comparison import Comparison
from csperf.model.errors import ExitCode, UsageError, WrongAnswerError
from csperf.model.record import Notice

_MOST_NAMED = 10


def race_of(stage: Stage, commits: tuple[str, ...], folder: str, comparison: Comparison) -> Race:
    error, exit_code = _flaw(comparison, len(commits) - 1) or (None, ExitCode.DONE)
    return Race(
        stage=stage,
        commits=commits,
        folder=folder,
        comparisons=comparison.comparisons,
        error=error,
        exit_code=int(exit_code),
        warnings=comparison.warnings,
    )


def _flaw(comparison: Comparison, count: int) -> tuple[Notice, int] | None:
    pairs, exit_code = comparison.comparisons, comparison.exit_code or ExitCode.FAILED
    if comparison.error:
        return comparison.error, exit_code
    if len(pairs) > count:
        largest_first = sorted(pairs, key=lambda pair: -(pair.ratio or 0))
        listed = "".join(
            f"\n  {pair.benchmark}: {pair.verdict}{f', {pair.ratio:.3f}' if pair.ratio else ''}"
            for pair in largest_first[:_MOST_NAMED]
        )
        message = f"the program has several benchmarks; choose one with --benchmark{listed}"
        return Notice(UsageError.code, message), ExitCode.USAGE
    for pair in pairs:
        if pair.output_parity == "mismatch":
            message = (
                f"{pair.candidate} gives another answer than {pair.baseline} "
                f"({pair.output.detail}); if that is meant, add --ignore-output or "
                "--no-check-output"
            )
            return Notice(WrongAnswerError.code, message), ExitCode.OUTPUTS_DIFFER
        if pair.ratio is None:
            return Notice(pair.flaw or "failed", pair.statement.rstrip(".")), exit_code
    if len(pairs) < count:
        return Notice("failed", "one of the commits does not have the benchmark"), exit_code
    return None
