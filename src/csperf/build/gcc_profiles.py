"""Finds each source's profile among those that the user's own build with gcc has left.

gcc names a profile after the object that it was making, and hashes that name into the identity of
each static function. So a build that writes elsewhere must be given the same name.
"""

import os
from collections.abc import Sequence
from typing import NamedTuple

from csperf.build.profile_faults import LET_CSPERF_TRAIN
from csperf.model.errors import BuildError

_EXTENSION = ".gcda"


class GccProfile(NamedTuple):
    """With `flags`, gcc reads `file`."""

    file: str
    flags: tuple[str, ...]


def find_profiles(path: str, sources: Sequence[str], directory: str) -> list[GccProfile | None]:
    """`path` is one profile, or a directory of them. A source with no function leaves none."""
    place = os.path.join(directory, path)
    if os.path.isfile(place) and path.endswith(_EXTENSION) and len(sources) == 1:
        return [_profile(*os.path.split(path), directory)]
    names = sorted(os.listdir(place)) if os.path.isdir(place) else []
    owners = {name: _owner(name, sources) for name in names if name.endswith(_EXTENSION)}
    if not any(owners.values()):
        raise BuildError(
            f"gcc has found no profile of these sources in {path}, so the build is not "
            f"profile-guided; name the directory that holds their .gcda files; {LET_CSPERF_TRAIN}"
        )
    found = []
    for source in sources:
        own = [name for name, owner in owners.items() if owner == source]
        if len(own) > 1:
            raise BuildError(
                f"{path} has two profiles for {source}, {own[0]} and {own[1]}; remove one"
            )
        found.append(_profile(path, own[0], directory) if own else None)
    return found


def _owner(name: str, sources: Sequence[str]) -> str | None:
    """a.c leaves a.gcda, or a.c.gcda under CMake, or app-a.gcda if it is linked at once."""
    base = name.removesuffix(_EXTENSION).rpartition("#")[2]
    fitting = [
        (len(stem), source)
        for source in sources
        for file in [os.path.basename(source)]
        for stem in (file, os.path.splitext(file)[0])
        if base == stem or base.endswith(f"-{stem}")
    ]
    return max(fitting)[1] if fitting else None


def _profile(place: str, name: str, directory: str) -> GccProfile:
    """Under -fprofile-generate=DIR, the name is the object's whole path, with # for each /."""
    file = os.path.normpath(os.path.join(place, name))
    use, stem = "-fprofile-use", file.removesuffix(_EXTENSION)
    if name.startswith("#"):
        whole, here = name.removesuffix(_EXTENSION).replace("#", "/"), os.path.realpath(directory)
        if not whole.startswith(f"{here}/"):
            raise BuildError(
                f"gcc reads {file} only in the directory where it was made; run csperf there, or "
                "make the profile with -fprofile-generate and no path"
            )
        use, stem = f"{use}={place or '.'}", whole.removeprefix(f"{here}/").replace("^", "..")
    folder, base = os.path.split(stem)
    return GccProfile(file, (use, "-dumpdir", os.path.join(folder, ""), "-dumpbase", base))
