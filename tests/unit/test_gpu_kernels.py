"""Which files are bare kernels, and what the real NVRTC makes of them, with no GPU."""

import re
import subprocess

import msgspec
import pytest

from csperf.backends.gpu.kernels import api
from csperf.backends.gpu.kernels.declarations import parameter_names
from csperf.backends.gpu.kernels.headers import HIPRTC_HEADERS
from csperf.backends.gpu.kernels.nvrtc import Nvrtc
from csperf.backends.gpu.kernels.program import Program
from csperf.backends.opencl.backend import OpenClBackend
from csperf.model.errors import LaunchError, UsageError
from csperf.model.function import FunctionOptions
from csperf.model.plan import Draft, KernelOptions
from csperf.model.suite import Selection
from csperf.targets.kernel.arguments import parse_argument
from csperf.targets.kernel.cache import eviction_bytes
from csperf.targets.kernel.device import BuildRequest, Limits
from csperf.targets.kernel.groups import local_size_for
from csperf.targets.kernel.signature import fitted_arguments
from csperf.workflows.run.planning import complete_plan
from csperf.workflows.run.suitability import unsuited_defaults
from csperf.workflows.suite.planning import read_suite_plan

from support.needs import cuda_include

KERNEL = "__global__ void k(float *x) { x[0] = 1; }\n"
NAMED = {"kernel": KernelOptions(name="k")}


@pytest.mark.parametrize(
    ("text", "settings", "is_bare"),
    [
        (KERNEL, {}, True),
        (KERNEL, {"mode": "build", "requested_backend": "gpu"}, True),
        (f'// int main()\n/* main( */ auto s = "main(";\n#define DOMAIN 1\n{KERNEL}', {}, True),
        ('#include "kernel.cuh"', {}, True),
        (f"{KERNEL}void host() {{ k<<<1, 1>>>(0); }}", NAMED, True),
        (f'{KERNEL}auto url = "//"; int main () {{}}', {}, False),
        (f'{KERNEL}#include "main.cuh"', {}, False),
        pytest.param(f"{KERNEL}/*{' ' * 2**20}*/ int main() {{}}", {}, False, id="a late main"),
        (f"{KERNEL}BENCHMARK_MAIN();", {}, False),
        (f"{KERNEL}void host() {{ k<<<1, 1>>>(0); }}", {}, False),
        ("int f() { return 0; }", {}, False),
        (KERNEL, {"mode": "build", "compiler_flags": ("-c",)}, False),
        (KERNEL, {"mode": "build", "compiler_flags": ("-shared",)}, False),
        (KERNEL, {"compiler_flags": ("-lgtest_main",)}, False),
        (KERNEL, {"compiler_flags": ("host.cpp",)}, False),
        (KERNEL, {"compiler": "nvcc"}, False),
        (KERNEL, {"mode": "plan", "arguments": ("1",)}, False),
        (KERNEL, {"sources": ("a.cu", "host.cpp")}, False),
        (KERNEL, {"requested_backend": "cpu"}, False),
    ],
)
def test_only_a_lone_file_with_no_sign_of_a_program_is_a_bare_kernel(
    tmp_path, text, settings, is_bare
):
    for name, content in (("a.cu", text), ("kernel.cuh", KERNEL), ("main.cuh", "int main() {}")):
        (tmp_path / name).write_text(content)
    plan = complete_plan(Draft(**{"sources": ("a.cu",)} | settings), directory=str(tmp_path))
    assert (plan.kernel is not None) == is_bare


def test_a_suite_gives_each_default_to_the_kind_that_the_flags_make_of_a_file(tmp_path):
    (tmp_path / "a.cu").write_text(KERNEL)
    (suite := tmp_path / "suite.toml").write_text(
        'defaults = { compiler = "nvcc", global_size = 64, build_only = true }\n'
        '[[benchmark]]\nname = "bare"\nsources = ["a.cu"]\n'
        '[[benchmark]]\nname = "object"\nsources = ["a.cu"]\ncompiler_flags = ["-c"]\n'
    )
    bare, built = (task.work for task in read_suite_plan(suite, Selection(), print).tasks)
    assert (bare.compiler, bare.kernel.global_size) == (None, (64,))
    assert (built.compiler, built.kernel) == ("nvcc", None)


def test_kernel_options_are_refused_for_a_file_with_a_main(tmp_path):
    (tmp_path / "a.cu").write_text(f"{KERNEL}int main() {{}}")
    with pytest.raises(UsageError, match="with no main"):
        complete_plan(Draft(sources=("a.cu",), **NAMED), directory=str(tmp_path))


def test_a_kernel_takes_the_cache_option_and_none_of_a_functions_others():
    plan = complete_plan(Draft(sources=("a.cl",), function=FunctionOptions(cache="cold")))
    assert (plan.kernel.cache, plan.function) == ("cold", None)
    with pytest.raises(UsageError, match="cannot apply to a kernel file"):
        complete_plan(Draft(sources=("a.cl",), function=FunctionOptions(make_args="a.py:f")))


def test_a_suites_cache_skips_a_backend_that_cannot_empty_its_own():
    class Other(OpenClBackend):
        name = "other"

        def kernel_driver(self):
            return msgspec.structs.replace(super().kernel_driver(), controls_cache=False)

    draft = Draft(sources=("a.cl",))
    assert "cache" in unsuited_defaults(draft, Other())
    assert "cache" not in unsuited_defaults(draft, OpenClBackend())


def test_a_cache_is_overrun_or_the_option_is_refused():
    assert eviction_bytes(200 << 20, True, 80 << 30) == 800 << 20
    assert eviction_bytes(16 << 10, True, 80 << 30) == 512 << 20
    assert eviction_bytes(32 << 20, False, 100 << 20) == 100 << 20
    with pytest.raises(LaunchError, match="leave out --cache cold"):
        eviction_bytes(64 << 20, False, 100 << 20)


LIMITS = Limits(
    buffer_bytes=0,
    local_bytes=0,
    group_items=1024,
    required_group=None,
    group_sides=(1024, 1024, 64),
    grid_sides=(2**31 - 1, 65535, 65535),
    chooses_group=False,
)


@pytest.mark.parametrize(
    ("threads", "block"),
    [
        ((1024,), (64,)),
        ((1000,), (250,)),
        ((257,), (1,)),
        ((512, 512), (32, 8)),
        ((9, 7, 5), (9, 7, 1)),
    ],
)
def test_the_default_block_divides_the_threads(threads, block):
    assert local_size_for(threads, None, LIMITS) == block


@pytest.mark.parametrize(
    ("threads", "block", "message"),
    [
        ((64, 32), (64, 32), "at most 1,024 work items of the kernel"),
        ((1, 1, 128), (1, 1, 128), "at most 64 work items in dimension 3"),
        ((1, 65536), (1, 1), "at most 65,535 groups in dimension 2, not 65,536"),
        ((2**32 + 1,), (1,), "at most 2,147,483,647 groups"),
    ],
)
def test_an_illegal_shape_is_refused(threads, block, message):
    with pytest.raises(LaunchError, match=message):
        local_size_for(threads, block, LIMITS)


@pytest.mark.needs("nvcc", "hipcc")
def test_the_numbers_of_the_function_attributes_are_the_vendors():
    names = ("MAX_THREADS_PER_BLOCK", "SHARED_SIZE_BYTES", "LOCAL_SIZE_BYTES", "NUM_REGS")
    ours = (api.MAX_THREADS, api.STATIC_SHARED_BYTES, api.LOCAL_BYTES, api.REGISTERS)
    text = "#include <cuda.h>\n#include <hip/hip_runtime_api.h>\n" + "".join(
        f'_Static_assert({vendor}_FUNC_ATTRIBUTE_{name} == {number}, "");\n'
        for vendor in ("CU", "HIP")
        for name, number in zip(names, ours, strict=True)
    )
    flags = ("-fsyntax-only", "-D__HIP_PLATFORM_AMD__", f"-I{cuda_include()}", "-xc", "-")
    subprocess.run(["cc", *flags], input=text, text=True, check=True)


@pytest.mark.parametrize("built_in", ["", "typedef signed long long int64_t;"])
def test_the_integer_types_build_whether_or_not_hiprtc_has_its_own(built_in):
    text = f"{built_in}\n{HIPRTC_HEADERS['stdint.h']}std::int64_t a; uint64_t b;"
    flags = ("-fsyntax-only", "-w", "-D__HIPCC_RTC__", "-xc++", "-")
    subprocess.run(["c++", *flags], input=text, text=True, check=True)


@pytest.mark.parametrize(
    ("code", "names"),
    [
        ("void k(const T *__restrict__ a, P<1, (2 > 1)> b[], int n = f(1, 2)) {}", "a,b,n"),
        ("void k(const T, unsigned int, std::size_t, float *const, T t) {}", ",,,,t"),
        ("void k(int x, int y); void f() { k(p, q); } void k<int>(int a, int\nb) {}", "a,b"),
        ("void k(int a, int b) {} void k(int c) {} void k(int a, float d) {}", "a,"),
        ("void k(int a,\n#if X\nint b\n#else\nint c\n#endif\n) {}", ","),
        ("void k(PAIR(a), int n) {} void pick(int a, int b, int c) {}", ",,"),
    ],
)
def test_a_parameters_name_is_known_only_where_the_source_is_plain(code, names):
    assert parameter_names(code, "k", names.count(",") + 1) == names.split(",")


@pytest.fixture
def build(tmp_path):
    def program(text, name=None, flags=(), architecture="sm_90"):
        (source := tmp_path / "k.cu").write_text(text)
        request = BuildRequest(
            source=str(source), flags=flags, name=name, architecture=architecture
        )
        return Program(Nvrtc(), request)

    return program


NEEDS_NVRTC = pytest.mark.needs("nvrtc")


@NEEDS_NVRTC
def test_parameters_are_the_compilers_even_of_a_c_kernel(build):
    text = """#include <cstdint>
        #include <cuda_fp16.h>
        struct Pair { short a, b; };
        typedef REAL real;
        extern "C" __global__ void __launch_bounds__(64) k(
            const real *__restrict__ a, float4 *b, half *c, Pair *d, std::int64_t n, Pair p) {}"""
    parameters = build(text, flags=("-D", "REAL=double")).parameters("k")
    assert [(it.type_name, it.const, it.size_bytes) for it in parameters] == [
        *(("double*", True, 8), ("float4*", False, 8), ("half*", False, 8)),
        *(("(Pair)*", False, 8), ("long", False, 8), ("(Pair)", False, 4)),
    ]

    assert [it.name for it in parameters] == list("abcdnp")

    def fitted(**changes):
        texts = {"a": "buffer:double:read:1", "b": "buffer:float:write:4", "c": "buffer:f16:read:1"}
        texts |= {"d": "buffer:int:read:1", "n": "scalar:long:1", "p": "scalar:int:1"} | changes
        return fitted_arguments("k", parameters, list(map(parse_argument, texts.values())), (1,))

    assert fitted()[1] == ["Pair*", "Pair"]
    for wrong in ({"a": "buffer:float:read:1"}, {"n": "scalar:int:1"}, {"p": "scalar:short:1"}):
        with pytest.raises(LaunchError, match="does not fit"):
            fitted(**wrong)


@NEEDS_NVRTC
def test_kernels_are_listed_as_the_source_has_them_and_each_can_be_asked_about(build):
    program = build(
        """#if 0
        __global__ void absent(int) {}
        #endif
        namespace space { __global__ void zebra(float2 by_value) {} }
        __global__ void twice(int *) {}
        __global__ void twice(float *, bool) {}
        __global__ void alone() { extern __shared__ int memory[]; }"""
    )
    names = program.compiled.kernel_names
    assert (names[0], names[3]) == ("space::zebra", "alone")
    assert set(names[1:3]) == {"twice(int*)", "twice(float*, bool)"}
    assert program.compiled.with_dynamic_local == ("alone",)
    assert list(map(str, program.parameters("twice(float*, bool)"))) == ["float*", "bool"]
    assert program.parameters("alone") == []
    with pytest.raises(LaunchError, match="no --kernel-arg can make `float2`"):
        program.parameters("space::zebra")


TEMPLATE = """template <class T, int N> __global__ void sum(T *x) {
    __shared__ T tile[N];
    T own[64];
    _Pragma("unroll") for (int i = 0; i < 64; i++) own[i] = x[i * N];
    tile[threadIdx.x] = x[1];
    __syncthreads();
    _Pragma("unroll") for (int i = 0; i < 64; i++) x[i] = own[i] * own[63 - i] + tile[i];
}"""


@NEEDS_NVRTC
def test_a_templates_instance_has_its_own_registers_spills_and_shared_memory(build):
    (free,) = build(TEMPLATE, "sum<float, TILE>", ("-DTILE=100",)).compiled.resources
    (tight,) = build(TEMPLATE, "sum<double,64>", ("--maxrregcount=32",)).compiled.resources
    assert (free.name, free.shared_bytes, free.spill_store_bytes) == ("sum<float, TILE>", 400, 0)
    assert (tight.architecture, tight.registers, tight.shared_bytes) == ("sm_90", 32, 512)
    assert free.registers > 64
    assert tight.spill_store_bytes > 0


@NEEDS_NVRTC
@pytest.mark.parametrize(
    ("text", "options", "field", "pattern"),
    [
        (TEMPLATE, {"name": "sum<float>"}, "name_error", '^error: .*template "sum"'),
        (TEMPLATE, {"name": "sum<float, 1 << 20>"}, "log", "too much shared data"),
        ("\n__global__ void k() { wrong; }", {}, "log", r"k\.cu\(2\): error"),
        (f"#include <vector>\n{KERNEL}", {}, "advice", "only device code"),
        (f"{KERNEL}void host() {{ k<<<1, 1>>>(0); }}", {}, "advice", "only device code"),
        (KERNEL, {"architecture": "sm_12"}, "advice", "another --arch"),
        (KERNEL, {"flags": ("--wrong",)}, "has_bad_flags", "True"),
        (KERNEL, {"architecture": None, "flags": ("-arch=compute_90",)}, "log", "no machine code"),
    ],
)
def test_a_build_that_gives_no_kernel_says_why(build, text, options, field, pattern):
    compiled = build(text, **options).compiled
    assert compiled.kernel_names == ()
    assert re.search(pattern, str(getattr(compiled, field)))


@NEEDS_NVRTC
def test_a_wrong_name_is_not_explained_by_csperfs_own_probe(build):
    compiled = build(KERNEL, name="absent").compiled
    assert compiled.kernel_names == ("k",)
    assert "csperf_" not in compiled.name_error
