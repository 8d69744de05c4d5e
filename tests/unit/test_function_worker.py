"""The parts of timing a function that need no process."""

import ast
import io
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest

from csperf.analysis.samples import median_interval
from csperf.function_worker import timing
from csperf.function_worker.arguments import ArgumentMaker, size_in_bytes
from csperf.function_worker.channel import pieces, read_message
from csperf.function_worker.devices import Devices
from csperf.function_worker.timing import Timer
from csperf.targets.function.pace import Pace, pace_for, trials_in_process
from csperf.targets.function.references import is_reference

from support import ROOT


@pytest.fixture
def devices(monkeypatch):
    monkeypatch.setattr(sys, "meta_path", list(sys.meta_path))
    return Devices()


@pytest.mark.parametrize(
    "batch", [[()] * 4, [(1,), (2,), (3,)], [(1, 2), (3, 4)], [(1,), (), (2, 3)]]
)
def test_each_tuple_is_passed_once_and_in_order(devices, batch):
    seen = []

    def function(*arguments, size):
        seen.append(arguments)
        return len(seen), size

    assert Timer(function, {"size": 7}, devices).time(batch, untimed=1).result == (len(batch), 7)
    assert seen == batch


def test_what_make_args_hands_out_again_is_copied():
    data, table, lock = np.zeros(9), np.ones(3), sys.stdin
    table.flags.writeable = False
    maker = ArgumentMaker(lambda: (data[:4], {"all": data}, table, lock, [1]), "make_args", {})
    count, maker.shared = maker.try_out()
    assert (count, maker.shared) == (5, [0, 1, 3])
    ((view, held, same_table, _, _),) = maker.make(seed=1, count=1)
    view += 1
    held["all"] += 1
    assert not data.any()
    assert same_table is table


def test_a_message_carries_blobs_of_any_layout():
    blobs = [b"", np.arange(6.0).reshape(2, 3), np.arange(6)[::2], np.zeros((0, 2))]
    sent = io.BytesIO(b"".join(pieces({"text": "\udceb"}, blobs)))
    header, received = read_message(lambda size: sent.read(min(size, 5)))
    assert header == {"text": "\udceb"}
    assert received == [memoryview(blob).tobytes() for blob in blobs]
    with pytest.raises(EOFError):
        read_message(sent.read)


@pytest.mark.parametrize(
    ("call_ns", "making_ns", "size", "is_cold", "pace"),
    [
        (100, 0, 0, False, Pace(50_000, 50_000, 10_000, True)),
        (100, 2_000, 128, False, Pace(10_000, 2_048, 2_000, True)),
        (1e4, 1e8, 1 << 20, False, Pace(1, 1, 0, True)),
        (1e4, 1e8, 1 << 30, False, Pace()),
        (1e9, 1e3, 8, False, Pace()),
        (100, 5e6, 8, True, Pace(4)),
    ],
)
def test_the_pace(call_ns, making_ns, size, is_cold, pace):
    assert pace_for(call_ns, making_ns, size, on_gpu=False, is_cold=is_cold) == pace


@pytest.mark.parametrize("repeat", range(4, 30))
def test_four_trials_or_more_have_an_interval(repeat):
    labels = [at for at in range(repeat) for _ in range(trials_in_process(at, repeat))][:repeat]
    assert median_interval([1 + at / 100 for at in range(repeat)], labels) is not None


def test_the_interval_of_a_run_allows_for_its_processes():
    times, labels = [10.0] * 9 + [8.0] * 3 + [12.0] * 3, [at // 3 for at in range(15)]
    assert median_interval(times) == (10, 10)
    low, high = median_interval(times, labels)
    assert low < 9
    assert high > 11


@pytest.mark.parametrize(
    ("text", "is_one"),
    [
        *((text, True) for text in ("a.py:f", "my dir/1-a.py:A.f", "pack.module:größe")),
        *((text, False) for text in ("a.py", "a.py:", "a.c:12", "./tool:f", "host:8080", "a b:f")),
    ],
)
def test_references(text, is_one):
    assert is_reference(text) == is_one


def test_the_worker_imports_only_the_standard_library():
    """A kernel's reference is given NumPy arrays, and a timed function never loads that file."""
    folder = ROOT / "src/csperf/function_worker"
    for file in set(folder.glob("*.py")) - {folder / "reference.py"}:
        for node in ast.walk(ast.parse(file.read_text(), feature_version=(3, 8))):
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
            if isinstance(node, ast.ImportFrom) and not node.level:
                names = [node.module]
            assert {name.partition(".")[0] for name in names} <= sys.stdlib_module_names, file


def test_an_array_inside_a_new_object_is_private_and_counts_towards_its_size():
    data = np.zeros(1000)
    maker = ArgumentMaker(lambda: (SimpleNamespace(grid=data),), "make_args", {})
    assert maker.try_out() == (1, [0])
    assert size_in_bytes(maker.make(seed=1, count=1)[0]) > data.nbytes


def test_the_timed_arguments_are_read_after_the_untimed_calls(devices, monkeypatch):
    events = []
    monkeypatch.setattr(timing, "read_into_cache", lambda value: events.append(f"read {value}"))
    Timer(events.append, {}, devices).time([("a",), ("b",), ("c",)], untimed=1)
    assert events == ["a", *["read c", "read b"] * 3, "b", "c"]


@pytest.mark.skipif(sys.version_info[:2] != (3, 11), reason="later ones specialise any loop")
def test_a_while_loop_is_warm_only_after_eight_calls(devices):
    names = {}
    exec(
        "def inner(n):\n while n: n -= 1\ndef outer(n): inner(n)\ndef other(n): [*range(n)]", names
    )
    timer = Timer(names["outer"], {}, devices)
    timer.time([(1,)] * 3)
    assert (timer.calls_to_warm, Timer(names["other"], {}, devices).calls_to_warm) == (5, 0)


def test_cpu_time_has_that_of_running_and_of_ended_processes(devices):
    spin = "import time\nend = time.process_time() + 0.03\nwhile time.process_time() < end: pass"
    command = [sys.executable, "-S", "-c", f"input()\n{spin}\nprint(flush=True)\ninput()"]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
    ) as pool:
        for function in (
            lambda: (pool.stdin.write(b"\n"), pool.stdout.readline()),
            lambda: subprocess.run([sys.executable, "-S", "-c", spin], check=True),
        ):
            timer = Timer(function, {}, devices)
            timer.cpu_clock.find_processes()
            timed = timer.time([()])
            assert timed.user_s + timed.system_s > 0.025
        pool.stdin.write(b"\n")
