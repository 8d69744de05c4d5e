"""Rewrites a plan's paths so that it builds in a private copy as it does here."""

import os
import re
from collections.abc import Iterator, Sequence

import msgspec

from csperf.model.plan import Draft
from csperf.system.paths import absolute_if_local

# The copy holds the files that these name, and none of those that the others do.
_COPIED = ("-I", "-iquote", "-include", "-imacros")
_NOT_COPIED = ("-L", "-isystem", "-idirafter", "-B", "--sysroot=")
_LIBRARY = re.compile(r"[^-].*\.(?:a|o|so(?:\.[\d.]+)?)", re.DOTALL)


def portable(plan: Draft) -> Draft:
    """What is copied gets a relative path, so a loop has the same place in every copy."""
    return msgspec.structs.replace(
        plan,
        sources=tuple(map(os.path.relpath, plan.sources)),
        compiler=plan.compiler and absolute_if_local(plan.compiler),
        compiler_flags=tuple(_portable_flags(plan.compiler_flags)),
    )


def _portable_flags(flags: Sequence[str]) -> Iterator[str]:
    for before, flag in zip(("", *flags), flags, strict=False):
        if before in (*_COPIED, *_NOT_COPIED):
            yield _path_for(before, flag)
        elif option := next(filter(flag.startswith, (*_COPIED, *_NOT_COPIED)), None):
            yield option + _path_for(option, flag.removeprefix(option))
        else:
            yield _path_for("-L", flag) if _LIBRARY.fullmatch(flag) else flag


def _path_for(option: str, path: str) -> str:
    if not os.path.exists(path):
        return path
    if option not in _COPIED:
        return os.path.abspath(path)
    return os.path.relpath(path) if os.path.isabs(path) else path
