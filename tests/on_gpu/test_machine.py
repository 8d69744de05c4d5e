"""A GPU's facts, sensors and ceilings."""

import subprocess

import pytest

from support.gpu import SINGLE


@pytest.mark.needs("nvidia-smi")
def test_gpuinfo_agrees_with_nvidia_smi(csperf):
    query = "--query-gpu=uuid,name,driver_version,compute_cap,memory.total,clocks.max.sm,pci.bus_id"
    table = subprocess.check_output(
        ["nvidia-smi", query, "--format=csv,noheader,nounits"], text=True
    )
    theirs = {row[0]: row for row in (line.split(", ") for line in table.splitlines())}
    fields = (
        "uuid",
        "name",
        "driver_version",
        "compute_capability",
        "total_memory_mb",
        "clock_speed_mhz",
    )
    ours = [d for d in csperf("gpuinfo", "--json").json["devices"] if d["backend"] == "cuda"]
    assert ours
    for device in ours:
        *facts, bus = theirs[device["uuid"]]
        assert [str(device[field]) for field in fields] == facts
        assert bus.lower().endswith(device["pci_bus_id"])


def test_the_sensors_see_a_long_kernel(measure, checks):
    done = measure(*SINGLE, "--", checks, "long")
    gpu, card = done.summary["gpu"], done.run["devices"][0]
    print(gpu)
    assert gpu["samples_under_load"] >= 10
    assert card["clock_speed_mhz"] / 2 < gpu["clock_mhz"] <= card["clock_speed_mhz"] * 1.1
    assert done.run["gpu_samples"][0]["power_w"] < gpu["power_w"] < card["power_limit_w"]
    assert gpu["other_processes"] == 0
    if card["vendor"] == "NVIDIA":
        assert gpu["throttled"] is False
        watts = gpu["energy_j"] / done.summary["mean_ms"] * 1e3
        assert gpu["power_w"] / 2 < watts < gpu["power_w"] * 1.2


def test_calibration_is_near_the_cards_own_figures(csperf, backend):
    done = csperf("calibrate", "--backend", backend, "--device", "0", "--json")
    profile, device = done.json, done.json["device"]
    print(profile)
    assert (profile["clock"], device["type"]) == ("device", "gpu")
    # A compute unit has 64 or 128 lanes, and each does two operations in a cycle.
    lanes = profile["fp32_flops"] / 2 / device["compute_units"] / (device["clock_speed_mhz"] * 1e6)
    assert 40 < lanes < 135
    assert profile["fp64_flops"] < 1.05 * profile["fp32_flops"]
    if device["memory_speed_mhz"] and device["memory_bus_bits"] and device["compute_capability"]:
        # NVIDIA's memory clock is half of its transfer rate.
        peak = 2 * device["memory_speed_mhz"] * 1e6 * device["memory_bus_bits"] / 8
        print(f"memory: {profile['memory_bandwidth'] / peak:.3f} of the peak; {lanes:.1f} lanes")
        assert 0.6 < profile["memory_bandwidth"] / peak <= 1
    assert 0.001 < profile["launch_latency_ms"] < 0.2
    csperf("verify", done.folder)
