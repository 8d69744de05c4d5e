"""Checks each configuration's answer against the default's, or against a reference."""

import msgspec

from csperf.analysis.benchmarks import ONLY_TIMES
from csperf.analysis.own_paths import own_paths
from csperf.analysis.parity import output_parity
from csperf.model.comparison import Parity
from csperf.model.criteria import OutputRules
from csperf.model.errors import CsperfError, ExitCode, LaunchError, WrongAnswerError
from csperf.model.plan import Plan
from csperf.system.output_spool import OutputSpool
from csperf.targets.check_files import CheckedFiles
from csperf.targets.function.answer_pair import PairCheck
from csperf.targets.function.answers import AnswerCheck
from csperf.targets.job import Job
from csperf.targets.kernel.expected import ExpectedAnswers
from csperf.targets.output_recorder import OutputRecorder
from csperf.workflows.run.expecting import wrong_answer

_TURNED_OFF = "--no-check-output was given"


class UncheckedAnswerError(CsperfError):
    """The answer had to be checked, and could not be."""

    exit_code = ExitCode.OUTPUTS_DIFFER
    code = "unchecked_answer"


class AnswerChecker:
    """The default comes first. If it is a function, its worker must stay alive."""

    def __init__(self, plan: Plan, rules: OutputRules) -> None:
        self._rules, self._has_reference = rules, plan.reference is not None
        self._files = CheckedFiles()
        self._default: Job | None = None
        self._calls: PairCheck | None = None
        self._read_backs: ExpectedAnswers | None = None
        if plan.kernel and (plan.reference or rules.check is not False):
            self._read_backs = ExpectedAnswers(
                from_first=rules.check is not False,
                rtol=rules.rtol if rules.rtol_given else None,
                atol=rules.atol if rules.atol_given else None,
            )

    def share_read_backs(self, job: Job) -> None:
        if self._read_backs:
            job.output.expected_answers = self._read_backs

    def before_preparing(self, job: Job) -> None:
        self.share_read_backs(job)
        if self._rules.check is not False and not job.plan.kernel:
            job.output.answers = OutputRecorder(job.folder, job.run_directory, self._rules.files)
            job.output.has_tolerances = self._rules.has_tolerances
            job.output.answers.share_files(self._files)

    def before_timing(self, job: Job) -> None:
        ours, theirs = self._default and self._default.output.calls, job.output.calls
        self._calls = None
        if isinstance(ours, AnswerCheck) and isinstance(theirs, AnswerCheck):
            ours.listeners.clear()
            if self._rules.check is not False:
                self._calls = PairCheck(ours, theirs, self._rules, is_same_work=False)

    def check(self, job: Job) -> Parity:
        """After its last trial. Raises for a wrong answer, and for one that must be checked."""
        if wrong := wrong_answer(job):
            raise wrong
        parity = self._parity(job)
        if parity.outcome == "mismatch":
            raise WrongAnswerError(f"its answer differs from the default's: {parity.detail}")
        if parity.outcome == "match":
            return parity
        if parity.file_missing:
            raise LaunchError(f"a --check-file is missing ({parity.detail}); check its name")
        if job.plan.expect and parity.source is None:  # that file was all there is to check
            return Parity(outcome="match")
        is_default_function = self._default is None and job.plan.function is not None
        if (self._rules.check or parity.required) and not is_default_function:
            raise UncheckedAnswerError(f"its answer could not be checked: {parity.detail}")
        return parity

    def set_default(self, job: Job) -> None:
        self._default = job

    def lose_default(self) -> None:
        """With no reference, the next kernel's answer would otherwise count as the right one."""
        if not self._has_reference:
            self._read_backs = None

    def restore_files(self) -> None:
        self._files.close()

    def _parity(self, job: Job) -> Parity:
        if found := job.findings.answer:
            return Parity(outcome=found.outcome, detail=found.detail)
        if job.findings.harness:
            return Parity(outcome="unchecked", detail=ONLY_TIMES)
        if self._calls:
            self._calls.finish()
            return self._calls.parity()
        # Set against itself, the default shows whether there is anything to check.
        default = self._default or job
        ours, theirs = default.output.answers, job.output.answers
        if self._rules.check is False or ours is None or theirs is None:
            return Parity(outcome="unchecked", detail=_TURNED_OFF)
        if job.plan.function:
            return Parity(outcome="unchecked", detail="no other configuration was called")
        # One that was given up on has fewer launches.
        count = max((len(answer.launches) for answer in theirs.answers.values()), default=0)
        first_launches = {
            name: msgspec.structs.replace(answer, launches=answer.launches[:count])
            if answer.cumulative
            else answer
            for name, answer in ours.answers.items()
        }
        return output_parity(
            first_launches,
            theirs.answers,
            self._rules,
            [choice.pattern for choice in job.plan.metrics if choice.pattern],
            [
                path
                for one in (default, job)
                for path in (
                    *own_paths(one.plan, one.findings.executable, None),
                    *([one.work_dirs.project.top] if one.work_dirs.project else ()),
                )
            ],
            OutputSpool().join,
        )
