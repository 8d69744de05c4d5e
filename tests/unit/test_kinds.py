"""Which option suits which workload, and what a new kind or language has to add."""

import pytest

from csperf.backends import registry
from csperf.backends.backend import Backend
from csperf.backends.cpu import CpuBackend
from csperf.build import sources
from csperf.build.recipe import Recipe, output_stems, step
from csperf.model.errors import UsageError
from csperf.model.launch import Launch
from csperf.model.plan import Draft, KernelOptions, Schedule
from csperf.targets import kinds
from csperf.targets.workload import Kind
from csperf.workflows.run.planning import complete_plan
from csperf.workflows.run.running import run_plan
from csperf.workflows.run.suitability import only_where_they_apply

TWICE = Schedule(warmup=0, repeat=2)
WORKLOADS = {
    "command": Draft(arguments=("true",)),
    "program": Draft(sources=("a.c",)),
    "gpu command": Draft(arguments=("true",), requested_backend="cuda"),
    "gpu program": Draft(sources=("a.cu",), bare_kernel=False),
    "kernel": Draft(sources=("a.cl",)),
}
PROCESSES = {"command", "program", "gpu command", "gpu program"}
SUITED = [
    ("stdin_file", "in", PROCESSES),
    ("cwd", "here", PROCESSES),
    ("shell", True, PROCESSES),
    ("compiler", "cc", {"program", "gpu program"}),
    ("compiler_flags", ("-O1",), {"program", "gpu program", "kernel"}),
    ("arch", "sm_90", {"gpu program"}),
    ("device", "1", {"gpu command", "gpu program", "kernel"}),
    ("trace", "once", {"gpu command", "gpu program"}),
    ("kernel", KernelOptions(name="k"), {"kernel"}),
    ("timeout_s", 5.0, set(WORKLOADS)),
]


def is_accepted(draft):
    try:
        complete_plan(draft)
    except UsageError:
        return False
    return True


@pytest.mark.parametrize(("field", "value", "suited"), SUITED)
def test_a_run_refuses_just_what_a_comparison_skips(field, value, suited):
    drafts = {name: draft.converted(Draft, **{field: value}) for name, draft in WORKLOADS.items()}
    assert {name for name, draft in drafts.items() if is_accepted(draft)} == suited
    narrowed = dict(zip(drafts, only_where_they_apply([*drafts.values()], "."), strict=True))
    assert narrowed == {
        name: drafts[name] if name in suited else WORKLOADS[name] for name in drafts
    }


def test_an_option_that_suits_no_variant_is_left_to_be_refused():
    drafts = [Draft(arguments=(command,), compiler="cc") for command in ("true", "false")]
    assert only_where_they_apply(drafts, ".") == drafts


class Constant(Kind):
    """`constant:N` takes N ms on whichever device the backend chooses."""

    noun = "a constant"
    groups = frozenset(("device",))

    def recognises(self, settings):
        return "".join(settings.sources).startswith("constant:")

    def prepare(self, job, backend):
        backend.runtime(job).before_launches()
        self._time_ms = float(job.plan.sources[0].removeprefix("constant:"))
        return self

    def sample(self, role):
        yield Launch(role=role, start_ns=1, wall_time_ms=self._time_ms)


@pytest.fixture
def constant(monkeypatch):
    monkeypatch.setattr(kinds, "KINDS", (Constant(), *kinds.KINDS))
    return Draft(sources=("constant:7",), schedule=TWICE)


def test_a_new_kind_is_one_class_and_one_line(constant, tmp_path):
    assert run_plan(complete_plan(constant), tmp_path).saved.summary.trial_wall_time_ms == (7, 7)
    with pytest.raises(UsageError, match="--cwd cannot apply to a constant"):
        complete_plan(constant.converted(Draft, cwd="."))


def test_a_backend_with_no_runtime_is_not_given_a_new_kind(constant, monkeypatch):
    monkeypatch.setattr(CpuBackend, "runtime", Backend.runtime)
    with pytest.raises(UsageError, match="the cpu backend cannot run a constant"):
        complete_plan(constant)


def preprocessed_recipe(plan, extra_flags, directory):
    (program,) = output_stems(plan.sources)
    compile_step = step("compile", ("cc", *plan.sources, *extra_flags), program)
    return Recipe((), (compile_step,), program, (), lambda said: None)


def test_a_new_language_is_one_recipe_and_one_line(monkeypatch, tmp_path):
    monkeypatch.setattr(sources, "preprocessed_recipe", preprocessed_recipe, raising=False)
    language = sources.SourceType(
        "cpp-output", (".i",), recipe=f"{sources.__name__}:preprocessed_recipe"
    )
    monkeypatch.setattr(sources, "SOURCE_TYPES", (language, *sources.SOURCE_TYPES))
    monkeypatch.setattr(registry.backend("cpu"), "source_types", (language, *sources.HOST_TYPES))
    (source := tmp_path / "a.i").write_text("int main(void) { return 0; }")
    run = run_plan(complete_plan(Draft(sources=(str(source),), schedule=TWICE)), tmp_path).saved.run
    assert (run.status, run.input_type, len(run.launches)) == ("ok", "cpp-output", 2)
