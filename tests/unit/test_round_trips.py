"""Seeded properties of the readers and writers."""

import contextlib
import csv
import io
import json

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from csperf.compat.configs import Manifest, read_config
from csperf.compat.expressions import evaluate
from csperf.model.errors import StorageError
from csperf.model.plan import StoredPlan
from csperf.model.run_record import Run
from csperf.report.csv_text import csv_text
from csperf.report.markdown import markdown_table
from csperf.report.run_summary import run_summary
from csperf.store import documents
from csperf.workflows.saved.loading import load

from support.fakes import fake_run
from support.foreign import hyperfine_2, old_csperf

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=4),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=3), inner, max_size=2)
    ),
    max_leaves=3,
)
GOOGLE = {
    "context": {},
    "benchmarks": [{"name": "a", "real_time": 1.0, "cpu_time": 1.0, "time_unit": "us"}],
}
RUN = fake_run([1])


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    return tmp_path_factory.mktemp("properties") / "file.json"


def changed_somewhere(data, content):
    if not isinstance(content, dict | list) or not content or data.draw(st.integers(0, 5)) == 0:
        return data.draw(VALUES)
    copy = content.copy()
    key = data.draw(
        st.sampled_from(list(content) if isinstance(content, dict) else range(len(content)))
    )
    copy[key] = changed_somewhere(data, content[key])
    return copy


@given(
    st.data(),
    st.sampled_from(
        [old_csperf([1, 2]), hyperfine_2(a=[1, 2]), GOOGLE, json.loads(documents.encode(RUN))]
    ),
)
def test_a_damaged_result_is_shown_or_refused(file, data, content):
    file.write_text(json.dumps(changed_somewhere(data, content)))
    with contextlib.suppress(StorageError):
        assert all(run_summary(saved) for saved in load(file).runs)


@given(st.data(), st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-be"]))
def test_a_manifest_reads_the_same_in_any_encoding(file, data, encoding):
    def read(text, encoding):
        file.write_bytes(text.encode(encoding))
        with contextlib.suppress(StorageError):
            return read_config(file, Manifest, lambda warning: None)

    content = changed_somewhere(data, {"source": "é.c", "repeat_runs": 3, "program_args": ["a"]})
    text = json.dumps(content, indent=1, ensure_ascii=False)
    assert read(text.replace("\n", "\r\n"), encoding) == read(text, "utf-8")


@given(st.text(), st.lists(st.floats(0, 1e9), max_size=5))
def test_a_run_survives_being_stored(file, name, times):
    launches = tuple(msgspec.structs.replace(RUN.launches[0], wall_time_ms=time) for time in times)
    run = msgspec.structs.replace(
        RUN, plan=StoredPlan(name=name, backend="cpu"), status="interrupted", launches=launches
    )
    file.write_bytes(documents.encode(run))
    assert documents.read(file, Run) == run


@given(st.text())
def test_any_text_is_one_harmless_cell(text):
    ((cell, last),) = csv.reader(io.StringIO(csv_text([[text, 1]]), newline=""))
    assert (cell.lstrip(" ").startswith(("=", "+", "-", "@")), last) == (False, "1")
    (*_, row) = markdown_table(["a"], [[text]], left=1)
    assert (row.count("|"), "\n" in row, "<" in row) == (2, False, False)


@given(st.text("ab01 +-*/%()<=.e", max_size=14) | st.text(max_size=6))
def test_an_expression_gives_a_number_or_a_reason(expression):
    with contextlib.suppress(ValueError):
        assert isinstance(evaluate(expression, {"a": 2, "b": 0}), float)


@pytest.mark.parametrize(
    "expression", ["2 ** 99", "a.real", "[a]", "f(a)", "'s'", "a if a else a", "1e999"]
)
def test_only_arithmetic_is_worked_out(expression):
    with pytest.raises(ValueError, match=r"unsupported|finite"):
        evaluate(expression, {"a": 1})
