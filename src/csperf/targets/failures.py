"""Explains a launch that failed."""

import os

from csperf.model.errors import CsperfError, LaunchError, TimeLimitError
from csperf.model.launch import Launch
from csperf.model.plan import Plan
from csperf.model.text import excerpt, signal_name


def launch_failure(plan: Plan, launch: Launch, number: int, said: bytes) -> CsperfError:
    """`number` counts the launches of its role; `said` is what the program printed."""
    subject = f"{'warm-up' if launch.role == 'warmup' else 'trial'} {number}"
    fix = "fix the program, or its arguments"
    if launch.shared:
        subject = f"{subject}, which shared a core with the other variants,"
        fix = "if they collide on a file or a port, leave out --placement shared-core"
    elif not launch.timed:
        subject = f"the traced launch after {subject}"
        fix = "if it fails only when traced, use --trace off"
    elif plan.kernel is not None:
        fix = "check the kernel's indices against its buffer sizes"
    if launch.outcome == "timeout":
        return TimeLimitError(
            f"{subject} was stopped at the limit of {plan.timeout_s:g} s; raise --timeout, or look "
            f"for a hang{excerpt(said)}"
        )
    ending, words = f"exited with code {launch.exit_code}", plan.arguments
    if launch.signal is not None:
        ending = f"was killed by {signal_name(launch.signal)}"
    elif not plan.shell and any(it.startswith("~") and os.fsencode(it) in said for it in words):
        fix = "only a shell expands ~, so write the whole path, or add --shell"
    elif launch.timed and plan.kernel is None and plan.function is None and _may_answer(launch):
        fix = f"{fix}, or add --ok-exit {launch.exit_code} if that is expected"
    return LaunchError(f"{subject} {ending}; {fix}{excerpt(said)}")


def _may_answer(launch: Launch) -> bool:
    """Whether its exit code could be a result, as that of `diff` or of `grep -c` is."""
    return launch.stderr is None and (launch.stdout is None or launch.exit_code == 1)
