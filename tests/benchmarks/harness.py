"""What the benchmarks share."""

import json
import random
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import median

CSPERF = str(Path(sys.executable).with_name("csperf"))
PROGRAMS = Path(__file__).parents[1] / "programs"
MIB = 1 << 20


@dataclass
class Figure:
    name: str
    value: float
    at_most: float | None = None
    at_least: float | None = None
    beside: str = ""

    @property
    def met(self):
        too_high = self.at_most is not None and self.value > self.at_most
        return not too_high and (self.at_least is None or self.value >= self.at_least)

    def __str__(self):
        goal = f"<= {self.at_most:g}" if self.at_least is None else f">= {self.at_least:g}"
        verdict = "met" if self.met else "MISSED"
        return f"  {self.name:58}{self.value:8.3f}  {goal:8} {verdict:7}{self.beside}"


def require(tool):
    return shutil.which(tool) or sys.exit(f"make bench needs {tool}; install it")


def hyperfine():
    """Version 2, which `make bench` installs. The one on PATH is often a distribution's 1.x."""
    for path in (Path(sys.prefix, "hyperfine-2/bin/hyperfine"), Path(sys.prefix, "bin/hyperfine")):
        if path.exists() and version_of(path).startswith("hyperfine 2."):
            return str(path)
    sys.exit("the benchmarks need hyperfine 2; `make bench` installs it")


def version_of(tool):
    return subprocess.check_output([tool, "--version"], text=True).strip()


def hyperfine_times(export):
    """Each command's wall times in seconds, from what hyperfine 2's --export-json wrote."""
    return [
        [measurement["time_wall_clock"]["value"] for measurement in result["measurements"]]
        for result in json.loads(export.read_text())["results"]
    ]


def compiled(source, directory, *flags):
    program = directory / Path(source).stem
    subprocess.run(["cc", "-O2", PROGRAMS / source, *flags, "-o", program], check=True)
    return str(program)


def seconds(*command, cwd=None):
    start = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True, cwd=cwd)
    return time.perf_counter() - start


def seconds_and_peak_mib(*command, cwd):
    """The peak is that of the command's largest process, read by a small parent."""
    report = cwd / "peak"
    elapsed = seconds(compiled("peak_memory.c", cwd), report, *command, cwd=cwd)
    return elapsed, int(report.read_text()) / 1024


def latest_summary(directory):
    folder = max((directory / "artifacts").iterdir(), key=lambda path: path.stat().st_mtime_ns)
    summary = json.loads((folder / "timing_summary.json").read_text())
    shutil.rmtree(folder)
    return summary


def side_by_side(rounds, **contenders):
    """Calls each once in every round, in a shuffled order. Returns their results by name."""
    results = {name: [] for name in contenders}
    order = random.Random(0)
    for _ in range(rounds):
        for name in order.sample(list(contenders), len(contenders)):
            results[name].append(contenders[name]())
    return results


def paired_ratio(ours, theirs):
    return median(mine / other for mine, other in zip(ours, theirs, strict=True))


def scaling(rounds, seconds_at, least, small, large):
    """The cost of one unit of work at the `large` size, over that at the `small`: 1 is linear.

    The time at the `least` size is start-up, and is taken off both. Left in, it would swell the
    small size's cost, and hide a cost per unit that has doubled.
    """
    times = side_by_side(
        rounds,
        least=lambda: seconds_at(least),
        small=lambda: seconds_at(small),
        large=lambda: seconds_at(large),
    )
    start_up = median(times["least"])
    small_cost = (median(times["small"]) - start_up) / (small - least)
    large_cost = (median(times["large"]) - start_up) / (large - least)
    if min(small_cost, large_cost) <= 0:
        sys.exit(f"sizes {small:,} and {large:,} must both take longer than start-up; raise them")
    return large_cost / small_cost
