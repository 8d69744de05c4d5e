"""`csperf doctor`: tries each toolchain for real."""

import contextlib
import os
from typing import Literal

from csperf.backends import registry
from csperf.model.errors import MissingError
from csperf.model.health import BackendStatus, Check
from csperf.model.progress import Display
from csperf.model.record import Record
from csperf.system import interrupts
from csperf.system.helper import HelperDiedError
from csperf.system.packages import package_manager
from csperf.system.threads import in_parallel
from csperf.system.worker import Worker


class Diagnosis(Record, frozen=True):
    manager: str | None
    status: Literal["ok", "missing_required"]
    tools: dict[str, bool]
    missing_required: tuple[str, ...]
    missing_optional: tuple[str, ...]
    checks: tuple[Check, ...]


def diagnose(display: Display, backends: list[str] | None = None) -> Diagnosis:
    names = backends or registry.names()
    display.stage(f"Trying {', '.join(names)}")
    checks = [check for found in in_parallel(_checks_of, names, len(names)) for check in found]
    required = tuple(check.name for check in checks if check.required and not check.ok)
    return Diagnosis(
        manager=package_manager(),
        status="missing_required" if required else "ok",
        tools={check.name: check.ok for check in checks},
        missing_required=required,
        missing_optional=tuple(check.name for check in checks if not (check.ok or check.required)),
        checks=tuple(checks),
    )


def _checks_of(name: str) -> list[Check]:
    """A backend that crashes costs only its own checks."""
    try:
        if name in registry.BUILT_IN:
            return registry.backend(name).checks()
        with contextlib.closing(Worker(ThirdPartyChecks, os.environ)) as worker:
            return worker.call(None, ThirdPartyChecks.run, name)
    except MissingError as error:
        return [Check(name, False, str(error))]
    except Exception as error:  # noqa: BLE001 (the other backends still get their report)
        cause = "" if isinstance(error, HelperDiedError) else f" ({error!r})"
        detail = f"trying it ended abruptly{cause}; see `csperf list-devices --backend {name}`"
        return [Check(name, False, detail, required=name == registry.HOST)]


class ThirdPartyChecks:
    """Lives in a worker, since another package's backend may load a driver, or need one thread."""

    def run(self, name: str) -> list[Check]:
        interrupts.install()  # so that it cleans up when it is terminated
        return registry.backend(name).checks()


def backend_statuses() -> list[BackendStatus]:
    statuses = []
    for name in registry.names():
        try:
            statuses.append(registry.backend(name).status())
        except MissingError as error:
            statuses.append(BackendStatus(name, "from another package", False, str(error)))
    return statuses + registry.alias_statuses()
