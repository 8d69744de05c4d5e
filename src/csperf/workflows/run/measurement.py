"""One benchmark's life: it is prepared, sampled, and then written down as a Run."""

import datetime
import functools
import os

import msgspec

from csperf.analysis.run_warnings import run_warnings
from csperf.backends import registry, third_party
from csperf.build.sources import plan_input_type
from csperf.engine.loop import Samples
from csperf.engine.target import Target
from csperf.model.criteria import InvalidReason
from csperf.model.errors import (
    BuildError,
    CsperfError,
    Interrupted,
    StorageError,
    TimeLimitError,
)
from csperf.model.launch import Launch
from csperf.model.machine import GitState, Machine
from csperf.model.plan import Plan, StoredPlan
from csperf.model.progress import Display
from csperf.model.record import Notice
from csperf.model.run_record import Method, Run, Status
from csperf.model.secrets import Secrets
from csperf.model.trace import PROVEN, Proof
from csperf.model.traced import evidence
from csperf.model.version import VERSION
from csperf.store.files import reason
from csperf.store.folder import Folder
from csperf.store.journal import Journal, RunNote
from csperf.system.environment import recorded_environment, secrets_of
from csperf.system.launcher import Launchers
from csperf.system.machine import machine_and_git_state
from csperf.targets.job import Job, WorkDirs
from csperf.tracing.proof import advice_for, not_applicable, prove, untraced
from csperf.workflows.run.withholding import concealed_run

TRACING_OFF = untraced("Tracing was off, so nothing shows that a device was used.")
UNTRACEABLE = "Nothing could be traced: "

Failure = CsperfError | Interrupted
_STATUS_OF_FAILURE: dict[type[Failure], Status] = {
    Interrupted: "interrupted",
    BuildError: "build_failed",
    TimeLimitError: "timeout",
}


class Measurement:
    def __init__(
        self,
        plan: Plan,
        folder: Folder,
        display: Display,
        started: datetime.datetime,
        work_dirs: WorkDirs | None = None,
        launchers: Launchers | None = None,
        secrets: Secrets | None = None,
        keeps_evidence: bool = True,
    ) -> None:
        """The variants of a comparison share their `secrets`."""
        folder.secrets = secrets_of(plan) if secrets is None else secrets
        backend = registry.loaded(plan.backend)  # if it cannot be, `prepare` says why
        self.needs_proof = backend is None or backend.needs_proof
        job_type = third_party.job_type(backend) if backend else Job
        self.job = job_type(plan, folder, display, work_dirs, launchers, keeps_evidence)
        self.started = started
        self.samples = Samples()
        self.method: Method | None = None
        self._failure: Failure | None = None
        self._journal = Journal(folder)
        self._noted_state: tuple[object, ...] = ()
        self._noted_outputs = self._noted_warmups = 0

    @property
    def failure(self) -> Failure | None:
        return self._failure

    @failure.setter
    def failure(self, failure: Failure | None) -> None:
        """Its message may quote the program."""
        if failure is not None:
            project = self.job.work_dirs.project
            message = project.explained(str(failure)) if project else str(failure)
            failure.args = (self.job.folder.secrets.in_message(message),)
        self._failure = failure

    def prepare(self) -> Target | None:
        backend = registry.backend(self.job.plan.backend)
        project = self.job.work_dirs.project
        try:
            if project:
                project.set_up(self.job)
            target = third_party.prepare(backend, self.job)
            if project:
                project.check(self.job)
        except OSError as error:
            raise StorageError(
                f"cannot use {error.filename or self.job.folder.path}: {reason(error)}; check the "
                "disk, or choose another place with --artifacts-dir"
            ) from None
        if target is not None:
            self.note_run()
            if command := self.job.plan.cleanup:
                from csperf.targets.cleanup import clean_up  # a plain run does without

                self.job.resources.on_close(lambda: clean_up(self.job, command))
        return target

    def note_run(self) -> None:
        """Journals all that is known but the launches, as it is to be read after a kill."""
        if not self.job.keeps_evidence:
            return
        method = Method(
            launcher=self.job.findings.launcher,
            launch_cost_ms=self.job.findings.launch_cost_ms,
            warmup_ended_by=None,
            stop_reason="interrupted",
            elapsed_s=0,
            other_busy_cpus=None,
        )
        proof = self._fixed_proof()
        run = self._description("interrupted", proof or prove((), ()), method)
        self._journal.note(RunNote(run=run, is_traced=proof is None))
        self._noted_state = self._state()

    def note(self, launch: Launch) -> None:
        """Journals a finished launch. Work here cools the caches, so it is usually one write."""
        if not self.job.keeps_evidence:
            return
        if self._state() != self._noted_state:
            self.note_run()
        outputs, samples = self.job.output.logs.outputs, self.samples
        if len(outputs) != self._noted_outputs:
            self._journal.note(RunNote(outputs=outputs[self._noted_outputs :]))
            self._noted_outputs = len(outputs)
        if launch.role == "trial" and len(samples.warmups) != self._noted_warmups:
            if demoted := [at for at, earlier in enumerate(samples.launches) if earlier.demoted]:
                self._journal.note(RunNote(demoted=demoted))
            self._noted_warmups = len(samples.warmups)
        self._journal.add(launch)

    def _state(self) -> tuple[object, ...]:
        """What a launch can change of the description."""
        found = self.job.findings
        counts = len(found.warnings), len(found.devices)
        setups = found.kernel, found.function, found.layouts, found.harness
        return counts, found.device, found.untraced_because, setups

    def invalid_reason(self) -> InvalidReason | None:
        """Why its samples so far may not be judged."""
        name = self.job.plan.name
        if isinstance(self.failure, CsperfError):
            return (
                "failed",
                f"{name} {'failed' if self.failure.code != 'skipped' else 'was not measured'}",
            )
        if self.job.plan.mode != "measure":
            return "failed", f"{name} was not measured"
        if self.samples.trials and not self._is_proven(self._proof()):
            return "unproven", f"{name} has no proof that it ran on a device"
        return None

    def record(self) -> Run:
        job, proof = self.job, self._proof()
        status = self._status(proof)
        run = msgspec.structs.replace(
            self._description(status, proof, self.method),
            outputs=tuple(job.output.logs.outputs),
            launches=tuple(self.samples.launches),
            gpu_samples=tuple(job.findings.gpu_samples),
        )
        unproven = (
            [Notice("unverified", advice_for(proof, job.plan, job.findings.untraced_because))]
            if status == "unverified"
            else []
        )
        return msgspec.structs.replace(run, warnings=(*unproven, *run.warnings, *run_warnings(run)))

    def _description(self, status: Status, proof: Proof, method: Method | None) -> Run:
        """The run without its samples."""
        job, (machine, git) = self.job, self._host
        run = Run(
            schema_version=1,
            tool_version=VERSION,
            started_utc=self.started.isoformat(),
            status=status,
            error=Notice(self.failure.code, str(self.failure)) if self.failure else None,
            plan=job.plan.converted(StoredPlan),
            input_type=plan_input_type(job.plan, registry.declared_types(job.plan.backend)),
            machine=machine,
            git=git,
            environment=recorded_environment(job.environment),
            devices=tuple(job.findings.devices),
            device=job.findings.device,
            inputs=tuple(job.findings.inputs),
            build=job.findings.build,
            executable=job.findings.executable,
            command=job.findings.command,
            kernel=job.findings.kernel,
            function=job.findings.function,
            layouts=job.findings.layouts,
            answer=job.findings.answer,
            work=job.findings.work,
            harness=job.findings.harness,
            method=method,
            proof=proof,
            warnings=tuple(job.findings.warnings),
            outputs=(),
            launches=(),
            unmeasured=tuple(job.findings.unmeasured),
            in_checkout=job.work_dirs.run_in is not None,
        )
        if project := job.work_dirs.project:
            run = project.stored(run, job)
        return concealed_run(run, job.folder.secrets)

    @functools.cached_property
    def _host(self) -> tuple[Machine, GitState | None]:
        return machine_and_git_state(_project_directory(self.job))

    def _proof(self) -> Proof:
        devices = self.job.findings.devices
        return self._fixed_proof() or prove(evidence(self.samples.launches), devices)

    def _fixed_proof(self) -> Proof | None:
        """None if it follows from the traces."""
        if not self.needs_proof:
            return not_applicable(self.job.findings.function)
        if self.job.plan.trace == "off":
            return TRACING_OFF
        if self.job.findings.untraced_because:
            return untraced(f"{UNTRACEABLE}{self.job.findings.untraced_because}.")
        return None

    def _status(self, proof: Proof) -> Status:
        if self.failure is not None:
            return _STATUS_OF_FAILURE.get(type(self.failure), "failed")
        if self.job.plan.mode != "measure":
            return "planned" if self.job.plan.mode == "plan" else "built"
        return "ok" if self._is_proven(proof) else "unverified"

    def _is_proven(self, proof: Proof) -> bool:
        enough = ("gpu",) if self.job.plan.require_gpu else PROVEN
        return not self.needs_proof or proof.outcome in enough


def _project_directory(job: Job) -> str:
    if not job.plan.sources:
        return job.run_directory
    return os.path.join(job.build_directory, os.path.dirname(job.plan.sources[0]))
