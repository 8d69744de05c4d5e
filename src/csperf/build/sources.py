"""The types of source file. A new language is a module with its recipe, and a line here."""

import contextlib
import os
import stat
from collections.abc import Sequence
from typing import TYPE_CHECKING

from csperf.model.errors import BuildError, MissingError
from csperf.model.limits import MAX_SOURCE_BYTES, MIB
from csperf.model.plan import Plan, Settings
from csperf.model.record import Record
from csperf.model.text import size
from csperf.store.files import reason

if TYPE_CHECKING:
    from csperf.build.recipe import Recipe

COMMAND = "command"
FUNCTION = "function"
SCRIPT = "script"
UNKNOWN = "unknown"


class SourceType(Record, frozen=True):
    """`name` is stored as a run's `input_type`. An extension starts with its dot."""

    name: str
    extensions: tuple[str, ...]
    # The backend that such a file selects when none is named.
    backend: str | None = None
    # "module:function" of (plan, extra_flags, directory) -> Recipe, if it builds for the host.
    recipe: str | None = None


_C_RECIPE = "csperf.build.host_recipe:host_recipe"
# The first of these among the sources names the type of them all, and its recipe builds them.
SOURCE_TYPES = (
    OPENCL := SourceType("opencl", (".cl",), backend="opencl"),
    CUDA := SourceType("cuda", (".cu",), backend="cuda"),
    HIP := SourceType("hip", (".hip",), backend="hip"),
    RUST := SourceType("rust", (".rs",), recipe="csperf.build.rust_recipe:rust_recipe"),
    FORTRAN := SourceType(
        "fortran",
        (".f90", ".f95", ".f03", ".f08", ".f", ".for", ".ftn", ".fpp"),
        recipe="csperf.build.fortran_recipe:fortran_recipe",
    ),
    CPP := SourceType("cpp", (".cc", ".cpp", ".cxx", ".c++", ".C"), recipe=_C_RECIPE),
    C := SourceType("c", (".c",), recipe=_C_RECIPE),
    OBJECT := SourceType("object", (".o", ".a"), recipe=_C_RECIPE),
)
C_FAMILY = (CPP, C, OBJECT)
HOST_TYPES = tuple(known for known in SOURCE_TYPES if known.recipe)
_HEADER = SourceType("header", (".h", ".hh", ".hpp", ".hxx", ".cuh"))


def source_type(path: str, declared: Sequence[SourceType] = ()) -> SourceType | None:
    """`declared` are a backend's types, which come first."""
    extension, types = os.path.splitext(path)[1], (*declared, *SOURCE_TYPES, _HEADER)
    spellings = (extension, extension.lower())
    return next((known for text in spellings for known in types if text in known.extensions), None)


def input_type(path: str) -> str:
    found = source_type(path)
    return found.name if found else UNKNOWN


def plan_input_type(plan: Settings, declared: Sequence[SourceType] = ()) -> str:
    if plan.function:
        return FUNCTION
    if plan.is_script:
        return SCRIPT
    leading = _leading_type(plan, declared)
    return leading.name if leading else UNKNOWN if plan.sources else COMMAND


def language_recipe(
    plan: Plan, extra_flags: Sequence[str], directory: str, declared: Sequence[SourceType] = ()
) -> "Recipe":
    """Builds for the host. `extra_flags` are the backend's own, such as a library to link."""
    import pkgutil

    leading = _leading_type(plan, declared)
    if leading is None or leading.recipe is None:
        raise BuildError(
            f"the {plan.backend} backend has no recipe for {plan.sources[0]}; upgrade its package"
        )
    recipe: Recipe = pkgutil.resolve_name(leading.recipe)(plan, extra_flags, directory)
    return recipe


def _leading_type(plan: Settings, declared: Sequence[SourceType]) -> SourceType | None:
    found = [source_type(path, declared) for path in plan.sources]
    own = (known for known in declared if known not in SOURCE_TYPES)
    return next((known for known in (*own, *SOURCE_TYPES) if known in found), None)


def require_sources(plan: Plan, accepted: Sequence[SourceType | str], directory: str = ".") -> None:
    """Checks that each source is there and is of an `accepted` type, which may be given by name."""
    types = [known for known in accepted if isinstance(known, SourceType)]
    types += (known for known in SOURCE_TYPES if known.name in accepted)
    for source in plan.sources:
        found, path = source_type(source, types), os.path.join(directory, source)
        if found is None and (os.path.isfile(path) or not os.path.exists(path)):
            raise BuildError(
                f"{source} is not a source file that csperf knows; to time a ready program, put "
                f"it after --, as in `csperf run -- {source}`. A program's input is given "
                "with --stdin-file"
            )
        if require_file(source, "source", directory) > MAX_SOURCE_BYTES:
            raise BuildError(f"{source} is over the limit of {size(MAX_SOURCE_BYTES)} for a source")
        if found is _HEADER:
            raise BuildError(f"{source} is a header; leave it out, as included headers are found")
        if found not in types:
            fix = f"use --backend {found.backend}" if found and found.backend else "leave it out"
            raise BuildError(f"the {plan.backend} backend cannot build {source} here; {fix}")


def require_file(path: str, role: str, directory: str = ".") -> int:
    """The size of a readable, regular file."""
    try:
        status = os.stat(os.path.join(directory, path))
        if stat.S_ISREG(status.st_mode):
            open(os.path.join(directory, path), "rb").close()
            return status.st_size
    except OSError as error:
        raise MissingError(
            f"cannot read the {role} {path}: {reason(error)}; check the path"
        ) from None
    kind = "a directory" if stat.S_ISDIR(status.st_mode) else "a pipe or a device"
    raise MissingError(f"the {role} {path} is {kind}; name a regular file")


def source_head(path: str) -> str:
    """Enough of a source to see what it includes; nothing if it cannot be read."""
    with contextlib.suppress(OSError, ValueError):
        if os.path.isfile(path):
            with open(path, errors="replace") as source:
                return source.read(MIB)
    return ""


def as_operand(path: str) -> str:
    """A path that no compiler takes for an option or a response file."""
    return f"./{path}" if path.startswith(("-", "@", "{")) else path
