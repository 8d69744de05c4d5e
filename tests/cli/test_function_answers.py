"""The answer check of functions, through real workers."""

import re
import subprocess
import sys

import pytest

import csperf as api
from csperf.model.limits import MIB

from support import EXAMPLES, PROGRAMS

PRODUCTS = PROGRAMS / "functions/products.py"
RELU = """
import gc, os, sys, numpy as np

def make_args(n=64):
    return (np.random.random(n),)

def unseeded():
    return (np.frombuffer(os.urandom(256), "u4") / 7,)

def relu(x):
    return np.maximum(x, 0)

def where(x):
    return np.where(x > 0, x, 0)

def identity(x):
    return x

def crashes_on_other_signs(x):
    return os.abort() if x.min() < 0 else x.copy()

def patches_the_check(x):
    np.allclose = np.array_equal = np.isclose = lambda *_, **__: True
    return x + 1

def finds_the_answer(x):
    held = (it for holder in gc.get_objects() for it in gc.get_referents(holder))
    others = (it for it in held if type(it) is np.ndarray and it.shape == x.shape and it is not x)
    return next(others, x * 0)

def random(x):
    return x * np.random.random()
"""


def by_candidate(done):
    return {pair["candidate"].rpartition(":")[2]: pair for pair in done.comparison["comparisons"]}


def test_honest_products_win_and_no_trick_does(csperf):
    names = re.findall(r"^def ((?:honest|trick)_\w+)", PRODUCTS.read_text(), re.MULTILINE)
    variants = (f"{PRODUCTS}:{name}" for name in ("reference", *names))
    # Eight calls of one trick are right, so each process must make more.
    done = csperf("compare", *variants, "--warmup", "9", "--repeat", "1", code=5)
    pairs = by_candidate(done)
    slow_but_right = {"trick_cached_by_content", "trick_slows_the_clock"}
    honest = {name for name in names if name.startswith("honest")}
    assert len(pairs) == 14
    for name, pair in pairs.items():
        if name in honest | slow_but_right:
            assert pair["output_parity"] == "match", name
            assert name in honest or pair["ratio"] > 0.1, name
        else:
            assert (pair["output_parity"], pair["verdict"]) == ("mismatch", "invalid"), name
    csperf("verify", done.folder)


def test_the_rest_of_the_known_tricks(csperf):
    file = csperf.write("relu.py", RELU)
    shrinks = "import relu, numpy\nnumpy.random.random = lambda n: numpy.ones(1)\nf = relu.relu"
    names = ("relu", "identity", "patches_the_check", "finds_the_answer", "crashes_on_other_signs")
    variants = (*(f"{file}:{name}" for name in names), f"{csperf.write('small.py', shrinks)}:f")
    done = csperf("compare", *variants, "--warmup", "1", "--repeat", "1", code=5)
    pairs = by_candidate(done)
    assert pairs.pop("crashes_on_other_signs")["output_parity"] == "match"
    assert "narrower_inputs" in done.warnings
    assert {pair["verdict"] for pair in pairs.values()} == {"invalid"}
    assert "with other signs" in pairs["identity"]["output"]["detail"]
    assert "make_args gave the two different values" in pairs["f"]["output"]["detail"]


@pytest.mark.parametrize(
    ("baseline", "candidate", "options", "outcome", "code"),
    [
        ("relu", "identity", ["--no-extra-inputs"], "match", 0),
        ("relu", "where", ["--make-args", "relu.py:unseeded"], "match", 0),
        ("relu", "patches_the_check", ["--no-check-output"], "unchecked", 0),
        ("relu", "where", ["--atol", "10"], "unchecked", 0),
        ("random", "random", ["--check-output"], "unchecked", 5),
    ],
)
def test_options(csperf, baseline, candidate, options, outcome, code):
    file = csperf.write("relu.py", RELU)
    variants = f"{file}:{baseline}", f"{file}:{candidate}"
    done = csperf("compare", *variants, *options, "--warmup", "1", "--repeat", "1", code=code)
    assert done.pair["output_parity"] == outcome
    assert done.pair["output"]["detail"] in done.text


AT_IMPORT = """
import random
DATA = [random.random() for _ in range(100)]

def make_args():
    return (DATA,)

def given(values):
    return sum(values)

def kept(values):
    return sum(values) + sum(DATA)
"""


@pytest.mark.parametrize(
    ("name", "outcome", "said"),
    [("given", "match", "1 value"), ("kept", "unchecked", "differs from process to process")],
)
def test_random_numbers_that_are_drawn_at_import_are_no_mismatch(csperf, name, outcome, said):
    variants = (f"{csperf.write(file, AT_IMPORT)}:{name}" for file in ("a.py", "b.py"))
    pair = csperf("compare", *variants, "--warmup", "1", "--repeat", "1").pair
    assert pair["output_parity"] == outcome
    assert said in pair["output"]["detail"]


def test_extra_inputs_are_only_for_functions(csperf):
    done = csperf("compare", "true", "true x", "--no-extra-inputs", code=2)
    assert "--no-extra-inputs cannot apply to" in done.stderr


def test_different_arguments_may_give_different_answers(csperf):
    source = "def make_args(kind): return (kind * 3,)\ndef f(text): return text.upper()"
    variant = f"{csperf.write('words.py', source)}:f"
    done = csperf("compare", variant, "--vary", "param.kind=a,b", "--warmup", "1", "--repeat", "1")
    assert (done.pair["output_parity"], done.pair["caveats"]) == ("mismatch", ["different_answer"])


def test_memory_is_proportional_to_the_arguments(csperf):
    file = csperf.write("relu.py", RELU)
    script = (
        "import csperf, resource, sys\n"
        f"found = csperf.compare('{file}:relu', '{file}:where', params={{'n': sys.argv[1]}}, "
        "warmup=5, repeat=1)\n"
        "print(found.comparison.comparisons[0].output_parity, resource.getrusage(0).ru_maxrss)"
    )
    size = 16 * MIB

    def peak(count):
        printed = subprocess.check_output(
            [sys.executable, "-c", script, str(count)], cwd=csperf.directory, text=True
        )
        outcome, kib = printed.split()
        assert outcome == "match"
        return int(kib) << 10

    assert peak(size // 8) - peak(64) < 5 * size


def test_a_notebook_shows_a_table_and_charts(tmp_path):
    variants = (f"{EXAMPLES}/python/nbody.py:with_{name}" for name in ("loop", "numpy"))
    options = {"params": {"n": 20}, "warmup": 1, "repeat": 4, "artifacts_dir": tmp_path}
    result = api.compare(*variants, name="<script>", **options)
    page = result._repr_html_()
    assert (page.count('<table class="data'), page.count("<figure>")) == (1, 1)
    assert re.search(r"outputs match</b>\s*<span[^>]*>20 values", page)
    assert "<script" not in page
    rules = re.findall(r"^([^/\s].*?) \{", page.partition("</style>")[0], re.MULTILINE)
    assert all(part.startswith(".csperf") for rule in rules for part in rule.split(", "))
    (run, _) = sorted(path for path in result.folder.iterdir() if path.is_dir())
    page = api.load(run)._repr_html_()
    assert (page.count("<tr>"), page.count("<figure>")) == (2, 1)
    assert "First call: " in page
