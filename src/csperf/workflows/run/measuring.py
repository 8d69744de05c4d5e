"""Takes prepared benchmarks through the engine."""

from collections.abc import Callable, Sequence

from csperf.engine.loop import Engine, Placer
from csperf.engine.rules import StoppingRule, warmup_rule
from csperf.engine.target import Target
from csperf.model.errors import CsperfError, Interrupted
from csperf.model.launch import Role
from csperf.model.run_record import Method, StopReason
from csperf.system.load import LoadMeter
from csperf.workflows.run.measurement import Measurement

BeforeRound = Callable[[Role, int], None]


def measure(
    measurements: Sequence[Measurement],
    targets: Sequence[Target],
    stopping: StoppingRule,
    fewest_rounds: int = 1,
    on_failure: Callable[[int, CsperfError], bool] | None = None,
    placer: Placer | None = None,
    before_round: BeforeRound | None = None,
) -> None:
    """They share the first one's schedule. Finished launches stay with them if this raises."""
    first = measurements[0].job
    # A single program has no rival to be favoured, and its short run has no time to spare.
    if len(targets) > 1 or first.findings.harness:
        before_round = _moving_code(before_round, measurements, targets)
    meter = LoadMeter()
    engine = Engine(
        targets,
        warmup_rule(first.plan.schedule),
        stopping,
        seed=first.plan.seed,
        max_time_s=first.plan.schedule.max_time_s,
        fewest_rounds=fewest_rounds,
        on_failure=on_failure,
        before_round=before_round,
        placer=placer,
        display=first.display,
        on_launch=lambda position, launch: measurements[position].note(launch),
    )
    for measurement, samples in zip(measurements, engine.samples, strict=True):
        measurement.samples = samples
    stop_reason: StopReason = "failure"
    try:
        stop_reason = engine.run()
    except Interrupted:
        stop_reason = "interrupted"
        raise
    finally:
        elapsed_s, other_busy_cpus = engine.elapsed_s, meter.other_busy_cpus()
        for measurement in measurements:
            measurement.method = Method(
                launcher=measurement.job.findings.launcher,
                launch_cost_ms=measurement.job.findings.launch_cost_ms,
                warmup_ended_by=engine.warmup_ended_by,
                stop_reason="failure" if measurement.failure else stop_reason,
                elapsed_s=elapsed_s,
                other_busy_cpus=other_busy_cpus,
            )


def _moving_code(
    before_round: BeforeRound | None, measurements: Sequence[Measurement], targets: Sequence[Target]
) -> BeforeRound:
    """It comes second, since `before_round` may choose other files."""
    from csperf.workflows.run.code_pages import CodePages  # kept out of start-up

    pages = CodePages(measurements, targets)

    def both(role: Role, rounds_done: int) -> None:
        if before_round:
            before_round(role, rounds_done)
        if role == "trial":
            pages.move()

    return both
