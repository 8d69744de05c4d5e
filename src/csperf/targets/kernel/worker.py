"""The process in which a bare kernel is built and launched."""

import contextlib
from collections.abc import Iterator

from csperf.model.errors import LaunchError, TimeLimitError
from csperf.model.text import excerpt, signal_name
from csperf.system.helper import HelperDiedError, HelperTimeoutError
from csperf.system.worker import Worker
from csperf.targets.job import Job
from csperf.targets.kernel.device import KernelDriver
from csperf.targets.kernel.runner import KernelRunner


class KernelWorker(Worker[KernelRunner]):
    def __init__(self, job: Job, driver: KernelDriver) -> None:
        super().__init__(KernelRunner, job.environment, job.build_directory, job.plan.cpu_affinity)
        # Those of the job that it works for at present.
        self.findings = job.findings
        self._driver = driver

    @contextlib.contextmanager
    def guarded(self, doing: str, fix: str | None = None) -> Iterator[None]:
        """Explains a hang or a crash, and logs what the driver said."""
        is_hung = False
        try:
            yield
        except HelperTimeoutError:
            is_hung = True
            raise TimeLimitError(f"{doing} ran past the time limit; raise --timeout") from None
        except HelperDiedError as error:
            code = error.returncode
            ending = signal_name(-code) if code < 0 else f"code {code}"
            fix = fix or f"check it with `{self._driver.diagnostic}`"
            raise LaunchError(
                f"the {self._driver.name} driver crashed with {ending} while {doing}; {fix}"
                + excerpt(self.take_output()[1].kept)
            ) from None
        finally:
            said = b"".join(stream.kept for stream in self.take_output())
            self.findings.device_log += said.decode(errors="replace").splitlines()
            if is_hung:
                self.close()
