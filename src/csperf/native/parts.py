"""The native parts and how each is compiled."""

from pathlib import Path

from csperf.model.record import Record

SOURCE_DIRECTORY = Path(__file__).parent
# Programs that are built and measured as a user's would be.
CALIBRATION = SOURCE_DIRECTORY / "calibration"

_SHARED = ("-shared", "-fPIC", "-fvisibility=hidden")
# A collector stays loaded because its exit and fork handlers outlive whoever opened it.
_COLLECTOR_FLAGS = (*_SHARED, "-pthread", "-Wl,-z,nodelete")


class NativePart(Record, frozen=True):
    """`flag_choices` are tried in order, until one of them builds."""

    file_name: str
    patterns: tuple[str, ...]
    flag_choices: tuple[tuple[str, ...], ...]

    def files(self) -> list[Path]:
        return sorted(path for pattern in self.patterns for path in SOURCE_DIRECTORY.glob(pattern))

    def sources(self) -> list[Path]:
        return [path for path in self.files() if path.suffix == ".c"]


# A static launcher is smaller, which lowers the floor under its children's peak memory, and it
# is untouched by LD_PRELOAD.
LAUNCHER = NativePart("csperf-launcher", ("launcher.c", "seccomp_probe.h"), (("-static",), ()))
SAMPLER = NativePart("csperf-sampler", ("sampler*.[ch]", "seccomp_probe.h"), (("-static",), ()))


def _collector(name: str, *libraries: str) -> NativePart:
    patterns = (f"{name}_*.[ch]", "trace_file.[ch]")
    return NativePart(f"libcsperf-{name}.so", patterns, ((*_COLLECTOR_FLAGS, *libraries),))


OPENCL_LAYER = _collector("opencl")
NVTX_COLLECTOR = _collector("nvtx")
CUPTI_COLLECTOR = _collector("cupti", "-ldl")
OMPT_COLLECTOR = _collector("ompt", "-ldl")

_AS_A_LOADER = (
    "-Wl,-z,nodelete,-soname,libOpenCL.so.1",
    "-Xlinker",
    f"--version-script={SOURCE_DIRECTORY / 'icd_shim.map'}",
)
LOADER_AUDIT = NativePart("libcsperf-icd-audit.so", ("icd_audit.c", "icd_*.h"), (_SHARED,))
LOADER_SHIM = NativePart(
    "libcsperf-icd-shim.so",
    ("icd_shim.*", "icd_*.h"),
    ((*_SHARED, *_AS_A_LOADER, "-pthread", "-ldl"),),
)
KFD_QUEUES = NativePart("libcsperf-kfd-queues.so", ("kfd_queues.c",), ((*_SHARED, "-ldl"),))
