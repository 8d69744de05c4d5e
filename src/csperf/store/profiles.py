"""Reads the device profiles that `csperf calibrate` has left."""

import contextlib
import re
from collections.abc import Iterator
from pathlib import Path

from csperf.model.errors import CsperfError
from csperf.model.limits import MAX_CONFIG_BYTES
from csperf.model.profile import DeviceProfile
from csperf.store import documents
from csperf.store.user_text import read_json

_DATED = re.compile(r"-\d{4}-\d\d-\d\dT\d\d-\d\d-\d\d")


def read_profile(path: Path) -> DeviceProfile:
    """From its file or its folder."""
    file = path / "profile.json" if path.is_dir() else path
    return documents.parse(read_json(file, MAX_CONFIG_BYTES), DeviceProfile, file)


def profiles_beside(folder: Path) -> Iterator[DeviceProfile]:
    """The readable ones beside an artifact folder, or beside one that holds it."""
    for place in (folder, *folder.parents):
        if _DATED.search(place.name):
            for file in place.parent.glob("*-calibrate-*/profile.json"):
                with contextlib.suppress(CsperfError):
                    yield read_profile(file)
