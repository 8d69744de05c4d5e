"""Rates, and which roof they are set against."""

import pytest
from msgspec.structs import replace

from csperf.analysis.summary import summarise
from csperf.model.device import Device
from csperf.model.plan import Plan
from csperf.model.profile import DeviceProfile
from csperf.model.progress import Display
from csperf.model.throughput import Rate, Roof, Throughput, Work, WorkOptions
from csperf.options.errors import OptionError
from csperf.report.throughput_words import brief_throughput
from csperf.store import documents
from csperf.store.folder import Folder
from csperf.targets.job import Job
from csperf.targets.kernel.work import is_same_device, note_work

from support.fakes import fake_kernel_setup, fake_run

CARD = Device(backend="cuda", index=0, name="Card", type="gpu", uuid="GPU-ab-01")
OTHER_CARD = replace(CARD, uuid="GPU-ab-02")


@pytest.fixture
def work_of(tmp_path):
    def calibrated(name, device, day, fp32_flops):
        profile = DeviceProfile(
            schema_version=1,
            tool_version="",
            started_utc=f"2026-01-0{day}",
            device=device,
            clock="device",
            memory_bandwidth=1,
            fp32_flops=fp32_flops,
            fp64_flops=4,
            upload_bandwidth=None,
            download_bandwidth=None,
            launch_latency_ms=1,
            warnings=(),
        )
        (tmp_path / name).mkdir()
        (tmp_path / name / "profile.json").write_bytes(documents.encode(profile))

    calibrated("a-calibrate-1", CARD, 1, 8)
    calibrated("a-calibrate-2", CARD, 2, 16)
    calibrated("b-calibrate-3", OTHER_CARD, 3, 32)

    def worked_out(kind="float", flops="1", **options):
        plan = Plan("k", "cuda", compiler_flags=("-DK=3",))
        tuning = tmp_path / "k-tune-2026-01-31T10-15-00"
        job = Job(plan, Folder(tuning, "race").inner("k"), Display())
        job.findings.devices = [CARD]
        buffers = ("buffer:float:read:1" if kind == "double" else f"buffer:{kind}:read:1",)
        setup = fake_kernel_setup((*buffers, f"buffer:{kind}:write:1", "scalar:int:10"))
        note_work(job, WorkOptions(flops=flops, **options), setup)
        return job.findings.work, [warning.code for warning in job.findings.warnings]

    return worked_out


def test_expressions_take_macros_scalars_and_units(work_of):
    work, _ = work_of(flops="2 * n**K", bytes="1.5MB")
    assert (work.flops, work.bytes) == (2000, 1.5e6)


@pytest.mark.parametrize("text", ["m * 2", "n - 10", "1 / 0", "2 +", "__import__('os')"])
def test_an_expression_without_a_positive_value_is_refused(work_of, text):
    with pytest.raises(OptionError, match="cannot work out --flops"):
        work_of(flops=text)


@pytest.mark.parametrize(
    ("kind", "precision", "peak"),
    [("float", "fp32", 16), ("double", "fp64", 4), ("half", None, None), ("int", None, None)],
)
def test_the_roof_is_the_devices_newest_in_the_kernels_precision(work_of, kind, precision, peak):
    roof = work_of(kind)[0].roof
    assert (roof.precision, roof.flops) == (precision, peak)


def test_another_devices_profile_gives_no_roof(work_of, tmp_path):
    work, warnings = work_of(device_profile=str(tmp_path / "b-calibrate-3"))
    assert (work.roof, warnings) == (None, ["other_devices_profile"])


def test_a_card_is_the_same_through_another_backend():
    assert is_same_device(CARD, replace(CARD, backend="opencl", uuid="AB01"))
    cpu = Device(backend="opencl", index=0, name="CPU", type="cpu", compute_units=8)
    assert not is_same_device(cpu, replace(cpu, compute_units=2))


def test_without_proof_the_rate_is_the_hosts_and_has_no_roof():
    roof = Roof(measured_utc="", clock="device", precision="fp32", flops=1, memory_bandwidth=1)
    run = fake_run([1, 2, 4] * 5, work=Work(flops=8e6, bytes=None, roof=roof))
    found = summarise(run).throughput
    assert (found.clock, found.gflops.median, found.gflops.roof) == ("host", 4, None)
    assert found.gflops.median_ci == (2, 8)
    assert summarise(replace(run, status="failed")).throughput is None


def test_a_rate_over_its_roof_says_so():
    rate = Rate(median=30, median_ci=None, roof=20, roof_share=1.5)
    text = brief_throughput(Throughput(clock="device", gflops=None, gbytes=rate, precision=None))
    assert text == "30.00 GB/s (150% of the memory roof, exceeding it) by the device clock"
