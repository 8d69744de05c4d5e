import json

import pytest

from csperf.cli.write_schemas import schema_files
from csperf.model.errors import StorageError
from csperf.model.run_record import Run
from csperf.report.html.page import render
from csperf.store import documents
from csperf.store.user_text import read_json
from csperf.workflows.saved.loading import load
from csperf.workflows.verify.folders import verify

from support import FIXTURES, ROOT
from support.cli import validator
from support.fakes import fake_run

RELEASED = sorted(path.parent for path in FIXTURES.glob("format-*/*/SHA256SUMS"))


def test_the_schemas_are_those_of_the_records():
    published = {path.name: path.read_bytes() for path in (ROOT / "schemas").iterdir()}
    assert published == schema_files(), "run `make schemas`"


@pytest.mark.parametrize("name", documents.SCHEMA_NAMES.values())
def test_each_schema_is_valid(name):
    validator(name).check_schema(validator(name).schema)
    assert "schema_version" in validator(name).schema["required"]


def test_every_key_of_the_summary_is_required():
    schema = validator("timing_summary").schema
    # Released folders lack these, and must still validate. They are always written.
    added = {"function", "answer", "throughput", "benchmarks"}
    assert set(schema["required"]) == set(schema["properties"]) - added


def test_an_invalid_document_is_never_written():
    with pytest.raises(AssertionError, match="wall_time_ms"):
        documents.encode(fake_run([-1]))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[:-20], "damaged"),
        (lambda text: text.replace('"schema_version": 1', '"schema_version": 99'), "upgrade"),
        (lambda text: text.replace("5.0", '"5"'), r"launches\[0\].wall_time_ms"),
        (lambda text: json.dumps([1]), "schema"),
    ],
)
def test_reading_names_what_is_wrong(tmp_path, damage, message):
    file = tmp_path / "run.json"
    file.write_text(damage(documents.encode(fake_run([5])).decode()))
    with pytest.raises(StorageError, match=message):
        documents.read(file, Run)


def test_each_format_version_has_fixtures():
    assert {folder.parent.name for folder in RELEASED} == {"format-1"}


@pytest.mark.parametrize("folder", RELEASED, ids=lambda folder: folder.name)
def test_a_released_folder_opens_whole(folder):
    assert verify(folder) == []
    loaded = load(folder, with_findings=True)
    assert all(saved.summary.trial_wall_time_ms for saved in loaded.runs)
    if loaded.profile:
        shown = loaded.profile.device.name
    elif loaded.offload:
        shown = f"line {loaded.offload.regions[0].line}"
    else:
        shown = loaded.runs[0].run.plan.name
    assert shown in render([loaded])


def test_json_with_a_pasted_quotation_mark_names_it(tmp_path):
    (tmp_path / "a.json").write_text('{\n"source": \u201ca.c\u201d}', encoding="utf-8")
    with pytest.raises(StorageError, match=r"line 2, column 11 .*left double quotation mark"):
        read_json(tmp_path / "a.json", 100)
