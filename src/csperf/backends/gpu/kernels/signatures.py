"""Asks the compiler for a kernel's parameters, with its typedefs and macros resolved.

An empty kernel is added to the source, as a template of those types and their sizes. Its mangled
name spells them out, even for a kernel that is `extern "C"`. It is never launched.
"""

import re

from csperf.targets.kernel.signature import Parameter

PROBE = "csperf_signature"
# The file that the compiler names for an error in the kernel's name.
NAME_FILE = "--kernel-name"

_SCALARS = {
    "bool": "uchar",
    "signed char": "char",
    "long long": "long",
    "unsigned long long": "ulong",
    "__half": "half",
    "_Float16": "half",
    "half": "half",
    **{name: name for name in ("char", "short", "int", "long", "float", "double")},
    **{f"unsigned {name}": f"u{name}" for name in ("char", "short", "int", "long")},
}
_CUDA_VECTOR = re.compile(
    r"(u?(?:char|short|int|long)|float|double|__half)(?:long)?([1-4])(?:_\d+a)?"
)
_HIP_VECTOR = re.compile(r"HIP_vector_type<(.+), ([1-4])u?>")
_QUALIFIER = re.compile(r"\b(?:const|volatile|restrict|__restrict)\b")


def probe_source(name: str) -> str:
    return f"""
#line 1 "{NAME_FILE}"
template <class, int> struct csperf_parameter {{}};
template <class...> struct csperf_parameters {{}};
template <class... csperf_T> __device__
csperf_parameters<csperf_parameter<csperf_T, sizeof(csperf_T)>...> csperf_of(void (*)(csperf_T...));
template <class> __global__ void {PROBE}() {{}}
template __global__ void {PROBE}<decltype(csperf_of({name}))>();
"""


def read_probe(demangled: str) -> list[Parameter]:
    found = re.findall(
        r"csperf_parameter<(.+?), (\d+)>(?=, csperf_parameter<| ?> ?>\(\))", demangled
    )
    return [_parameter(written, int(size_bytes)) for written, size_bytes in found]


def _parameter(written: str, size_bytes: int) -> Parameter:
    is_pointer = written.endswith("*")
    element = written.removesuffix("*")
    plain = " ".join(_QUALIFIER.sub("", element).split())
    return Parameter(
        name="",
        space="global" if is_pointer else "private",
        # In brackets, a struct cannot be taken for a built-in type of the same name.
        type_name=(_built_in(plain) or f"({plain})") + "*" * is_pointer,
        const=is_pointer and bool(re.search(r"\bconst(?: volatile)?$", element)),
        spelling=written,
        size_bytes=size_bytes,
    )


def _built_in(plain: str) -> str | None:
    """Its name in OpenCL C, which is how --kernel-arg knows types."""
    if plain == "void":
        return plain
    if vector := _CUDA_VECTOR.fullmatch(plain):
        return vector[1].removeprefix("__") + vector[2].strip("1")
    if (vector := _HIP_VECTOR.fullmatch(plain)) and vector[1] in _SCALARS:
        return _SCALARS[vector[1]] + vector[2].strip("1")
    return _SCALARS.get(plain)
