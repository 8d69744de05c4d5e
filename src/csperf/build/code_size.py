"""The text and data of a program, with those of the shared libraries that belong to it."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from csperf.build.elf import loaded_bytes
from csperf.model.build import CodeSize
from csperf.system.tools import tool_output

_INSTALLED = ("/lib", "/usr/", "/opt/", "/nix/", "/gnu/")


def code_size(
    program: Path, environment: Mapping[str, str], directory: str, own: Sequence[str] = ()
) -> CodeSize | None:
    """None unless it is an ELF file. A library in one of the `own` directories always counts."""
    if (size := loaded_bytes(program)) is None:
        return None
    search = f"LD_LIBRARY_PATH={environment.get('LD_LIBRARY_PATH', '')}"
    listed = tool_output("env", search, "ldd", str(program), cwd=directory) or ""
    paths = re.findall(r"^\t(?:\S+ => )?(\S*/.*) \(0x", listed, re.MULTILINE)
    ours = tuple(f"{os.path.realpath(place)}/" for place in (directory, *own))
    libraries = {
        os.path.basename(path): found
        for path in paths
        for real in [os.path.realpath(os.path.join(directory, path))]
        if real.startswith(ours) or not real.startswith(_INSTALLED)
        if (found := loaded_bytes(Path(real)))
    }
    text, data = map(sum, zip(size, *libraries.values(), strict=True))
    return CodeSize(text_bytes=text, data_bytes=data, libraries=tuple(libraries))
