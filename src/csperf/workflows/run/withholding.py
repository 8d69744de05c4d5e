"""Keeps secrets out of what a run stores."""

import contextlib
from collections.abc import Sequence
from pathlib import Path

import msgspec

from csperf.model.record import Notice
from csperf.model.run_record import Run
from csperf.model.secrets import Secrets
from csperf.store.folder import Folder

# These hold no copies of the user's files, and what is in them has been concealed.
_CONCEALED = ("logs", "traces")


def concealed_run(run: Run, secrets: Secrets) -> Run:
    if not secrets:
        return run
    replace = msgspec.structs.replace

    def words(command: Sequence[str]) -> tuple[str, ...]:
        return tuple(map(secrets.in_command, command))

    build, kernel = run.build, run.kernel
    if build is not None:
        build = replace(
            build, steps=tuple(replace(s, command=words(s.command)) for s in build.steps)
        )
    if (project := run.project) is not None:
        variables = {name: secrets.in_variable(name, v) for name, v in project.variables.items()}
        command = project.command and secrets.in_command(project.command)
        project = replace(project, command=command, variables=variables)
    return replace(
        run,
        plan=secrets.in_plan(run.plan),
        environment={name: secrets.in_variable(name, v) for name, v in run.environment.items()},
        build=build,
        project=project,
        command=run.command and words(run.command),
        kernel=kernel and replace(kernel, build_options=secrets.in_command(kernel.build_options)),
        warnings=tuple(Notice(w.code, secrets.in_message(w.message)) for w in run.warnings),
    )


def withhold_files(run: Run, folder: Folder, flags: Sequence[str]) -> Run:
    """Removes the copies and build products that hold a secret. They cannot be edited."""
    sought, top = folder.secrets.sought_in_files(flags), folder.absolute
    inside = (file for file in top.glob("*/**/*") if file.is_file()) if sought else ()
    names = sorted(str(file.relative_to(top)) for file in inside)
    withheld = [
        name
        for name in names
        if not (name.partition("/")[0] in _CONCEALED or name.endswith(".log"))
        if _holds_any(top / name, sought)
    ]
    if not withheld:
        return run
    for name in withheld:
        with contextlib.suppress(OSError):
            folder.remove(name)
    warning = Notice(
        "files_withheld",
        f"{', '.join(withheld[:3])}{' and more' * (len(withheld) > 3)} held a secret, and so "
        "went out of the folder. Keep the originals, or pass the secret only through --env.",
    )
    return msgspec.structs.replace(
        run,
        inputs=tuple(
            msgspec.structs.replace(file, saved_as=None) if file.saved_as in withheld else file
            for file in run.inputs
        ),
        withheld_files=tuple(withheld),
        warnings=(warning, *run.warnings),
    )


def _holds_any(file: Path, sought: Sequence[bytes]) -> bool:
    import mmap

    with (
        contextlib.suppress(OSError, ValueError),  # an empty file cannot be mapped
        file.open("rb") as stream,
        mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as content,
    ):
        return any(content.find(secret) >= 0 for secret in sought)
    return False
