"""Asks the driver's own compiler which built-in type a parameter's typedef stands for.

A driver reports only the name as it was written. So the source is built again with one more kernel
for each such name, whose required work-group size is the number of the type. Nothing is launched.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from csperf.targets.kernel.arguments import TYPES
from csperf.targets.kernel.signature import Parameter

# Builds the source with more after it, and gives these kernels' required sizes; None if it fails.
RequiredSizes = Callable[[str, Sequence[str]], list[int] | None]

ASKING_KERNEL = "csperf_type_"
_EXTENSIONS = {"half": "cl_khr_fp16", "double": "cl_khr_fp64"}
_SCALARS = tuple(dict.fromkeys(kind.name for kind in TYPES.values()))
_BUILT_IN = [(scalar, width) for scalar in _SCALARS for width in ("", "2", "3", "4", "8", "16")]
# A work-group size cannot be 0, so this one stands for none of them and the others follow it.
_NONE = 1


def resolve_typedefs(parameters: Sequence[Parameter], ask: RequiredSizes) -> list[Parameter]:
    asked = {
        parameter: _element_type(parameter)
        for parameter in parameters
        if parameter.element[0] is None and not parameter.is_untyped
    }
    types = list(dict.fromkeys(asked.values()))
    found = _resolve(types, ask) if types else {}
    if not found and len(types) > 1:  # one that does not compile must not hide the others
        for written in types:
            found |= _resolve([written], ask)
    return [replace(p, resolved=found.get(asked[p])) if p in asked else p for p in parameters]


def _element_type(parameter: Parameter) -> str:
    written = parameter.type_name.strip()
    if parameter.space == "private" or written.endswith("*"):
        return written.removesuffix("*")
    return f"__typeof__(*({written})0)"  # the typedef is the pointer itself


def _resolve(types: Sequence[str], ask: RequiredSizes) -> dict[str, str | None]:
    kernels = [f"{ASKING_KERNEL}{at}" for at in range(len(types))]
    # The names are as the preprocessor left them, and a later macro must not change them again.
    words = sorted({word for written in types for word in re.findall(r"\b[A-Za-z]\w*", written)})
    lines = [f"#undef {word}" for word in (*words, *_SCALARS)]
    for extension in _EXTENSIONS.values():
        lines += (f"#ifdef {extension}", f"#pragma OPENCL EXTENSION {extension} : enable", "#endif")
    lines += map(_asking_kernel, kernels, types)
    sizes = ask("\n".join(lines) + "\n", kernels)
    if sizes is None:
        return {}
    names = dict(enumerate(map("".join, _BUILT_IN), _NONE + 1))
    return {written: names.get(size) for written, size in zip(types, sizes, strict=True)}


def _asking_kernel(kernel: str, written: str) -> str:
    lines = ["__kernel __attribute__((reqd_work_group_size("]
    for number, (scalar, width) in enumerate(_BUILT_IN, _NONE + 1):
        test = f"__builtin_types_compatible_p({written}, {scalar}{width}) ? {number} :"
        # A buffer may hold plain halves without the extension.
        extension = None if (scalar, width) == ("half", "") else _EXTENSIONS.get(scalar)
        lines += (f"#ifdef {extension}", test, "#endif") if extension else (test,)
    return "\n".join((*lines, f"{_NONE}, 1, 1))) void {kernel}(void) {{}}"))
