"""offload.patch: the edits, under the commands that apply and build them."""

import difflib
import os
import shlex
from collections.abc import Iterator, Mapping

from csperf.build.recipe import Recipe, in_folder
from csperf.model.device import Device
from csperf.model.secrets import Secrets

PATCH = "offload.patch"


def patch_text(
    changes: Mapping[str, tuple[bytes, bytes]], recipe: Recipe, device: Device, secrets: Secrets
) -> bytes:
    """`changes` has each file before and after."""
    # patch refuses a name that climbs with .., so it is told to start higher up.
    climb = max(file.split("/").count("..") for file in changes)
    root = "/".join([".."] * climb) or "."
    heading = [f"Build with: {' && '.join(_build_commands(recipe, secrets))}"]
    heading.append(f"Apply with: patch {f'-d {root} ' * bool(climb)}-p1 < {PATCH}")
    if (device.architecture or "").startswith("gfx"):
        heading.append("Run with: HSA_XNACK=1")
    lines = [os.fsencode("\n".join(heading) + "\n\n")]
    for file, (before, after) in changes.items():
        # A tab tells patch where a name with spaces ends.
        name = os.fsencode(os.path.relpath(file, root) + "\t" * (" " in file))
        old, new = before.splitlines(keepends=True), after.splitlines(keepends=True)
        lines += difflib.diff_bytes(difflib.unified_diff, old, new, b"a/" + name, b"b/" + name)
    return b"".join(
        line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n"
        for line in lines
    )


def _build_commands(recipe: Recipe, secrets: Secrets) -> Iterator[str]:
    for step in recipe.steps:
        if step.purpose == "compile":
            words = (word.removeprefix(in_folder("build/")) for word in step.command)
            yield shlex.join(map(secrets.in_command, words))
