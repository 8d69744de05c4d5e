"""The workload's environment, and the part of it that is safe to publish."""

import os
from collections.abc import Iterable, Mapping, Sequence

import msgspec

from csperf.model.plan import AnyPlan, Settings, StoredPlan
from csperf.model.secrets import Secrets

_RECORDED = frozenset(
    """
    CC CXX CPATH C_INCLUDE_PATH CPLUS_INCLUDE_PATH LIBRARY_PATH LD_LIBRARY_PATH LD_PRELOAD
    LANG LC_ALL GLIBC_TUNABLES MALLOC_ARENA_MAX PYTHONHASHSEED
    OMP_NUM_THREADS OMP_PROC_BIND OMP_PLACES OMP_SCHEDULE OMP_DYNAMIC OMP_WAIT_POLICY
    OMP_TARGET_OFFLOAD GOMP_CPU_AFFINITY KMP_AFFINITY
    BENCHMARK_FILTER BENCHMARK_MIN_TIME BENCHMARK_MIN_WARMUP_TIME BENCHMARK_REPETITIONS
    MKL_NUM_THREADS OPENBLAS_NUM_THREADS OPENBLAS_CORETYPE
    CUDA_VISIBLE_DEVICES HIP_VISIBLE_DEVICES ROCR_VISIBLE_DEVICES GPU_DEVICE_ORDINAL
    HIP_PLATFORM HSA_OVERRIDE_GFX_VERSION
    CUDA_DEVICE_ORDER CUDA_LAUNCH_BLOCKING CUDA_MODULE_LOADING CUDA_CACHE_DISABLE
    OCL_ICD_VENDORS OCL_ICD_FILENAMES OPENCL_LAYERS
    PYOPENCL_CTX PYOPENCL_BUILD_OPTIONS PYOPENCL_NO_CACHE
    POCL_DEVICES POCL_KERNEL_CACHE POCL_MAX_PTHREAD_COUNT POCL_CPU_MAX_CU_COUNT POCL_AFFINITY
    """.split()  # noqa: SIM905 (a list would take a line for each)
)


def workload_environment(plan: Settings) -> dict[str, str]:
    environment = dict(os.environ)
    environment.pop("CSPERF_PADDING", None)
    return environment | {name: value for name, value in plan.env.items() if value is not None}


def recorded_environment(environment: Mapping[str, str]) -> dict[str, str]:
    return {name: environment[name] for name in sorted(_RECORDED.intersection(environment))}


def secrets_of(
    *plans: Settings,
    variables: Iterable[tuple[str, str]] = (),
    commands: Iterable[Sequence[str]] = (),
) -> Secrets:
    """With those of this process's environment, which a program can print as well."""
    given = ((name, value) for plan in plans for name, value in plan.env.items() if value)
    own = (w for plan in plans for w in (plan.arguments, plan.compiler_flags, [plan.prepare or ""]))
    setups = ([line] for plan in plans for line in (plan.setup, plan.cleanup) if line)
    tables = (
        table
        for plan in plans
        for table in (plan.backend_options, plan.function.parameters if plan.function else {})
    )
    options = ([f"--{key}={text}"] for table in tables for key, text in table.items())
    training = ([text] for plan in plans for text in plan.train)
    lines = (*own, *training, *options, *commands, *setups)
    return Secrets((*variables, *given), lines, os.environ)


def without_secrets(plan: AnyPlan) -> StoredPlan:
    secrets = secrets_of(plan)
    return msgspec.structs.replace(secrets.in_plan(plan), name=secrets.in_command(plan.name))
