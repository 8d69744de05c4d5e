"""How the program was built, and from what."""

from typing import Literal

import msgspec

from csperf.model.launch import Extent
from csperf.model.record import Count, Milliseconds, Record, Sha256
from csperf.model.trace import TraceDigest

InputRole = Literal["source", "header", "data", "stdin", "expected"]


class Compiler(Record, frozen=True):
    """`command` may have several words, as in `ccache gcc`."""

    language: str
    command: tuple[str, ...]
    family: Literal["gcc", "llvm", "other"]
    version: str


class InputFile(Record, frozen=True):
    """`path` is as the user or the compiler named it; `saved_as` is its copy in the folder."""

    role: InputRole
    path: str
    size_bytes: Count
    sha256: Sha256
    saved_as: str | None


class BuildStep(Record, frozen=True):
    """Only `compile` steps count as compile time. A step that never ran has no time."""

    purpose: Literal["compile", "listing"]
    command: tuple[str, ...]
    output: str
    time_ms: Milliseconds | None = None
    exit_code: int | None = None


class KernelResources(Record, frozen=True, kw_only=True):
    """What the compiler gave a kernel: registers and stack for a thread, shared for a block.

    NVIDIA counts spills in bytes, and AMD in registers.
    """

    name: str
    architecture: str
    registers: Count
    scalar_registers: Count | None = None
    shared_bytes: Count
    stack_bytes: Count | None
    spill_store_bytes: Count | None = None
    spill_load_bytes: Count | None = None
    spilled_registers: Count | None = None


class KernelFigures(Record, frozen=True, kw_only=True):
    """A kernel's resources, as far as its compiler or its runtime tells them."""

    name: str
    architecture: str | None = None
    registers: Count | None = None
    scalar_registers: Count | None = None
    shared_bytes: Count | None = None
    stack_bytes: Count | None = None
    spill_store_bytes: Count | None = None
    spill_load_bytes: Count | None = None
    spilled_registers: Count | None = None
    unknown_because: str | None = None

    @classmethod
    def of(cls, kernel: KernelResources) -> "KernelFigures":
        return cls(**msgspec.structs.asdict(kernel))


class Training(Record, frozen=True, kw_only=True):
    """The runs that gave a profile-guided build its profile. `profiles` are in the folder."""

    runs: Count
    on_measured_input: bool
    profiles: tuple[str, ...]


class Build(Record, frozen=True):
    """One that is `cached` came from a suite's cache, and has no times."""

    compilers: tuple[Compiler, ...]
    steps: tuple[BuildStep, ...]
    compile_time_ms: Milliseconds | None = None
    kernels: tuple[KernelResources, ...] = ()
    cached: bool = False
    # Of a kernel whose compiler gives no figures, but whose runtime gives some.
    runtime_kernels: tuple[KernelFigures, ...] = ()
    training: Training | None = None

    def kernel_figures(self) -> tuple[KernelFigures, ...]:
        return (*map(KernelFigures.of, self.kernels), *self.runtime_kernels)


class CodeSize(Record, frozen=True, kw_only=True):
    """As `size` counts them, for a program together with the `libraries` of its own."""

    text_bytes: Count
    data_bytes: Count
    libraries: tuple[str, ...] = ()

    @property
    def total_bytes(self) -> int:
        return self.text_bytes + self.data_bytes


class Executable(Record, frozen=True):
    path: str
    sha256: Sha256 | None
    # Only under --metric code_size.
    code_size: CodeSize | None = None


class KernelSetup(Record, frozen=True, kw_only=True):
    """How a bare kernel was launched, and its one-time costs by the host clock."""

    name: str
    build_options: str
    global_size: tuple[int, ...]
    local_size: tuple[int, ...] | None
    arguments: tuple[str, ...]
    arguments_inferred: bool
    readbacks: tuple[int, ...]
    buffer_bytes: Count
    context_time_ms: Milliseconds
    kernel_creation_time_ms: Milliseconds
    allocation_time_ms: Milliseconds
    upload_time_ms: Milliseconds
    upload: TraceDigest | None = None
    upload_records: Extent | None = None
    # The parameters whose types could not be compared with their arguments.
    unchecked_parameters: tuple[str, ...] = ()
    # Empty if the driver does not give them, and so is a name that is not known.
    parameter_names: tuple[str, ...] = ()
