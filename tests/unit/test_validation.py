"""Documents are checked by msgspec's typed decoding, which must be as strict as the schemas."""

import contextlib
import json
import math
import random
from pathlib import Path

import msgspec
import pytest

from csperf.cli.write_schemas import RECORDS
from csperf.model.errors import StorageError
from csperf.model.launch import Output
from csperf.model.run_record import Run
from csperf.store import documents

from support.cli import validator
from support.fakes import fake_run

# Of every JSON type, and on both sides of every bound that the schemas have.
ODD_VALUES = (
    *(None, True, False, -1, 0, 1, 2, 2**64, -(2**64), -1e-9, 0.0, 0.5, 1.0, 1.5, 1e300),
    *("", "1", "null", "ok", "a" * 63, "a" * 65, "A" * 64, "a" * 64 + "\n"),
    *([], [None], [1], ["a"], [1, 2], [1, 2, 3], [[]], {}, {"a": None}, {"a": -1}, {"a": "b"}),
)
CHECKED_PER_SCHEMA = 300


class Mutator:
    """Makes documents from a schema: the smallest valid one, and those with one value changed."""

    def __init__(self, root):
        self._definitions = root["$defs"]

    def _resolved(self, schema):
        return self._definitions[schema["$ref"].split("/")[-1]] if "$ref" in schema else schema

    def valid(self, schema):
        schema = self._resolved(schema)
        if "enum" in schema:
            return schema["enum"][0]
        if "anyOf" in schema:
            return self.valid(schema["anyOf"][0])
        if schema.get("type") == "object":
            return {
                key: self.valid(schema["properties"][key]) for key in schema.get("required", ())
            }
        if schema.get("type") == "array":
            items = schema.get("prefixItems") or [schema.get("items")] * schema.get("minItems", 0)
            return list(map(self.valid, items))
        return {"string": "a" * 64, "integer": 1, "number": 1, "boolean": True}.get(
            schema.get("type")
        )

    def mutants(self, schema):
        yield from ODD_VALUES
        yield from self._changed_inside(schema)

    def _changed_inside(self, schema):
        schema = self._resolved(schema)
        valid = self.valid(schema)
        for branch in schema.get("anyOf", ()):
            yield from self._changed_inside(branch)
        for key in schema.get("required", ()):
            yield {name: value for name, value in valid.items() if name != key}
        for key, inner in schema.get("properties", {}).items():
            yield from (valid | {key: value} for value in self.mutants(inner))
        if inner := schema.get("additionalProperties"):
            yield from ({"a": value} for value in self.mutants(inner))
        if inner := schema.get("items"):
            yield from ([value] for value in self.mutants(inner))
        for at, inner in enumerate(schema.get("prefixItems", ())):
            yield from ([*valid[:at], value, *valid[at + 1 :]] for value in self.mutants(inner))


def is_accepted(content, kind):
    """In either way: reading converts, and writing decodes."""
    with contextlib.suppress(msgspec.ValidationError):
        return msgspec.convert(content, kind) is not None
    with contextlib.suppress(msgspec.ValidationError):
        return msgspec.json.decode(msgspec.json.encode(content), type=kind) is not None
    return False


@pytest.mark.parametrize("kind", RECORDS)
def test_typed_decoding_accepts_nothing_that_the_schema_refuses(kind):
    published = validator(documents.SCHEMA_NAMES[kind.__name__])
    mutator = Mutator(published.schema)
    assert is_accepted(mutator.valid(published.schema), kind)
    mutants = list(mutator.mutants(published.schema))
    accepted = [mutant for mutant in mutants if is_accepted(mutant, kind)]
    assert 0 < len(accepted) < len(mutants) / 2
    for mutant in random.Random(0).sample(accepted, min(len(accepted), CHECKED_PER_SCHEMA)):
        published.validate(mutant)


def test_one_bad_trial_among_many_is_caught_both_ways(tmp_path):
    # The message takes jsonschema a millisecond for every few launches before the bad one.
    with pytest.raises(AssertionError, match=r"launches\[300\].wall_time_ms"):
        documents.encode(fake_run([5] * 300 + [-1]))
    text = documents.encode(fake_run([5] * 300 + [7])).replace(b": 7.0", b": -7.0")
    (tmp_path / "run.json").write_bytes(text)
    with pytest.raises(StorageError, match=r"launches\[300\].wall_time_ms: -7.0 is less than"):
        documents.read(tmp_path / "run.json", Run)


@pytest.mark.parametrize("number", [math.nan, math.inf])
@pytest.mark.parametrize("field", ["wall_time_ms", "cpu_energy_j"])
def test_a_number_that_json_lacks_is_refused(field, number):
    content = json.loads(documents.encode(fake_run([5])))
    content["launches"][0][field] = number
    with pytest.raises(StorageError, match="a value is out of range"):
        documents.parse(content, Run, Path("result.json"))


def test_a_hash_may_not_end_in_a_line_break():
    run = msgspec.structs.replace(fake_run([5]), outputs=(Output(1, "a" * 64 + "\n", False, None),))
    with pytest.raises(AssertionError, match="sha256"):
        documents.encode(run)
