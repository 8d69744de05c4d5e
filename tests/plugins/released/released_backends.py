"""Backends that were written for csperf 0.3, and ran on it. Never change them to suit csperf."""

import dataclasses
import os
import time
from collections.abc import Iterator

from csperf.backends.building import Recipe, build
from csperf.backends.devices import pick_device
from csperf.backends.host_recipe import host_recipe
from csperf.backends.job import Job
from csperf.backends.process_target import ProcessTarget
from csperf.backends.program import check_surroundings, program_invocation
from csperf.backends.sources import require_sources
from csperf.backends.tryout import try_program
from csperf.backends.twins import Collector, Twins

from csperf.backends.backend import Backend
from csperf.engine.target import Target
from csperf.model.device import Device, GpuInfo
from csperf.model.errors import UsageError
from csperf.model.health import BackendStatus, Check
from csperf.model.launch import Launch, Role
from csperf.model.plan import Plan
from csperf.system.launcher import Invocation
from csperf.tracing.trace import Kind, State, Trace, blank_records

DEVICE = Device(backend="old", index=0, name="Old device", type="cpu")


class OneKernel(Collector):
    def instrument(self, invocation: Invocation) -> Invocation:
        return dataclasses.replace(invocation, environment={**invocation.environment, "T": "1"})

    def take(self) -> Trace:
        records = blank_records(1)
        records["kind"], records["state"] = Kind.KERNEL, State.FINISHED
        records["start_ns"], records["end_ns"] = 1000, 3000
        return Trace(records, ("only",), (DEVICE,), 1)


class Programs(Backend):
    name = "old"
    description = "C programs, traced"
    source_types = ("c",)

    def check_plan(self, plan: Plan) -> None:
        if plan.env.get("MODE") == "wrong":
            raise UsageError(f"{plan.name} on {plan.backend} takes no such MODE")

    def calibration(self, device: Device, buffer_bytes: int) -> Plan:
        return Plan(name="", backend="", arguments=("sh", "-c", "echo calibrating >&2; exit 9"))

    def list_devices(self, environment) -> GpuInfo:
        return GpuInfo(1, (DEVICE,), ())

    def status(self) -> BackendStatus:
        return BackendStatus(self.name, self.description, True, DEVICE.name)

    def checks(self) -> list[Check]:
        return [try_program(self, self.name, "tiny.c", "int main(void) { return 0; }", fix=None)]

    def prepare(self, job: Job) -> Target | None:
        require_sources(job.plan, self.source_types)
        check_surroundings(job)
        job.devices += [DEVICE]
        job.device = pick_device(job.devices, job.plan.device or "0", self.name)
        job.device_log.append(f"built in {job.places.build_in or 'place'}")
        job.environment |= {"WHO": self.name}
        built = None
        if job.plan.sources:
            recipe: Recipe = host_recipe(job.plan, ["-DOLD"])
            built = build(job, recipe)
        invocation = program_invocation(job, built)
        if invocation is None:
            return None
        return ProcessTarget(job, invocation, Twins(job, invocation, OneKernel(), "use device 0"))


class Ticker(Programs):
    """Its own Target, on a type of file that csperf does not know."""

    name = "ticker"
    needs_proof = False

    def prepare(self, job: Job) -> Target | None:
        job.launcher = "worker"
        job.on_release(lambda: job.warn("released", "It was released."))
        return Ticks(os.path.getsize(job.plan.sources[0]))


@dataclasses.dataclass
class Ticks:
    time_ms: float

    def sample(self, role: Role) -> Iterator[Launch]:
        yield Launch(role=role, start_ns=time.monotonic_ns(), wall_time_ms=float(self.time_ms))
