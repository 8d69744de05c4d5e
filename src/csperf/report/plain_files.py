"""machine.txt and gpu_log.txt."""

from collections.abc import Sequence

from csperf.model.run_record import Run
from csperf.model.text import printable, valid_unicode
from csperf.report.run_facts import machine_facts
from csperf.store.saved import SavedRun

_MOST_STDERR_BYTES = 64 * 1024


def machine_text(run: Run, lscpu: str | None) -> bytes:
    lines = [f"{label + ':':14}{printable(value)}" for label, value in machine_facts(run)]
    return valid_unicode("\n".join([*lines, "", "$ lscpu", lscpu or "not installed\n"])).encode()


def gpu_log_text(saved: SavedRun, said: Sequence[str]) -> bytes:
    """`said` is what the runtime, the driver and the collector reported along the way."""
    run = saved.run
    lines = [*said, f"proof: {run.proof.outcome}: {run.proof.statement}"]
    if run.error:
        lines.append(f"error: {run.error.message}")
    # Runtimes and drivers complain on the program's standard error.
    last = next((launch for launch in reversed(run.launches) if launch.stderr is not None), None)
    if last and (stderr := saved.output(last.stderr)):
        text = stderr[-_MOST_STDERR_BYTES:].decode(errors="replace")
        lines += ["", "standard error of the last launch that wrote any:", text.rstrip("\n")]
    return valid_unicode("\n".join(lines) + "\n").encode()
