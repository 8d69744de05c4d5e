"""Copies what a run was built from into its folder."""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path

from csperf.model.build import InputFile, InputRole
from csperf.model.limits import MAX_SAVED_INPUT_BYTES, MAX_SAVED_INPUT_FILES
from csperf.model.text import valid_unicode
from csperf.store.files import file_sha256
from csperf.store.folder import Folder


def save_inputs(
    folder: Folder, directory: str, files: Sequence[tuple[InputRole, str]], start: str = "."
) -> list[InputFile]:
    """Keeps the files' places relative to each other, so that their includes still resolve.

    Their paths are relative to `start`. Past the limits a file is only hashed.
    """
    distinct: dict[str, tuple[InputRole, str]] = {}
    for role, path in files:
        distinct.setdefault(os.path.abspath(os.path.join(start, path)), (role, path))
    if not distinct:
        return []
    root = os.path.commonpath([os.path.dirname(absolute) for absolute in distinct])
    room = MAX_SAVED_INPUT_BYTES
    saved: list[InputFile] = []
    for absolute, (role, path) in distinct.items():
        file, saved_as = Path(start, path), None
        size_bytes = file.stat().st_size
        if size_bytes <= room and len(saved) < MAX_SAVED_INPUT_FILES:
            room -= size_bytes
            saved_as = f"{directory}/{valid_unicode(os.path.relpath(absolute, root))}"
            file = Path(shutil.copyfile(file, folder.place(saved_as)))
        saved.append(InputFile(role, path, size_bytes, file_sha256(file), saved_as))
    return saved
