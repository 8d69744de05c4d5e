"""The ways in which a program may print where it is. That differs between variants."""

import os
import re

from csperf.model.build import Executable
from csperf.model.layouts import RunLayouts, relinked_path
from csperf.model.plan import AnyPlan
from csperf.model.record import FOLDER_PLACEHOLDER

_INTERPRETER = re.compile(r"(python|pypy|perl|ruby|lua)[\d.]*|(ba|da|z)?sh|node|julia|Rscript")


def own_paths(
    plan: AnyPlan, executable: Executable | None, layouts: RunLayouts | None
) -> list[str]:
    """In the forms that `Masks` takes."""
    paths = [executable.path.removeprefix(FOLDER_PLACEHOLDER)] if executable else []
    if executable and layouts:
        paths += (f"/{relinked_path(executable.path, it.number)}" for it in layouts.relinked)
    if not plan.sources:
        command, *rest = (plan.arguments[0].split() if plan.shell else plan.arguments) or [""]
        paths.append(command)
        if _INTERPRETER.fullmatch(os.path.basename(command)) and rest and rest[0][:1] != "-":
            paths.append(rest[0])
    forms: list[str] = []
    for path in paths:
        forms += (path, os.path.basename(path))
        if not os.path.isabs(path) and ("/" in path or "." in path):
            forms += (f"/{os.path.normpath(path).lstrip('./')}",)
    return [form for form in dict.fromkeys(forms) if form.strip("./")]
