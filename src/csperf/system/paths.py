"""Finds a command as a process in another directory would."""

import os
import shutil
from collections.abc import Mapping


def which(
    command: str, directory: str = ".", environment: Mapping[str, str] | None = None
) -> str | None:
    """Its absolute path. A relative one, or a relative entry of PATH, starts from `directory`."""
    start = os.path.abspath(directory)
    if "/" in command:
        return shutil.which(os.path.join(start, command))
    places = (os.path.join(start, place) for place in os.get_exec_path(environment))
    return next(filter(None, (shutil.which(os.path.join(at, command)) for at in places)), None)


def absolute_if_local(command: str, directory: str = ".") -> str:
    """A path such as ./cc then names the same program from anywhere. A bare name stays."""
    path = os.path.abspath(os.path.join(directory, command))
    return path if "/" in command and os.path.exists(path) else command
