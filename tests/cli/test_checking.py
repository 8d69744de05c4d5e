"""verify and rerun."""

import json
import shutil
import subprocess

import pytest

from support import FIXTURES
from support.cli import QUICK


def copy_of(csperf, pattern):
    (folder,) = FIXTURES.glob(f"format-1/{pattern}")
    return shutil.copytree(folder, csperf.directory / folder.name)


def edit(folder, file, path, value):
    """As a careless person would who knows about the checksums."""
    document = json.loads((folder / file).read_text())
    *parents, last = (int(key) if key.isdigit() else key for key in path.split("."))
    node = document
    for key in parents:
        node = node[key]
    node[last] = value
    (folder / file).write_text(json.dumps(document))
    line = "find . -type f ! -path ./SHA256SUMS -printf '%P\\0' | xargs -0 sha256sum > SHA256SUMS"
    subprocess.run(line, shell=True, cwd=folder, check=True)


@pytest.mark.parametrize(
    ("pattern", "file", "path", "value", "blamed"),
    [
        (
            "saxpy*",
            "timing_summary.json",
            "median_execution_time_ms",
            1.0,
            "timing_summary.json: median_execution_time_ms",
        ),
        (
            "saxpy*",
            "timing_summary.json",
            "device.kernels.0.launches",
            11,
            "device.kernels[0].launches",
        ),
        ("saxpy*", "timing_summary.json", "status", "fine", "$.status"),
        ("saxpy*", "run.json", "launches.1.wall_time_ms", 1.0, "trial_wall_time_ms[0]"),
        (
            "saxpy*",
            "run.json",
            "launches.2.trace.time_ms",
            0.001,
            "run.json: launches[2].trace.time_ms",
        ),
        ("saxpy*", "run.json", "launches.2.trace_records.offset", 5, "traces/0001.gz"),
        ("saxpy*", "run.json", "launches.2.trace.devices", [7], "launches[2].trace.devices"),
        ("saxpy*", "run.json", "proof.outcome", "gpu", "run.json: proof.outcome"),
        ("saxpy*", "run.json", "devices.0.type", "gpu", "gpuinfo.json: devices[0].type"),
        ("saxpy*", "run.json", "inputs.0.saved_as", "../elsewhere", "inputs[0].sha256"),
        ("*compare*", "comparison.json", "comparisons.0.ratio", 0.01, "comparisons[0].ratio"),
        ("*compare*", "comparison.json", "exit_code", 3, "comparison.json: exit_code"),
        ("*compare*", "comparison.json", "comparisons", [], "$.comparisons"),
        ("saxpy*", "trace.json", "traceEvents", 1, "trace.json"),
        ("*compare*", "comparison.json", "comparisons.0.verdict", "same", "comparisons[0].verdict"),
    ],
)
def test_verify_names_the_file_and_field(csperf, pattern, file, path, value, blamed):
    folder = copy_of(csperf, pattern)
    csperf("verify", folder)
    edit(folder, file, path, value)
    done = csperf("verify", folder, code=1)
    assert (blamed in done.stderr, "checksum" in done.stderr) == (True, False)


def test_verify_finds_damaged_missing_and_added_files(csperf):
    folder = copy_of(csperf, "saxpy*")
    (folder / "traces/0002.gz").write_bytes(b"")
    (folder / "machine.txt").unlink()
    (folder / "extra").touch()
    faults = csperf("verify", folder, "--json", code=1).json["faults"]
    assert {fault["file"] for fault in faults} == {"traces/0002.gz", "machine.txt", "extra"}


@pytest.mark.needs("gcc")
def test_rerun_lists_what_differs_and_builds_from_the_saved_sources(csperf):
    done = csperf("rerun", copy_of(csperf, "prime_sieve-cpu*"), env={"OMP_NUM_THREADS": "3"})
    assert "host example" in done.text
    assert "$OMP_NUM_THREADS none 3" in done.text
    assert (done.log, len(done.summary["trial_wall_time_ms"])) == ("9592 primes below 100000\n", 6)


@pytest.mark.needs("pocl")
def test_rerun_of_a_kernel_has_its_data(csperf):
    import numpy as np

    np.save(csperf.directory / "x.npy", np.full(1024, 5, "i4"))
    kernel = csperf.write("k.cl", "__kernel void k(__global int *p) {}")
    first = csperf(
        "run", *QUICK, kernel, "--kernel-arg=buffer:int:read:x.npy", "--readback-arg=0"
    ).folder
    (csperf.directory / "x.npy").unlink()
    assert csperf("rerun", first, "--json").json["execution"]["sample_output"] == 5


def test_only_rerun_and_compare_execute_a_folder_and_their_help_says_so(csperf):
    csperf.write("in.txt", "kept\n")
    folder = csperf("run", *QUICK, "--stdin-file", "in.txt", "--", "tee", "ran").folder
    for file in ("ran", "in.txt"):
        (csperf.directory / file).unlink()
    for command in (
        ["verify"],
        ["profile"],
        ["visualize"],
        ["export", "--format=csv"],
        ["diff", folder],
    ):
        csperf(*command, folder)
    assert not (csperf.directory / "ran").exists()
    assert csperf("rerun", folder).log == "kept\n"
    assert all("execute" in csperf(command, "--help").stdout for command in ("rerun", "compare"))


@pytest.mark.needs("gcc")
def test_rerun_finds_a_compiler_given_by_a_relative_path(csperf):
    source = csperf.write("n.c", "#include <stdio.h>\nint main(void) { puts(__VERSION__); }")
    folder = csperf("run", source, "--warmup=0", "--repeat=1").folder
    csperf.write(
        "my-cc", """#!/bin/sh\nexec gcc -w '-D__VERSION__="mine"' "$@"\n""", executable=True
    )
    assert csperf("rerun", folder, "--compiler", "./my-cc").log == "mine\n"
