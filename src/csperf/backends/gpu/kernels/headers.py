"""Stand-ins for the headers that kernel files include by habit, and that only a host can compile.

Both compilers declare printf, the mathematical functions and the built-in variables themselves.
"""

# Before ROCm 7 hiprtc declares the widest types itself, so these must be the same.
_INTEGERS = """\
#pragma once
typedef signed char int8_t;
typedef unsigned char uint8_t;
typedef short int16_t;
typedef unsigned short uint16_t;
typedef int int32_t;
typedef unsigned uint32_t;
#ifdef __HIPCC_RTC__
typedef long long int64_t;
typedef unsigned long long uint64_t;
#else
typedef long int64_t;
typedef unsigned long uint64_t;
#endif
typedef long intptr_t;
typedef unsigned long uintptr_t;
namespace std {
using ::int8_t; using ::int16_t; using ::int32_t; using ::int64_t; using ::intptr_t;
using ::uint8_t; using ::uint16_t; using ::uint32_t; using ::uint64_t; using ::uintptr_t;
}
"""


def _macros(**values: str) -> str:
    return "".join(
        f"#ifndef {name}\n#define {name} {value}\n#endif\n" for name, value in values.items()
    )


_C_LIBRARY = {
    "stdint": _INTEGERS
    + _macros(INT32_MAX="2147483647", INT32_MIN="(-2147483647 - 1)", UINT32_MAX="4294967295u"),
    "limits": _macros(INT_MAX="2147483647", INT_MIN="(-2147483647 - 1)", UINT_MAX="4294967295u"),
    "float": _macros(
        FLT_MAX="3.40282347e+38f",
        FLT_MIN="1.17549435e-38f",
        FLT_EPSILON="1.19209290e-7f",
        DBL_MAX="1.7976931348623157e+308",
        DBL_MIN="2.2250738585072014e-308",
        DBL_EPSILON="2.2204460492503131e-16",
    ),
    "math": _macros(
        INFINITY="__int_as_float(0x7f800000)",
        NAN="__int_as_float(0x7fc00000)",
        M_PI="3.14159265358979323846",
        M_E="2.7182818284590452354",
        M_SQRT2="1.41421356237309504880",
        M_SQRT1_2="0.70710678118654752440",
        M_2_SQRTPI="1.12837916709551257390",
    ),
    **dict.fromkeys(("assert", "stddef", "stdio", "stdlib", "string"), ""),
}
C_HEADERS = {
    file: text
    for name, text in _C_LIBRARY.items()
    for file, text in ((f"{name}.h", text), (f"c{name}", f"#include <{name}.h>\n"))
}

_HIP_NAMES = _macros(
    **{
        f"hip{name[0].upper()}{name[1:]}_{axis}": f"{name}.{axis}"
        for name in ("threadIdx", "blockIdx", "blockDim", "gridDim")
        for axis in "xyz"
    }
)
_CUB_PARTS = {
    "block": (
        "discontinuity",
        "exchange",
        "histogram",
        "load",
        "radix_sort",
        "reduce",
        "scan",
        "store",
    ),
    "warp": ("reduce", "scan"),
}
NVRTC_HEADERS = {
    # The real one includes CUB's host functions too.
    "cub/cub.cuh": "".join(
        f"#include <cub/{scope}/{scope}_{part}.cuh>\n"
        for scope, parts in _CUB_PARTS.items()
        for part in parts
    ),
    **C_HEADERS,
    **dict.fromkeys(("cuda.h", "cuda_runtime.h", "device_launch_parameters.h"), ""),
    # On NVIDIA, HIP is CUDA with a few more names.
    "hip/hip_runtime.h": f"{_HIP_NAMES}#define HIP_DYNAMIC_SHARED(T, x) extern __shared__ T x[];\n",
    "hip/hip_fp16.h": "#include <cuda_fp16.h>\n",
}
HIPRTC_HEADERS = {**C_HEADERS, "hip/hip_runtime.h": "#include <stdint.h>", "hip/hip_fp16.h": ""}
