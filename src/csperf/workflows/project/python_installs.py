"""Keeps Python from importing the working tree through an install of it."""

import functools
import itertools
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import msgspec

from csperf.model.errors import MissingError
from csperf.system.paths import which
from csperf.workflows.project.files import is_inside, start_of
from csperf.workflows.project.programs import output_in

_PYTHON = re.compile(r"(?:python|pypy)[\d.]*t?")
_IGNORES_THE_HOOK = re.compile(r"-[bBdOPqsuv]*[IE][A-Za-z]*")
_LIST_PATH = "import sys; sys.stdout.write('\\0'.join(sys.path))"


class _Origin(msgspec.Struct):
    """direct_url.json, which pip and uv write for a package from a local directory."""

    url: str = ""
    dir_info: dict[str, object] = {}


class Installs(msgspec.Struct):
    """`folders` hold the interpreters' packages. `copied` are modules installed from the tree."""

    folders: list[str] = []
    is_editable: bool = False
    copied: set[str] = set()

    def __bool__(self) -> bool:
        return self.is_editable or bool(self.copied)


def interpreters(named: Sequence[str], start: str, environment: Mapping[str, str]) -> list[str]:
    """Those among the files that a command names, and those that its scripts may start."""
    found = [path for path in named if _PYTHON.fullmatch(os.path.basename(path))]
    for path in named:
        first_line = os.fsdecode(start_of(path).partition(b"\n")[0])
        is_script = first_line.startswith("#!") or path.endswith((".sh", ".py"))
        words = first_line[2:].split() if first_line.startswith("#!") else []
        pythons = [word for word in words if _PYTHON.fullmatch(os.path.basename(word))]
        if not pythons and (is_script or os.path.basename(path) in ("make", "uv")) and not found:
            pythons = ["python", "python3", ".venv/bin/python"]
        found += filter(None, (which(word, start, environment) for word in pythons))
    return list(dict.fromkeys(found))


def installs_of(top: str, pythons: Sequence[str]) -> Installs:
    found = Installs()
    for entry in dict.fromkeys(entry for python in pythons for entry in _import_path(python)):
        if entry.endswith("-packages"):
            found.folders.append(entry)
            _read_packages(Path(entry), top, found)
        elif is_inside(os.path.realpath(entry), top) and "/lib/python" not in entry:
            found.is_editable = True
    return found


def require_hook(words: Sequence[str]) -> None:
    for python, flag in itertools.pairwise(words):
        if _PYTHON.fullmatch(os.path.basename(python)) and _IGNORES_THE_HOOK.fullmatch(flag):
            raise MissingError(
                f"the working tree is installed in {python}, and with {flag} every commit would "
                "import it; leave that flag out"
            )


def write_hook(directory: Path, top: str, copy: str, installs: Installs) -> None:
    """`directory` then goes first on PYTHONPATH."""
    text = Path(__file__).with_name("python_hook.py").read_text()
    refused = () if top == copy else tuple(sorted(installs.copied))
    text += f"\nredirect({top!a}, {copy!a}, {refused!a})\nrun_the_next()\n"
    directory.mkdir(parents=True, exist_ok=True)
    (directory / "sitecustomize.py").write_text(text)


def _import_path(python: str) -> tuple[str, ...]:
    """Without PYTHONPATH, which is mapped as any variable is."""
    prefix = Path(python).parent.parent
    return _import_path_when(python, *(it.stat().st_mtime_ns for it in prefix.glob("lib/*/site-*")))


@functools.lru_cache(64)
def _import_path_when(python: str, *_modified: int) -> tuple[str, ...]:
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    listed = output_in(environment, ".", python, "-c", _LIST_PATH)
    return tuple(filter(os.path.isabs, listed.split("\0")))


def _read_packages(folder: Path, top: str, found: Installs) -> None:
    from urllib.parse import unquote

    for file in folder.glob("__editable__*.py"):
        found.is_editable |= os.fsencode(top) in file.read_bytes()
    for file in folder.glob("*.dist-info/direct_url.json"):
        try:
            origin = msgspec.json.decode(file.read_bytes(), type=_Origin)
            listed = file.with_name("RECORD").read_text(errors="replace")
        except (OSError, msgspec.DecodeError):
            continue
        source = os.path.realpath(unquote(origin.url.removeprefix("file://")))
        if not (origin.url.startswith("file://") and is_inside(source, top)):
            continue
        if origin.dir_info.get("editable"):
            found.is_editable = True
        else:
            found.copied.update(re.findall(r"^(?!__)(\w+)(?:/|\.py,|\.[\w.-]*so,)", listed, re.M))
