"""Where the paths of a saved result lie in the repository of the current directory."""

import os

from csperf.system.tools import tool_output


def current_prefix() -> str:
    """From the repository's top to the current directory. Outside of one, the top is assumed."""
    return (tool_output("git", "rev-parse", "--show-prefix") or "").removesuffix("\n") or "."


def former_top(path: str, commit: str) -> str | None:
    """Where the checkout lay that knew one of the commit's files by this absolute path."""
    tails = [file for file in _files(commit) if path.endswith(f"/{file}")]
    return path.removesuffix(max(tails, key=len)) if tails else None


def prefixes_of(path: str, commit: str) -> list[str]:
    """The directories, from the top, from which a relative path leads to a file of the commit."""
    tail = f"/{os.path.normpath(path)}"
    files = (f"/{file}" for file in _files(commit))
    return [file.removesuffix(tail)[1:] or "." for file in files if file.endswith(tail)]


def _files(commit: str) -> list[str]:
    listing = tool_output("git", "ls-tree", "-r", "-z", "--name-only", "--full-tree", commit)
    return listing.split("\0")[:-1] if listing else []
