"""Finds the trials of the benchmarks that a suite was measuring when it was killed."""

import contextlib
from collections.abc import Callable, Sequence
from pathlib import Path

from csperf.model.errors import StorageError
from csperf.model.secrets import could_stand_for
from csperf.model.suite import Member
from csperf.store.saved import Loaded
from csperf.workflows.suite.members import member_of


def with_unnoted(
    folder: Path, members: Sequence[Member], read: Callable[[Path], Loaded]
) -> list[Member]:
    """Gives each pending member the newest folder of its name, if there is one."""
    noted = {member.folder for member in members}
    found: list[tuple[str, str, Loaded]] = []
    for path in sorted(folder.iterdir()):
        if path.is_dir() and path.name not in noted:
            # It may be the suite's own, or have been killed before it held anything.
            with contextlib.suppress(StorageError):
                loaded = read(path)
                first = loaded.runs[0].run
                name = loaded.comparison.name if loaded.comparison else first.plan.name
                found.append((first.started_utc, name, loaded))
    newest = {name: loaded for _, name, loaded in sorted(found, key=lambda it: it[0])}

    def recovered(member: Member) -> Member:
        names = (name for name in newest if could_stand_for(name, member.name))
        name = member.name if member.name in newest else next(names, None)
        is_found = member.status == "pending" and name is not None
        return member_of(member.name, newest[name or ""]) if is_found else member

    return list(map(recovered, members))
