"""Reads a comparison that csperf never sealed."""

from pathlib import Path

from msgspec.structs import replace

from csperf.analysis.differences import differences
from csperf.analysis.paired_test import PairedTest, VariantSamples
from csperf.analysis.placement import resolved_placement
from csperf.analysis.shared_core import for_placement, of_shared_launches
from csperf.model.comparison import Comparison, Exclusion, Parity
from csperf.model.errors import ExitCode, StorageError
from csperf.model.metrics import HOST_TIME, metrics_to_judge
from csperf.store.journal import Outline
from csperf.store.saved import Loaded
from csperf.workflows.compare.comparing import variant_of
from csperf.workflows.run.recovering import KILLED, holds_a_run, open_any_run

# The answers are compared in memory, so a kill leaves nothing to show that they were the same.
_NOT_COMPARED = Parity(outcome="unchecked", detail="csperf was killed before it had compared them")
_NO_CLAIM = "The comparison was interrupted before its answers were checked, so there is no claim"


def killed_comparison(folder: Path, outline: Outline) -> Loaded:
    """It has every finished launch, and no verdict."""
    found = (open_any_run(path) for path in sorted(folder.iterdir()) if holds_a_run(path))
    by_name = {saved.name: saved for saved in found}
    named = {*outline.axes, *(name for pair in outline.matches for name in pair)}
    if missing := named - by_name.keys():
        raise StorageError(f"{folder} lacks the folder of {min(missing)}; fetch it again")
    # One that was saved before the kill is `ok`, but its answer was never accepted.
    exclusion = Exclusion("its comparison was interrupted before it was saved")
    runs = tuple(
        replace(saved, exclusion=exclusion) if saved.run.status == "ok" else saved
        for saved in map(by_name.__getitem__, outline.axes)
    )
    on_devices = all(saved.run.proof.outcome != "not_applicable" for saved in runs)
    metrics = metrics_to_judge(runs[0].run.plan.metrics, on_devices)
    samples = {s.name: VariantSamples(s.name, s.run.launches, ("failed", _NO_CLAIM)) for s in runs}
    choice = outline.criteria.placement
    counted = of_shared_launches(HOST_TIME) if choice == "shared-core" else HOST_TIME
    level = 1 - outline.criteria.confidence
    comparison = Comparison(
        schema_version=1,
        tool_version=outline.tool_version,
        name=outline.name,
        started_utc=outline.started_utc,
        exit_code=ExitCode.FAILED.value,
        error=KILLED,
        seed=outline.seed,
        criteria=outline.criteria,
        output_rules=outline.output_rules,
        rounds=max(len(counted.series(saved.run.launches)) for saved in runs),
        stop_reason="interrupted",
        level=level,
        variants=tuple(
            variant_of(saved, metrics, Path(saved.folder or "").name, outline.axes[saved.name])
            for saved in runs
        ),
        comparisons=tuple(
            for_placement(PairedTest(samples[first], samples[second], metric), choice).judge(
                outline.criteria, level, _NOT_COMPARED
            )
            for first, second in outline.matches
            for metric in metrics
        ),
        sweep=None,
        differences=tuple(differences(runs[0].run, runs[1].run, together=True))
        if len(runs) == 2
        else (),
        warnings=(),
        placement=resolved_placement(choice, [saved.run for saved in runs]),
        folder=str(folder),
    )
    return Loaded(runs, comparison)
