"""Chooses the Python that calls a function."""

import os
import sys
from collections.abc import Mapping

from csperf.model.errors import MissingError
from csperf.system.paths import which


def find_interpreter(given: str | None, directory: str, environment: Mapping[str, str]) -> str:
    """By default the active environment's, and else csperf's own. Links are not followed."""
    if given is not None:
        candidates = (os.path.join(given, "bin", "python"), given)
        if found := next(filter(None, (which(c, directory, environment) for c in candidates)), ""):
            return os.path.abspath(found)
        raise MissingError(f"--python {given} is no program; give the path of an interpreter")
    prefixes = filter(None, map(environment.get, ("VIRTUAL_ENV", "CONDA_PREFIX")))
    active = (which(os.path.join(prefix, "bin", "python"), directory) for prefix in prefixes)
    return next(filter(None, active), sys.executable)
