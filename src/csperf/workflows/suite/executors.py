"""Where a suite's benchmarks run."""

import os
from abc import ABC, abstractmethod
from collections.abc import Sequence

from csperf.model.progress import Display
from csperf.report.suite_words import member_line
from csperf.store.suite_folder import SuiteFolder
from csperf.system import interrupts
from csperf.workflows.suite.runner import open_runner
from csperf.workflows.suite.tasks import Task


class Executor(ABC):
    """`jobs` builds may run at once; None for one on each CPU."""

    def __init__(self, jobs: int | None, keep_builds: bool) -> None:
        self.jobs, self.keep_builds = jobs, keep_builds

    @abstractmethod
    def run(
        self, tasks: Sequence[Task], directory: str, folder: SuiteFolder, display: Display
    ) -> None:
        """Each task that ends is noted in the folder. Nothing is still running afterwards.

        The tasks' paths start from `directory`.
        """


class LocalExecutor(Executor):
    def run(
        self, tasks: Sequence[Task], directory: str, folder: SuiteFolder, display: Display
    ) -> None:
        with open_runner(folder, directory, self.keep_builds, display) as runner:
            runner.build(tasks, self.jobs or len(os.sched_getaffinity(0)))
            for number, task in enumerate(tasks, 1):
                with interrupts.allowed():
                    display.heading(f"{number:,}/{len(tasks):,} {task.name}")
                member = runner.measure(task)
                display.log(f"{number:,}/{len(tasks):,} {member_line(member)}")
