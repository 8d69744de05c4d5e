"""--reference, --flops and --bytes on PoCL, with a small product from the example."""

import json
import shutil
import subprocess

import numpy as np
import pytest

import csperf as api
from csperf.analysis.answers.readbacks import sha256_of

from support import EXAMPLES
from support.cli import ONCE, QUICK, Csperf, load

pytestmark = pytest.mark.needs("pocl")

SIZES = ("--global-size", "32,32")
ONE_PAIR = ("--metric", "device_time")
WORK = ("--flops", "2 * n**3", "--bytes", "12 * n * n")
REFERENCE = """
import product
kernel_args = ["buffer:float:read:1024:random", "buffer:float:read:1024:random",
               "buffer:float:write:1024", "scalar:int:32"]
def expected(a, b, n):
    print(file=open("calls", "a"))
    return product.expected(a, b, n)
"""
SAXPY = """__kernel void saxpy(__global const float *x, __global float *y) {
    y[get_global_id(0)] += 2 * x[get_global_id(0)];
}"""


def example(csperf):
    text = (EXAMPLES / "opencl/gemm.cl").read_text()
    csperf.write("gemm.cl", text)
    csperf.write("wrong.cl", text.replace("b_tile[k][x + w * STRIDE]", "b_tile[x + w * STRIDE][k]"))
    shutil.copy(EXAMPLES / "opencl/gemm.py", csperf.directory / "product.py")
    csperf.write("small.py", REFERENCE)
    return csperf


def profile_of(device):
    rates = {"memory_bandwidth": 1e3, "fp32_flops": 1e13, "fp64_flops": 1e12}
    return json.dumps(
        {"schema_version": 1, "tool_version": "", "started_utc": "2026-01-01T00:00:00+00:00"}
        | {"device": device, "clock": "device", "launch_latency_ms": 1, "warnings": []}
        | dict.fromkeys(("upload_bandwidth", "download_bandwidth"))
        | rates
    )


@pytest.fixture(scope="module")
def here(tmp_path_factory):
    csperf = example(Csperf(tmp_path_factory.mktemp("reference")))
    device = csperf("list-devices", "--backend", "opencl", "--json").json["devices"][0]
    csperf.write("artifacts/opencl-0-calibrate-1/profile.json", profile_of(device))
    return csperf


@pytest.fixture(scope="module")
def done(here):
    return here("run", *QUICK, "gemm.cl", *SIZES, *WORK, "--reference", "small.py:expected")


def test_a_match_is_stated_and_recorded(done):
    assert "answer match, 1,024 values as small.py:expected gives them" in done.text
    assert done.summary["answer"] == done.run["answer"]
    assert [buffer["argument"] for buffer in done.run["answer"]["buffers"]] == [2]
    assert len(done.run["launches"]) == 2


def test_rates_name_their_clock_and_their_roof(done):
    rates, time_ms = done.summary["throughput"], done.summary["device"]["time_ms"]
    assert (rates["clock"], rates["precision"], rates["gflops"]["roof"]) == ("device", "fp32", 1e4)
    assert rates["gflops"]["median"] == pytest.approx(2 * 32**3 / time_ms / 1e6)
    assert rates["gbytes"]["roof_share"] == pytest.approx(12 * 32**2 / time_ms)
    assert "GFLOP/s by the device clock" in done.text
    assert done.text.count("exceeds the roof") == 1


def test_verify_compares_the_saved_arrays_again(here, done, tmp_path):
    here("verify", done.folder)
    forged = shutil.copytree(done.folder, tmp_path / done.folder.name)
    np.save(forged / "readback/expected-2.npy", np.ones((32, 32), "f"))
    run = load(forged / "run.json")
    run["answer"]["buffers"][0]["sha256"] = sha256_of(np.ones((32, 32), "f"))
    (forged / "run.json").write_text(json.dumps(run))
    sums = "find . -type f ! -name SHA256SUMS -printf '%P\\n' | xargs sha256sum > SHA256SUMS"
    subprocess.run(sums, shell=True, cwd=forged, check=True)
    faults = here("verify", forged, code=1)
    assert "is match, but in readback/argument-2.npy" in " ".join(
        (faults.stdout + faults.stderr).split()
    )


def test_rerun_needs_only_the_folder(done, csperf):
    again = csperf("rerun", done.folder, "--repeat", "1")
    assert again.run["answer"]["buffers"][0]["sha256"] == done.run["answer"]["buffers"][0]["sha256"]
    assert again.summary["answer"]["outcome"] == "match"
    assert again.summary["throughput"]["gflops"]["roof"] is None


def test_a_wrong_variant_gets_no_claim_and_the_others_do(csperf):
    variants = ("gemm.cl", "wrong.cl", "gemm.cl")
    checked = (*SIZES, *WORK, "--reference", "small.py:expected")
    done = example(csperf)("compare", *QUICK, *variants, *checked, *ONE_PAIR, code=5)
    wrong, right = done.comparison["comparisons"]
    assert (wrong["output_parity"], wrong["verdict"], wrong["ratio"]) == (
        "mismatch",
        "invalid",
        None,
    )
    assert right["output_parity"] == "match"
    assert [bool(it["throughput"]) for it in done.comparison["variants"]] == [True, False, True]
    assert "differ in argument 2 (c): element [" in done.text
    assert (csperf.directory / "calls").read_text() == "\n"
    csperf("verify", done.folder)


def test_a_right_answer_fails_if_the_kernel_changes_its_input(csperf):
    source = csperf.write("k.cl", SAXPY.replace("const ", "").replace("}", "x[5000] = 0; }"))
    np.save(csperf.directory / "y.npy", np.full(64, 2))
    given = ("--kernel-arg=buffer:float:read:5001:1", "--kernel-arg=buffer:float:readwrite:64")
    done = csperf("run", *ONCE, source, *given, "--global-size=64", "--reference=y.npy", code=5)
    assert "the kernel changes argument 0 (x), a `read` buffer" in done.stderr
    assert done.summary["answer"]["outcome"] == "mismatch"


def test_the_present_reference_judges_an_old_commit(here):
    for words in (["init"], ["add", "gemm.cl"], ["commit", "--message", "the kernel alone"]):
        here.git(*words)
    checked = (*SIZES, *ONE_PAIR, "--reference", "small.py:expected")
    done = here("compare", *QUICK, "gemm.cl", "--against", "HEAD", *checked)
    assert done.pair["output_parity"] == "match"


def test_the_api_takes_a_callable_and_every_launch_starts_afresh(tmp_path):
    (tmp_path / "saxpy.cl").write_text(SAXPY)
    result = api.run(
        tmp_path / "saxpy.cl", reference=lambda x, y: y + 2 * x, repeat=2, artifacts_dir=tmp_path
    )
    assert (result.exit_code, result.summary.answer.outcome) == (0, "match")
    assert "constant" not in result.summary.answer.detail


def test_a_suite_checks_its_kernels(here):
    here.write("part.cl", "__kernel void k(__global int *y) { if (get_global_id(0)) y[1] = 7; }")
    np.save(here.directory / "y.npy", [0, 7])
    here.write(
        "suite.toml",
        '[[benchmark]]\nname = "part"\nsources = ["part.cl"]\nglobal_size = 2\nflops = 1e3\n'
        'kernel_args = ["buffer:int:write:2"]\nreference = "y.npy"\nrtol = 0.1\n',
    )
    failed = here("suite", "suite.toml", code=5)
    assert "does not overwrite 1 of the 2" in " ".join((failed.stdout + failed.stderr).split())


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("gemm.cl", "--reference", "small.py"), "write --reference as FILE.py:NAME"),
        (("gemm.cl", "--device-profile", "p.json"), "give one of them"),
        (("gemm.cl", "--reference", "y.npy", "--build-only"), "--reference needs launches"),
        (("--flops", "1e9", "--", "true"), "kernel options"),
    ],
)
def test_options_that_cannot_apply_are_refused(here, words, message):
    assert message in here("run", *ONCE, *words, code=2).stderr
