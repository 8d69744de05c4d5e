"""What the user asked for: as a draft, as a resolved plan, and as run.json stores it."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any, Literal, TypeVar

from msgspec import field

from csperf.model.build import Executable, InputFile
from csperf.model.function import CacheState, FunctionOptions
from csperf.model.project import Tree
from csperf.model.record import Count, Record
from csperf.model.reference import Reference
from csperf.model.throughput import WorkOptions

DEFAULT_WARMUP = 3
DEFAULT_REPEAT = 15
DEFAULT_PRECISION_TIME_S = 30.0
DEFAULT_GLOBAL_SIZE = (1024,)
# It asks for a profile and names none, so csperf makes one.
TRAINED_FLAG = r"(?:-fprofile-(?:instr-)?use|-C ?profile-use)(?![\w=-])"

Mode = Literal["measure", "build", "plan"]
TraceMode = Literal["each", "once", "off"]
HarnessChoice = Literal["auto", "none", "google-benchmark"]
CompilerFamily = Literal["gcc", "llvm"]


class Schedule(Record, frozen=True, kw_only=True):
    """How often to launch. With a precision (0.01 for 1%), `repeat` is the least count."""

    warmup: Count | Literal["auto"] = DEFAULT_WARMUP
    repeat: Count = DEFAULT_REPEAT
    precision: float | None = None
    max_time_s: float | None = None


class KernelOptions(Record, frozen=True, kw_only=True):
    """The options of a bare kernel file, as they were given."""

    name: str | None = None
    global_size: tuple[int, ...] | None = None
    local_size: tuple[int, ...] | None = None
    arguments: tuple[str, ...] = ()
    readbacks: tuple[int, ...] = ()
    reset_buffers: bool = False
    cache: CacheState = "warm"


class MetricChoice(Record, frozen=True):
    """With a `pattern`, it is a number that the program prints."""

    name: str
    pattern: str | None = None
    higher_is_better: bool = False


class Expectation(Record, frozen=True, kw_only=True):
    """The file that holds the right answer. A tolerance is null unless it was given."""

    file: str
    rtol: float | None = None
    atol: float | None = None
    ignore: tuple[str, ...] = ()


Form = TypeVar("Form", bound="Settings")


class Settings(Record, frozen=True, kw_only=True):
    """The fields that every form of a plan has. With no sources, `arguments` is the command."""

    requested_backend: str | None = None
    mode: Mode = "measure"
    sources: tuple[str, ...] = ()
    arguments: tuple[str, ...] = ()
    device: str | None = None
    arch: str | None = None
    schedule: Schedule = Schedule()
    seed: Count = 0
    compiler: str | None = None
    compiler_flags: tuple[str, ...] = ()
    # The arguments of each training run of a profile-guided build, as one text.
    train: tuple[str, ...] = ()
    # The --python of a script.
    interpreter: str | None = None
    stdin_file: str | None = None
    timeout_s: float | None = None
    cpu_affinity: tuple[int, ...] | None = None
    env: Mapping[str, str | None] = field(default_factory=dict)
    cwd: str | None = None
    shell: bool = False
    prepare: str | None = None
    cleanup: str | None = None
    # Exit codes that are no failure, beside 0.
    ok_exit: tuple[int, ...] | None = None
    trace: TraceMode = "each"
    allow_unverified: bool = False
    kernel: KernelOptions | None = None
    # Whether a lone .cu or .hip source has kernels and no main. Null if it was not looked at.
    bare_kernel: bool | None = None
    function: FunctionOptions | None = None
    counters: bool = True
    energy: bool = True
    metrics: tuple[MetricChoice, ...] = ()
    expect: Expectation | None = None
    reference: Reference | None = None
    work: WorkOptions | None = None
    harness: HarnessChoice = "auto"
    # The options that the backend declares, as they were given.
    backend_options: dict[str, str] = field(default_factory=dict)
    setup: str | None = None
    from_working_tree: tuple[str, ...] = ()
    tree: Tree | None = None

    @property
    def is_script(self) -> bool:
        return bool(self.sources) and self.sources[0].endswith(".py")

    def converted(self, form: type[Form], **changes: Any) -> Form:
        """Copies the fields that the other form has too."""
        shared = set(self.__struct_fields__) & set(form.__struct_fields__)
        return form(**{name: getattr(self, name) for name in shared} | changes)


class Draft(Settings, frozen=True, kw_only=True):
    """One benchmark as it was asked for: unnamed, unchecked, and with no backend chosen."""

    env: dict[str, str] = field(default_factory=dict)


class AnyPlan(Settings, frozen=True):
    """A plan or its stored form, for the code that reads both."""

    name: str
    backend: str
    require_gpu: bool = False
    compiler_family: CompilerFamily | None = None

    def program(self, executable: Executable | None) -> Hashable:
        """Equal for two runs that launch the same built bytes in the same way; else None."""
        if executable is None or not self.sources or self.is_script:
            return None
        options = tuple(sorted(self.backend_options.items()))
        return (executable.sha256, self.device, options, self.stdin_file, self.workload(())[1:])

    def workload(self, inputs: Iterable[InputFile]) -> tuple[Hashable, ...]:
        """Equal for two runs that must give the same answer, however they were built."""
        files = sorted(file.sha256 for file in inputs if file.role != "expected") or self.sources
        return (tuple(files), self.arguments, tuple(sorted(self.env.items())), self.kernel)


class Plan(AnyPlan, frozen=True, kw_only=True):
    """One benchmark, checked and ready to run."""

    env: dict[str, str] = field(default_factory=dict)


class StoredPlan(AnyPlan, frozen=True, kw_only=True):
    """One benchmark. In `env`, null stands for a value that looked like a secret."""

    env: dict[str, str | None] = field(default_factory=dict)
