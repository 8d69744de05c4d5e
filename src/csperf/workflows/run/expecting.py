"""Checks a benchmark's launches against the file of --expect."""

from csperf.model.answers import STDOUT, Answer, readback_name
from csperf.model.criteria import OutputRules
from csperf.model.errors import WrongAnswerError
from csperf.targets.job import Job


def wrong_answer(job: Job) -> WrongAnswerError | None:
    """None only if nothing is expected, or if every launch gave it."""
    if (expect := job.plan.expect) is None:
        return None
    from csperf.analysis.outputs.arrays import is_array  # a plain run never loads numpy
    from csperf.analysis.own_paths import own_paths
    from csperf.analysis.parity import output_parity
    from csperf.system.output_spool import OutputSpool

    if job.output.expected is None or job.output.answers is None:
        return WrongAnswerError(f"the backend {job.plan.backend} cannot check --expect; drop it")
    expected = Answer()
    expected.add(*job.output.expected)
    source = (
        readback_name(1) if job.findings.kernel and is_array(job.output.expected[1]) else STDOUT
    )
    if (given := job.output.answers.answers.get(source)) is None:
        return WrongAnswerError(f"nothing was read back for {expect.file}; add --readback-arg")
    if not len(job.output.expected[1]) and given.versions.keys() == expected.versions.keys():
        return None
    parity = output_parity(
        {source: expected},
        {source: given},
        OutputRules.of(expect.rtol, expect.atol, expect.ignore),
        [choice.pattern for choice in job.plan.metrics if choice.pattern],
        own_paths(job.plan, job.findings.executable, job.findings.layouts),
        OutputSpool().join,
    )
    if parity.outcome == "unchecked":
        return WrongAnswerError(f"nothing could be checked against {expect.file}: {parity.detail}")
    if parity.outcome == "mismatch":
        return WrongAnswerError(f"{expect.file} and the answer differ in {parity.detail}")
    return None
