"""The samples of --explain, in a variant's folder."""

from collections.abc import Sequence
from pathlib import Path

from csperf.model.function_samples import FunctionSamples, Profile
from csperf.store import documents
from csperf.store.folder import Folder

FUNCTION_SAMPLES = "function_samples.json"


def write_profiles(folder: Folder, profiles: Sequence[Profile]) -> None:
    samples = FunctionSamples(schema_version=1, profiles=tuple(profiles))
    folder.write(FUNCTION_SAMPLES, documents.encode(samples))


def read_profiles(folder: Path | None) -> tuple[Profile, ...]:
    """Nothing if the variant was not sampled."""
    if folder is None or not (folder / FUNCTION_SAMPLES).exists():
        return ()
    return documents.read(folder / FUNCTION_SAMPLES, FunctionSamples).profiles
