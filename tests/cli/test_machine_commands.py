"""doctor, the listings and quickstart."""

import os

import pytest

import csperf as package

from support.cli import load

COMMANDS = [
    "doctor",
    "list-backends",
    "list-devices",
    "gpuinfo",
    "cpuinfo",
    "deviceinfo",
    "quickstart",
]


def test_help_and_version(csperf):
    listed = csperf("-h").stdout
    assert all(
        f"\n  {command} " in listed for command in ("run", "compare", "diff", "verify", *COMMANDS)
    )
    assert csperf("--version").stdout == f"csperf {package.__version__}\n"
    assert "Usage" in csperf(code=2).stderr
    assert "[-- ARGS...]" in csperf("run", "--help").stdout


@pytest.mark.parametrize("command", COMMANDS[1:-1])
def test_each_listing_reads_at_80_columns_and_speaks_json(csperf, command):
    assert 0 < max(map(len, csperf(command).stdout.splitlines())) <= 80
    assert isinstance(csperf(command, "--json").json, dict)


@pytest.mark.needs("gcc", "g++", "clang", "pocl", "opencl-headers", "cupti", "hipcc", "nvrtc")
def test_doctor_finds_each_toolchain_working(csperf):
    report = csperf("doctor", "--json").json
    working = {name for name, ok in report["tools"].items() if ok}
    assert {"launcher", "gcc", "g++", "clang", "clang++", "opencl", "opencl-host"} <= working
    assert {"nvcc", "cupti", "nvrtc", "hipcc", "hiprtc"} <= working
    assert report["status"] == "ok"


@pytest.mark.needs("gcc")
def test_doctor_really_compiles_and_prints_the_fix(csperf):
    env = csperf.path_with("gcc", "as", "ld")
    csperf.write("bin/clang", '#!/bin/sh\n[ "$1" = --version ] && echo clang version 99', True)
    done = csperf("doctor", env=env)
    assert "absent clang clang could not build" in done.text
    assert "apt-get install clang" in done.text


def test_doctor_fails_without_any_c_compiler(csperf):
    report = csperf("doctor", "--json", env=csperf.path_with(), code=1).json
    assert (report["status"], report["missing_required"]) == ("missing_required", ["launcher"])
    assert "gcc" in report["checks"][0]["fix"]


def test_list_backends_says_why_not(csperf):
    listed = csperf("list-backends", "--json", env=csperf.path_with()).json["backends"]
    by_name = {backend["name"]: backend for backend in listed}
    assert (by_name["cpu"]["usable"], by_name["llvm"]["usable"]) == (True, False)
    assert "install" in by_name["llvm"]["reason"]


@pytest.mark.needs("pocl")
def test_pocl_is_listed_and_never_as_a_gpu(csperf):
    (device,) = csperf("list-devices", "--backend", "opencl", "--json").json["devices"]
    assert (device["device_index"], device["type"]) == (0, "cpu")
    assert "No GPU" in csperf("list-devices", "--backend", "gpu", code=1).stderr
    (printed,) = csperf("gpuinfo", "--json").json["devices"]
    assert load(csperf.directory / "gpuinfo.json")["devices"][0].items() <= printed.items()


def test_cpuinfo(csperf):
    cpu = csperf("cpuinfo", "--json").json
    assert (cpu["architecture"], cpu["logical_cpus"]) == (os.uname().machine, os.cpu_count())


def test_quickstart_keeps_an_edited_example(csperf):
    edited = csperf.write("out/examples/opencl/saxpy.c", "mine")
    report = csperf("quickstart", "--output-dir", "out", "--json").json
    assert (report["doctor_ok"], report["run_ok"]) == (True, True)
    assert load(csperf.directory / report["result_json"], "result")["status"] == "executed"
    assert (csperf.directory / report["report_html"]).stat().st_size > 1000
    assert (csperf.directory / edited).read_text() == "mine"
