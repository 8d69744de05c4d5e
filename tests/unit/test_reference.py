"""A kernel's reference, and the check of its read-backs. NumPy plays the kernel."""

import io
import os
import re

import numpy as np
import pytest

from csperf.analysis.answers.readbacks import expected_readback, in_type, sha256_of, weakness
from csperf.analysis.paired_test import PairedTest
from csperf.analysis.variant_samples import samples_of
from csperf.function_worker.channel import RefusalError
from csperf.function_worker.reference import ReferenceCall
from csperf.model.errors import MissingError, ReferenceFailedError, WrongAnswerError
from csperf.model.launch import Readback
from csperf.model.metrics import HOST_TIME
from csperf.model.plan import Plan
from csperf.model.progress import Display
from csperf.model.record import Notice
from csperf.model.reference import Reference
from csperf.store.folder import Folder
from csperf.targets.job import Job, WorkDirs
from csperf.targets.kernel import reference as reference_module
from csperf.targets.kernel.answer_check import ReadbackCheck
from csperf.targets.kernel.expected import ExpectedAnswers
from csperf.targets.kernel.fills import poison
from csperf.targets.kernel.given import KernelInputs, macros_of

from support.fakes import fake_kernel_setup, fake_run

ARGUMENTS = ("buffer:float:read:64:random=0", "buffer:float:write:64:0", "scalar:int:8")
X = KernelInputs(fake_kernel_setup(ARGUMENTS), ".").data[0]
ABOVE_HALF = np.where(X > 0.5, X, 0)


@pytest.fixture
def begin(tmp_path):
    def begun(source, setup=None, shared=None, flags=(), timeout_s=None, env=(), **tolerances):
        reference = source and Reference(source=source, **tolerances)
        settings = {"compiler_flags": flags, "timeout_s": timeout_s, "env": dict(env)}
        plan = Plan("k", "opencl", reference=reference, **settings)
        job = Job(plan, Folder(tmp_path, "k"), Display(), WorkDirs(base=str(tmp_path)))
        job.output.expected_answers = shared
        check = ReadbackCheck(job)
        check.begin(setup or fake_kernel_setup(ARGUMENTS))
        return job, check

    return begun


@pytest.fixture
def stored(tmp_path):
    def store(values):
        np.save(tmp_path / "y.npy", values)
        return "y.npy"

    return store


def launch(check, kernel):
    """`kernel` changes the output in place."""

    def launched(y):
        kernel(y)
        np.save(file := io.BytesIO(), y)
        return [Readback(1, sha256_of(y), None, 0)], lambda: {1: file.getvalue()}

    check.after_launch(*launched(np.zeros_like(X)), lambda: launched(poison(np.zeros_like(X))))


def writes(values):
    return lambda y: np.copyto(y, values)


def skips_zeros(y):
    np.copyto(y, X, where=X > 0.5)


def test_rounding_passes_and_a_later_wrong_launch_does_not(begin, stored):
    job, check = begin(stored(X.reshape(8, 8).astype(float) * 3))
    launch(check, writes(np.nextafter(X * 3, 9)))
    assert job.findings.answer.outcome == "match"
    assert "64 values as y.npy gives them, in every launch, floats" in job.findings.answer.detail
    with pytest.raises(WrongAnswerError, match=r"argument 1 \(y\) in launch 2: element \[1, 2\]"):
        launch(check, writes(X * 3 + (np.arange(64) == 10) * 1e-3))
    assert job.findings.answer.outcome == "mismatch"


def test_a_kernel_that_writes_nothing_is_told_so(begin, stored):
    with pytest.raises(WrongAnswerError, match="which the kernel left as it was"):
        launch(begin(stored(X))[1], lambda y: None)


def test_an_unwritten_part_fails_though_the_fill_is_right(begin, stored):
    count, first = (X <= 0.5).sum(), np.argmax(X <= 0.5)
    with pytest.raises(WrongAnswerError, match=rf"{count} of the 64 .* from element \[{first}\]"):
        launch(begin(stored(ABOVE_HALF))[1], skips_zeros)


def test_the_first_kernel_stands_in_for_a_reference(begin):
    shared = ExpectedAnswers(from_first=True)
    launch(begin(None, shared=shared)[1], writes(ABOVE_HALF))
    for kernel in (skips_zeros, writes(X)):
        with pytest.raises(WrongAnswerError):
            launch(begin(None, shared=shared)[1], kernel)


def test_others_may_rely_on_the_fill_if_the_first_does(begin):
    shared = ExpectedAnswers(from_first=True)
    for _ in range(2):
        job, check = begin(None, shared=shared)
        launch(check, skips_zeros)
        assert job.findings.answer.outcome == "match"


def test_a_first_answer_of_zeros_checks_nothing(begin):
    job, check = begin(None, shared=ExpectedAnswers(from_first=True))
    launch(check, writes(0))
    assert job.findings.answer.outcome == "unchecked"


def test_constant_inputs_are_named_in_the_claim(begin, stored):
    job, check = begin(stored(X), fake_kernel_setup(("buffer:float:read:64:2", *ARGUMENTS[1:])))
    launch(check, writes(X))
    assert "a wrong index would pass" in job.findings.answer.caveat
    assert job.findings.answer.detail.endswith(job.findings.answer.caveat)


@pytest.mark.parametrize(
    ("expected", "before", "tolerances", "reason"),
    [
        (X, X, (None, None), "writes nothing would pass"),
        (X * 0, X, (None, None), "would pass zeros or undefined"),
        (X * np.nan, X, (None, None), "would pass zeros or undefined"),
        (X, X * 0 + 9, (None, 1), "would pass zeros for y"),
        (X, X * 0 + 9, (2, None), "would pass zeros for y"),
        (np.nextafter(X, 9), X, (None, None), "leaves y untouched would pass"),
    ],
)
def test_a_check_that_cannot_fail_is_no_check(expected, before, tolerances, reason):
    readback = expected_readback("y", expected, [X], *tolerances)
    assert reason in weakness([readback], [before], "reference")


def test_a_cleared_buffer_beside_a_result_is_checked():
    both = [expected_readback("y", values, [X], None, None) for values in (X * 0, X)]
    assert weakness(both, [X, X * 0], "reference") is None


def test_whole_numbers_are_exact_whatever_the_tolerance():
    whole = np.arange(64) + 2**60
    compared = expected_readback("y", whole, [], 0.1, 9).compared_with(whole + (whole == 2**60 + 5))
    assert compared.mismatch.text.startswith("element [5] is")


def test_a_product_passes_in_single_precision_and_not_in_half():
    a, b = np.random.RandomState(0).random_sample((2, 256, 256)).astype("f")
    exact = in_type(a.astype(float) @ b, a.dtype)
    expected = expected_readback("c", exact, [a.ravel(), b.ravel()], None, None)
    one_by_one = sum(np.outer(column, row) for column, row in zip(a.T, b, strict=True))
    assert not expected.compared_with(one_by_one.ravel()).mismatch
    assert expected.compared_with(a.astype("e").astype("f") @ b.astype("e").astype("f")).mismatch


def test_complex_numbers_fill_pairs_of_floats():
    assert in_type(np.array([1 + 2j, 3j]), X.dtype).ravel().tolist() == [1, 2, 0, 3]


@pytest.mark.parametrize("value", [0.5, -1, 256, np.nan])
def test_a_whole_number_must_fit_its_buffer(value):
    with pytest.raises(ValueError, match="which is no uint8"):
        in_type(np.array([1, value]), np.dtype("uint8"))


def test_a_wrong_answer_outranks_the_baseline_that_it_left_unmeasured():
    skipped, wrong = (
        samples_of(code, fake_run([], status="failed", error=Notice(code, "")))
        for code in ("skipped", "wrong_answer")
    )
    assert PairedTest(skipped, wrong, HOST_TIME).ratio(0.95)[0] == "mismatch"


def called(function, names=("x", "y", "n"), **macros):
    """The arguments are 10, 11 and 12, and the second is only written."""
    arguments = [
        {"position": at, "name": name, "is_output": at == 1, "dtype": "i8", "shape": [], "blob": at}
        for at, name in enumerate(names)
    ]
    request = {"title": "f", "arguments": arguments, "readbacks": [1], "macros": macros}
    return ReferenceCall(function, request, [np.int64(10 + at).tobytes() for at in range(3)])()[0]


def test_arguments_go_by_name_or_else_in_order():
    assert called(lambda n, x: [n, x]) == [12, 10]
    assert called(lambda p, q, r: [p, q, r]) == called(lambda *every: list(every)) == [10, 11, 12]
    assert called(lambda p, q: [p, q]) == called(lambda x, n: [x, n], [None] * 3) == [10, 12]
    assert called(lambda p, size, q, *, k=1: [p, size, q, k], size=5, k=6) == [10, 5, 12, 6]
    assert called(max) == 12
    with pytest.raises(RefusalError, match=r"nothing fills s of f; .*\(x, y, n\)"):
        called(lambda p, q, r, s: 0)


def test_a_reference_runs_elsewhere_and_once_for_equal_inputs(begin, tmp_path):
    (tmp_path / "r.py").write_text(
        "import os\n"
        "def f(x, y, SCALE=1):\n"
        "    print(os.getpid(), file=open('calls', 'a'))\n"
        "    y[:] = x * SCALE\n"
    )
    shared = ExpectedAnswers()
    for flags, scale in ((["-DTILE=1"], 1), (["-DTILE=2"], 1), (["-D SCALE=2.5f"], 2.5)):
        launch(begin("r.py:f", shared=shared, flags=flags)[1], writes(X * scale))
    first, second = map(int, (tmp_path / "calls").read_text().split())
    assert len({first, second, os.getpid()}) == 3


def test_a_reference_is_called_again_for_another_environment(begin, tmp_path):
    (tmp_path / "r.py").write_text("import os\ndef f(x): return x * int(os.environ['F'])")
    shared = ExpectedAnswers()
    launch(begin("r.py:f", shared=shared, env={"F": "2"})[1], writes(X * 2))
    with pytest.raises(WrongAnswerError):
        launch(begin("r.py:f", shared=shared, env={"F": "3"})[1], writes(X * 2))


def test_a_references_arguments_take_a_macro_as_one_value(tmp_path):
    (tmp_path / "r.py").write_text("kernel_args = ['local:{T}:{N}*N']")
    flags = ("-DN=4+4", "-DT=int")
    plan = Plan("k", "opencl", reference=Reference(source="r.py:f"), compiler_flags=flags)
    job = Job(plan, Folder(tmp_path, "k"), Display(), WorkDirs(base=str(tmp_path)))
    assert ReadbackCheck(job).kernel_arguments() == ["local:int:(8)*(8)"]


def test_a_macro_has_the_whole_value_that_the_compiler_gets():
    flags = ("-DA=1 -D B -cl-mad-enable", "-D", "C=4 - 1", "-DF(x)=x", "-DG=", "-DH=2", "-UH")
    expected = {"A": "1", "B": "1", "C": "4 - 1", "G": ""}
    assert macros_of(Plan("k", "opencl", compiler_flags=flags)) == expected


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("1 / 0", r"r.py:f, given the kernel's arguments 0, raised ZeroDivisionError.*line 3"),
        ("time.sleep(60)", r"r.py:f was stopped at the limit of 0.3 s; raise --timeout"),
        ("os.abort()", r"r.py:f was killed by SIGABRT"),
        ("None", r"returns nothing and changes no buffer"),
        ("x, x", r"gives 2 arrays for 1 read-back \(argument 1 \(y\)\)"),
        ("'text'", r"is 'text', and not an array"),
    ],
)
def test_a_faulty_reference_gets_one_message(begin, tmp_path, monkeypatch, body, message):
    monkeypatch.setattr(reference_module, "MIN_REFERENCE_TIMEOUT_S", 0)
    (tmp_path / "r.py").write_text(f"import os, time\ndef f(x):\n    return {body}\n")
    with pytest.raises(ReferenceFailedError, match=re.compile(message, re.DOTALL)):
        begin("r.py:f", timeout_s=0.3 if "sleep" in body else None)


def test_files_of_arrays(begin, stored, tmp_path):
    two = fake_kernel_setup(("buffer:float:readwrite:64:random=0", *ARGUMENTS[1:]), (0, 1))
    wanted = [sha256_of(X * 2), sha256_of(X)]
    for by_order, by_name in (((X * 2, X), {}), ((), {"y": X, "x": X * 2})):
        np.savez(tmp_path / "two.npz", *by_order, **by_name)
        folder = begin("two.npz", two)[0].folder.path
        saved = (np.load(folder / f"readback/expected-{at}.npy") for at in (0, 1))
        assert list(map(sha256_of, saved)) == wanted
    np.savez(tmp_path / "two.npz", p=X, q=X)
    (tmp_path / "text.npy").write_text("no array")
    for source, setup, message in (
        ("two.npz", two, "are named p, q"),
        ("text.npy", None, "holds no arrays"),
        (stored(X[:5]), None, r"has the shape \(5,\), and the buffer \(64,\)"),
    ):
        with pytest.raises(ReferenceFailedError, match=message):
            begin(source, setup)
    with pytest.raises(MissingError):
        begin("absent.npy")
