"""What a suite costs for each benchmark."""

import json
import shutil
import subprocess

from benchmarks.harness import CSPERF, Figure, compiled, scaling, seconds_and_peak_mib
from support.suites import benchmark


def figures(directory):
    empty = compiled("empty.c", directory)
    subprocess.run(["git", "init", "-q", directory], check=True)  # its state is read for each
    costs = {}

    def suite(count):
        file = directory / f"{count}.toml"
        file.write_text("".join(benchmark(f"b{at}", command=[empty]) for at in range(count)))
        seconds, peak = seconds_and_peak_mib(CSPERF, "suite", file, cwd=directory)
        (document,) = directory.glob(f"artifacts/{count}-*/suite.json")
        assert [m["status"] for m in json.loads(document.read_text())["members"]] == ["ok"] * count
        shutil.rmtree(document.parent)
        costs[count] = seconds * 1e3 / count, peak
        return seconds

    growth = scaling(1, suite, 5, 250, 1000)
    (_, few_peak), (ms, peak) = costs[250], costs[1000]
    yield Figure("1,000 trivial commands: ms for each, its 18 launches included", ms, 50)
    yield Figure("that over the ms for each of 250, start-up left out", growth, 1.1)
    beside = f"{peak:.0f} against {few_peak:.0f} MiB"
    yield Figure("peak memory over that for 250", peak / few_peak, 1.25, beside=beside)
