"""How CUDA and HIP sources become a program."""

import os
import re
import shlex
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from csperf.build.architecture_hints import architecture_advice
from csperf.build.flags import for_listing_headers, sort_flags
from csperf.build.kernel_resources import from_amdgpu, from_nvcc
from csperf.build.recipe import Recipe, in_folder, output_stems, step
from csperf.build.sources import as_operand, input_type
from csperf.model.build import BuildStep, Compiler, KernelResources
from csperf.model.errors import BuildError
from csperf.model.plan import Plan
from csperf.model.record import Notice
from csperf.system.cuda_toolkit import Toolkit
from csperf.system.paths import which

_ARCH_FLAG = re.compile(
    r"(?:-arch|--gpu-architecture|-gencode|--generate-code|--offload-arch|--amdgpu-target)(?:=.*)?"
)
# Both drivers hand their arguments to a shell, and do not quote these.
_UNQUOTABLE = re.compile(r'[$`"\\\n]')


@dataclass(frozen=True)
class Dialect:
    """How one compiler is spoken to. `read_as` gives the flags that precede a type of source.

    `resources` reads the compiler's messages or a listing, beside the program that was built.
    """

    compilers: tuple[Compiler, ...]
    target: tuple[str, ...]
    read_as: dict[str, tuple[str, ...]]
    listing: tuple[str, ...]
    listing_extension: str
    resources: Callable[[str, Path], Iterable[KernelResources]]
    linking: tuple[str, ...] = ()
    system_roots: tuple[Path, ...] = ()
    environment: tuple[tuple[str, str], ...] = ()


def names_architecture(flags: Sequence[str]) -> bool:
    return any(map(_ARCH_FLAG.fullmatch, flags))


def nvcc_dialect(toolkit: Toolkit, arch: str | None) -> Dialect:
    # The wheels' nvcc does not look for its libraries where the wheels put them.
    is_wheel = (toolkit.root / "lib/libcudart_static.a").exists() and not (
        toolkit.root / "lib64"
    ).exists()
    return Dialect(
        compilers=(toolkit.nvcc,),
        target=(*([f"-arch={arch}"] if arch else []), "--resource-usage"),
        read_as={"cpp": ("-x", "cu")},
        listing=("-ptx",),
        listing_extension="ptx",
        resources=from_nvcc,
        # With one architecture, nvlink would not say which its figures are for.
        linking=("-Xnvlink=--report-arch", *([f"-L{toolkit.root}/lib"] if is_wheel else [])),
        system_roots=(toolkit.root / "include", toolkit.root / "targets"),
    )


def hip_on_nvidia_dialect(
    hipcc: Compiler, toolkit: Toolkit, arch: str | None, directory: str
) -> Dialect:
    nvcc = nvcc_dialect(toolkit, arch)
    headers = Path(which(hipcc.command[0], directory) or "").resolve().parents[1] / "include"
    # hipcc turns .cpp into CUDA by itself; once told -x, it leaves out its own headers.
    own_headers = () if headers == Path("/usr/include") else (f"-I{headers}",)
    return Dialect(
        compilers=(hipcc, toolkit.nvcc),
        target=nvcc.target,
        read_as={"hip": (*own_headers, "-x", "cu")},
        listing=nvcc.listing,
        listing_extension=nvcc.listing_extension,
        resources=from_nvcc,
        linking=nvcc.linking,
        system_roots=(*nvcc.system_roots, headers / "hip"),
        environment=(("HIP_PLATFORM", "nvidia"), ("CUDA_PATH", str(toolkit.root))),
    )


def hip_on_amd_dialect(hipcc: Compiler, arch: str | None) -> Dialect:
    return Dialect(
        compilers=(hipcc,),
        target=(f"--offload-arch={arch}",) if arch else (),
        read_as={},
        listing=("--cuda-device-only", "-S", "-Wno-unused-command-line-argument"),
        listing_extension="s",
        resources=from_amdgpu,
        environment=(("HIP_PLATFORM", "amd"),),
    )


def gpu_recipe(plan: Plan, dialect: Dialect, directory: str, folder: Path) -> Recipe:
    """The sources are in `directory`, and the program goes to `folder`."""
    sources = plan.sources
    compiler = dialect.compilers[0]
    for path in (
        os.path.abspath(os.path.join(directory, file)) for file in (*sources, str(folder))
    ):
        if odd := _UNQUOTABLE.search(path):
            raise BuildError(
                f"{os.path.basename(compiler.command[0])} would hand the {odd[0]!r} in {path} to a "
                "shell; use a path without it"
            )
    flags = sort_flags(plan.compiler_flags)
    start = (*compiler.command, *flags.compiling, *dialect.target)
    stems = output_stems(sources)
    objects: list[BuildStep] = []
    listings: list[BuildStep] = []
    header_commands = []
    operands: list[str] = []
    for source, stem in zip(sources, stems, strict=True):
        kind = input_type(source)
        operand: Sequence[str] = (*dialect.read_as.get(kind, ()), as_operand(source))
        if kind != "object":
            header_commands.append((*for_listing_headers(start), "-MM", *operand))
        if kind not in ("c", "object"):
            listing = f"{stem}.{dialect.listing_extension}"
            listings.append(step("listing", (*start, *dialect.listing, *operand), listing))
        # nvcc's -x holds for all of its inputs, so several are compiled one by one.
        if kind != "object" and (len(sources) > 1 or flags.linking):
            objects.append(step("compile", (*start, "-c", *operand), f"{stem}.o"))
            operand = (in_folder(f"{stem}.o"),)
        operands += operand
    link = step("compile", (*start, *operands, *dialect.linking, *flags.linking), stems[0])
    return Recipe(
        compilers=dialect.compilers,
        steps=(*objects, link, *listings),
        program=stems[0],
        header_commands=tuple(header_commands),
        advise=lambda said: _advice(dialect, said, directory),
        environment=dialect.environment,
        system_roots=dialect.system_roots,
        resources=lambda text: _resources(dialect, text, folder / stems[0]),
    )


def _resources(dialect: Dialect, text: str, program: Path) -> Iterable[KernelResources | Notice]:
    found = list(dialect.resources(text, program))
    if not found and re.search(r"^define .*\bamdgpu_kernel\b", text, re.MULTILINE):
        warning = Notice(
            "no_kernel_resources",
            "Under -fgpu-rdc the kernels' registers are read from the linked program, which does "
            "not show them. Leave out --offload-compress.",
        )
        return [warning]
    return found


def _advice(dialect: Dialect, said: str, directory: str) -> str | None:
    if len(dialect.compilers) == 2 and re.search(r"nvidia_hip_runtime_api\.h\(\d+\): error", said):
        hip, cuda = (compiler.version for compiler in dialect.compilers)
        return f"{hip} cannot build against {cuda}; install a newer HIP or an older CUDA"
    first = dialect.compilers[0]
    # Behind hipcc, --compiler does not choose nvcc.
    own_nvcc = which(first.command[0], directory) if first.language == "cuda" else None
    if fix := architecture_advice(said, own_nvcc, "--compiler" if own_nvcc else "CUDACXX"):
        return fix
    if unknown := re.search(r"nvcc fatal *: Unknown option '(.+)'", said):
        flag = unknown[1]
        # nvcc splits the values of both options at commas.
        escaped = flag.replace(",", r"\,")
        wrapped = f"-Xlinker={flag[4:]}" if flag.startswith("-Wl,") else f"-Xcompiler={escaped}"
        return f"pass a flag to the host's compiler as {shlex.quote(f'--compiler-flag={wrapped}')}"
    if re.search(r"undefined (?:reference to `|symbol: )main\b", said):
        return (
            "it has no main; to launch a kernel by itself, give only its file, with --kernel-name"
        )
    if re.search(r"hip/hip_runtime\.h.*No such file", said):
        return "a HIP program needs --backend hip"
    if re.search(r"cuda_runtime\.h' file not found", said):
        return "a CUDA program needs --backend cuda"
    return None
