"""Builds a job's program, and adds the record of that to its findings."""

from collections.abc import Mapping
from dataclasses import replace

from csperf.build.builder import Builder, build_timeout_s
from csperf.build.openmp_pragmas import ignored_pragmas
from csperf.build.recipe import Recipe, in_folder
from csperf.model.build import Training
from csperf.model.errors import BuildError
from csperf.model.record import Unmeasured
from csperf.targets.job import Job


def build(job: Job, recipe: Recipe) -> str:
    """Records the recipe and, unless only planning, follows it. Returns the program's path."""
    plan, findings = job.plan, job.findings
    if not job.keeps_evidence:
        steps = tuple(step for step in recipe.steps if step.purpose == "compile")
        recipe = replace(recipe, steps=steps, header_commands=())
    if plan.train and not recipe.instrumented:
        raise BuildError(
            "--train cannot apply, since csperf does not make this build's profile; leave it out, "
            "or move any default.profdata away"
        )
    builder = Builder(
        *(recipe, plan.sources, job.build_directory, job.folder, build_timeout_s(plan)),
        train=lambda program, variables: _train(job, program, variables),
    )
    if plan.mode == "plan":
        result = builder.plan()
    else:
        job.display.stage("Building")
        result = builder.run(job.work_dirs.build_cache)
    findings.build, findings.separate_build = result.build, recipe.separately
    findings.timed_build = job.own(builder).time_again
    findings.inputs += result.inputs
    for warning in result.warnings:
        job.warn(warning.code, warning.message)
    if result.failure:
        raise result.failure
    words = recipe.steps[0].command
    files = (file.path for file in result.inputs)
    if ignored := ignored_pragmas(files, words, job.build_directory, plan.env):
        job.warn(ignored.code, ignored.message)
    if result.build.cached:
        findings.unmeasured.append(Unmeasured("compile_time_ms", "The build came from the cache."))
    return in_folder(recipe.program)


def _train(job: Job, program: str, variables: Mapping[str, str]) -> Training:
    from csperf.targets.training import train  # few builds need it

    return train(job, program, variables)
