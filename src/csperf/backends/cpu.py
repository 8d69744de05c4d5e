"""Compiled programs, scripts and any command, on the host."""

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING

from csperf.backends.backend import Backend
from csperf.model.device import Device, GpuInfo
from csperf.model.errors import MissingError
from csperf.model.health import BackendStatus, Check
from csperf.model.plan import CompilerFamily, Draft, Plan
from csperf.native.parts import CALIBRATION, LAUNCHER
from csperf.options.errors import OptionError
from csperf.system.machine import describe_machine
from csperf.system.native_cache import native_path
from csperf.targets.job import Job
from csperf.targets.meters import meter_checks
from csperf.targets.workload import Runtime

if TYPE_CHECKING:  # a ready command starts sooner without what only builds need
    from csperf.system.compilers import Language

_TINY: dict["Language", tuple[str, str]] = {
    "c": ("tiny.c", '#include <stdio.h>\nint main(void) { return puts("ok") < 0; }\n'),
    "c++": ("tiny.cpp", '#include <iostream>\nint main() { std::cout << "ok\\n"; }\n'),
    "fortran": ("tiny.f90", 'print *, "ok"\nend\n'),
    "rust": ("tiny.rs", 'fn main() { println!("ok"); }\n'),
}
_TOOLCHAINS: dict[str, tuple["Language", CompilerFamily | None]] = {
    "gcc": ("c", "gcc"),
    "g++": ("c++", "gcc"),
    "clang": ("c", "llvm"),
    "clang++": ("c++", "llvm"),
    "gfortran": ("fortran", "gcc"),
    "rustc": ("rust", None),
}


class CpuBackend(Backend):
    name = "cpu"
    description = "C, C++, Fortran, Rust or any command, on the host"
    needs_proof = False

    def check_plan(self, plan: Plan) -> None:
        if plan.device not in (None, "0"):
            raise OptionError(
                "the cpu backend has only device 0; choose CPUs with {cpu_affinity}, or another "
                "backend with {backend}"
            )
        if plan.trace == "once":
            raise OptionError("the cpu backend makes no traced launches; leave out {trace} once")

    def list_devices(self, environment: Mapping[str, str]) -> GpuInfo:
        machine = describe_machine()
        host = Device(
            backend=self.name,
            index=0,
            name=machine.cpu.cpu_model or machine.cpu.architecture,
            type="cpu",
            vendor=machine.cpu.cpu_vendor,
            compute_units=machine.cpu.usable_cpus,
            total_memory_mb=machine.memory_bytes >> 20,
        )
        return GpuInfo(1, (host,), ())

    def status(self) -> BackendStatus:
        from csperf.system.compilers import LANGUAGE_NAMES, find_compiler

        found = []
        for language, name in LANGUAGE_NAMES.items():
            try:
                found.append(f"{name} with {find_compiler(language).command[-1]}")
            except MissingError as error:
                if language in ("c", "c++"):  # few users need the others, which `doctor` tries
                    found.append(str(error))
        return BackendStatus(self.name, self.description, True, "; ".join(found))

    def checks(self) -> list[Check]:
        from csperf.backends.smoke_test import smoke_test
        from csperf.system.compilers import package_for
        from csperf.system.packages import install_command

        toolchains = [
            smoke_test(
                self,
                name,
                *_TINY[language],
                fix=install_command(package_for(language, family)),
                compiler_family=family,
            )
            for name, (language, family) in _TOOLCHAINS.items()
        ]
        try:
            native_path(LAUNCHER)
        except MissingError as error:
            launcher = Check("launcher", False, str(error), install_command("gcc"), required=True)
        else:
            launcher = Check("launcher", True, "built with a C compiler", required=True)
        return [launcher, *toolchains, *meter_checks()]

    def calibration(self, device: Device, buffer_bytes: int) -> Draft:
        # On Intel's CPUs, compilers split the widest vectors unless they are told not to.
        widest = ("-march=native", "-mprefer-vector-width=512")
        native = widest if os.uname().machine == "x86_64" else ("-mcpu=native",)
        return Draft(
            sources=(str(CALIBRATION / "ceilings.c"),),
            arguments=(str(buffer_bytes), str(device.compute_units or 1)),
            compiler_flags=(*native, "-ffp-contract=fast", "-pthread", "-ldl"),
        )

    def runtime(self, job: Job) -> Runtime:
        return Runtime()
