"""One suite with every kind of workload."""

import json

import pytest

SUITE = """
[defaults]
warmup = 0
repeat = 1
args = ["word"]
cwd = "work"
device = "1"
compiler = "cc"
compiler_flags = ["-DN=3"]
global_size = 64

[[benchmark]]
name = "command"
command = ["echo"]

[[benchmark]]
name = "program"
sources = ["a.c"]

[[benchmark]]
name = "kernel"
sources = ["k.cl"]
"""


@pytest.mark.needs("pocl")
def test_each_default_goes_only_where_it_applies(csperf):
    csperf.write("s/a.c", "int main(int count, char **words) { return count + 1 != N; }")
    csperf.write("s/k.cl", '#include "k.h"\n__kernel void k(__global T *x) { x[0] = N; }')
    csperf.write("s/k.h", "#define T int")
    csperf.write("s/work/keep", "")
    suite = csperf.write("s/suite.toml", SUITE)
    done = csperf("suite", suite, env={"POCL_DEVICES": "basic basic"})
    runs = [json.loads(file.read_text()) for file in done.folder.rglob("run.json")]
    fields = ("arguments", "cwd", "device", "compiler", "compiler_flags")
    assert {run["plan"]["name"]: [run["plan"][field] for field in fields] for run in runs} == {
        "command": [["echo", "word"], "work", None, None, []],
        "program": [["word"], "work", None, "cc", ["-DN=3"]],
        "kernel": [[], None, "1", None, ["-DN=3"]],
    }
    (kernel,) = (run for run in runs if run["kernel"])
    assert [file["path"] for file in kernel["inputs"]] == ["k.cl", "k.h"]
    assert "has no effect" not in done.stderr
