"""The Target for a bare kernel: each sample is one launch, in a worker process."""

import contextlib
import functools
import time
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

import msgspec

from csperf.build.builder import build_timeout_s
from csperf.build.recipe import SOURCES
from csperf.build.sources import require_file
from csperf.model.answers import STDOUT, readback_name
from csperf.model.build import InputRole
from csperf.model.launch import Launch, Readback, Role
from csperf.model.limits import MAX_READBACK_BYTES, MAX_SAVED_INPUT_BYTES
from csperf.model.plan import KernelOptions
from csperf.store.inputs import save_inputs
from csperf.system.helper import HelperDiedError, HelperTimeoutError
from csperf.targets.expectation import read_expected
from csperf.targets.failures import launch_failure
from csperf.targets.job import Job
from csperf.targets.kernel.arguments import Argument, Buffer, FileFill, parse_argument
from csperf.targets.kernel.building import build_kernel
from csperf.targets.kernel.device import KernelDriver
from csperf.targets.kernel.runner import KernelRunner
from csperf.targets.kernel.source import local_headers
from csperf.targets.kernel.worker import KernelWorker
from csperf.targets.preparation import Preparation
from csperf.targets.reported import read_reported, with_reported
from csperf.targets.traces import keep_trace
from csperf.tracing.trace import Records, Trace

if TYPE_CHECKING:
    from csperf.targets.kernel.answer_check import ReadbackCheck

_TRACES = "traces/kernel.gz"


def prepare_kernel(job: Job, driver: KernelDriver) -> "KernelTarget | None":
    plan, findings = job.plan, job.findings
    options = plan.kernel or KernelOptions()
    check = _answer_check(job)
    texts = options.arguments or (check.kernel_arguments() if check else ())
    arguments = [parse_argument(text) for text in texts]
    read_expected(job)
    _save_inputs(job, arguments)
    if plan.mode == "plan":
        return None
    driver = driver.for_job(job) if driver.for_job else driver
    key = driver.device_class, (*job.environment.items(),), job.build_directory, plan.cpu_affinity
    worker = job.resources.worker(key, lambda: KernelWorker(job, driver))
    worker.findings = findings
    findings.launcher = "worker"
    job.display.stage("Building")
    # An old hiprtc crashes on an architecture that it does not know.
    fix = driver.architecture and (
        f"if its compiler does not know {driver.architecture}, upgrade it or give another --arch"
    )
    with worker.guarded("building the kernel", fix):
        name = build_kernel(job, driver, worker, arguments)
    if plan.mode == "build":
        return None
    with worker.guarded("setting up the kernel's arguments"):
        timeout_s = build_timeout_s(plan)
        setup, uploads = worker.call(
            timeout_s, KernelRunner.set_up, name, options, arguments, check is not None
        )
        findings.kernel = setup
        findings.launch_cost_ms = worker.call(timeout_s, KernelRunner.launch_cost_ms)
    if unchecked := setup.unchecked_parameters:
        job.warn(
            "unchecked_arguments",
            f"No type was checked for `{'`, `'.join(unchecked)}`: the driver does not show it to "
            "be a scalar or a vector. Make sure that the bytes of each --kernel-arg suit it.",
        )
    if plan.work:
        from csperf.targets.kernel.work import note_work  # few runs need it

        note_work(job, plan.work, setup)
    if check:
        check.begin(setup)
    if job.keeps_evidence:
        driver.before_launches()
    return KernelTarget(job, worker, name, uploads, check)


def _answer_check(job: Job) -> "ReadbackCheck | None":
    shared = job.output.expected_answers
    if not (job.plan.reference or (shared and shared.from_first)):
        return None
    from csperf.targets.kernel.answer_check import ReadbackCheck  # few runs need it

    return ReadbackCheck(job)


def _save_inputs(job: Job, arguments: list[Argument]) -> None:
    (source,), directory = job.plan.sources, job.build_directory
    headers = local_headers(source, job.plan.compiler_flags, directory)
    files: list[tuple[InputRole, str]] = [("source", source)]
    files += (("header", header) for header in headers)
    job.findings.inputs += save_inputs(job.folder, SOURCES, files, directory)
    fills = (argument.fill for argument in arguments if isinstance(argument, Buffer))
    files = [("data", fill.path) for fill in fills if isinstance(fill, FileFill)]
    for _, path in files:
        require_file(path, "data file", directory)
    job.findings.inputs += save_inputs(job.folder, "build/data", files, directory)


class KernelTarget:
    def __init__(
        self,
        job: Job,
        worker: KernelWorker,
        name: str,
        uploads: Records,
        check: "ReadbackCheck | None",
    ) -> None:
        self._check = check
        self._job = job
        self._worker = worker
        self._name = name
        self._reset = job.plan.kernel is not None and job.plan.kernel.reset_buffers
        self._preparation = Preparation(job)
        self._counts: dict[Role, int] = {"warmup": 0, "trial": 0}
        findings = self._findings = job.findings
        if (setup := findings.kernel) and job.plan.trace != "off":
            totals, records = keep_trace(job, self._trace(uploads), _TRACES)
            findings.kernel = msgspec.structs.replace(setup, upload=totals, upload_records=records)

    def sample(self, role: Role) -> Iterator[Launch]:
        job = self._job
        self._counts[role] += 1
        self._preparation.run()
        is_first = sum(self._counts.values()) == 1
        if self._check and not (self._reset or is_first):
            self._restore(poisoned=False)
        failed = True
        try:
            launch = self._dispatch(role)
            stdout, stderr = self._worker.take_output()
            failed = launch.outcome != "ok"
        finally:
            # A hung kernel would slow the other variants, and a device error outlasts its launch.
            if failed:
                self._worker.close()
        read_back = functools.cache(self._read_back)
        if (answers := job.output.answers) and not failed:
            answers.add_stream(STDOUT, stdout)
            for order, readback in enumerate(launch.readbacks, 1):
                name, position = readback_name(order), readback.argument
                answers.add(name, readback.sha256, lambda at=position: read_back().get(at))  # type: ignore[misc]
                answers.answers[name].cumulative = not (self._reset or self._check)
        yield msgspec.structs.replace(
            with_reported(launch, read_reported(job.output.reported_patterns, stdout.kept)),
            stdout=job.output.logs.add("stdout", stdout, failed),
            stderr=job.output.logs.add("stderr", stderr, failed),
        )
        if failed:
            raise launch_failure(job.plan, launch, self._counts[role], stderr.kept)
        if is_first:
            self._save_readbacks(read_back)
        if self._check:
            changed = self._changed_inputs() if is_first else ()
            self._check.after_launch(launch.readbacks, self._fetch, self._launch_poisoned, changed)

    def _changed_inputs(self) -> Sequence[int]:
        with self._worker.guarded("reading back"):
            return self._worker.call(None, KernelRunner.changed_inputs)

    def _restore(self, poisoned: bool) -> None:
        with self._worker.guarded("restoring the buffers"):
            self._worker.call(None, KernelRunner.restore, poisoned)

    def _launch_poisoned(self) -> tuple[Sequence[Readback], Callable[[], dict[int, bytes]]]:
        self._preparation.run()
        self._restore(poisoned=True)
        with self._worker.guarded("launching the kernel with other values in its `write` buffers"):
            done = self._worker.call(self._job.plan.timeout_s, KernelRunner.dispatch, False)
        return done.readbacks, self._fetch

    def _dispatch(self, role: Role) -> Launch:
        start_ns = time.monotonic_ns()
        try:
            done = self._worker.call(self._job.plan.timeout_s, KernelRunner.dispatch, self._reset)
        except (HelperTimeoutError, HelperDiedError) as error:
            code = error.returncode if isinstance(error, HelperDiedError) else None
            return Launch(
                role=role,
                outcome="timeout" if code is None else "signal" if code < 0 else "exit",
                start_ns=start_ns,
                wall_time_ms=(time.monotonic_ns() - start_ns) / 1e6,
                exit_code=code if code is not None and code >= 0 else None,
                signal=-code if code is not None and code < 0 else None,
            )
        totals = records = None
        if self._job.plan.trace != "off":
            totals, records = keep_trace(self._job, self._trace(done.records, done.gaps), _TRACES)
        return Launch(
            role=role,
            start_ns=done.start_ns,
            wall_time_ms=done.wall_ns / 1e6,
            trace=totals,
            trace_records=records,
            readbacks=done.readbacks,
        )

    def _trace(self, records: Records, gaps: tuple[str, ...] = ()) -> Trace:
        device = self._findings.devices[self._findings.device or 0]
        return Trace(records, (self._name,), (device,), 1, gaps=gaps)

    def _read_back(self) -> dict[int, bytes]:
        """The latest launch's, as .npy files by their arguments' positions."""
        setup = self._findings.kernel
        if not (setup and setup.readbacks and setup.buffer_bytes <= MAX_READBACK_BYTES):
            return {}
        return self._fetch()

    def _fetch(self) -> dict[int, bytes]:
        with self._worker.guarded("reading back"):
            return self._worker.call(None, KernelRunner.read_back)

    def _save_readbacks(self, read_back: Callable[[], dict[int, bytes]]) -> None:
        """Those of the first launch, the only one sure to start from the given data."""
        setup = self._findings.kernel
        if self._job.keeps_evidence and setup and setup.buffer_bytes <= MAX_SAVED_INPUT_BYTES:
            with contextlib.suppress(OSError):
                for position, data in read_back().items():
                    self._job.folder.write(f"readback/argument-{position}.npy", data)
