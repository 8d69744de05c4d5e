"""`csperf calibrate` between clpeak, which runs on the same cores, and the hardware's peak."""

import json
import re
import subprocess
import time
from statistics import median

from benchmarks.harness import CSPERF, Figure, compiled, require, side_by_side

ROUNDS = 3
# Both are the best of a few tries on a noisy machine. A doubled count is still far beyond it.
MOST_OF_PEAK = 1.15
TESTS = ("global-bandwidth", "compute-sp", "compute-dp", "transfer-bandwidth", "kernel-latency")
# For each rate, the lines of clpeak's output of which the best counts.
LINES = {
    "memory_bandwidth": r"Global memory.*?\n\n",
    "fp32_flops": r"Single-precision.*?\n\n",
    "fp64_flops": r"Double-precision.*?\n\n",
    "upload_bandwidth": r"enqueueWriteBuffer.*?\n",
    "download_bandwidth": r"enqueueReadBuffer.*?\n",
}


def figures(directory):
    def ours(backend):
        start = time.perf_counter()
        command = [CSPERF, "calibrate", "--json", "--backend", backend]
        done = subprocess.run(command, cwd=directory, capture_output=True, check=True)
        return json.loads(done.stdout) | {"seconds": time.perf_counter() - start}

    probe = compiled("hardware_peak.c", directory, "-march=native", "-fopenmp")
    found = side_by_side(
        ROUNDS,
        clpeak=_clpeak,
        peak=lambda: _peak(probe),
        cpu=lambda: ours("cpu"),
        opencl=lambda: ours("opencl"),
    )

    def typical(who, name):
        return median(profile[name] for profile in found[who])

    for backend in ("cpu", "opencl"):
        for name in LINES:
            own, theirs = typical(backend, name), typical("clpeak", name)
            beside = f"{own / 1e9:.1f} against {theirs / 1e9:.1f} G/s"
            yield Figure(
                f"{backend}: {name} over clpeak's", own / theirs, at_least=0.9, beside=beside
            )
            peak = max(rates[name] for rates in found["peak"])
            yield Figure(
                f"{backend}: {name} over the hardware's peak",
                own / peak,
                MOST_OF_PEAK,
                beside=f"{peak / 1e9:.1f} G/s",
            )
    own, theirs = typical("opencl", "launch_latency_ms") * 1e3, typical("clpeak", "latency_us")
    beside = f"there and back {own:.1f} µs, against one way {theirs:.1f} µs"
    yield Figure(
        "opencl: clpeak's launch latency over ours", theirs / own, at_least=0.9, beside=beside
    )
    for backend in ("cpu", "opencl"):
        yield Figure(f"{backend}: seconds", max(p["seconds"] for p in found[backend]), 30)


def _peak(probe):
    fp32, memory = map(float, subprocess.check_output([probe]).split())
    return dict(zip(LINES, (memory, fp32, fp32 / 2, memory, memory), strict=True))


def _clpeak():
    said = subprocess.check_output([require("clpeak"), *(f"--{test}" for test in TESTS)], text=True)
    return {
        name: max(
            map(float, re.findall(r": ([\d.]+)", "".join(re.findall(lines, said, re.DOTALL))))
        )
        * 1e9
        for name, lines in LINES.items()
    } | {"latency_us": float(re.search(r"latency : ([\d.]+)", said)[1])}
