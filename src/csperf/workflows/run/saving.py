"""Writes a benchmark's artifact folder."""

import contextlib
import datetime
import os
from collections.abc import Callable, Iterator

from csperf.analysis.summary import summarise
from csperf.model.device import GpuInfo
from csperf.model.errors import StorageError
from csperf.model.metrics import DEVICE_TIME, HOST_TIME
from csperf.model.plan import AnyPlan
from csperf.model.run_record import Run
from csperf.report.plain_files import gpu_log_text, machine_text
from csperf.store import documents, journal
from csperf.store.files import reason
from csperf.store.folder import Folder, dated_name, slug
from csperf.store.json_text import to_json
from csperf.store.saved import SavedRun
from csperf.system.machine import lscpu_text
from csperf.tracing.chrome_trace import Timeline
from csperf.tracing.timeline import timeline
from csperf.workflows.run.measurement import Measurement
from csperf.workflows.run.withholding import withhold_files


def folder_name(plan: AnyPlan, device: int | str, started: datetime.datetime) -> str:
    return dated_name(plan.name, f"{slug(plan.backend)}-{device}", started)


def save(measurement: Measurement) -> tuple[SavedRun, StorageError | None]:
    """If the disk is full the folder moves to the temporary one, and the error says so."""
    writer = RunWriter(measurement)
    _, error = write_or_rescue(measurement.job.folder, writer.write)
    return writer.saved(), error


def write_or_rescue(folder: Folder, write: Callable[[], None]) -> tuple[bool, StorageError | None]:
    """Returns whether it was written anywhere. After a failure, `write` is called once more."""
    try:
        write()
        return True, None
    except OSError as error:
        problem = f"cannot write to {folder.path.parent}: {reason(error)}"
    with contextlib.suppress(OSError):
        folder.move_to_temporary()
        write()
        return True, StorageError(
            f"{problem}; the folder with every trial is at {folder.path}, so move it back"
        )
    kept = "no trial could be stored"
    if any(os.path.getsize(file) for file in folder.path.rglob(journal.LAUNCHES)):
        kept = f"the launches that fitted are in {folder.path}, which `csperf profile` reads"
    return False, StorageError(
        f"{problem}, nor to the temporary directory; {kept}; free some space and run again"
    )


class RunWriter:
    def __init__(self, measurement: Measurement) -> None:
        self._measurement, self._folder = measurement, measurement.job.folder
        flags = measurement.job.plan.compiler_flags
        self._run = withhold_files(measurement.record(), self._folder, flags)
        self._summary = summarise(self._run)
        self._is_sealed = False

    def saved(self) -> SavedRun:
        return SavedRun(self._folder.path if self._is_sealed else None, self._run, self._summary)

    def write(self) -> None:
        if self._is_sealed:
            return
        run = self._run
        for file, data in self._files():
            self._folder.write(file, data)
        index = run.used_device.index if run.used_device else 0
        name = folder_name(run.plan, "x" if index is None else index, self._measurement.started)
        self._folder.seal(name, "-gpu" if run.proof.outcome == "gpu" else "", journal.FILES)
        self._is_sealed = True

    def _files(self) -> Iterator[tuple[str, bytes]]:
        run, job, folder = self._run, self._measurement.job, self._folder
        yield "run.json", documents.encode(run)
        yield "timing_summary.json", documents.encode(self._summary)
        yield "machine.txt", machine_text(run, lscpu_text())
        if self._measurement.needs_proof:
            facts = GpuInfo(1, run.devices, tuple(job.findings.device_warnings))
            log = gpu_log_text(SavedRun(folder.path, run, self._summary), job.findings.device_log)
            yield "gpuinfo.json", documents.encode(facts)
            yield "gpu_log.txt", folder.secrets.in_output(log)
        if shown := _timeline(run, folder):
            yield "trace.json", to_json(shown, indent=0)


def _timeline(run: Run, folder: Folder) -> Timeline | None:
    """Of the median trial, by the device's clock if there is one."""
    for metric in (DEVICE_TIME, HOST_TIME):
        times = sorted(
            (time, position)
            for position, launch in enumerate(run.launches)
            if launch.role == "trial" and launch.outcome == "ok"
            if (time := metric.read(launch)) is not None
        )
        if times:
            _, position = times[(len(times) - 1) // 2]
            launch, trace = run.launches[position], None
            if launch.trace_records is not None:
                from csperf.tracing.archive import unpack  # a run with no trace never loads numpy

                with contextlib.suppress(FileNotFoundError):  # the program has removed it
                    trace = unpack(folder.read(launch.trace_records))
            return timeline(run.plan.name, position, launch, trace)
    return None
