"""The workload's environment, and the part of it that is safe to publish."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence

import msgspec

from csperf.model.plan import AnyPlan, Settings, StoredPlan
from csperf.model.secrets import Secrets

_RECORDED = re.compile(
    r"CC|CXX|CPATH|C_INCLUDE_PATH|CPLUS_INCLUDE_PATH|LIBRARY_PATH|LD_LIBRARY_PATH|LD_PRELOAD"
    r"|LANG|LC_ALL|GLIBC_TUNABLES|MALLOC_ARENA_MAX|PYTHONHASHSEED"
    r"|OMP_(NUM_THREADS|PROC_BIND|PLACES|SCHEDULE|DYNAMIC|WAIT_POLICY|TARGET_OFFLOAD)"
    r"|GOMP_CPU_AFFINITY|KMP_AFFINITY|(MKL|OPENBLAS)_NUM_THREADS|OPENBLAS_CORETYPE"
    r"|(CUDA|HIP|ROCR)_VISIBLE_DEVICES|GPU_DEVICE_ORDINAL|HIP_PLATFORM|HSA_OVERRIDE_GFX_VERSION"
    r"|CUDA_(DEVICE_ORDER|LAUNCH_BLOCKING|MODULE_LOADING|CACHE_DISABLE)"
    r"|OCL_ICD_(VENDORS|FILENAMES)|OPENCL_LAYERS|PYOPENCL_(CTX|BUILD_OPTIONS|NO_CACHE)"
    r"|POCL_(DEVICES|KERNEL_CACHE|MAX_PTHREAD_COUNT|CPU_MAX_CU_COUNT|AFFINITY)"
)


def workload_environment(plan: Settings) -> dict[str, str]:
    environment = dict(os.environ)
    environment.pop("CSPERF_PADDING", None)
    return environment | {name: value for name, value in plan.env.items() if value is not None}


def recorded_environment(environment: Mapping[str, str]) -> dict[str, str]:
    return {name: environment[name] for name in sorted(environment) if _RECORDED.fullmatch(name)}


def secrets_of(
    *plans: Settings,
    variables: Iterable[tuple[str, str]] = (),
    commands: Iterable[Sequence[str]] = (),
) -> Secrets:
    """With those of this process's environment, which a program can print as well."""
    given = ((name, value) for plan in plans for name, value in plan.env.items() if value)
    own = (w for plan in plans for w in (plan.arguments, plan.compiler_flags, [plan.prepare or ""]))
    options = ([f"--{key}={text}"] for plan in plans for key, text in plan.backend_options.items())
    return Secrets((*variables, *given), (*own, *options, *commands), os.environ)


def without_secrets(plan: AnyPlan) -> StoredPlan:
    secrets = secrets_of(plan)
    return msgspec.structs.replace(secrets.in_plan(plan), name=secrets.in_command(plan.name))
