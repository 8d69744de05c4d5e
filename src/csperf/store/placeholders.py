"""Recorded commands name the artifact folder by a placeholder, so that it can be moved."""

import os
from collections.abc import Sequence

from csperf.model.record import FOLDER_PLACEHOLDER
from csperf.store.folder import Folder


def resolved(words: Sequence[str], folder: Folder) -> list[str]:
    """With the folder's present path, where a word starts with the placeholder."""
    prefix, root = f"{FOLDER_PLACEHOLDER}/", os.path.normpath(folder.absolute)
    return [
        f"{root}/{word.removeprefix(prefix)}" if word.startswith(prefix) else word for word in words
    ]
