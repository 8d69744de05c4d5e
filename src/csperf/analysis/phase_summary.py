"""The phases of a run: medians over its trials."""

from statistics import median

from csperf.analysis.device_summary import median_kernels, single_times_over
from csperf.model.run_record import Run
from csperf.model.summary import Phase
from csperf.model.trace import PROVEN, PhaseTotal
from csperf.model.traced import median_count, phase_launches

# Nearer to the whole than this, the bound on the gain is all rounding.
_WHOLE = 0.9999


def summarise_phases(run: Run) -> tuple[Phase, ...]:
    """A share is of the host time of the launch in which the phase was seen."""
    launches = phase_launches(run.launches)
    if any(launch.trace and launch.trace.dropped_records for launch in launches):
        return ()
    trials = [
        {p.name: p for p in launch.trace.phases} if launch.trace else {} for launch in launches
    ]
    phases = []
    for name in {name: None for trial in trials for name in trial}:
        seen = [trial.get(name) or PhaseTotal(name, 0, 0.0, 0.0, ()) for trial in trials]
        shares = (
            p.covered_ms / launch.wall_time_ms for p, launch in zip(seen, launches, strict=True)
        )
        share = min(1.0, median(shares))
        kernels = median_kernels([phase.kernels for phase in seen])
        phases.append(
            Phase(
                name=name,
                count=median_count(phase.count for phase in seen),
                total_ms=median(phase.total_ms for phase in seen),
                share=share,
                max_speedup=1 / (1 - share) if share < _WHOLE else None,
                kernels=kernels if run.proof.outcome in PROVEN else (),
                **single_times_over(seen),
            )
        )
    return tuple(sorted(phases, key=lambda phase: -phase.total_ms))
