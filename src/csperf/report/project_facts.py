"""What a run's summary says of its checkout and of --setup."""

import shlex
from collections.abc import Iterator

from csperf.model.run_record import Run

_MOST_NAMED = 3


def project_facts(run: Run) -> Iterator[tuple[str, str]]:
    plan, project = run.plan, run.project
    if project is None:
        return
    if plan.tree and plan.tree.commit:
        taken = ", ".join(plan.from_working_tree)
        yield "checkout", plan.tree.commit[:12] + f", with today's {taken}" * bool(taken)
    if project.command:
        given = " ".join(f"{name}={shlex.quote(text)}" for name, text in project.variables.items())
        where = "a private copy" if plan.tree else "the working tree"
        yield "setup", f"`{project.command}` in {where}" + f", with {given}" * bool(given)
    if project.data:
        more = " and more" * (len(project.data) > _MOST_NAMED)
        yield "data", f"{', '.join(project.data[:_MOST_NAMED])}{more}, from the working tree"
