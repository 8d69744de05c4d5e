"""What every backend must do, whether built in or from another package."""

import os

import pytest

from csperf.backends import registry
from csperf.model.errors import ExitCode
from csperf.model.plan import Draft, Schedule
from csperf.model.progress import Display
from csperf.model.trace import PROVEN
from csperf.store.saved import open_run
from csperf.workflows.machine.doctor import diagnose
from csperf.workflows.run.planning import complete_plan
from csperf.workflows.run.running import run_plan
from csperf.workflows.verify.folders import verify

from support import EXAMPLES
from support.cli import QUICK
from support.nvidia import NEEDS_STAND_IN

CASES = [
    pytest.param("cpu", "c/prime_sieve.c"),
    pytest.param("cuda", "cuda/matrix_multiplication.cu", marks=NEEDS_STAND_IN),
    pytest.param(
        "hip", "hip/matrix_multiplication.cpp", marks=[NEEDS_STAND_IN, pytest.mark.needs("hipcc")]
    ),
    pytest.param("opencl", "opencl/saxpy.c", marks=pytest.mark.needs("pocl", "opencl-headers")),
    pytest.param("opencl", "opencl/vector_add.cl", marks=pytest.mark.needs("pocl")),
    pytest.param("openmp", "openmp/saxpy.c", marks=pytest.mark.needs("openmp")),
]
each_case = pytest.mark.parametrize(("backend", "example"), CASES)

PLUGIN = """
from csperf.backends.cpu import CpuBackend

class Echo(CpuBackend):
    name = "echo"

    def prepare(self, job):
        job.environment["WHO"] = "plugin"
        return super().prepare(job)
"""


def run(backend, source, directory, **fields):
    sources = (str(source),) if source else ()
    if source and backend == "hip":  # Debian's HIP builds only for AMD
        fields = {"arch": "gfx90a", "mode": "build"} | fields
    draft = Draft(requested_backend=backend, sources=sources, **fields)
    return run_plan(complete_plan(draft), directory)


def test_every_built_in_backend_has_a_case():
    assert {case.values[0] for case in CASES} == set(registry.names())


@pytest.fixture(autouse=True)
def _stand_in_gpu(request, monkeypatch):
    """Real compilers build the GPU examples, but only a stand-in's program can run here."""
    backend = getattr(request.node, "callspec", None) and request.node.callspec.params["backend"]
    if backend in ("cuda", "hip"):
        for name, value in request.getfixturevalue("nvidia").env().items():
            monkeypatch.setenv(name, value)


@each_case
def test_it_gives_one_sample_per_request_and_cleans_up(backend, example, tmp_path, request):
    source, command = EXAMPLES / example, ()
    if backend in ("cuda", "hip"):
        source, command = None, request.getfixturevalue("nvidia").program("launch k 10; sync")
    descriptors = os.listdir("/proc/self/fd")
    schedule = Schedule(warmup=1, repeat=2)
    outcome = run(backend, source, tmp_path, arguments=command, schedule=schedule)
    summary = outcome.saved.summary
    assert (outcome.exit_code, summary.backend) == (ExitCode.DONE, backend)
    assert (len(summary.warmup_wall_time_ms), len(summary.trial_wall_time_ms)) == (1, 2)
    needs_proof = registry.backend(backend).needs_proof
    assert (summary.proof.outcome in PROVEN) == (summary.device is not None) == needs_proof
    assert (outcome.saved.folder / "gpuinfo.json").exists() == needs_proof
    assert verify(outcome.saved.folder) == []
    assert open_run(outcome.saved.folder) == outcome.saved
    assert len(os.listdir("/proc/self/fd")) == len(descriptors)


@each_case
@pytest.mark.parametrize(("mode", "status"), [("plan", "planned"), ("build", "built")])
def test_it_stops_where_the_mode_says(backend, example, mode, status, tmp_path):
    saved = run(backend, EXAMPLES / example, tmp_path, mode=mode).saved
    assert (saved.run.status, saved.run.launches) == (status, ())
    assert (saved.summary.compile_time_ms is not None) == (mode == "build")


@each_case
def test_it_reports_a_source_that_does_not_build(backend, example, tmp_path):
    source = tmp_path / os.path.basename(example)
    source.write_text("this is not a program")
    outcome = run(backend, source, tmp_path)
    assert (outcome.saved.run.status, outcome.exit_code) == ("build_failed", ExitCode.FAILED)


@each_case
def test_it_lists_its_devices(backend, example):
    devices = registry.backend(backend).list_devices(os.environ).devices
    assert [(device.backend, device.index) for device in devices[:1]] == [(backend, 0)]
    assert registry.backend(backend).status().usable


def test_another_package_adds_a_backend(csperf):
    csperf.write("site/echo_backend.py", PLUGIN)
    csperf.write("site/echo-1.dist-info/METADATA", "Name: echo\nVersion: 1\n")
    points = "[csperf.backends]\necho = echo_backend:Echo\nbroken = absent_module:Backend\n"
    csperf.write("site/echo-1.dist-info/entry_points.txt", points)
    env = {"PYTHONPATH": csperf.directory / "site"}
    done = csperf("run", *QUICK, "--backend", "echo", "--", "printenv", "WHO", env=env)
    assert (done.summary["backend"], done.log) == ("echo", "plugin\n")
    listed = csperf("list-backends", "--json", env=env).json["backends"]
    assert {"broken": False, "echo": True}.items() <= {
        b["name"]: b["usable"] for b in listed
    }.items()


def test_a_backend_that_crashes_costs_doctor_only_its_own_checks(monkeypatch):
    monkeypatch.setattr(registry.backend("cuda"), "checks", lambda: 1 / 0)
    found = diagnose(Display(), ["cuda", "cpu"])
    assert (found.status, found.tools["cuda"], found.tools["launcher"]) == ("ok", False, True)
