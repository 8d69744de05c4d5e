"""Marks the saved runs whose times their comparison does not let stand."""

from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from csperf.analysis.exclusions import exclusions
from csperf.model.comparison import Comparison, Exclusion
from csperf.model.errors import StorageError
from csperf.store import documents
from csperf.store.saved import SavedRun


def with_exclusions(runs: Sequence[SavedRun], comparison: Comparison) -> tuple[SavedRun, ...]:
    found = exclusions(comparison)
    return tuple(replace(saved, exclusion=found.get(saved.run.plan.name)) for saved in runs)


def with_enclosing_exclusion(saved: SavedRun) -> SavedRun:
    """For a run that was opened alone, but may lie in a comparison's folder."""
    if saved.folder is None or saved.run.status != "ok":
        return saved
    folder = saved.folder.resolve()
    document = folder.parent / "comparison.json"
    if not document.exists():
        is_unjudged = "-compare-" in folder.parent.name and folder.parent.suffix == ".partial"
        reason = "its comparison ended before the answers were checked"
        return replace(saved, exclusion=Exclusion(reason)) if is_unjudged else saved
    try:
        comparison = documents.read(document, Comparison)
    except StorageError:
        return replace(saved, exclusion=Exclusion(f"the verdict in {document} cannot be read"))
    is_variant = any(Path(v.folder or "").name == folder.name for v in comparison.variants)
    return with_exclusions([saved], comparison)[0] if is_variant else saved
