"""The Target for a bare .cl file: each sample is one kernel launch, in a worker process."""

import contextlib
import functools
import os
import time
from collections.abc import Callable, Iterator

import msgspec

from csperf.backends.opencl.arguments import Argument, Buffer, FileFill, parse_argument
from csperf.backends.opencl.kernel_service import KernelService
from csperf.backends.opencl.kernel_source import local_headers
from csperf.backends.opencl.probe import choose_device
from csperf.build.builder import LOG, SOURCES, build_timeout_s, from_first_error
from csperf.build.sources import require_file
from csperf.model.answers import STDOUT, readback_name
from csperf.model.build import Build, Compiler, InputRole
from csperf.model.errors import BuildError, LaunchError, TimeLimitError, UsageError
from csperf.model.launch import Launch, Role
from csperf.model.limits import MAX_READBACK_BYTES, MAX_SAVED_INPUT_BYTES
from csperf.model.plan import DEFAULT_GLOBAL_SIZE, KernelOptions, Plan
from csperf.model.text import excerpt, signal_name
from csperf.store.inputs import save_inputs
from csperf.system.helper import HelperDiedError, HelperTimeoutError
from csperf.system.worker import Worker
from csperf.targets.expectation import read_expected
from csperf.targets.failures import launch_failure
from csperf.targets.job import Job
from csperf.targets.preparation import Preparation
from csperf.targets.reported import read_reported, with_reported
from csperf.targets.traces import keep_trace
from csperf.tracing.trace import Records, Trace

_TRACES = "traces/kernel.gz"


def check_kernel_plan(plan: Plan) -> None:
    unusable = {
        "arguments after --": plan.arguments,
        "--stdin-file": plan.stdin_file,
        "--shell": plan.shell,
        "--compiler": plan.compiler,
        "--cwd": plan.cwd,
        "--trace once": plan.trace == "once",
    }
    if given := [option for option, value in unusable.items() if value]:
        raise UsageError(f"{given[0]} cannot apply to a kernel file; leave that out")
    if len(plan.sources) > 1:
        raise UsageError(
            "a .cl file is run by itself; to time a host program that loads it, name only the "
            "host's sources, with --backend opencl"
        )
    options = plan.kernel or KernelOptions()
    arguments = [parse_argument(text) for text in options.arguments]
    for position in options.readbacks if arguments else ():
        if position >= len(arguments) or not isinstance(arguments[position], Buffer):
            raise UsageError(
                f"--readback-arg {position} is not a buffer; it counts every --kernel-arg, from 0"
            )
    _check_sizes(options)


def _check_sizes(options: KernelOptions) -> None:
    global_size, local_size = options.global_size or DEFAULT_GLOBAL_SIZE, options.local_size
    if local_size is None:
        return
    if len(local_size) != len(global_size):
        raise UsageError("give --local-size as many dimensions as --global-size")
    for whole, part in zip(global_size, local_size, strict=True):
        if whole % part:
            raise UsageError(
                f"the local size {part} does not divide the global size {whole}; use a global "
                f"size of {whole + -whole % part}, or leave out --local-size"
            )


def prepare_kernel(job: Job) -> "KernelTarget | None":
    plan = job.plan
    options = plan.kernel or KernelOptions()
    arguments = [parse_argument(text) for text in options.arguments]
    _save_inputs(job, arguments)
    read_expected(job)
    if plan.mode == "plan":
        return None
    worker = job.own(Worker(KernelService, job.environment, cpu_affinity=plan.cpu_affinity))
    job.launcher = "worker"
    job.display.stage("Building")
    with _guarded(job, worker, "building the kernel"):
        name = _compile(job, worker, options)
    if plan.mode == "build":
        return None
    with _guarded(job, worker, "setting up the kernel's arguments"):
        timeout_s = build_timeout_s(plan)
        job.kernel, uploads = worker.call(timeout_s, KernelService.set_up, name, options, arguments)
        job.launch_cost_ms = worker.call(timeout_s, KernelService.launch_cost_ms)
    return KernelTarget(job, worker, name, uploads)


def _save_inputs(job: Job, arguments: list[Argument]) -> None:
    (source,) = job.plan.sources
    files: list[tuple[InputRole, str]] = [("source", source)]
    files += (("header", header) for header in local_headers(source, job.plan.compiler_flags))
    job.inputs += save_inputs(job.folder, SOURCES, files)
    fills = (argument.fill for argument in arguments if isinstance(argument, Buffer))
    data = [fill.path for fill in fills if isinstance(fill, FileFill)]
    for path in data:
        require_file(path, "data file")
    job.inputs += save_inputs(job.folder, "build/data", [("data", path) for path in data])


@contextlib.contextmanager
def _guarded(job: Job, worker: Worker[KernelService], doing: str) -> Iterator[None]:
    try:
        yield
    except HelperTimeoutError:
        raise TimeLimitError(f"{doing} ran past the time limit; raise --timeout") from None
    except HelperDiedError as error:
        code = error.returncode
        ending = signal_name(-code) if code < 0 else f"code {code}"
        raise LaunchError(
            f"the OpenCL driver crashed with {ending} while {doing}; check it with `clinfo`"
            f"{excerpt(worker.take_output()[1].kept)}"
        ) from None
    finally:
        said = b"".join(stream.kept for stream in worker.take_output())
        job.device_log += said.decode(errors="replace").splitlines()


def _compile(job: Job, worker: Worker[KernelService], options: KernelOptions) -> str:
    """Returns the name of the kernel to run."""
    plan, timeout_s = job.plan, build_timeout_s(job.plan)
    choose_device(job, worker.call(timeout_s, KernelService.list_devices), needed=True)
    if job.device is None:
        gpus = (at for at, device in enumerate(job.devices) if device.type == "gpu")
        job.device = next(gpus, 0)
    device, (source,) = job.devices[job.device], plan.sources
    flags = " ".join(plan.compiler_flags)
    compiled = worker.call(timeout_s, KernelService.compile, job.device, source, flags)
    version = f"{device.platform} {device.driver_version}"
    job.build = Build((Compiler("opencl", (), "other", version),), (), compiled.time_ms)
    job.folder.append(LOG, os.fsencode(f"options: {flags}\n{compiled.log}\n"))
    if compiled.time_ms is None:
        fix = "check --compiler-flag" if "INVALID_BUILD_OPTIONS" in compiled.log else f"see {LOG}"
        said = from_first_error(compiled.log.encode())
        raise BuildError(f"{device.platform} could not build {source}; {fix}{said}")
    names = compiled.kernel_names
    if not names:
        raise BuildError(f"{source} defines no kernel; mark a function with __kernel")
    if options.name not in (None, *names):
        raise BuildError(
            f"{source} has no kernel {options.name!r}; give --kernel-name one of {', '.join(names)}"
        )
    if options.name is None and len(names) > 1:
        job.warn(
            "several_kernels",
            f"{names[0]} is the first of {len(names)} kernels in the file. Choose another with "
            "--kernel-name.",
        )
    return options.name or names[0]


class KernelTarget:
    def __init__(
        self, job: Job, worker: Worker[KernelService], name: str, uploads: Records
    ) -> None:
        self._job = job
        self._worker = worker
        self._name = name
        self._reset = job.plan.kernel is not None and job.plan.kernel.reset_buffers
        self._preparation = Preparation(job)
        self._counts: dict[Role, int] = {"warmup": 0, "trial": 0}
        if job.kernel and job.plan.trace != "off":
            totals, records = keep_trace(job, self._trace(uploads), _TRACES)
            job.kernel = msgspec.structs.replace(job.kernel, upload=totals, upload_records=records)

    def sample(self, role: Role) -> Iterator[Launch]:
        job = self._job
        self._counts[role] += 1
        self._preparation.run()
        launch = self._dispatch(role)
        stdout, stderr = self._worker.take_output()
        failed = launch.outcome != "ok"
        read_back = functools.cache(self._read_back)
        if job.answers and not failed:
            job.answers.add_stream(STDOUT, stdout)
            for order, readback in enumerate(launch.readbacks, 1):
                name, position = readback_name(order), readback.argument
                job.answers.add(name, readback.sha256, lambda at=position: read_back().get(at))  # type: ignore[misc]
                job.answers.answers[name].cumulative = not self._reset
        yield msgspec.structs.replace(
            with_reported(launch, read_reported(job.reported_patterns, stdout.kept)),
            stdout=job.logs.add("stdout", stdout, failed),
            stderr=job.logs.add("stderr", stderr, failed),
        )
        if failed:
            raise launch_failure(job.plan, launch, self._counts[role], stderr.kept)
        if sum(self._counts.values()) == 1:
            self._save_readbacks(read_back)

    def _dispatch(self, role: Role) -> Launch:
        start_ns = time.monotonic_ns()
        try:
            done = self._worker.call(self._job.plan.timeout_s, KernelService.dispatch, self._reset)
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
            totals, records = keep_trace(self._job, self._trace(done.records), _TRACES)
        return Launch(
            role=role,
            start_ns=done.start_ns,
            wall_time_ms=done.wall_ns / 1e6,
            trace=totals,
            trace_records=records,
            readbacks=done.readbacks,
        )

    def _trace(self, records: Records) -> Trace:
        return Trace(records, (self._name,), (self._job.devices[self._job.device or 0],), 1)

    def _read_back(self) -> dict[int, bytes]:
        """The latest launch's, as .npy files by their arguments' positions."""
        setup = self._job.kernel
        if not (setup and setup.readbacks and setup.buffer_bytes <= MAX_READBACK_BYTES):
            return {}
        with _guarded(self._job, self._worker, "reading back"):
            return self._worker.call(None, KernelService.read_back)

    def _save_readbacks(self, read_back: Callable[[], dict[int, bytes]]) -> None:
        """Those of the first launch, the only one sure to start from the given data."""
        if self._job.kernel and self._job.kernel.buffer_bytes <= MAX_SAVED_INPUT_BYTES:
            with contextlib.suppress(OSError):
                for position, data in read_back().items():
                    self._job.folder.write(f"readback/argument-{position}.npy", data)
