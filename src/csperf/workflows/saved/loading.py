"""Opens any saved result: ours as a folder or a file, or another tool's."""

from pathlib import Path
from typing import Any

from msgspec.structs import replace

from csperf.analysis.suite_totals import with_totals
from csperf.analysis.summary import summarise
from csperf.analysis.unjudged import SAMPLES_NOT_STORED, without_verdicts
from csperf.model.advice import Advice
from csperf.model.bisection import Bisection
from csperf.model.comparison import Comparison
from csperf.model.errors import StorageError
from csperf.model.limits import MAX_DOCUMENT_BYTES
from csperf.model.offload import Offload
from csperf.model.profile import DeviceProfile
from csperf.model.run_record import Run
from csperf.model.suite import Suite
from csperf.model.tuning import Tuning
from csperf.store import documents, journal
from csperf.store.bisection_folder import BISECTION
from csperf.store.checksums import CHECKSUMS
from csperf.store.saved import Loaded, SavedRun, open_run
from csperf.store.suite_folder import SUITE, SuiteFolder
from csperf.store.tuning_folder import TUNING, TuningFolder
from csperf.store.user_text import read_json
from csperf.workflows.run.recovering import holds_a_run, open_any_run
from csperf.workflows.saved.bisections import open_bisection
from csperf.workflows.saved.exclusions import with_enclosing_exclusion, with_exclusions
from csperf.workflows.saved.importing import imported_runs

_OF_A_FOLDER = (*documents.LEADING_FILES, "timing_summary.json")


def load(path: Path, with_findings: bool = False) -> Loaded:
    """Advice, a profile or an offload holds no runs, so only a caller that can show it gets one."""
    if path.name in _OF_A_FOLDER and (path.parent / CHECKSUMS).is_file():
        path = path.parent
    elif path.name == TUNING and TuningFolder(path.parent).progress.exists():
        path = path.parent  # the file lacks what was noted since it was written
    loaded = _folder(path) if path.is_dir() else _file(path)
    if loaded.finding and not with_findings:
        raise StorageError(
            f"{path} is not a run or a comparison, so only `csperf profile` and `csperf visualize` "
            "read it; name one of those"
        )
    return loaded


def _folder(path: Path) -> Loaded:
    if (path / "comparison.json").exists():
        comparison = documents.read(path / "comparison.json", Comparison)
        folders = [path / Path(v.folder).name for v in comparison.variants if v.folder]
        if len(folders) < len(comparison.variants):
            comparison = without_verdicts(comparison, SAMPLES_NOT_STORED)
        return Loaded(
            with_exclusions([*map(open_run, folders)], comparison),
            replace(comparison, folder=str(path)),
        )
    if outline := journal.read_outline(path):
        from csperf.workflows.saved.killed_comparison import killed_comparison  # slow to import

        return killed_comparison(path, outline)
    if (path / SUITE).exists():
        return _suite(SuiteFolder(path))
    if (path / BISECTION).exists():
        return open_bisection(path, _folder)
    if (path / TUNING).exists():
        from csperf.workflows.saved.tunings import open_tuning  # slow to import

        return open_tuning(path, _folder)
    if (path / "profile.json").exists():
        profile = documents.read(path / "profile.json", DeviceProfile)
        return Loaded((), profile=replace(profile, folder=str(path)))
    if (path / "offload.json").exists():
        offload = documents.read(path / "offload.json", Offload)
        return Loaded((), offload=replace(offload, folder=str(path)))
    if not holds_a_run(path):
        fix = "name one artifact folder"
        if path.name.endswith(".partial"):
            inside = [inner.name for inner in sorted(path.iterdir()) if holds_a_run(inner)]
            fix = "it was killed before its first launch"
            fix = f"it was killed, so name a run inside it, such as {inside[0]}" if inside else fix
        raise StorageError(f"{path} holds no run.json, comparison.json or suite.json; {fix}")
    return Loaded((with_enclosing_exclusion(open_any_run(path)),))


def _suite(folder: SuiteFolder) -> Loaded:
    suite = folder.read()
    if folder.progress.exists():  # it is running, or was killed
        from csperf.workflows.saved.killed_suite import with_unnoted  # slow to import

        suite = with_totals(suite, with_unnoted(folder.path, folder.members(suite), _folder))
    members = []
    for member in suite.members:
        if member.folder:
            inner = _folder(folder.path / Path(member.folder).name)
            lead = f"{member.name}: " if inner.comparison else ""
            runs = tuple(replace(saved, label=lead + saved.name) for saved in inner.runs)
            members.append(replace(inner, runs=runs))
    return Loaded(
        tuple(saved for member in members for saved in member.runs),
        suite=replace(suite, folder=str(folder.path)),
        members=tuple(members),
    )


def _file(path: Path) -> Loaded:
    content = read_json(path, MAX_DOCUMENT_BYTES)
    keys = set(content) if isinstance(content, dict) else set()
    if {"comparisons", "variants"} <= keys:
        details = {"warnings": content["warning_details"]} if "warning_details" in keys else {}
        return Loaded((), documents.parse(content | details, Comparison, path))
    if {"configurations", "space_size"} <= keys:
        return Loaded((), tuning=documents.parse(content, Tuning, path))
    if {"first_bad", "steps"} <= keys:
        return Loaded((), bisection=documents.parse(content, Bisection, path))
    if {"members", "roster"} <= keys:
        return Loaded((), suite=documents.parse(content, Suite, path))
    if {"break_even", "checklist"} <= keys:
        return Loaded((), advice=documents.parse(content, Advice, path))
    if {"fp32_flops", "device"} <= keys:
        return Loaded((), profile=documents.parse(content, DeviceProfile, path))
    if {"regions", "device"} <= keys:
        return Loaded((), offload=documents.parse(content, Offload, path))
    if "run" in keys or "launches" in keys:
        documents.require_version(content, path)
        run = documents.parse(content.get("run", content), Run, path)
        saved = SavedRun(_folder_of(content, run), run, summarise(run))
        return Loaded((with_enclosing_exclusion(saved),))
    if "trial_wall_time_ms" in keys:
        raise StorageError(f"{path} is only a summary; name its folder, or its run.json")
    return Loaded(imported_runs(content, path))


def _folder_of(content: dict[str, Any], run: Run) -> Path | None:
    """The folder that a one-file result names, if it is still there with the same run."""
    try:
        folder = Path(content["artifacts"]["folder"])
        return folder if documents.read(folder / "run.json", Run) == run else None
    except (KeyError, TypeError, ValueError, StorageError):
        return None
