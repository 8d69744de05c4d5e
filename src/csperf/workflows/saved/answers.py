"""Compares the answers of two saved runs, as far as their folders hold them."""

from collections import defaultdict
from collections.abc import Sequence

from csperf.analysis.own_paths import own_paths
from csperf.analysis.parity import enforced, output_parity
from csperf.analysis.reference_parity import reference_parity
from csperf.model.answers import EXIT_CODE, STDERR, STDOUT, Answer, Answers, readback_name
from csperf.model.comparison import Parity
from csperf.model.criteria import OutputRules
from csperf.model.errors import UsageError
from csperf.store.saved import SavedRun

_FUNCTION_UNCHECKED = Parity(
    outcome="unchecked", detail="a folder holds no answers of a function; `compare` checks them"
)


def saved_parity(
    baseline: SavedRun, candidate: SavedRun, rules: OutputRules, patterns: Sequence[str] = ()
) -> Parity:
    """`patterns` are those of metrics that are judged besides the runs' own."""
    if rules.check is False:
        return Parity(outcome="unchecked", detail="--no-check-output was given")
    if baseline.folder is None or candidate.folder is None:
        if rules.check:
            raise UsageError("--check-output needs the outputs, which only artifact folders hold")
        return Parity(outcome="unchecked", detail="only an artifact folder holds the outputs")
    runs = (baseline.run, candidate.run)
    if any(run.plan.function for run in runs):
        return enforced(_FUNCTION_UNCHECKED, rules, False)
    names = baseline.name, candidate.name
    if parity := reference_parity(names, baseline.run.answer, candidate.run.answer):
        return enforced(parity, rules, is_same_work=True)
    own = [choice.pattern for run in runs for choice in run.plan.metrics if choice.pattern]
    parity = output_parity(
        _answers(baseline),
        _answers(candidate),
        rules,
        list(dict.fromkeys((*patterns, *own))),
        [path for run in runs for path in own_paths(run.plan, run.executable, run.layouts)],
    )
    is_same_work = len({run.plan.workload(run.inputs) for run in runs}) == 1
    # With one launch of a run, a printed timing cannot be told from a result.
    can_mask = all(len(run.launches) > 1 for run in runs)
    return enforced(parity, rules, is_same_work and can_mask)


def _answers(saved: SavedRun) -> Answers:
    run = saved.run
    answers: Answers = defaultdict(Answer)

    def add_stream(name: str, position: int | None) -> None:
        sha256 = "" if position is None else run.outputs[position].sha256
        is_new = answers[name].versions.get(sha256) is None
        is_whole = position is None or not run.outputs[position].truncated
        answers[name].add(sha256, saved.output(position) if is_new and is_whole else None)

    for launch in (launch for launch in run.launches if launch.outcome == "ok"):
        add_stream(STDOUT, launch.stdout)
        if launch.timed and run.kernel is None:
            add_stream(STDERR, launch.stderr)
        if run.plan.ok_exit:
            answers[EXIT_CODE].add(str(launch.exit_code), None)
        for order, readback in enumerate(launch.readbacks, 1):
            answer, content = answers[readback_name(order)], None
            # Only the first launch's is saved.
            file = (
                None
                if answer.launches
                else saved.path(f"readback/argument-{readback.argument}.npy")
            )
            if file and file.is_file():
                content = file.read_bytes()
            is_reset = run.answer or (run.plan.kernel and run.plan.kernel.reset_buffers)
            answer.cumulative = not is_reset
            answer.add(readback.sha256, content)
    return answers
