"""Derives the JSON Schemas from the records. `make schemas` writes them to schemas/."""

import re

import msgspec

from csperf.compat.result_records import ResultFile
from csperf.model.advice import Advice
from csperf.model.bisection import Bisection
from csperf.model.comparison import Comparison
from csperf.model.device import GpuInfo
from csperf.model.function_samples import FunctionSamples
from csperf.model.history import History
from csperf.model.offload import Offload
from csperf.model.profile import DeviceProfile
from csperf.model.run_record import Run
from csperf.model.suite import Suite
from csperf.model.summary import TimingSummary
from csperf.model.tuning import Tuning
from csperf.options.suite_file import PLURALS, SuiteFile
from csperf.store.documents import SCHEMA_NAMES
from csperf.store.json_text import to_json
from csperf.system.bundled import bundled

RECORDS = (
    Run,
    TimingSummary,
    GpuInfo,
    ResultFile,
    Comparison,
    DeviceProfile,
    Advice,
    Offload,
    Suite,
    Tuning,
    FunctionSamples,
    Bisection,
    History,
)
# A user's schema may refer to a definition, so a renamed record keeps its released name.
_RELEASED_NAMES = {"StoredPlan": "Plan"}


def schema_files() -> dict[str, bytes]:
    names = {kind: SCHEMA_NAMES[kind.__name__] for kind in RECORDS} | {SuiteFile: "suite_file"}
    return {f"{name}.schema.json": _schema_text(kind) for kind, name in names.items()}


def _schema_text(kind: type[msgspec.Struct]) -> bytes:
    text = msgspec.json.encode(msgspec.json.schema(kind)["$defs"]).decode()
    for name, released in _RELEASED_NAMES.items():
        text = re.sub(rf'(?<=["/]){name}(?=")', released, text)
    definitions = msgspec.json.decode(text)
    if kind is Comparison:
        # `diff` prints its warnings as text, as csperf 0.2.0 did.
        warnings = definitions[kind.__name__]["properties"]["warnings"]
        warnings["items"] = {"anyOf": [warnings["items"], {"type": "string"}]}
    if kind is SuiteFile:
        for table in ("Defaults", "Benchmark", "Slurm"):
            _add_spellings(definitions[table]["properties"])
        programs = ("sources", "command", "variants")
        definitions["Benchmark"]["oneOf"] = [{"required": [key]} for key in programs]
    schema = {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        **definitions.pop(kind.__name__),
        "$defs": definitions,
    }
    return to_json(schema)


def _add_spellings(properties: dict[str, object]) -> None:
    properties |= {plural: properties[one] for plural, one in PLURALS.items() if one in properties}
    properties |= {key.replace("_", "-"): value for key, value in properties.items()}


if __name__ == "__main__":
    for file_name, text in schema_files().items():
        (bundled("schemas") / file_name).write_bytes(text)
