"""The real sampler on real programs, and the names and times that come of its records."""

import platform
import subprocess
from collections import Counter

import pytest

from csperf.native.parts import SAMPLER
from csperf.system.native_cache import native_path
from csperf.system.profiling.address_space import Binaries
from csperf.system.profiling.collecting import Collector
from csperf.system.profiling.names import is_standard, original, source_names
from csperf.system.profiling.records import Event, Kind, read_events, waiting_ms

PROGRAM = r"""
#include <unistd.h>
#define SPIN(n) for (long i = 0; i < (n); i++) { x = x * 5 + 1; __asm__ volatile("" : "+r"(x)); }
static inline long inlined(long x) { SPIN(8000000) return x; }
__attribute__((noinline)) long leaf(long x) { SPIN(8000000) return inlined(x); }
__attribute__((noinline)) long jumps(long x) { return leaf(x + 1); }
int main(int argc, char **argv) { usleep(20000); return jumps(argc) ? 3 : 4; }
"""
SAMPLERS = [pytest.param("perf_event", marks=pytest.mark.needs("perf-events")), "ptrace"]


def sampled(directory, sampler, *flags):
    program, output = directory / "program", directory / "samples"
    command = ["cc", "-O2", "-xc", "-", *flags, "-o", program]
    subprocess.run(command, input=PROGRAM, text=True, check=True)
    periods = "200000", "400000"
    done = subprocess.run([native_path(SAMPLER), sampler, output, *periods, program, "program"])
    assert done.returncode == 3
    end, *events = read_events(output.read_bytes())
    collector = Collector(Binaries())
    collector.add(events, sum(end.values[:2]) / 1e6, 0.2)
    return collector, collector.profile()


def busiest(profile):
    return profile.symbols[max(profile.launches[0].times, key=lambda it: it.cpu_ms).symbol]


@pytest.mark.parametrize("sampler", SAMPLERS)
@pytest.mark.parametrize("flags", ["-pie -fPIE", "-no-pie", "-static"])
def test_a_function_its_callers_and_a_sleep_are_seen(tmp_path, sampler, flags):
    _, profile = sampled(tmp_path, sampler, *flags.split())
    assert (busiest(profile).name, busiest(profile).module) == ("leaf", "program")
    assert profile.launches[0].waiting_ms > 10
    if platform.machine() == "x86_64":
        stacks = Counter({it.frames[-3:]: it.weight for it in profile.stacks})
        names = [profile.symbols[at].name for at in max(stacks, key=stacks.get)]
        assert names == ["main", "jumps", "leaf"]


def test_a_stripped_program_is_named_by_its_file(tmp_path):
    _, profile = sampled(tmp_path, "ptrace", "-s")
    assert (busiest(profile).name, busiest(profile).kind) == ("[program]", "unnamed")


def test_machine_code_and_debug_information_are_read(tmp_path):
    collector, profile = sampled(tmp_path, "ptrace", "-g")
    assert profile.inlined["leaf"] == ("inlined",)
    (listing,) = collector.listings("leaf", lambda path: True)
    assert sum(it.cpu_ms for it in listing.instructions) > 1
    assert any(it.text.startswith("ret") for it in listing.instructions)
    assert not any("<" in it.text for it in listing.instructions)
    assert list(collector.listings("leaf", lambda path: False)) == []


@pytest.mark.parametrize(
    ("symbol", "name"),
    [
        ("scale.constprop.0.isra.0", "scale"),
        ("parse.part.3.cold", "parse"),
        ("main._omp_fn.2", "main"),
        ("step.llvm.8817265", "step"),
        (".omp_outlined.", ".omp_outlined."),
        ("runtime.main", "runtime.main"),
        ("_ZN4grid4stepEi.cold", "grid::step(int)"),
        ("_ZN4grid4step17h0123456789abcdefE", "grid::step"),
        ("_RNvCs15kBYyAo9fc_7mycrate7example", "mycrate::example"),
        ("__solver_MOD_relax", "solver::relax"),
    ],
)
def test_names_are_those_of_the_source(symbol, name):
    assert list(source_names([original(symbol)]).values()) == [name]


def test_a_function_that_only_takes_a_standard_type_is_the_users():
    assert is_standard("void std::sort<int*>(int*, int*)")
    assert not is_standard("parse(char const*, std::string&)")
    assert not is_standard("std::vector<int, std::allocator<int> > parse<int>(int)")


def event(kind, thread, time_ms, *values, data=b""):
    return Event(kind, 1, thread, round(time_ms * 1e6), [*values, 0, 0, 0][:3], memoryview(data))


def test_threads_that_run_at_once_share_the_time():
    maps = [event(Kind.MAP, 1, 0, at, 10, 0, data=b"/gone/%d" % at) for at in (100, 200)]
    alone = [event(Kind.SAMPLE, 1, ms, 100, 1e6) for ms in range(1, 11)]
    together = [event(Kind.SAMPLE, t, ms, 200, 1e6) for ms in range(11, 21) for t in range(4)]
    collector = Collector(Binaries())
    collector.add([*maps, *alone, *together], 55, 1)
    profile = collector.profile()
    times = {
        profile.symbols[t.symbol].name: (t.cpu_ms, t.elapsed_ms) for t in profile.launches[0].times
    }
    assert times == {"[100]": (10, 10), "[200]": (40, 10), "[kernel]": (5, 2)}


def test_waiting_is_when_every_thread_sleeps():
    ready, asleep = Kind.READY, Kind.ASLEEP
    changes = [(ready, 1, 0), (ready, 2, 1), (asleep, 1, 2), (asleep, 2, 5), (ready, 1, 9)]
    events = [event(*it) for it in (*changes, (asleep, 1, 10))]
    assert (waiting_ms(events), waiting_ms(events, 6e6)) == (4, 3)
    assert waiting_ms([*events, event(Kind.GAP, 1, 11)]) is None


def test_only_the_end_of_a_benchmarks_launch_counts():
    maps = [event(Kind.MAP, 1, 0, at, 10, 0, data=b"/gone/%d" % at) for at in (100, 200)]
    samples = [event(Kind.SAMPLE, 1, ms, 100 if ms < 80 else 200, 1e6) for ms in range(1, 101)]
    collector = Collector(Binaries())
    collector.add([*maps, *samples], 150, 1, last_ms=19.5)
    assert {it.name: ms for it, ms in collector.launches[0].cpu_ms.items() if ms} == {"[200]": 20}
