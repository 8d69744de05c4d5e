"""The real collector and the real NVML binding, against stand-in libraries."""

import json
import shlex

import pytest

from csperf.system.cuda_toolkit import cupti_libraries
from csperf.workflows.verify.folders import verify

from support import STAND_INS
from support.cli import ONCE, QUICK, counting, load
from support.gpu import events
from support.needs import cuda_include
from support.nvidia import FAST, NEEDS_STAND_IN, SLOW

pytestmark = NEEDS_STAND_IN

CUDA = ("run", "--backend", "cuda")
SIMPLE = "launch k 100; sync"
NESTING = "load __cuda_syscall_cnpv2LaunchDeviceV2; child 10000"
LARGE = "blocks 100000; launch large 1000; blocks 4"


@pytest.fixture
def play(csperf, nvidia):
    def run(script, *options, code=0, env=None, **settings):
        env = nvidia.env(**settings) | (env or {})
        done = csperf(*CUDA, *ONCE, *options, "--", *nvidia.program(script), code=code, env=env)
        assert verify(done.folder) == []
        return done

    return run


def totals(kernels):
    return [(kernel["name"], kernel["launches"], kernel["total_ms"]) for kernel in kernels]


def devices(csperf, env, code=0):
    return csperf("list-devices", "--backend", "cuda", "--json", env=env, code=code).json


def test_a_proven_run_has_exact_counts_and_a_gpu_folder(play):
    done = play(
        "upload 4096; fill 70; launch _Z5scaleIfEvPT_ 1000 3; refuse k 1; capture; launch k 9;"
        "end-capture; graph node 500 4; peer 33; download 2048"
    )
    device, proof = done.summary["device"], done.summary["proof"]
    assert (proof["outcome"], proof["device_name"], proof["kernel_launches"]) == (
        "gpu",
        "Stand-in Fast",
        7,
    )
    assert totals(device["kernels"]) == [("void scale<float>(float*)", 3, 3.0), ("node", 4, 2.0)]
    assert (device["h2d_bytes"], device["d2h_bytes"], device["d2h_ms"]) == (4096, 2048, 0.02)
    assert {op["kind"]: op["bytes"] for op in device["operations"]}.items() >= {
        "fill": 70,
        "copy": 33,
    }.items()
    assert done.folder.name.startswith("gpu_program-cuda-0-")
    assert done.folder.name.endswith("-gpu")
    assert [card["uuid"] for card in load(done.folder / "gpuinfo.json")["devices"]] == [FAST, SLOW]
    host, *spans = [
        e
        for e in json.loads((done.folder / "trace.json").read_text())["traceEvents"]
        if e["ph"] == "X"
    ]
    assert all(0 < span["ts"] < host["dur"] for span in spans)


def test_streams_and_devices_are_summed_and_merged(play):
    done = play("launch k 300000; stream 1; launch k 300000; device 1; launch k 300000; sync")
    assert done.summary["device"]["summed_time_ms"] == 900
    assert 300 <= done.summary["device"]["time_ms"] < 600
    assert "several_devices" in done.warnings


def test_processes_and_many_buffers_all_count(csperf, nvidia):
    command = ("sh", "-c", '"$0" "$1" & "$0" "$1"; wait', *nvidia.program("launch k 1 20000; sync"))
    done = csperf(*CUDA, *ONCE, "--", *command, env=nvidia.env())
    assert done.summary["proof"]["kernel_launches"] == 40_000


def test_a_kernel_belongs_to_the_phase_in_which_it_was_launched(play):
    done = play("push setup; launch a 30000 2; pop; push wait; sync; pop; launch b 10; sync")
    phases = {phase["name"]: totals(phase["kernels"]) for phase in done.summary["phases"]}
    assert phases == {"setup": [("a", 2, 60.0)], "wait": []}
    assert "a: 2 launches, 60.00 ms on the device" in done.text


def test_refused_launches_are_in_the_proofs_own_sentence(play):
    done = play(f"{SIMPLE}; refuse _Z4workPf 9 10; refuse probe 1; refuse probe 4242")
    proof = done.summary["proof"]
    assert [tuple(refusal.values()) for refusal in proof["refused"]] == [
        ("work(float*)", "cudaErrorInvalidConfiguration", 10),
        ("probe", "CUDA_ERROR_INVALID_VALUE", 1),
        ("probe", "CUDA error 4242", 1),
    ]
    assert (proof["outcome"], proof["kernel_launches"]) == ("gpu", 1)
    assert "refused 12 launches per trial (10 of work(float*) with cuda" in proof["statement"]
    assert "refused_launches" in done.warnings


@pytest.mark.parametrize(
    ("script", "kernels"),
    [
        ("upload 0; instantiate; replay", {}),
        ("load k; copy-node memcpyDtoD2D_aligned; copy-node memset32; instantiate; replay", {}),
        ("recapture; launch captured 9; end-capture", {}),
        ("nodes n 9 2; copy-node memcpy32_post; nest; instantiate; replay; replay", {"n": 4}),
        ("nodes n 9 3; instantiate; disable 1; disable 1; replay", {"n": 2}),
        ("launch memcpy128 9; graph memcpy_rows 9", {"memcpy128": 1, "memcpy_rows": 1}),
    ],
)
def test_only_the_programs_kernels_count_and_only_they_are_awaited(play, script, kernels):
    found = play(f"{SIMPLE}; {script}; sync").summary["device"]["kernels"]
    assert {kernel["name"]: kernel["launches"] for kernel in found} == {"k": 1} | kernels


def test_a_parent_kernels_time_holds_its_childs(play):
    assert play(f"{NESTING}; {SIMPLE}").summary["device"]["time_ms"] == 10.1


@pytest.mark.parametrize(
    ("script", "large_ms", "is_upper_bound"),
    [
        (f"{SIMPLE}; graph n 5; {LARGE}; launch k 5", 1, False),
        (f"{LARGE}; sync; stream 1; launch k 5; graph n 5", 1, False),
        (f"{SIMPLE}; stream 1; {LARGE}", 1.07, True),
        ("blocks 100000; graph large 1000", 1.07, True),
    ],
)
def test_tracing_slows_no_large_kernel_or_says_so(play, script, large_ms, is_upper_bound):
    done = play(f"{script}; sync")
    assert totals(done.summary["device"]["kernels"])[0] == ("large", 1, large_ms)
    assert ("upper bound" in done.summary["proof"]["statement"]) == is_upper_bound
    assert ("tracing_slows_kernels" in done.warnings) == is_upper_bound


def test_a_traced_launch_that_kept_a_stream_waiting_is_made_again(csperf, nvidia):
    program = nvidia.program("blocks 100000; launch large 500000; blocks 4; stream 1; " + SIMPLE)
    done = csperf(*CUDA, *QUICK, "--", *program, env=nvidia.env())
    traces = [launch["trace"] for launch in done.run["launches"] if launch["trace"]]
    assert [trace["kernels"][0]["total_ms"] for trace in traces] == [535, 535]
    assert all(trace["lengthened"] for trace in traces)
    assert (done.folder / "gpu_log.txt").read_text().count("was made again") == 1


def race(csperf, nvidia, *scripts, code=0):
    variants = (shlex.join(nvidia.program(script)) for script in scripts)
    options = ("--backend", "cuda", "--warmup=0", "--repeat=2")
    return csperf("compare", *options, *variants, env=nvidia.env(), code=code).comparison[
        "comparisons"
    ]


def test_a_device_ratio_says_when_tracing_may_have_slowed_a_side(csperf, nvidia):
    device, host = race(csperf, nvidia, f"{LARGE}; sync", "blocks 100000; graph large 1000; sync")
    assert device["statement"].endswith("; but tracing may have slowed the largest kernels.")
    assert "slowed_by_tracing" not in host["caveats"]


def test_a_baselines_probes_do_not_excuse_another_kernels_refusals(csperf, nvidia):
    scripts = (f"refuse probe 9 2; launch work 900 2; {SIMPLE}", f"refuse work 9 2; {SIMPLE}")
    assert {pair["verdict"] for pair in race(csperf, nvidia, *scripts, code=4)} == {"invalid"}


def test_each_kernel_has_the_times_of_its_single_launches(play):
    done = play("launch k 9000; launch k 1000 3; launch k 5000; launch once 70; sync")
    keys = ("first", "median", "min", "max", "mean_after_first", "max_after_first")
    assert [[k[f"{key}_ms"] for key in keys] for k in done.summary["device"]["kernels"]] == [
        [9, 1, 1, 9, 2, 5],
        [0.07, 0.07, 0.07, 0.07, None, None],
    ]
    assert "first median min max k 9.000 ms 1.000 ms 1.000 ms 9.000 ms" in done.text


def test_the_timeline_has_the_hosts_calls_and_arrows_to_their_work(play):
    done = play("upload 64; launch k 500; graph node 100 2; sync", shared=1024)
    calls = [(e["cat"], e["name"]) for e in events(done, "enqueue", "build", "wait")]
    assert [call for call in calls if not call[1].startswith("csperf")] == [
        ("enqueue", "cudaMemcpy"),
        ("enqueue", "cudaLaunchKernel"),
        ("build", "cudaGraphInstantiateWithFlags"),
        ("enqueue", "cudaGraphLaunch"),
        ("wait", "cudaStreamSynchronize"),
    ]
    spans = {
        (e["pid"], e["tid"], e["ts"]): e["name"] for e in events(done, "enqueue", "kernel", "copy")
    }
    arrows = {}
    for end in events(done, "launch"):
        arrows.setdefault(end["id"], []).append(spans[end["pid"], end["tid"], end["ts"]])
    assert list(arrows.values()) == [
        ["cudaMemcpy", "write"],
        ["cudaLaunchKernel", "k"],
        *[["cudaGraphLaunch", "node"]] * 2,
    ]
    assert events(done, "kernel")[0]["args"] == {
        "work_items": 512,
        "global_size": "128 x 4 x 1",
        "local_size": "32 x 2 x 1",
        "groups": "4 x 2 x 1",
        "shared_bytes": 1536,
        "registers": 40,
    }


@pytest.mark.parametrize("ending", ["sync; _exit", "sync; download 8; _exit"])
def test_a_process_that_waits_may_skip_its_exit_handlers(play, ending):
    assert play(f"launch k 100 5; {ending}").summary["proof"]["kernel_launches"] == 5


@pytest.mark.parametrize(
    ("script", "settings", "outcome", "hint"),
    [
        ("upload 8", {}, "no_kernels", "ran no kernel"),
        (f"{SIMPLE}; launch k 60000000", {}, "incomplete", "1 finished"),
        (f"{SIMPLE}; launch k 60000000; _exit", {}, "incomplete", "_exit"),
        (SIMPLE, {"dropped": 3}, "incomplete", "3 records"),
        (SIMPLE, {"stolen": 1}, "incomplete", "a profiler in the program"),
        (f"{SIMPLE}; take-over; graph node 50000; sync", {}, "incomplete", "a profiler in"),
        (f"{SIMPLE}; take-over; download 8", {}, "incomplete", "took CUPTI over"),
        ("nodes n 9 3; instantiate; replay-in-part; sync", {}, "incomplete", "lost 2 records"),
        ("nodes n 9 3; nest; instantiate; take-over; replay", {}, "incomplete", "lost 3 records"),
        ("launch k 9; fault", {}, "incomplete", "failed on the device with CUDA_ERROR_ILLEGAL_ADD"),
        ("copy-node memcpy128; instantiate; replay; sync", {}, "no_kernels", "ran no kernel"),
        (f"{NESTING}; graph k 9; sync", {}, "incomplete", "kernels that launch kernels"),
        (f"{NESTING}; {SIMPLE}; stream 1; {SIMPLE}", {}, "incomplete", "that launch kernels"),
        (f"{NESTING}; {SIMPLE}", {"never_serial": 1}, "incomplete", "CUPTI did not time"),
        ("refuse k 9", {}, "no_kernels", "1 of k with cudaErrorInvalidConfiguration"),
        (SIMPLE, {"profiler": 1}, "not_attached", "another profiler holds CUPTI"),
    ],
)
def test_what_is_no_proof_exits_4_and_says_why(play, script, settings, outcome, hint):
    done = play(script, code=4, **settings)
    assert (done.summary["proof"]["outcome"], done.summary["device"]) == (outcome, None)
    assert hint in f"{done.text} {done.stderr}"
    assert not done.folder.name.endswith("-gpu")


def test_the_real_cupti_refuses_a_stand_in_driver_and_that_is_reported(play):
    done = play(SIMPLE, code=4, without=["libcupti"])
    assert "CUPTI would not start" in done.stderr
    assert "pip install nvidia-cuda-cupti" in (done.folder / "gpu_log.txt").read_text()


def test_cpu_code_with_a_printed_time_is_unverified_and_labelled(csperf, nvidia):
    done = csperf(*CUDA, *QUICK, "--", "echo", '{"kernel_time_ms": 1.5}', env=nvidia.env(), code=4)
    assert done.summary["self_reported"] == [
        {"name": "kernel_time_ms", "median": 1.5, "trial_values": [1.5, 1.5], "unit": ""}
    ]
    assert (done.summary["device"], done.summary["proof"]["outcome"]) == (None, "not_attached")
    assert "self-reported kernel_time_ms 1.5" in done.text


@pytest.mark.parametrize("device", ["1", SLOW, "GPU-aaaa", "0000:17:00.0", "17:00.0"])
def test_a_device_is_chosen_by_index_uuid_or_bus(play, device):
    done = play(SIMPLE, "--device", device)
    assert (done.summary["proof"]["device_name"], "-cuda-1-" in done.folder.name) == (
        "Stand-in Slow",
        True,
    )


def test_a_program_that_moves_to_another_device_is_caught(csperf, nvidia):
    command = ("env", "CUDA_VISIBLE_DEVICES=0", *nvidia.program(SIMPLE))
    done = csperf(*CUDA, *ONCE, "--device", "1", "--", *command, env=nvidia.env(), code=1)
    assert "is Stand-in Slow, but kernels ran on Stand-in Fast" in done.stderr


@pytest.mark.parametrize(
    ("listed", "uuids"),
    [("1", [SLOW]), ("1,0", [SLOW, FAST]), ("GPU-bbbb", [FAST]), ("0,7,1", [FAST]), ("", [])],
)
def test_visible_devices_are_joined_by_uuid(csperf, nvidia, listed, uuids):
    found = devices(csperf, nvidia.env() | {"CUDA_VISIBLE_DEVICES": listed}, code=0 if uuids else 1)
    temperatures = {SLOW: 0x17, FAST: 0x65}  # which only NVML knows
    assert [(d["uuid"], d["temperature_c"]) for d in found["devices"]] == [
        (u, temperatures[u]) for u in uuids
    ]


def test_gpuinfo(csperf, nvidia):
    info = csperf("gpuinfo", "--json", env=nvidia.env()).json
    fast, slow = (device for device in info["devices"] if device["type"] == "gpu")
    expected = {"name": "Stand-in Fast", "pci_bus_id": "0000:65:00.0", "driver_version": "580.65"}
    expected |= {"compute_capability": "9.0", "total_memory_mb": 81920, "clock_speed_mhz": 1980}
    assert fast.items() >= expected.items()
    assert (slow["architecture"], info["warnings"]) == ("sm_86", [])
    listed = csperf("list-devices", "--backend", "gpu", env=nvidia.env()).stdout
    assert (listed.count(FAST), listed.count("0000:17:00.0")) == (1, 1)


@pytest.mark.parametrize(
    ("fault", "field", "reason"),
    [
        ("refuse:GetMemoryInfo", "total_memory_mb", "Insufficient Permissions"),
        ("lack:GetEnforcedPowerLimit", "power_limit_w", "Not Supported"),
        ("crash:GetPciInfo", "pci_bus_id", "SIGSEGV"),
        ("hang:GetMemoryBusWidth", "memory_bus_bits", "hung"),
        ("garble:GetName", "name", "not text"),
    ],
)
def test_a_fault_in_nvml_costs_one_field(csperf, nvidia, fault, field, reason):
    sound, faulty = (devices(csperf, nvidia.env(without=["libcuda"], nvml=f)) for f in ("", fault))
    for before, after in zip(sound["devices"], faulty["devices"], strict=True):
        old_names = {"device", "memory_total_mb"}
        assert {key for key in before if before[key] != after[key]} - old_names == {field}
        assert after[field] in (None, "NVIDIA GPU")
    assert any(field in w["message"] and reason in w["message"] for w in faulty["warnings"])


@pytest.mark.parametrize("fault", ["crash:Init", "mismatch:Init"])
def test_a_run_survives_a_broken_nvml(play, fault):
    done = play(SIMPLE, nvml=fault)
    assert (done.summary["proof"]["outcome"], done.summary["gpu"]) == ("gpu", None)
    assert {"nvml_unusable", "no_sensors"} <= done.warnings


def test_a_mig_instance_is_joined_to_its_card(play):
    done = play(
        SIMPLE, "--device", "0", mig=1, nvml="refuse:GetMemoryInfo lack:GetUtilizationRates"
    )
    device = done.run["devices"][done.run["device"]]
    assert (device["uuid"][:8], device["driver_version"], device["index"]) == (
        "MIG-bbbb",
        "580.65",
        0,
    )
    assert device["total_memory_mb"] == 81920


def test_an_old_driver_is_flagged(csperf, nvidia):
    assert "too old for CUDA" in csperf("gpuinfo", env=nvidia.env(old_driver=1)).stderr


def under_load(csperf, nvidia, reasons, seconds, *options, **settings):
    work = f"{nvidia.executable} '{SIMPLE}'; sleep {seconds}"
    script = f"echo {reasons} > load; {work}; rm load; sleep 0.05"
    env = nvidia.env(load=csperf.directory / "load", **settings)
    return csperf(*CUDA, *options, "--trace", "once", *counting(script), env=env)


def test_throttled_trials_are_flagged_and_kept(csperf, nvidia):
    # The launches are trial 0, its traced launch, trial 1 and trial 2.
    done = under_load(
        csperf, nvidia, "$([ $n = 3 ] && echo 8024 || echo 2)", 0.4, "--warmup=0", "--repeat=3"
    )
    gpu = done.summary["gpu"]
    assert (gpu["throttled"], gpu["throttled_trials"], gpu["clock_mhz"]) == (True, [1], 1700)
    assert gpu["throttle_reasons"] == ["power cap", "thermal slowdown", "reason 0x8000"]
    assert (gpu["other_processes"], gpu["energy_j"]) == (0, None)
    assert len(done.summary["trial_wall_time_ms"]) == 3
    assert "throttled" in done.warnings


def test_boosting_to_the_voltage_limit_is_no_throttling_and_power_is_of_the_instant(csperf, nvidia):
    gpu = under_load(csperf, nvidia, "400", 0.3, *ONCE).summary["gpu"]
    assert (gpu["throttled"], gpu["power_w"]) == (False, 200)


def test_an_average_power_and_other_mig_instances_are_not_reported_as_ours(csperf, nvidia):
    done = under_load(csperf, nvidia, "0", 0.3, *ONCE, mig=1, no_instant_power=1)
    gpu = done.summary["gpu"]
    assert (gpu["clock_mhz"], gpu["power_w"], gpu["other_processes"]) == (1700, None, None)
    assert "gpu_shared" not in done.warnings


def test_with_no_sample_under_load_throttling_is_null(play):
    summary = play(SIMPLE).summary
    assert summary["gpu"]["throttled"] is summary["gpu"]["clock_mhz"] is None
    assert "gpu.throttled" in {gap["field"] for gap in summary["unmeasured"]}


def test_a_long_run_has_energy_and_sees_its_neighbour(csperf, nvidia):
    done = under_load(csperf, nvidia, "0", 1, *ONCE, neighbour=1)
    gpu = done.summary["gpu"]
    assert gpu["energy_j"] == pytest.approx(200 * done.summary["mean_ms"] / 1e3, rel=0.05)
    assert (gpu["throttled"], gpu["other_processes"]) == (False, 1)
    assert "gpu_shared" in done.warnings


def test_the_architecture_comes_from_the_chosen_device(csperf, nvidia):
    source = csperf.write("k.cu", "")
    for device, arch in (("0", "sm_90"), ("1", "sm_86")):
        done = csperf("run", source, "--plan-only", "--device", device, env=nvidia.env())
        assert f"-arch={arch}" in done.run["build"]["steps"][0]["command"]


@pytest.mark.parametrize(("source", "language"), [("k.cpp", []), ("k.hip", ["-x", "cu"])])
def test_hip_on_nvidia_is_built_for_nvcc_and_traced_like_cuda(csperf, nvidia, source, language):
    options = ("--backend", "hip", "--device", "0", "--compiler", STAND_INS / "hipcc")
    env = nvidia.env(program=nvidia.executable)
    done = csperf("run", *ONCE, *options, csperf.write(source, ""), "--", SIMPLE, env=env)
    assert (done.summary["backend"], done.summary["proof"]["outcome"]) == ("hip", "gpu")
    platform, toolkit, *words = (
        (csperf.directory / "hipcc.calls").read_text().splitlines()[1].split()
    )
    assert (platform, toolkit, words[:2]) == (
        "nvidia",
        str(cuda_include().parent),
        ["-O3", "-arch=sm_90"],
    )
    assert [word for word in words if word in ("-x", "cu", source)] == [*language, source]


def test_the_gpu_backend_follows_the_gpus_present(csperf, nvidia):
    done = csperf("run", *ONCE, "--backend", "gpu", "--", *nvidia.program(SIMPLE), env=nvidia.env())
    assert (done.summary["backend"], done.summary["proof"]["outcome"]) == ("cuda", "gpu")


def test_cupti_is_found_in_wheels_and_ranked_by_the_driver(tmp_path):
    for place in (
        "cuda_cupti/lib/libcupti.so.12",
        "cu13/lib/libcupti.so.13",
        "old/lib/libcupti.so.11.8",
    ):
        (tmp_path / place).parent.mkdir(parents=True)
        (tmp_path / place).touch()
    found = cupti_libraries({}, sorted(tmp_path.iterdir()), driver_major=12)
    ours = [path.rpartition(".so.")[2] for path in found if path.startswith(str(tmp_path))]
    assert ours == ["12", "11.8", "13"]
