"""Configurations a minute for one OpenCL kernel, with the answers checked, beside Kernel Tuner."""

import importlib.util
import json
import os
import subprocess
import sys
import tempfile
import time
from statistics import median

from benchmarks.harness import CSPERF, Figure, paired_ratio, side_by_side

SIZE = 1024
SPACE = {"TILE": [8, 16, 32, 64], "WORK": [1, 2, 4, 8], "PAD": [0, 1], "SHUFFLE": [0, 1]}
CONFIGURATIONS = 64
KERNEL = """\
__kernel void transpose(__global const float *in, __global float *out, int n) {
    __local float tile[TILE][TILE + PAD];
    int x = get_local_id(0), y = get_local_id(1), left = get_group_id(0) * TILE;
    int top = (get_group_id(1) + SHUFFLE * get_group_id(0)) % get_num_groups(1) * TILE;
    for (int w = 0; w < WORK; w++)
        tile[y * WORK + w][x] = in[(top + y * WORK + w) * n + left + x];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int w = 0; w < WORK; w++)
        out[(left + y * WORK + w) * n + top + x] = tile[x][y * WORK + w];
}
"""
# It takes a group's size only as a parameter of its own. Both tools take 7 trials by default.
KERNEL_TUNER = f"""\
import kernel_tuner, numpy as np
data = np.random.rand({SIZE}, {SIZE}).astype(np.float32)
results, _ = kernel_tuner.tune_kernel(
    "transpose", open("transpose.cl").read(), ({SIZE}, {SIZE}),
    [data, np.zeros_like(data), np.int32({SIZE})],
    {SPACE} | {{"ROWS": [1, 2, 4, 8, 16, 32, 64]}}, restrictions=["ROWS * WORK == TILE"],
    block_size_names=["TILE", "ROWS"], grid_div_x=["TILE"], grid_div_y=["TILE"],
    answer=[None, data.T.copy(), None], lang="OpenCL", quiet=True)
print(sum(isinstance(result["time"], float) for result in results))
"""


def figures(directory):
    python = os.environ.get("KERNEL_TUNER_PYTHON")
    if not (python or importlib.util.find_spec("kernel_tuner")):
        sys.exit("this group needs Kernel Tuner; install csperf's `bench` extra")
    (directory / "transpose.cl").write_text(KERNEL)

    def per_minute(command, count_in):
        """Of the whole command, so csperf's race and confirmation count against it."""
        with tempfile.TemporaryDirectory(dir=directory) as empty:
            caches = {"POCL_CACHE_DIR": empty, "PYOPENCL_NO_CACHE": "1"}
            start = time.perf_counter()
            output = subprocess.check_output(
                command, cwd=directory, env=os.environ | caches, stderr=subprocess.DEVNULL
            )
            minutes = (time.perf_counter() - start) / 60
        assert count_in(output) == CONFIGURATIONS
        return CONFIGURATIONS / minutes

    def checked(output):
        return sum(one["output_parity"] == "match" for one in json.loads(output)["configurations"])

    ours = [
        *(CSPERF, "tune", "transpose.cl", "--json"),
        *(f"--vary=define.{name}={','.join(map(str, values))}" for name, values in SPACE.items()),
        *(f"--global-size={SIZE},{SIZE}/{{WORK}}", "--local-size={TILE},{TILE}/{WORK}"),
        f"--kernel-arg=buffer:float:read:{SIZE * SIZE}:random",
        f"--kernel-arg=buffer:float:write:{SIZE * SIZE}",
        f"--kernel-arg=scalar:int:{SIZE}",
    ]
    theirs = [python or sys.executable, "-c", KERNEL_TUNER]
    rates = side_by_side(
        3, ours=lambda: per_minute(ours, checked), theirs=lambda: per_minute(theirs, int)
    )
    yield Figure(
        "configurations a minute on PoCL, over Kernel Tuner's",
        paired_ratio(rates["ours"], rates["theirs"]),
        at_least=1,
        beside=f"{median(rates['ours']):.0f} against {median(rates['theirs']):.0f}",
    )


GROUPS = {"tuning-speed": figures}
