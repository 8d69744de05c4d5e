"""A backend that imports only csperf.plugin, with a type of source and an option of its own.

A .sim file is C that sees LANES. It notes each of its kernels in the file that SIM_TRACE names.
"""

import contextlib
import dataclasses
import tempfile
from pathlib import Path

from csperf import plugin

DEVICE = plugin.Device(backend="sim", index=0, name="Simulator", type="cpu")
LANES = plugin.BackendOption("lanes", int, 4, "How many lanes the device has.")


class SimBackend(plugin.Backend):
    name = "sim"
    description = "a simulated device"
    source_types = (plugin.SourceType("sim", (".sim",)),)
    backend_options = (LANES,)

    def list_devices(self, environment):
        return plugin.GpuInfo(1, (DEVICE,), ())

    def status(self):
        return plugin.BackendStatus(self.name, self.description, True, DEVICE.name)

    def checks(self):
        text = "int main(void) { return 0; }"
        return [plugin.smoke_test(self, "sim", "tiny.sim", text, fix=None, mode="build")]

    def runtime(self, job):
        job.findings.devices.append(DEVICE)
        job.findings.device = plugin.pick_device([DEVICE], job.plan.device or "0", self.name)
        return plugin.Runtime(recipe=lambda: recipe(job.plan), collector=lambda _: Collector(job))


def recipe(plan):
    program = plugin.output_stems(plan.sources)[0]
    flags = (f"-DLANES={LANES.value(plan)}", *plan.compiler_flags)
    command = (plan.compiler or "cc", *flags, "-x", "c", *map(plugin.as_operand, plan.sources))
    return plugin.Recipe(
        compilers=(plugin.Compiler("sim", command[:1], "other", "1"),),
        steps=(plugin.step("compile", command, program),),
        program=program,
        header_commands=((*command, "-MM"),),
        advise=lambda said: None,
    )


class Collector:
    def __init__(self, job):
        files = job.own(contextlib.ExitStack())
        self._file = Path(files.enter_context(tempfile.TemporaryDirectory()), "trace")

    def instrument(self, invocation):
        environment = {**invocation.environment, "SIM_TRACE": str(self._file)}
        return dataclasses.replace(invocation, environment=environment)

    def take(self):
        """Each line holds a kernel's start and end, in nanoseconds."""
        if not self._file.exists():
            return plugin.Trace()
        lines = self._file.read_text().splitlines()
        self._file.unlink()
        records = plugin.blank_records(len(lines))
        records["kind"], records["state"] = plugin.RecordKind.KERNEL, plugin.RecordState.FINISHED
        for record, line in zip(records, lines, strict=True):
            record["start_ns"], record["end_ns"] = map(int, line.split())
        return plugin.Trace(records, ("step",), (DEVICE,), processes=1)
