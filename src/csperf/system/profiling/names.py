"""From symbols to the names in the source."""

import re
from collections.abc import Iterable

from csperf.system.demangle import demangle
from csperf.system.tools import tool_output

# What compilers add to the parts and the specialised copies that they make of a function.
_CLONE = re.compile(
    r"(?<=[\w$])(\.(constprop|isra|part|cold|lto_priv|localalias|llvm|specialized|__uniq|__part"
    r"|_omp_fn|omp_outlined\w*|\d+)(\.\d+)*)+$"
)
# These differ from build to build.
_RUST_HASHES = re.compile(r"::h[0-9a-f]{16}\b|\[[0-9a-f]{8,16}\]")
_FORTRAN_MODULE = re.compile(r"^__(\w+)_MOD_(\w+)$")
_STANDARD = re.compile(r"<?(std|__gnu_cxx|core|alloc)::")
_MOST_ARGUMENT_BYTES = 100_000


def original(symbol: str) -> str:
    """That of the function of which this is a clone or a part, or else itself."""
    return _CLONE.sub("", symbol)


def source_names(symbols: Iterable[str]) -> dict[str, str]:
    names = {symbol: _FORTRAN_MODULE.sub(r"\1::\2", symbol) for symbol in symbols}
    batches: list[list[str]] = [[]]
    size = 0
    for symbol in (symbol for symbol in names if symbol.startswith(("_Z", "_R"))):
        if (size := size + len(symbol)) > _MOST_ARGUMENT_BYTES:
            batches, size = [*batches, []], len(symbol)
        batches[-1].append(symbol)
    for batch in filter(None, batches):
        lines = (tool_output("c++filt", "--no-verbose", *batch) or "").splitlines()
        texts = lines if len(lines) == len(batch) else map(demangle, batch)
        names.update(zip(batch, map(without_hashes, texts), strict=True))
    return names


def without_hashes(text: str) -> str:
    return _RUST_HASHES.sub("", text)


def is_standard(name: str) -> bool:
    """Whether it is of C++'s or Rust's own library, which is compiled into the program."""
    return bool(_STANDARD.match(name if name.startswith("<") else _qualified_name(name)))


def _qualified_name(name: str) -> str:
    """Without a template's return type, which may be a standard one."""
    while (shorter := re.sub(r"<[^<>]*>", "", name)) != name:
        name = shorter
    return name.partition("(")[0].partition("operator")[0].rpartition(" ")[2]
