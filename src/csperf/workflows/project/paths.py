"""Turns paths that lead into the working tree into the same paths in a copy of it."""

import copy
import functools
import os
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from csperf.system.checkouts import HOOK_VARIABLES
from csperf.workflows.project.files import is_code, is_data, is_environment, is_inside

# Their entries are searched for code, and may be relative.
_SEARCH_PATH = re.compile(r"\w*PATH|LD_PRELOAD|LD_AUDIT|PERL5LIB|RUBYLIB|OPENCL_LAYERS")
# These are the user's own, wherever they lie.
_KEPT = re.compile(
    r"HOME|(?:OLD)?PWD|_|TMPDIR|(?:XDG|CSPERF)_\w+|(?:CARGO|RUSTUP)_HOME|\w*CACHE\w*"
)
_END = r"""\s:;,'"=()<>|&`"""
# A path starts a word, or follows a separator or an option such as -I.
_START = rf"(?P<before>(?:^|[{_END}@]|file://)(?:-[A-Za-z]+)?)"
_ANY_PATH = re.compile(rf"{_START}(?P<path>(?:/|~/|\$HOME/|\$\{{HOME\}}/)[^{_END}]*)")
# What a shell takes out of a word.
_QUOTING = r"""['"\\]"""
_APPENDS = re.compile(r""">>\s*['"]?$""")


class PathMap:
    """`top` is the working tree's real path. `aliases` map further directories into its copy."""

    def __init__(self, top: str, copied: str, aliases: Mapping[str, str] | None = None) -> None:
        self.top, self.copy = top, copied
        self._keeps_data = False
        self._roots = {top: copied, **(aliases or {})}
        roots = "|".join(map(re.escape, sorted(self._roots, key=len, reverse=True)))
        self._named = re.compile(rf"{_START}(?P<path>(?:{roots})(?![^/{_END}])[^{_END}]*)")
        self._quoted = _as_a_shell_may_spell(top)

    def of_code(self) -> "PathMap":
        """One that leaves the paths of data files as they are."""
        other = copy.copy(self)
        other._keeps_data = True
        return other

    def leads_back(self, path: str) -> bool:
        """Whether this absolute path ends at a file of the working tree."""
        return self._in_copy(os.path.realpath(path)) is not None

    def path(self, path: str) -> str:
        """An absolute one. It may reach the working tree through links."""
        if is_inside(os.path.normpath(path), self.copy):
            return path
        directory, name = os.path.split(os.path.normpath(path))
        forms = (os.path.normpath(path), os.path.join(os.path.realpath(directory), name))
        found = next(filter(None, map(self._in_copy, (*forms, os.path.realpath(path)))), None)
        return found + "/" * path.endswith("/") if found else path

    def text(self, text: str) -> str:
        """Maps each absolute path in an argument, a flag, a variable or a shell command."""
        if text.startswith("/") and os.path.lexists(text):
            return self.path(text)
        return _ANY_PATH.sub(self._replacement, self.literal(text))

    def literal(self, text: str) -> str:
        """Only where the text spells the working tree's path out."""
        text = self._named.sub(self._replacement, text)
        return self._quoted.sub(self._quoted_replacement, text)

    def may_be_named_in(self, content: bytes) -> bool:
        """A quick test, which spares most files `literal`."""
        top = os.fsencode(self.top)
        if top in content:
            return True
        is_in_home = is_inside(self.top, os.path.expanduser("~"))
        is_indirect = is_in_home and (b"~/" in content or b"HOME" in content)
        return is_indirect or (shlex.quote(self.top) != self.top and top.split()[0] in content)

    def relative(self, word: str, start: str) -> str:
        """For a path from `start`, in the working tree, that climbs out of it."""
        target = os.path.normpath(os.path.join(start, word))
        if not word.startswith("..") or not os.path.lexists(target):
            return word
        there = os.path.normpath(os.path.join(self.path(start), word))
        wanted = self.path(target)
        return word if os.path.realpath(there) == os.path.realpath(wanted) else wanted

    def back(self, text: str) -> str:
        """The copy is temporary, so a record names the working tree in its place."""
        return text.replace(os.path.dirname(self.copy), os.path.dirname(self.top).rstrip("/"))

    def environment(self, variables: Mapping[str, str], start: str) -> dict[str, str]:
        """Relative entries of search paths are taken from `start`, where the program runs."""
        mapped = {name: value for name, value in variables.items() if name not in HOOK_VARIABLES}
        for name, value in mapped.items():
            if _SEARCH_PATH.fullmatch(name):
                mapped[name] = ":".join(self._entries(name, value.split(":"), start))
            elif not _KEPT.fullmatch(name):
                mapped[name] = self.text(value)
        return mapped

    def _entries(self, name: str, entries: Sequence[str], start: str) -> Iterator[str]:
        for entry in entries:
            absolute = os.path.normpath(os.path.join(start, entry))
            if entry.startswith("/") or not (entry and os.path.exists(absolute)):
                mapped = self.text(entry)
            else:
                mapped = self.path(absolute) if self.leads_back(absolute) else entry
            if entry and mapped == entry and (links := self._relinked(name, absolute)):
                yield links
            yield mapped

    def _relinked(self, name: str, directory: str) -> str | None:
        """A directory that holds this one's links into the working tree, pointed at the copy."""
        links = {it: self.path(it) for it in _links_in(directory) if self.leads_back(it)}
        if not links:
            return None
        place = Path(f"{os.path.dirname(self.copy)}.links", name, directory.lstrip("/"), "_")
        place.mkdir(parents=True, exist_ok=True)
        for link, target in links.items():
            if not (made := place / os.path.basename(link)).is_symlink():
                made.symlink_to(target)
        return str(place)

    def _replacement(self, found: re.Match[str]) -> str:
        path = found["path"]
        if self._is_log(found, path):
            return found[0]
        if not path.startswith("/"):
            path = os.path.expanduser(f"~/{path.partition('/')[2]}")
        mapped = self.path(path)
        return found[0] if mapped == path else found["before"] + mapped

    def _quoted_replacement(self, found: re.Match[str]) -> str:
        """The copy has the working tree's name, so only the parent changes. Its quotes stay."""
        path = self.top + re.sub(_QUOTING, "", found["rest"])
        if self._is_log(found, path) or not is_inside(path, self.top) or not self._in_copy(path):
            return found[0]
        quotes = "".join(re.findall(r"""(?<!\\)['"]""", found["path"]))
        return (
            f"{found['before']}{os.path.dirname(self.copy)}{quotes}{found['name']}{found['rest']}"
        )

    @staticmethod
    def _is_log(found: re.Match[str], path: str) -> bool:
        """Such a file should outlast the copy."""
        return bool(_APPENDS.search(found.string[: found.start("path")][-8:])) and not is_code(path)

    def _in_copy(self, path: str) -> str | None:
        root = next((root for root in self._roots if is_inside(path, root)), None)
        if root is None or is_inside(path, os.path.dirname(os.path.dirname(self.copy))):
            return None
        if self._keeps_data and os.path.isfile(path) and is_data(path):
            return None
        parents = (str(it) for it in (Path(path), *Path(path).parents))
        if any(is_environment(it) for it in parents if it != root and is_inside(it, root)):
            return None
        return os.path.normpath(os.path.join(self._roots[root], os.path.relpath(path, root)))


def _as_a_shell_may_spell(top: str) -> re.Pattern[str]:
    """With quotes or backslashes anywhere, or from ~ or $HOME. Its `path` is the parent."""

    def loosely(text: str) -> str:
        return "".join(f"{_QUOTING}*{re.escape(letter)}" for letter in text)

    parent, name = os.path.split(top)
    forms, home = [f"/{loosely(parent[1:])}"], os.path.expanduser("~").rstrip("/")
    if home and is_inside(parent, home):
        forms.append(rf"(?:~|\$HOME|\$\{{HOME\}}){loosely(parent[len(home) :])}")
    rest = rf"(?:\\.|['\"](?=/)|[^{_END}])*"
    return re.compile(
        rf"{_START}(?P<path>{'|'.join(forms)})(?P<name>{loosely(f'/{name}')})(?P<rest>{rest})"
    )


def _links_in(directory: str) -> tuple[str, ...]:
    try:
        return _links_when(directory, os.stat(directory).st_mtime_ns)
    except OSError:
        return ()


@functools.lru_cache(256)
def _links_when(directory: str, _modified: int) -> tuple[str, ...]:
    """Those that lead to another directory."""
    links = (entry.path for entry in os.scandir(directory) if entry.is_symlink())
    return tuple(link for link in links if "/" in os.readlink(link))
