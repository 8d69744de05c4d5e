"""Checks a folder of any kind."""

from collections.abc import Sequence
from pathlib import Path

import msgspec

from csperf.analysis.ceilings import device_profile
from csperf.analysis.suite_totals import as_first_derived
from csperf.model.errors import StorageError
from csperf.model.offload import Offload
from csperf.model.profile import DeviceProfile
from csperf.model.run_record import Run
from csperf.model.suite import Member, Suite
from csperf.store import documents, journal
from csperf.store.bisection_folder import BISECTION
from csperf.store.checksums import CHECKSUMS, checksum_faults
from csperf.store.resumable import ResumableFolder
from csperf.store.suite_folder import SUITE, SuiteFolder
from csperf.store.tuning_folder import TUNING
from csperf.workflows.run.recovering import holds_a_run
from csperf.workflows.saved.loading import load
from csperf.workflows.suite.members import member_of
from csperf.workflows.verify.bisections import bisection_faults
from csperf.workflows.verify.comparisons import COMPARISON, comparison_faults
from csperf.workflows.verify.faults import Fault, in_folder, mismatches, read_noting_faults
from csperf.workflows.verify.runs import RUN, SUMMARY, check_run, killed_run_faults
from csperf.workflows.verify.tunings import killed_tuning_faults, tuning_faults
from csperf.workflows.verify.versions import without_version_changes

_PROFILE, _OFFLOAD = "profile.json", "offload.json"


def verify(folder: Path) -> list[Fault]:
    if was_killed(folder):
        return _killed_faults(folder)
    marks = (RUN, SUMMARY, COMPARISON, SUITE, TUNING, BISECTION, CHECKSUMS)
    if not any((folder / name).exists() for name in marks):
        raise StorageError(f"{folder} is not a finished artifact folder; check the path")
    faults = [Fault(file, None, problem) for file, problem in checksum_faults(folder)]
    return faults + _content_faults(folder)


def was_killed(folder: Path) -> bool:
    """Such a folder has no checksums of its own. It may also still be in the making."""
    if (folder / CHECKSUMS).exists():
        return False
    if any((folder / name).exists() for name in (SUITE, TUNING, BISECTION)):
        return ResumableFolder(folder).progress.exists()
    return journal.is_unsealed(folder) or (folder.suffix == ".partial" and bool(_inner(folder)))


def _inner(folder: Path) -> list[Path]:
    """The runs and comparisons in it that got as far as holding something."""
    marks = (CHECKSUMS, *journal.FILES)
    return sorted({path.parent for mark in marks for path in folder.glob(f"*/{mark}")})


def _killed_faults(folder: Path) -> list[Fault]:
    if holds_a_run(folder):
        return killed_run_faults(folder)
    faults = [fault for path in _inner(folder) for fault in in_folder(path.name, verify(path))]
    if not faults and (folder / SUITE).exists():
        suite = SuiteFolder(folder)
        members = suite.members(suite.read())
        faults += without_version_changes(folder, _member_faults(folder, members))
    elif not faults and (folder / TUNING).exists():
        faults += killed_tuning_faults(folder)
    elif not faults and any((folder / name).exists() for name in (COMPARISON, BISECTION)):
        faults += _content_faults(folder)
    elif not faults and (folder / journal.OUTLINE).exists():
        load(folder)  # raises if a variant is missing
    return faults


def _content_faults(folder: Path) -> list[Fault]:
    return without_version_changes(folder, _all_content_faults(folder))


def _all_content_faults(folder: Path) -> list[Fault]:
    if (folder / COMPARISON).exists():
        return list(comparison_faults(folder))
    if (folder / SUITE).exists():
        return _suite_faults(folder)
    if (folder / TUNING).exists():
        return tuning_faults(folder, _content_faults)
    if (folder / BISECTION).exists():
        return bisection_faults(folder, _content_faults)
    inner = sorted(path.parent for path in folder.glob(f"*/{CHECKSUMS}"))
    if (folder / RUN).exists() or (folder / SUMMARY).exists() or not inner:
        return check_run(folder)[1]
    faults = [fault for path in inner for fault in in_folder(path.name, _content_faults(path))]
    if (folder / _OFFLOAD).exists():
        read_noting_faults(folder, _OFFLOAD, Offload, faults)
    if (folder / _PROFILE).exists():
        profile = read_noting_faults(folder, _PROFILE, DeviceProfile, faults)
        if profile and not faults:
            derived = device_profile(documents.read(inner[0] / RUN, Run), profile.device)
            faults += mismatches(_PROFILE, "", profile, derived)
    return faults


def _suite_faults(folder: Path) -> list[Fault]:
    faults: list[Fault] = []
    suite = read_noting_faults(folder, SUITE, Suite, faults)
    if suite is None:
        return faults
    index, count = suite.selection.shard or (1, 1)
    names = list(suite.roster)[index - 1 :: count or 1]
    faults += mismatches(SUITE, "members[].name", [member.name for member in suite.members], names)
    faults += _member_faults(folder, suite.members)
    return faults + list(mismatches(SUITE, "", suite, as_first_derived(suite)))


def _member_faults(folder: Path, members: Sequence[Member]) -> list[Fault]:
    faults: list[Fault] = []
    for at, member in enumerate(members):
        if member.folder is None:
            if member.status == "ok" or member.comparisons or member.median_ms is not None:
                faults.append(
                    Fault(SUITE, f"members[{at}].folder", "is null, but there are results")
                )
            continue
        name = Path(member.folder).name
        if found := in_folder(name, _content_faults(folder / name)):
            faults += found
        else:
            derived = member_of(member.name, load(folder / name))
            derived = msgspec.structs.replace(derived, slurm_job=member.slurm_job)
            faults += mismatches(SUITE, f"members[{at}]", member, derived)
    return faults
