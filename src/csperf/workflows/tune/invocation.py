"""What a tuning's folder keeps so that it can be resumed, and the checks on resuming it."""

import hashlib
import os
from collections.abc import Collection, Sequence
from pathlib import Path

from csperf.model.errors import UsageError
from csperf.model.expressions import short_name
from csperf.model.function import is_sent
from csperf.model.secrets import PLACEHOLDER, Secrets, could_stand_for
from csperf.model.tuning import Invocation, Tuning
from csperf.options import table
from csperf.options.errors import Named, OptionError
from csperf.options.option import Defaulted
from csperf.options.values import Texts, Values
from csperf.store.files import file_sha256
from csperf.targets.job import Job
from csperf.workflows.compare.withholding import concealed_line
from csperf.workflows.tune.request import TuneRequest, request_from

_NOT_KEPT = (table.RESUME, table.ARTIFACTS_DIR, table.JSON)
# These change no configuration's result, so a resumed search may have others.
_MAY_CHANGE = {
    option.name
    for option in (
        *(table.BUDGET, table.JOBS, table.EXECUTOR, table.SLURM),
        *(table.MAX_ROUNDS, table.MAX_TIME),
        *(table.THRESHOLD, table.CONFIDENCE, table.STRICT, table.LAYOUTS),
    )
}
_SCRIPTS = (".py", ".sh", ".bash", ".js", ".pl", ".rb", ".lua", ".jl", ".R", ".jar", ".cl")


def given_texts(values: Values, named: Collection[str]) -> dict[str, tuple[str, ...]]:
    """The options that were given, as a command line would hold them.

    One that has a default counts only if it is `named`, since its value cannot tell.
    """
    return {
        option.name: option.from_field(option.to_field(values[option]))
        for option in table.options_of(values.command)
        if values.is_set(option) and option not in _NOT_KEPT
        if option.name in named or not isinstance(option, Defaulted)
    }


def invocation_of(request: TuneRequest, secrets: Secrets, folder: Path) -> Invocation:
    def concealed(text: str) -> str:
        name, _, listed = text.partition("=")
        values = ",".join(secrets.in_variable(short_name(name), it) for it in listed.split(","))
        whole = secrets.in_variable(short_name(name), listed)
        hidden = whole if whole != listed else values
        return concealed_line(text if hidden == listed else f"{name}={hidden}", secrets)

    return Invocation(
        variant=concealed_line(request.variant, secrets),
        options={name: tuple(map(concealed, texts)) for name, texts in request.texts.items()},
        directory=os.path.relpath(os.path.realpath(request.directory), folder),
    )


def resumed_request(earlier: Tuning, folder: Path, variant: str, given: Texts) -> TuneRequest:
    """What is given again must be as it was. Its paths then start from the current directory."""
    kept = earlier.invocation
    texts = {table.SEED.name: (str(earlier.seed),), **kept.options}
    if variant and not _stands_for([kept.variant], [variant]):
        raise UsageError(
            f"{folder} is a search of {kept.variant or 'a command'}, not of {variant}; start a new "
            "search, without --resume"
        )
    usual = {it.name: (it.default,) for it in table.options_of("tune") if isinstance(it, Defaulted)}
    for name, words in given.items():
        if name not in _MAY_CHANGE and not _stands_for((usual | texts).get(name, ()), words):
            raise OptionError(
                "{option} is not as the search began with it; leave it out, or start a new search "
                "without {resume}",
                option="the part after --" if name == table.ARGS.name else Named(name),
            )
    texts |= given
    words = (variant or kept.variant, *(word for words in texts.values() for word in words))
    if secret := next(filter(None, map(PLACEHOLDER.search, words)), None):
        raise OptionError(
            "the secret {name} was not stored; give the whole command again, with {resume}",
            name=secret[1],
        )
    directory = "." if variant else os.path.relpath((folder / kept.directory).resolve())
    return request_from(variant or kept.variant, texts, directory)


def _stands_for(kept: Sequence[str], given: Sequence[str]) -> bool:
    """A callable of the API is sent under a new name each time."""
    return len(kept) == len(given) and all(
        could_stand_for(old, new) or (is_sent(old) and is_sent(new))
        for old, new in zip(kept, given, strict=True)
    )


def fingerprint(job: Job, was_set_up: bool) -> str:
    """Of the files that make the default configuration. A build need not be reproducible."""
    found, hashes = job.findings, [file.sha256 for file in job.findings.inputs]
    if not job.plan.sources:
        hashes += [found.executable.sha256 or ""] if found.executable and not was_set_up else []
        words = (word for argument in job.plan.arguments for word in argument.split())
        scripts = (Path(job.run_directory, word) for word in words if word.endswith(_SCRIPTS))
        hashes += (file_sha256(it) for it in scripts if os.access(it, os.R_OK) and it.is_file())
    return hashlib.sha256(" ".join(hashes).encode()).hexdigest()
