"""What NVRTC and hiprtc both do: turn a text into a loadable image, with no GPU."""

from collections.abc import Sequence
from typing import Protocol

from msgspec import field

from csperf.model.build import Compiler, KernelResources
from csperf.model.record import Record


class Built(Record, frozen=True, kw_only=True):
    """`image` is None if the build failed."""

    log: str
    image: bytes | None = None
    has_bad_flags: bool = False
    # By their symbols.
    kernels: dict[str, KernelResources] = field(default_factory=dict)
    # The symbol of the kernel that was named, if the compiler tells it.
    named_symbol: str | None = None
    # By their extensions.
    listings: dict[str, bytes] = field(default_factory=dict)


class RuntimeCompiler(Protocol):
    identity: Compiler

    def build(
        self,
        text: str,
        title: str,
        flags: Sequence[str],
        architecture: str | None,
        name: str | None,
    ) -> Built:
        """`name` is a C++ expression for a kernel, which is built even if it is a template's."""
