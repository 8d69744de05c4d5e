"""A hash of a benchmark's options, by which --resume and --merge know that it has not changed.

A field counts only when it is not at its default, so a new option leaves every hash as it was.
"""

import dataclasses
import functools
import hashlib
from typing import Any

import msgspec

from csperf.model.criteria import Criteria, OutputRules
from csperf.model.plan import (
    Draft,
    Expectation,
    KernelOptions,
    MetricChoice,
    Plan,
    Schedule,
    StoredPlan,
)
from csperf.model.secrets import Secrets
from csperf.workflows.compare.axes import SizeTemplates
from csperf.workflows.compare.request import Request

# The first release counted these even at their defaults. Never add to them.
_ALWAYS_COUNTED = {
    StoredPlan: "requested_backend mode sources arguments device require_gpu arch schedule seed "
    "compiler compiler_family compiler_flags stdin_file timeout_s cpu_affinity env cwd shell "
    "prepare trace allow_unverified kernel counters energy metrics",
    Schedule: "warmup repeat precision max_time_s",
    KernelOptions: "name global_size local_size arguments readbacks reset_buffers",
    MetricChoice: "pattern higher_is_better",
    Expectation: "rtol atol ignore",
    Request: "backends axes sizes against setup criteria output_rules name every_pair brief_names",
    SizeTemplates: "global_size local_size",
    Criteria: "threshold confidence max_rounds fail_above strict drift",
    OutputRules: "check rtol atol ignore files",
}
# A plan's `setup` is counted beside it.
_NEVER_COUNTED = ("rtol_given", "atol_given", "setup")


def fingerprint(
    work: Draft | Request, setup: str | None, commit: str | None, secrets: Secrets, seeded: bool
) -> str:
    """The order of a table's keys does not matter, nor a seed that was not given."""
    draft = work.shared if isinstance(work, Request) else work
    plan = draft.converted(Plan, name="", backend="", seed=draft.seed if seeded else 0)
    facts = _counted(secrets.in_plan(plan))
    if isinstance(work, Request):
        facts = _counted(work) | {"shared": facts}
    # A hash of a secret would let anyone test guesses of it.
    encoded = secrets.in_output(msgspec.json.encode((facts, setup, commit), order="sorted"))
    return hashlib.sha256(encoded).hexdigest()


def _counted(value: Any) -> Any:
    if isinstance(value, tuple):
        return list(map(_counted, value))
    if not isinstance(value, msgspec.Struct) and not dataclasses.is_dataclass(value):
        return value
    kind: type = type(value)
    always = _ALWAYS_COUNTED.get(kind, "").split()
    return {
        name: _counted(getattr(value, name))
        for name, default in _defaults(kind).items()
        if name in always or (getattr(value, name) != default and name not in _NEVER_COUNTED)
    }


@functools.cache
def _defaults(kind: Any) -> dict[str, object]:
    is_struct = issubclass(kind, msgspec.Struct)
    fields: Any = msgspec.structs.fields(kind) if is_struct else dataclasses.fields(kind)
    return {
        field.name: field.default_factory() if callable(field.default_factory) else field.default
        for field in fields
    }
