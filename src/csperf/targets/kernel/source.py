"""A kernel file's text, build options and local headers."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from csperf.model.text import valid_unicode
from csperf.store.user_text import decode

_INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*["<]([^">\n]+)[">]', re.MULTILINE)
_STRING_OR_COMMENT = re.compile(r'("(?:[^"\\\n]|\\.)*")|//[^\n]*|/\*.*?(?:\*/|\Z)', re.DOTALL)


def read_kernel_text(path: str) -> str:
    # A driver would stop reading at a null.
    return decode(Path(path).read_bytes(), "replace").replace("\0", "\ufffd")


def line_title(path: str) -> str:
    """The path as a #line directive can hold it."""
    return re.sub(r'["\\\n]', "_", valid_unicode(path))


def without_comments(text: str) -> str:
    return _STRING_OR_COMMENT.sub(lambda found: found[1] or " ", text)


def code_with_headers(source: str, flags: Sequence[str], base: str) -> str:
    """The whole file and its local headers, without comments."""
    paths = (os.path.join(base, file) for file in (source, *local_headers(source, flags, base)))
    return "\n".join(without_comments(read_kernel_text(path)) for path in paths)


def local_headers(source: str, flags: Sequence[str], base: str) -> list[str]:
    """Every file that an #include could reach, whether or not its condition holds."""

    def real(path: str) -> str:
        return os.path.realpath(os.path.join(base, path))

    words = " ".join(flags).split()
    directories = [
        word[2:] or after
        for word, after in zip(words, [*words[1:], ""], strict=False)
        if word.startswith("-I")
    ]
    directories.insert(0, os.path.dirname(source))
    found = {real(source): source}
    waiting = [source]
    while waiting:
        file = waiting.pop()
        for name in _INCLUDE.findall(read_kernel_text(real(file))):
            paths = (os.path.join(start, name) for start in (os.path.dirname(file), *directories))
            header = next((path for path in paths if _is_readable(os.path.join(base, path))), None)
            if header and real(header) not in found:
                found[real(header)] = header
                waiting.append(header)
    return list(found.values())[1:]


def _is_readable(path: str) -> bool:
    return os.path.isfile(path) and os.access(path, os.R_OK)
