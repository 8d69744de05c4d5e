"""What the OpenCL layer costs, on the first OpenCL device, and what the NVTX collector does."""

import os
import subprocess
import sys
from statistics import median

from csperf.native.parts import NVTX_COLLECTOR, OPENCL_LAYER
from csperf.system.cuda_toolkit import nvtx_include
from csperf.system.native_cache import native_path
from csperf.tracing.spool import Spool
from csperf.tracing.trace import Kind

from benchmarks.harness import (
    CSPERF,
    Figure,
    compiled,
    latest_summary,
    scaling,
    seconds_and_peak_mib,
    side_by_side,
)

LAUNCHES = 50_000
ROUNDS = 41


def figures(directory):
    program = compiled("many_launches.c", directory, "-lOpenCL")
    spool = Spool()
    layer = {"OPENCL_LAYERS": str(native_path(OPENCL_LAYER)), **spool.variables}

    def microseconds_per_launch(variables):
        output = subprocess.check_output([program, str(LAUNCHES)], env=os.environ | variables)
        assert (spool.take().records["kind"] == Kind.KERNEL).sum() == (
            LAUNCHES + 1 if variables else 0
        )
        return float(output)

    results = side_by_side(
        ROUNDS,
        bare=lambda: microseconds_per_launch({}),
        traced=lambda: microseconds_per_launch(layer),
    )
    spool.close()
    bare, traced = results.values()
    yield Figure(
        "tracing cost per OpenCL launch, µs",
        median(with_layer - without for without, with_layer in zip(bare, traced, strict=True)),
        1,
        beside=f"{median(bare):.2f} µs untraced",
    )

    yield _range_cost(directory)

    peaks_mib = []

    def traced_run(launches):
        options = ("--backend", "opencl", "--warmup", "0", "--repeat", "1")
        seconds, peak_mib = seconds_and_peak_mib(
            CSPERF, "run", *options, "--", program, str(launches), cwd=directory
        )
        assert latest_summary(directory)["proof"]["kernel_launches"] == launches + 1
        peaks_mib.append(peak_mib)
        return seconds

    growth = scaling(3, traced_run, 1_000, 250_000, 1_000_000)
    yield Figure("a million launches: time per launch, over 250,000's", growth, 1.1)
    yield Figure("a million launches: largest process, MiB", max(peaks_mib), 300)


def _range_cost(directory):
    include = nvtx_include() or sys.exit("make bench needs NVTX; `pip install nvidia-nvtx`")
    program = compiled("many_ranges.c", directory, f"-I{include}", "-ldl")
    spool = Spool()
    collector = {"NVTX_INJECTION64_PATH": str(native_path(NVTX_COLLECTOR)), **spool.variables}
    costs = [float(subprocess.check_output([program], env=collector)) for _ in range(15)]
    spool.close()
    return Figure("cost of collecting one NVTX range, µs", median(costs), 1)
