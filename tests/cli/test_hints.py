"""A hint is tested by following it."""

import re
import shlex
import subprocess

import pytest

from csperf.build.architecture_hints import architecture_advice

from support import EXAMPLES
from support.cli import QUICK

SAXPY = EXAMPLES / "openmp/saxpy.c"
OPENMP = pytest.mark.needs("openmp", "no-gpu")
NVCC = pytest.mark.needs("nvcc")
VALUES = {
    "--cpu-time": "24s",
    "--items": "1e8",
    "--flops": "2e11",
    "--bytes": "2.4e12",
    "--transfer-bytes": "2.4GB",
    "--link-bandwidth": "25GB/s",
    "--peak-flops": "34TFLOP/s",
    "--memory-bandwidth": "3350GB/s",
    "--working-set": "2.4GB",
    "--device-memory": "80GB",
    "--layout": "contiguous",
    "--parallelism": "independent",
}


def test_the_options_that_advise_asks_for_settle_everything(csperf):
    given = ("--peak-flops", VALUES["--peak-flops"])
    asked = set(re.findall(r"--[a-z-]+", csperf("advise", *given).stdout))
    assert asked == VALUES.keys() - {"--peak-flops"}
    text = csperf("advise", *given, *(word for name in asked for word in (name, VALUES[name]))).text
    assert text.startswith("go ")
    assert "unknown" not in text
    assert "--" not in text


@OPENMP
def test_offload_without_the_gpu_names_no_option_that_it_lacks(csperf):
    done = csperf("offload", "--arch", "sm_90", SAXPY, code=1)
    assert set(re.findall(r"--[a-z-]+", done.stderr)) == {"--arch"}


@OPENMP
@NVCC
def test_compare_without_the_gpu_names_the_command_that_only_builds(csperf):
    options = ("--backend", "openmp", "--arch", "sm_90", SAXPY)
    said = csperf("compare", *QUICK, *options, SAXPY, code=1).stderr
    (command,) = set(re.findall(r"`csperf (.*?)`", said))
    assert csperf(*shlex.split(command), *options).summary["status"] == "built"


@NVCC
@pytest.mark.parametrize(
    ("arguments", "way"),
    [
        (("k.cu",), "--compiler"),
        pytest.param(("k.hip",), "CUDACXX", marks=pytest.mark.needs("hipcc")),
        pytest.param((SAXPY, "--backend", "openmp"), "CUDACXX", marks=OPENMP),
    ],
    ids=["cuda", "hip", "openmp"],
)
def test_a_dropped_architecture_needs_an_older_cuda(csperf, arguments, way):
    for name in ("k.cu", "k.hip"):
        csperf.write(name, "int main() {}")
    known = subprocess.check_output(["nvcc", "--list-gpu-code"], text=True).split()
    arch, release = ("sm_35", 11) if "sm_70" in known else ("sm_70", 12)
    said = csperf("run", "--build-only", "--arch", arch, *arguments, code=1).stderr
    assert f"{arch} is too old" in said
    assert f"install CUDA {release} and name its nvcc with {way}" in said


@NVCC
def test_other_refusals_of_an_architecture():
    def refused(name):
        return architecture_advice(f"nvcc fatal   : Unsupported gpu architecture '{name}'")

    assert "install a newer CUDA" in refused("compute_999")
    assert "one of " in refused("sm_84")
    assert "sm_86" in refused("sm_84")
    assert "newer compiler" in architecture_advice("error: invalid target ID 'gfx1300'; format")
    no_library = architecture_advice("error: cannot find ROCm device library for gfx1201; provide")
    assert "device libraries" in no_library
    assert "compiler" not in no_library
    assert architecture_advice("error: 'sm_70' was not declared") is None


@pytest.mark.parametrize(
    ("source", "text", "flags"),
    [
        ("a.c", "#include <math.h>\nint main(int n, char **_) { return exp(n); }", ()),
        pytest.param(
            "a.c",
            "#include <omp.h>\nint main() { return omp_get_max_threads(); }",
            ("--compiler=gcc",),
            marks=pytest.mark.needs("gcc"),
        ),
        pytest.param("k.cu", "int main() {}", ("--compiler-flag=-Wl,-rpath,/x",), marks=NVCC),
        pytest.param("k.cu", "int main() {}", ("--compiler-flag=-Wp,-DA,-DB",), marks=NVCC),
    ],
    ids=["math", "openmp", "nvcc-linker", "nvcc-commas"],
)
def test_the_flag_that_a_failed_build_suggests_makes_it_build(csperf, source, text, flags):
    build = ("run", "--build-only", csperf.write(source, text))
    error = re.search("^error: .*", csperf(*build, *flags, code=1).stderr, re.MULTILINE)[0]
    (suggested,) = shlex.split(error.split()[-1])
    kept = (flag for flag in flags if not flag.startswith("--compiler-flag"))
    assert csperf(*build, *kept, suggested).summary["status"] == "built"


@OPENMP
def test_offload_names_the_log_of_a_failed_build_by_its_path(csperf):
    said = csperf("offload", csperf.write("a.c", "int main() { return nothing; }"), code=1).stderr
    log = re.search(r"output is in (\S+)", said)[1]
    assert "nothing" in (csperf.directory / log).read_text()
    assert "--backend" not in csperf("offload", csperf.write("k.cu", ""), code=1).stderr
