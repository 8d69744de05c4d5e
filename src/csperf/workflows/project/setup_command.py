"""What can be read from the command of --setup, and from its scripts, before it runs."""

import os
import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from csperf.model.errors import BuildError
from csperf.workflows.project import files

_MOST_READ_BYTES, _MOST_SCRIPTS = 1 << 20, 1000
_WORD = re.compile(r"""[^\s;&|(){}<>'"`=,\[\]]+""")
_INCLUDED = re.compile(r"^\s*(?:[-s]?include|source|\.)\s+(\S+)", re.MULTILINE)
_IMPORTED = re.compile(r"^\s*(?:from|import)\s+(\w+)", re.MULTILINE)
_STARTS_NOTHING = re.compile(
    r"\[|:|true|false|test|set|exit|echo|printf|seq|yes|head|tail|cat|cp|mv|rm|ln|mkdir|touch|dd|"
    r"truncate|fallocate|sync|sleep|sort|shuf|tr|cut|paste|uniq|tee|grep|sed|g?awk|base64|od|xxd|"
    r"jq|curl|wget|tar|(?:un)?(?:zip|xz|zstd)|g(?:un)?zip|b(?:un)?zip2|[xb]?zcat|openssl|sqlite3|"
    r"psql|ffmpeg|for|done|fi"
)
_BEFORE_A_COMMAND = re.compile(r"if|then|else|do|while|!|\w+=.*")
_PYTHON = re.compile(r"python[\d.]*")
_MAY_BUILD = re.compile(
    r"\b(?:CC|CXX|FC|\w*FLAGS|system|exec\w*)\b|subprocess|popen|spawn|runpy|importlib|setuptools|"
    r"distutils|cffi|[Cc]ython|cpp_extension|[Bb]uild|compil|`|\"[^\"\n]*\$\("
)
_EDITABLE = re.compile(
    r"""\bpip[\d.]*\s[^;&|\n]*\binstall\b[^;&|\n]*\s(?:-e|--editable)[\s='"]*(?P<what>[^\s'"]+)|"""
    r"\b(?:setup\.py|maturin)\s+develop\b"
)
_OWN_PLACE = re.compile(r"-m\s*venv|\buv venv|virtualenv|--target|--prefix|--root")


def text_of(path: str) -> str:
    """Empty unless it is a small file that can be read."""
    try:
        is_small = os.path.isfile(path) and os.path.getsize(path) < _MOST_READ_BYTES
        return Path(path).read_text(errors="replace") if is_small else ""
    except OSError:
        return ""


def with_scripts(command: str, directory: str, build_files: Iterable[str] = ()) -> Iterator[str]:
    """The texts of the build files, and of the scripts that they or the command lead to."""
    seen = set(build_files)
    waiting = [(text_of(path), os.path.dirname(path)) for path in seen]
    yield from (text for text, _ in waiting)
    waiting.append((command, directory))
    most = len(seen) + _MOST_SCRIPTS
    while waiting and len(seen) < most:
        text, place = waiting.pop()
        for path in sorted(_scripts_named(text, {place, directory}) - seen):
            seen.add(path)
            waiting.append((text_of(path), os.path.dirname(path)))
            yield waiting[-1][0]


def _scripts_named(text: str, places: set[str]) -> set[str]:
    def found(words: Iterable[str]) -> Iterator[str]:
        # A path such as $(TOP)/gen.sh leaves a word that starts with a slash.
        names = {form for word in words for form in (word, word.lstrip("/"))}
        paths = (os.path.normpath(os.path.join(at, name)) for at in places for name in names)
        return filter(os.path.isfile, paths)

    modules = (f"{name}.py" for name in _IMPORTED.findall(text))
    return {
        *filter(files.is_script, found((*_WORD.findall(text), *modules))),
        *found(_INCLUDED.findall(text)),
    }


def only_prepares_data(command: str, directory: str) -> bool:
    """False unless every step is known to build nothing."""
    return _builds_nothing(command, directory, frozenset())


def _builds_nothing(script: str, directory: str, callers: frozenset[str]) -> bool:
    script = re.sub(r"^\s*#.*", "", script.replace("\\\n", " "), flags=re.MULTILINE)
    if script in callers or _MAY_BUILD.search(script):
        return False
    try:
        steps = list(_steps(script))
    except ValueError:
        return False
    return all(_is_data_step(step, directory, callers | {script}) for step in steps)


def _steps(script: str) -> Iterator[list[str]]:
    lexer = shlex.shlex(script, posix=True, punctuation_chars=";&|()\n")
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t", True, ""
    step: list[str] = []
    for word in (*lexer, ";"):
        if word and not word.strip(";&|()\n"):
            # The & of 2>&1 ends no step.
            if step and not (word == "&" and step[-1].endswith(">")):
                yield step
                step = []
        elif step or not _BEFORE_A_COMMAND.fullmatch(word):
            step.append(word)


def _is_data_step(step: Sequence[str], directory: str, callers: frozenset[str]) -> bool:
    name, is_python = os.path.basename(step[0]), _PYTHON.fullmatch(os.path.basename(step[0]))
    if is_python and step[1:2] == ["-c"]:
        return not any(map(_MAY_BUILD.search, with_scripts("\n".join(step[2:]), directory)))
    program, *arguments = step[1:] if (is_python or name in ("sh", "bash")) and step[1:] else step
    if not all(files.is_data(os.path.join(directory, word.lstrip("<>"))) for word in arguments):
        return False
    if _STARTS_NOTHING.fullmatch(program):
        return True
    path = os.path.join(directory, program)
    if not (text := text_of(path)) or files.is_elf(path):
        return False
    if is_python or "python" in text.partition("\n")[0]:
        return not any(map(_MAY_BUILD.search, with_scripts("", directory, [path])))
    return _builds_nothing(text, directory, callers)


def require_no_editable_install(command: str, directory: str, top: str) -> None:
    """In a private tree, it would leave the user's Python pointing at a directory that is gone."""
    named = (os.path.join(directory, word) for word in _WORD.findall(command))
    text = "\n".join((command, *map(text_of, filter(files.is_script, named))))
    text = re.sub(r"^\s*#.*", "", text, flags=re.MULTILINE)
    for found in () if _OWN_PLACE.search(text) else _EDITABLE.finditer(text):
        what = found["what"] or "."
        if "://" not in what and (not os.path.isabs(what) or files.is_inside(what, top)):
            raise BuildError(
                "--setup makes an editable install, which would point your Python at a temporary "
                "copy of the project; install once yourself, since csperf follows that into each "
                "copy, and only build in --setup, as with `python setup.py build_ext --inplace`"
            )
