"""Files as pyperf, pytest-benchmark and NVBench have written them."""

import gzip
import json

import pytest

from csperf.model.criteria import Criteria, OutputRules
from csperf.model.errors import StorageError
from csperf.report.comparison_summary import difference_table
from csperf.report.export_figures import figures_of
from csperf.report.exports import FORMATS
from csperf.report.run_summary import run_summary
from csperf.store.user_text import read_json
from csperf.workflows.diff.diffing import diff
from csperf.workflows.diff.matching import matched
from csperf.workflows.saved.loading import load

from support.foreign import opened


def diffed(before, after):
    criteria = Criteria(drift=0.1, fail_above=0.05)
    return diff(matched(opened(before), opened(after)), criteria, OutputRules())


def pyperf(*workers, **metadata):
    calibration = {"warmups": [[1, 9.0]], "metadata": {"calibrate_loops": 8}}
    runs = [
        {"values": values, "warmups": [[8, 9.0]], "metadata": {"duration": 0.5}}
        for values in workers
    ]
    benchmarks = [{"runs": [calibration, *runs], "metadata": {"name": "b"}}]
    return {"version": "1.0", "metadata": metadata, "benchmarks": benchmarks}


WHOLE_LOOPS = {"runs": [[90, 0.02, 0.04]], "warmups": 1, "loops": 10, "inner_loops": 2}
SAMPLES = {"runs": [{"samples": [0.001, 0.002]}], "common_metadata": {"name": "b"}}


@pytest.mark.parametrize(
    "content",
    [
        pyperf([0.001, 0.002]),
        {"version": 1, "benchmark": WHOLE_LOOPS | {"name": "b"}},
        {"version": 2, "benchmarks": {"b": WHOLE_LOOPS}},
        {"version": 5, "benchmarks": [SAMPLES]},
    ],
)
def test_every_layout_of_pyperf_gives_the_time_of_one_call(content):
    (saved,) = opened(content).runs
    assert (saved.name, saved.summary.trial_wall_time_ms) == ("b", pytest.approx((1, 2)))


def test_values_of_one_pyperf_worker_are_not_independent():
    one, other = (pyperf([seconds * (1 + n / 1e3) for n in range(50)]) for seconds in (1, 2))
    assert diffed(one, other).comparisons[0].ratio_ci is None
    one, other = (pyperf(*([seconds + n / 1e3] for n in range(9))) for seconds in (1, 2))
    assert diffed(one, other).exit_code == 3


@pytest.mark.parametrize(("unit", "metric"), [("byte", "peak_memory"), ("integer", "value")])
def test_what_pyperf_counted_is_never_a_time(unit, metric):
    one, other = (pyperf(*([size + n] for n in range(9)), unit=unit) for size in (1000, 2000))
    (pair,) = diffed(one, other).comparisons
    assert (pair.metric, pair.baseline_median, pair.gate) == (metric, 1004, "fail")
    assert opened(one).runs[0].summary.median_execution_time_ms == 500


def test_a_whole_worker_is_not_set_against_one_call():
    timed, tracked = (pyperf(*([n + 1] for n in range(9)), unit=it) for it in ("second", "byte"))
    (pair,) = diffed(timed, tracked).comparisons
    assert (pair.verdict, pair.ratio) == ("invalid", None)
    assert "whole worker" in pair.statement


def test_a_long_name_stays_whole_among_others():
    name = f"sort {'Key=I32 ' * 20}Elements=2^28"
    content = pyperf([1])
    content["benchmarks"][0]["metadata"]["name"] = name
    assert "Elements=2^28" in "".join(run_summary(opened(content).runs[0], among_others=True))


def test_flags_that_differ_only_in_their_repeats_do_not_read_alike():
    flags = " ".join(f"-flag{n}" for n in range(30))
    before, after = (" ".join(["-Wall", *[flags] * times]) for times in (4, 3))
    found = diffed(pyperf([1], python_cflags=before), pyperf([1], python_cflags=after))
    (row,) = difference_table(found.differences)[1:]
    assert (row.count("-flag0"), "#2" in row) == (1, False)


def test_a_newer_pyperf_is_refused():
    with pytest.raises(StorageError, match="not as pyperf writes it"):
        opened(pyperf([1]) | {"version": "2.0"})


def test_a_gzipped_file_keeps_its_date_commit_and_machine(tmp_path):
    content = pyperf([1], date="2025-03-01 10:00:00", commit_id="abc", cpu_model_name="X")
    content["metadata"] |= {"jit": False, "tags": ["a"]}
    packed, path = gzip.compress(json.dumps(content).encode()), tmp_path / "r.json.gz"
    path.write_bytes(packed)
    run = load(path).runs[0].run
    facts = run.started_utc, run.git.commit, run.machine.cpu.cpu_model
    assert facts == ("2025-03-01T10:00:00", "abc", "X")
    path.write_bytes(packed[:-12])
    with pytest.raises(StorageError, match="damaged gzip"):
        load(path)
    path.write_bytes(gzip.compress(b" " * 10_000))
    with pytest.raises(StorageError, match="unpacks to over"):
        read_json(path, 1_000)


def pytest_benchmark(seconds, rounds=100, iqr=0.01, with_data=False, timer="perf_counter"):
    stats = {"rounds": rounds, "median": seconds, "mean": 9.0, "iqr": iqr * seconds}
    if with_data:
        stats["data"] = [seconds * (1 + n / 1e4) for n in range(rounds)]
    return {
        "machine_info": {"node": "n", "cpu": {"brand": "X"}},
        "commit_info": {"id": "unversioned", "time": None, "dirty": False},
        "benchmarks": [
            {"name": "t", "fullname": "a.py::t", "stats": stats, "options": {"timer": timer}}
        ],
        "datetime": "2018-01-02T03:04:05",
        "version": "3.1.1",
    }


@pytest.mark.parametrize(
    ("candidate", "gate"),
    [
        (pytest_benchmark(2), "fail"),
        (pytest_benchmark(2, with_data=True), "fail"),
        (pytest_benchmark(0.5), "pass"),
        (pytest_benchmark(1.1), "undecided"),
        (pytest_benchmark(2, rounds=5), "undecided"),
        (pytest_benchmark(2, rounds=10, iqr=1), "undecided"),
    ],
)
def test_a_saved_pytest_run_is_judged_by_its_spread(candidate, gate):
    assert diffed(pytest_benchmark(1), candidate).comparisons[0].gate == gate


def test_pytest_benchmark_facts():
    (saved,) = opened(pytest_benchmark(1, with_data=True, timer="process_time")).runs
    run = saved.run
    assert (saved.name, run.git, run.machine.cpu.cpu_model) == ("a.py::t", None, "X")
    assert run.started_utc == "2018-01-02T03:04:05+00:00"
    assert [warning.code for warning in run.warnings] == ["other_timer"]


def nvbench(gpu_s, device="A100", skip_reason=None):
    figures = {"sample_size": 500, "time/cpu/mean": 0.004, "time/gpu/mean": gpu_s}
    figures |= {"time/gpu/stdev/relative": 0.01, "time/gpu/median": 7}
    summaries = [
        {"tag": f"nv/cold/{tag}", "data": [{"name": "value", "value": str(value)}]}
        for tag, value in figures.items()
    ]
    states = [{"name": "Device=0 N=2^20", "device": 0, "summaries": summaries}]
    if skip_reason:
        skipped = {"summaries": None, "is_skipped": True, "skip_reason": skip_reason}
        states.append({"name": "Device=0 N=1", "device": 0} | skipped)
    return {
        "meta": {"version": {"json": {"major": 1}, "nvbench": {"git_sha": "abc"}}},
        "devices": [{"id": 0, "name": device}],
        "benchmarks": [{"name": "copy", "states": states}],
    }


def test_the_gpu_time_of_nvbench_is_judged_but_not_proven():
    old_names = {
        "Number of Samples (Cold)": 500,
        "Average CPU Time (Cold)": 0.004,
        "Average GPU Time (Cold)": 0.001,
        "GPU Relative Standard Deviation (Cold)": 0.01,
    }
    state = {"device": 0, "summaries": {k: {"value": {"value": v}} for k, v in old_names.items()}}
    old = {
        "devices": [{"id": 0, "name": "V100"}],
        "benchmarks": [{"name": "copy", "states": {"Device=0 N=2^20": state}}],
    }
    found = diffed(old, nvbench(0.002))
    (pair,) = found.comparisons
    assert (pair.metric, pair.self_reported, pair.clock) == ("gpu_time", True, None)
    assert (pair.ratio, pair.gate) == (pytest.approx(2), "fail")
    assert "other_machine" in [warning.code for warning in found.warnings]
    (saved,) = opened(nvbench(0.002)).runs
    assert (saved.summary.device, saved.run.git) == (None, None)


def test_a_mean_is_not_shown_as_any_other_figure():
    loaded = opened(nvbench(0.002))
    figures = [(it.metric.name, it.mean, it.median) for it in figures_of(loaded.runs[0])]
    assert figures == [("host_time", 4, None), ("gpu_time", 2, None)]
    text = "\n".join(run_summary(loaded.runs[0]))
    assert (text.count("4.000 ms"), text.count("2.000 ms")) == (1, 1)
    assert "aggregates of 500 trials" in text


@pytest.mark.parametrize(("reason", "code"), [("too small", 0), ("Unexpected error: oom", 1)])
def test_a_state_that_threw_is_not_merely_skipped(reason, code):
    both = nvbench(0.002, skip_reason=reason), nvbench(0.001, skip_reason=reason)
    assert diffed(*both).exit_code == code


@pytest.mark.parametrize("content", [pyperf([1, 2]), pytest_benchmark(1), nvbench(1)])
@pytest.mark.parametrize("kind", ["csv", "markdown", "hyperfine", "bencher"])
def test_each_is_exported(content, kind):
    loaded = opened(content)
    assert loaded.runs[0].name in FORMATS[kind].write([loaded])
