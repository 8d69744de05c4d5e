"""Keeps SBATCH_* variables from beating [slurm]: sbatch prefers them to a script's own lines."""

import contextlib
import os
from collections.abc import Iterator, Mapping

from csperf.model.errors import UsageError
from csperf.model.progress import Display
from csperf.model.suite_file import Slurm

# csperf finds, follows and cancels its tasks by these.
_OURS = ("JOB_NAME", "ARRAY_INX", "OUTPUT", "ERROR", "OPEN_MODE", "SIGNAL", "REQUEUE", "WAIT")
_BY_KEY = {
    "partition": ("PARTITION",),
    "gpus": ("GPUS", "GPUS_PER_NODE", "GPUS_PER_SOCKET", "GPUS_PER_TASK", "GRES"),
    "time_limit": ("TIMELIMIT",),
    "exclusive": ("EXCLUSIVE",),
    "cpus": ("CPUS_PER_GPU",),
    "memory": ("MEM_PER_NODE", "MEM_PER_CPU", "MEM_PER_GPU"),
    "account": ("ACCOUNT",),
    "qos": ("QOS",),
    "constraint": ("CONSTRAINT",),
}


def check_variables(environment: Mapping[str, str]) -> None:
    if environment.get("SBATCH_CLUSTERS") not in (None, "", environment.get("SLURM_CLUSTERS")):
        raise UsageError(
            "SBATCH_CLUSTERS would send the jobs where squeue does not look; set SLURM_CLUSTERS "
            "instead"
        )


def overruled(
    settings: Slurm, environment: Mapping[str, str], source: str = "[slurm]"
) -> dict[str, str]:
    """Each variable that sbatch must not see, and why."""
    reasons = dict.fromkeys(_OURS, "csperf sets that itself")
    for key, endings in _BY_KEY.items():
        if getattr(settings, key) is not None:
            reasons |= dict.fromkeys(endings, f"{source} sets `{key}`")
    if "gpu" not in environment.get("SBATCH_GRES", ""):
        reasons.pop("GRES", None)
    named = {f"SBATCH_{ending}": reason for ending, reason in reasons.items()}
    return {name: reason for name, reason in named.items() if name in environment}


@contextlib.contextmanager
def only_as_defaults(settings: Slurm, display: Display, source: str = "[slurm]") -> Iterator[None]:
    """submitit starts sbatch in this process's own environment."""
    reasons = overruled(settings, os.environ, source)
    for name, reason in reasons.items():
        display.log(f"ignoring {name}, because {reason}")
    hidden = {name: os.environ.pop(name) for name in reasons}
    if kept := sorted(name for name in os.environ if name.startswith("SBATCH_")):
        display.log(f"sbatch also follows {', '.join(kept)}")
    try:
        yield
    finally:
        os.environ.update(hidden)
