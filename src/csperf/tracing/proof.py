"""Decides what the traced launches of a run prove."""

from collections.abc import Sequence

from csperf.model.device import Device
from csperf.model.function import FunctionSetup
from csperf.model.kernel_names import short_names
from csperf.model.plan import AnyPlan
from csperf.model.text import counted
from csperf.model.trace import Proof, ProofOutcome, RefusedLaunch, TraceDigest
from csperf.model.traced import median_count, most_refused

NOT_APPLICABLE = Proof(
    "not_applicable", "The program ran on the host CPU; no device is claimed.", None, None, None
)
_DEVICE_TYPES = {
    "gpu": "a GPU",
    "cpu": "a CPU device, not a GPU",
    "accelerator": "an accelerator, not a GPU",
    "other": "a device that is not a GPU",
}
_ADVICE: dict[ProofOutcome, str] = {
    "no_kernels": "Check that the program launches a kernel and does not ignore its errors",
    "not_attached": "Check that the program uses this backend's runtime, and see gpu_log.txt",
    "incomplete": "Have the program wait for its kernels before it ends, or launch fewer",
}
_MOST_REFUSALS_NAMED = 3
_LONGEST_KERNEL_NAME = 80


def advice_for(proof: Proof, plan: AnyPlan, untraced_because: str | None) -> str:
    if proof.outcome == "cpu_device":
        return "--backend gpu needs proof on a GPU. Make the program choose one."
    advice = "Leave out --trace off to get it" if plan.trace == "off" else _ADVICE[proof.outcome]
    if proof.outcome == "incomplete" and proof.kernel_launches == proof.kernels_issued:
        advice = "gpu_log.txt says what is missing"
    if untraced_because:
        advice = f"Nothing could be traced: {untraced_because}"
    unchecked = " --device was not checked either." if plan.device is not None else ""
    return f"There is no proof of a device run, so only host times are given.{unchecked} {advice}."


def not_applicable(function: FunctionSetup | None) -> Proof:
    if function is None or not function.gpu_runtimes:
        return NOT_APPLICABLE
    statement = "The function's process held a GPU, of which the cpu backend proves nothing."
    return Proof("not_applicable", statement, None, None, None)


def untraced(statement: str) -> Proof:
    return Proof("not_attached", statement, None, None, None)


def prove(traces: Sequence[TraceDigest], devices: Sequence[Device]) -> Proof:
    """Every traced trial must hold up: one without proof leaves the whole run without."""
    if not traces:
        return untraced("No launch was traced, so nothing shows that a device was used.")
    if not any(trace.processes for trace in traces):
        return untraced("The program never started the device runtime, or could not be traced.")
    used = [devices[at] for at in sorted({at for trace in traces for at in trace.devices})]
    finished = median_count(trace.kernels_finished for trace in traces)
    issued = median_count(trace.kernels_issued for trace in traces)
    outcome, statement = _flaw(traces) or _success(traces, devices, used, finished)
    if refused := most_refused(traces):
        statement = f"{statement.removesuffix('.')}; {_refusal_clause(refused, traces)}."
    device_name = ", ".join(device.name for device in used) or None
    return Proof(outcome, statement, device_name, finished, issued, refused)


def _refusal_clause(refused: Sequence[RefusedLaunch], traces: Sequence[TraceDigest]) -> str:
    counts = [sum(refusal.count for refusal in trace.refused) for trace in traces]
    how_many = "up to " * (min(counts) < max(counts)) + counted(max(counts), "launch")
    short = short_names((refusal.kernel for refusal in refused), _LONGEST_KERNEL_NAME)
    named = [
        f"{refusal.count:,} of {short[refusal.kernel]} with {refusal.error}"
        for refusal in refused[:_MOST_REFUSALS_NAMED]
    ]
    if len(refused) > len(named):
        named.append("and more")
    return f"the runtime refused {how_many} per trial ({', '.join(named)})"


def _flaw(traces: Sequence[TraceDigest]) -> tuple[ProofOutcome, str] | None:
    if gaps := [gap for trace in traces for gap in trace.gaps]:
        return "incomplete", gaps[0]
    if dropped := sum(trace.dropped_records for trace in traces):
        return "incomplete", f"The trace lost {counted(dropped, 'record')}."
    for trace in traces:
        if trace.kernels_finished < trace.kernels_issued:
            return "incomplete", (
                f"Of {counted(trace.kernels_issued, 'kernel launch')} issued, "
                f"{trace.kernels_finished:,} finished with valid times before the program ended."
            )
    idle = sum(not trace.kernels_finished for trace in traces)
    if idle == len(traces):
        return "no_kernels", "The program started the device runtime but ran no kernel."
    if idle:
        return "no_kernels", f"No kernel ran in {idle} of the {len(traces)} traced launches."
    return None


def _success(
    traces: Sequence[TraceDigest],
    devices: Sequence[Device],
    used: Sequence[Device],
    launches: float,
) -> tuple[ProofOutcome, str]:
    on_gpu = all(any(devices[at].type == "gpu" for at in trace.devices) for trace in traces)
    where = " and on ".join(f"{device.name}, {_DEVICE_TYPES[device.type]}" for device in used)
    statement = f"{counted(launches, 'kernel launch')} per trial ran on {where}."
    if any(trace.lengthened for trace in traces):
        statement = f"{statement[:-1]}; their time is an upper bound, as tracing can slow them."
    return "gpu" if on_gpu else "cpu_device", statement
