"""Builds a job's program, and adds the record of that to its findings."""

from dataclasses import replace

from csperf.build.builder import Builder, build_timeout_s
from csperf.build.recipe import Recipe, in_folder
from csperf.model.record import Unmeasured
from csperf.targets.job import Job


def build(job: Job, recipe: Recipe) -> str:
    """Records the recipe and, unless only planning, follows it. Returns the program's path."""
    plan, findings = job.plan, job.findings
    if not job.keeps_evidence:
        steps = tuple(step for step in recipe.steps if step.purpose == "compile")
        recipe = replace(recipe, steps=steps, header_commands=())
    builder = Builder(recipe, plan.sources, job.build_directory, job.folder, build_timeout_s(plan))
    if plan.mode == "plan":
        result = builder.plan()
    else:
        job.display.stage("Building")
        result = builder.run(job.work_dirs.build_cache)
    findings.build, findings.separate_build = result.build, recipe.separately
    findings.inputs += result.inputs
    for warning in result.warnings:
        job.warn(warning.code, warning.message)
    if result.failure:
        raise result.failure
    if result.build.cached:
        findings.unmeasured.append(Unmeasured("compile_time_ms", "The build came from the cache."))
    return in_folder(recipe.program)
