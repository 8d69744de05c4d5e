"""The example's matrix product, against its reference and the device's roof."""

import pytest

from support import EXAMPLES
from support.gpu import BRIEF, gpus

CHECKED = (
    *("--global-size", "256,1024", "--local-size", "8,32"),
    *("--compiler-flag=-DTILE=32", "--compiler-flag=-DWORK=4"),
    *("--reference", f"{EXAMPLES}/opencl/gemm.py:expected", "--flops", "2*1024**3"),
)


@pytest.mark.parametrize(("name", "source"), [("cuda", "gemm.cu"), ("opencl", "gemm.cl")])
def test_the_example_is_right_and_below_the_roof(csperf, name, source):
    if not gpus(name):
        pytest.skip(f"no {name} GPU")
    path, device = EXAMPLES / name / source, ("--device", str(gpus(name)[0].index))
    if name == "opencl":  # it needs no compiler, so it is quick
        csperf("calibrate", "--backend", name, *device)
    done = csperf("run", path, *device, *BRIEF[2:], *CHECKED)
    print(done.stdout)
    assert (done.summary["proof"]["outcome"], done.summary["answer"]["outcome"]) == ("gpu", "match")
    rates = done.summary["throughput"]
    assert (rates["clock"], rates["gflops"]["median"] > 10) == ("device", True)
    assert name != "opencl" or 0.005 < rates["gflops"]["roof_share"] < 1
    csperf("verify", done.folder)

    # It leaves out the last row, which no earlier launch may fill in.
    short = path.read_text().replace("w++) c[row", "w++) if (row < n - 1) c[row")
    wrong = csperf("run", csperf.write(source, short), *device, *BRIEF[2:], *CHECKED, code=5)
    assert "element [1023, " in wrong.summary["error"]["message"]
