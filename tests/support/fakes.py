"""A Target and records that take no time."""

import itertools

import msgspec

from csperf.model.build import KernelSetup
from csperf.model.errors import LaunchError
from csperf.model.launch import Launch
from csperf.model.machine import Machine
from csperf.model.plan import StoredPlan
from csperf.model.run_record import Method, Run
from csperf.system.machine import describe_cpu
from csperf.tracing.proof import NOT_APPLICABLE


class FakeClock:
    def __init__(self):
        self.now = 0.0

    def __call__(self):
        return self.now


class FakeTarget:
    """Gives the `times` in turn, then repeats the last. None stands for a crash."""

    def __init__(self, times, clock=None, traced_launches=0, calls=None):
        times = list(times)
        self._times = itertools.chain(times, itertools.repeat(times[-1]))
        self._clock = clock or FakeClock()
        self._twins = traced_launches
        self.calls = [] if calls is None else calls

    def sample(self, role):
        self.calls.append((self, role))
        time = next(self._times)
        yield Launch(role=role, wall_time_ms=time or 0.0, outcome="ok" if time else "signal")
        if time is None:
            raise LaunchError("crashed")
        self._clock.now += time / 1e3
        if role == "trial" and self._twins:
            self._twins -= 1
            yield Launch(role=role, wall_time_ms=100 * time, timed=False)


def fake_kernel_setup(arguments, readbacks=(1,)):
    """Of a kernel whose parameters are x, y and n."""
    steps = ("context", "kernel_creation", "allocation", "upload")
    return KernelSetup(
        name="k",
        build_options="",
        global_size=(64,),
        local_size=None,
        arguments=arguments,
        arguments_inferred=False,
        readbacks=readbacks,
        buffer_bytes=512,
        parameter_names=("x", "y", "n"),
        **{f"{step}_time_ms": 0 for step in steps},
    )


def fake_run(times, governors=(), method=None, **changes):
    cpu = msgspec.structs.replace(describe_cpu(), logical_cpus=4, governors=governors)
    usual = {"launch_cost_ms": 0.5, "stop_reason": "repeat", "other_busy_cpus": 0.0}
    run = Run(
        schema_version=1,
        tool_version="0",
        started_utc="2026-01-31T10:15:00+00:00",
        status="ok",
        error=None,
        plan=StoredPlan(name="fake", backend="cpu"),
        input_type="command",
        machine=Machine(
            hostname="h", platform="p", distribution=None, python="3", memory_bytes=1, cpu=cpu
        ),
        git=None,
        environment={},
        devices=(),
        device=None,
        inputs=(),
        build=None,
        executable=None,
        command=("fake",),
        kernel=None,
        method=Method(
            launcher="native", warmup_ended_by="count", elapsed_s=1.0, **usual | (method or {})
        ),
        proof=NOT_APPLICABLE,
        warnings=(),
        outputs=(),
        launches=tuple(Launch(role="trial", wall_time_ms=float(time)) for time in times),
    )
    return msgspec.structs.replace(run, **changes)
