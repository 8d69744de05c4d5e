"""Makes one folder of the shards of a suite."""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path

import msgspec

from csperf.model.errors import StorageError, UsageError
from csperf.model.record import Notice
from csperf.model.suite import Member, Suite
from csperf.store.checksums import CHECKSUMS, checksum_faults
from csperf.store.folder import claim
from csperf.store.suite_folder import SuiteFolder
from csperf.system import interrupts
from csperf.workflows.suite.members import unmeasured
from csperf.workflows.suite.running import SuiteOutcome, new_folder, seal

_NO_SHARD = Notice("no_shard", "no shard holds its result; merge that one too, or resume the suite")


def merge(paths: Sequence[Path], artifacts_dir: Path) -> SuiteOutcome:
    """The shards are copied, and left as they are."""
    shards = [(SuiteFolder(path), SuiteFolder(path).read()) for path in paths]
    first_folder, first = shards[0]
    found: dict[str, tuple[Path, Member]] = {}
    for shard, suite in shards:
        _require_whole(shard, suite)
        if _identity(suite) != _identity(first):
            raise UsageError(
                f"{shard.path} and {first_folder.path} differ in their benchmarks or options; "
                "merge only shards that were run alike"
            )
        for member in (member for member in shard.members(suite) if member.is_finished):
            if member.name in found:
                raise UsageError(
                    f"{found[member.name][0]} and {shard.path} both hold {member.name!r}; "
                    "give each shard once"
                )
            found[member.name] = shard.path, member
    folder = new_folder(artifacts_dir, first.name)
    with interrupts.deferred(), folder.writing():
        members = [
            _copied(*found[name], folder)
            if name in found
            else unmeasured(name, "pending", _NO_SHARD)
            for name in first.roster
        ]
        whole = msgspec.structs.replace(
            first,
            started_utc=min(suite.started_utc for _, suite in shards),
            file=os.path.relpath(first_folder.path.resolve() / first.file, folder.path),
            selection=msgspec.structs.replace(first.selection, shard=None),
        )
        return SuiteOutcome(seal(folder, whole, members))


def _identity(suite: Suite) -> tuple[object, ...]:
    return list(suite.roster.items()), suite.selection.commit


def _require_whole(shard: SuiteFolder, suite: Suite) -> None:
    """New checksums must not hide damage. Of a shard that was killed, only its members have any."""
    is_sealed = (shard.path / CHECKSUMS).exists()
    inside = (m.folder for m in shard.members(suite) if m.is_finished and m.folder)
    for path in [shard.path] if is_sealed else [shard.path / Path(name).name for name in inside]:
        for file, problem in checksum_faults(path):
            raise StorageError(f"{path / file} {problem}; fetch that shard again")


def _copied(shard: Path, member: Member, folder: SuiteFolder) -> Member:
    if member.folder is None:
        return member
    source = shard / Path(member.folder).name
    copy = shutil.copytree(source, claim(folder.path, source.name, ""), dirs_exist_ok=True)
    return msgspec.structs.replace(member, folder=copy.name)
