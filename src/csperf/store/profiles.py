"""Reads the device profiles that `csperf calibrate` has left."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from csperf.model.errors import CsperfError
from csperf.model.limits import MAX_CONFIG_BYTES
from csperf.model.profile import DeviceProfile
from csperf.store import documents
from csperf.store.user_text import read_json


def read_profile(path: Path) -> DeviceProfile:
    """From its file or its folder."""
    file = path / "profile.json" if path.is_dir() else path
    return documents.parse(read_json(file, MAX_CONFIG_BYTES), DeviceProfile, file)


def profiles_in(artifacts_dir: Path) -> Iterator[DeviceProfile]:
    """Those that can be read."""
    for file in artifacts_dir.glob("*-calibrate-*/profile.json"):
        with contextlib.suppress(CsperfError):
            yield read_profile(file)
