"""Whether code layout can fake a verdict, live, beside `--layouts 1`, `--placement free` and
hyperfine with a U test.

For a part, name goals, machines or programs, in any order:
`PYTHONPATH=tests python -m benchmarks.layouts dead_padding quiet saxpy sort`.
"""

import functools
import itertools
import json
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import fmean, median

from benchmarks import load, placement
from benchmarks.harness import CSPERF, Figure, paired_ratio, side_by_side

SOURCES = Path(__file__).with_name("layout_programs")
PROGRAMS = sorted(source.stem for source in SOURCES.glob("*.c"))
FLAGS = ("-O2", "-fno-toplevel-reorder")
# The dead function's size in bytes. A try takes two that put the code at different offsets.
PADDINGS = list(itertools.combinations((64, 80, 96, 112), 2))
# `--placement free` takes as long as the default, so it gets only some of the tries.
FREE_EVERY = 3
TIMED_ROUNDS = 3


class Bench:
    def __init__(self, directory, programs):
        self.directory, self.programs = directory, programs
        self._hyperfine = placement.Bench(directory, machine=None).hyperfine

    def csperf(self, program, both, *options):
        """Each of `both` is a padding, with a percentage of extra work."""
        for name, (padding, extra) in zip(("old.c", "new.c"), both, strict=True):
            lines = f'#define PAD {padding}\n#define EXTRA {extra}\n#include "{program}.c"\n'
            (self.directory / name).write_text(lines)
        flags = [f"--compiler-flag={flag}" for flag in (*FLAGS, f"-I{SOURCES}")]
        command = [CSPERF, "compare", "old.c", "new.c", "--compiler", "gcc", *flags, "--json"]
        start = time.perf_counter()
        done = subprocess.run([*command, *options], cwd=self.directory, capture_output=True)
        elapsed = time.perf_counter() - start
        shutil.rmtree(self.directory / "artifacts", ignore_errors=True)
        if done.returncode:
            sys.exit(done.stderr.decode())
        return json.loads(done.stdout)["comparisons"][0] | {"seconds": elapsed}

    def hyperfine(self, program, both):
        built = [self.directory / "old", self.directory / "new"]
        for path, (padding, extra) in zip(built, both, strict=True):
            defines = (f"-DPAD={padding}", f"-DEXTRA={extra}")
            source = SOURCES / f"{program}.c"
            subprocess.run(["gcc", *FLAGS, *defines, source, "-o", path], check=True)
        return {"verdict": self._hyperfine(built, 30).verdict}

    def tries(self, extra, counted):
        """The share of each contender's verdicts that are among `counted`."""
        found = {"auto": [], "--layouts 1": [], "free": [], "hyperfine": []}
        for program in self.programs:
            before = {name: len(tries) for name, tries in found.items()}
            for number, (old, new) in enumerate(PADDINGS):
                both = (old, 0), (new, extra)
                found["auto"].append(self.csperf(program, both))
                found["--layouts 1"].append(self.csperf(program, both, "--layouts", "1"))
                found["hyperfine"].append(self.hyperfine(program, both))
                if (number + PROGRAMS.index(program)) % FREE_EVERY == 0:
                    found["free"].append(self.csperf(program, both, "--placement", "free"))
            for name in ("auto", "--layouts 1", "free"):
                _show(program, name, found[name][before[name] :])
        shares = {
            name: fmean(one["verdict"] in counted for one in tries) for name, tries in found.items()
        }
        others = ", ".join(f"{name} {share:.2f}" for name, share in list(shares.items())[1:])
        seconds = median(one["seconds"] for one in found["auto"])
        return shares["auto"], f"of {len(found['auto'])}, median {seconds:.1f} s; {others}"


def _show(program, label, tries):
    """The ratios of `--layouts 1` show how sensitive the program is."""
    results = "  ".join(f"{one['ratio']:.3f} {one['verdict'][:6]:6}" for one in tries)
    print(f"    {program:12}{label:12}{results}", flush=True)


def dead_padding(bench):
    share, beside = bench.tries(0, ("faster", "slower"))
    yield Figure("dead padding called a change", share, 0.05, beside=beside)


def real_work(bench):
    """The change moves the code too, as a real one does."""
    share, beside = bench.tries(5, ("slower",))
    yield Figure("5% of real work found", share, at_least=0.9, beside=beside)


def clear_verdict(bench):
    """Twice the work. Code that moved may need links, and a changed constant needs none."""
    # The code moves by a whole line, or else layout could make the 2x anything from 1x to 4x.
    for label, padding in (("moved code", 128), ("a constant", 64)):
        added, counts, theirs = [], [], []
        for program in bench.programs:
            run = functools.partial(bench.csperf, program, ((64, 0), (padding, 100)))
            found = side_by_side(
                TIMED_ROUNDS,
                auto=run,
                one=functools.partial(run, "--layouts", "1"),
                free=functools.partial(run, "--placement", "free"),
            )
            auto, one, free = ([it["seconds"] for it in tries] for tries in found.values())
            if wrong := [it for it in found["auto"] if it["verdict"] != "slower"]:
                sys.exit(f"{program}: {wrong[0]['statement']}")
            added.append(paired_ratio(auto, one) - 1)
            theirs.append(paired_ratio(free, one) - 1)
            counts += (it["layouts"]["count"] for it in found["auto"])
            print(f"    {program:12}{median(one):.2f} s as linked, {added[-1]:+.1%}", flush=True)
        beside = f"worst {max(added):.2f}; {median(counts):g} layouts; free {median(theirs):.2f}"
        yield Figure(f"time added to a 2x verdict, {label}", median(added), 0.2, beside=beside)


GOALS = {goal.__name__: goal for goal in (clear_verdict, real_work, dead_padding)}


def figures(directory, chosen=()):
    def among(names):
        return [name for name in names if name in chosen] or list(names)

    bench = Bench(directory, among(PROGRAMS))
    for machine in among(load.MACHINES):
        with load.machine(machine, directory):
            for goal in among(GOALS):
                for figure in GOALS[goal](bench):
                    figure.name = f"{machine}: {figure.name}"
                    yield figure


GROUPS = {
    f"layouts-{goal.replace('_', '-')}-{machine}": functools.partial(
        figures, chosen=(goal, machine)
    )
    for goal in GOALS
    for machine in load.MACHINES
}


def main(chosen):
    known = (*GOALS, *load.MACHINES, *PROGRAMS)
    if unknown := set(chosen) - set(known):
        sys.exit(f"no part {unknown.pop()}; choose from {', '.join(known)}")
    with tempfile.TemporaryDirectory(prefix="csperf-bench-") as directory:
        for figure in figures(Path(directory), chosen):
            print(figure, flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
