"""Checks what a schema cannot: that a run's parts fit together."""

from collections.abc import Iterator

from csperf.model.metrics import HOST_TIME
from csperf.model.run_record import Run
from csperf.model.trace import PROVEN
from csperf.model.traced import evidence


def integrity_errors(run: Run) -> Iterator[str]:
    if run.device is not None and run.device >= len(run.devices):
        yield "$.device: there is no such device"
    for at, launch in enumerate(run.launches):
        outputs = (position for position in (launch.stdout, launch.stderr) if position is not None)
        if any(position >= len(run.outputs) for position in outputs):
            yield f"$.launches[{at}]: its output is not among the outputs"
        if launch.trace and any(device >= len(run.devices) for device in launch.trace.devices):
            yield f"$.launches[{at}].trace.devices: there is no such device"
    if run.status == "ok" and not HOST_TIME.series(run.launches):
        yield "$.status: it is ok, but there is no trial"
    traces = evidence(run.launches)
    if run.proof.outcome in PROVEN and not (traces and all(t.time_ms is not None for t in traces)):
        yield "$.proof.outcome: the launches hold no device times"
