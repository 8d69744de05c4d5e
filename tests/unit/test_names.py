"""No two rows of a table read alike, at any width."""

import random

import pytest

from csperf.model.comparison import Difference
from csperf.model.summary import Phase
from csperf.model.trace import KernelTotal
from csperf.report.comparison_summary import difference_table
from csperf.report.kernel_tables import kernel_table, phase_table
from csperf.report.layout import columns, shown_length, unstyled
from csperf.report.names import named_table, shorten

MATRIX = [f"compiler={c} flags={o} -march=native" for c in ("gcc", "clang") for o in ("-O2", "-O3")]
PIECES = (
    *("compiler=", "gcc", "clang", "-O2", "-O3", "-march=native", "src/linear-algebra/", "a", "1"),
    *("2", " ", " ", "  ", "=", "/", "_", "::", "<int>", "(x)", " #2", "…", "*", "\n", "\\n"),
    *("行列", "x" * 40, "\x1b[31m"),
)


def similar_names(rng):
    """Edits of one name, so that they share much."""
    stem, names = rng.choices(PIECES, k=rng.randint(1, 14)), set()
    for _ in range(rng.randint(1, 9)):
        own, at = list(stem), rng.randrange(len(stem))
        own[at : at + rng.randint(0, 2)] = rng.choices(PIECES, k=rng.randint(0, 2))
        names.add("".join(own))
    return sorted(names)


def plain(texts):
    return unstyled("\n".join(texts)).split("\n")


@pytest.mark.parametrize(
    ("width", "first", "shared"),
    [
        (60, MATRIX[0], ""),
        (24, "compiler=gcc flags=-O2", "* -march=native"),
        (12, "gcc -O2", "compiler=* flags=* -march=native"),
    ],
)
def test_names_lose_only_as_much_as_they_must(width, first, shared):
    short = shorten(MATRIX, width)
    assert (short.of[MATRIX[0]], short.shared) == (first, shared)


def test_a_name_that_is_all_shared_keeps_a_word():
    names = ["utilities/polybench.c blas/gemm.c at main", "utilities/polybench.c blas/gemm.c"]
    assert list(shorten(names, 20).of.values()) == ["blas/gemm.c at main", "blas/gemm.c"]


def test_a_value_that_moves_between_axes_is_not_shared():
    short = shorten(["rows=1 columns=2", "rows=2 columns=1"], 8)
    assert (list(short.of.values()), short.shared) == (["1 2", "2 1"], "rows=* columns=*")


def test_a_remark_in_brackets_is_not_dropped_like_a_signature():
    names = [f"gemm: compiler={cc} flags=-O2 -march=native" for cc in ("gcc", "clang")]
    short = shorten(["bench", *names, *(f"{name} (code_size)" for name in names)], 44).of
    assert len({text.strip() for text in short.values()}) == 5
    assert all("code_size" in short[f"{name} (code_size)"] for name in names)


def test_any_names_fit_and_stay_apart():
    rng = random.Random(17)
    for _ in range(600):
        names, width = similar_names(rng), rng.choice((12, 19, 24, 40, 150))
        short = shorten(names, width, are_symbols=rng.random() < 0.3).of
        assert len({" ".join(text.split()) for text in short.values()}) == len(names), names
        assert all(shown_length(it) <= width and it.isprintable() for it in short.values()), names


@pytest.mark.parametrize("width", [40, 80, 200])
def test_any_table_fits_and_its_rows_stay_apart(width, monkeypatch):
    monkeypatch.setenv("COLUMNS", str(width))
    rng = random.Random(width)
    for _ in range(60):
        names = similar_names(rng)
        verdict = rng.choice(("same", "inconclusive", "with a different answer"))
        rows = [[name, "12.34 ms", "1.000", "0.900 - 1.100", verdict] for name in names]
        kernels = [KernelTotal(name=name, launches=1000, total_ms=1) for name in names[:8]]
        phases = [
            Phase(name=name, count=1, total_ms=1, share=0.5, max_speedup=2, kernels=())
            for name in names[:8]
        ]
        for texts, count in (
            (named_table([["time", "median", "ratio", "interval", "verdict"], *rows]), len(rows)),
            (kernel_table(kernels, "device"), len(kernels)),
            (phase_table(phases), len(phases)),
        ):
            shown = texts[1 : count + 1]
            assert len({" ".join(unstyled(text).split()) for text in shown}) == count, names
            assert max(map(shown_length, plain(texts[: count + 1]))) <= width, names


def test_what_is_left_out_is_said_once(monkeypatch):
    monkeypatch.setenv("COLUMNS", "40")
    text = " ".join(plain(named_table([["", "median"], *([name, "1.000 ms"] for name in MATRIX)])))
    assert text.count("-march=native") == 1


def test_two_long_values_show_where_they_differ(monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    before, after = (f"-march=native -funroll-loops -fno-math-errno -O{n} -g" for n in "23")
    _, row = plain(difference_table([Difference("flags", "flags", before, after)]))
    assert row.split() == ["flags", "…", "-O2", "…", "-O3"]


@pytest.mark.parametrize(("given", "width"), [("", 80), ("0", 80), ("wide", 80), ("5", 32)])
def test_a_pipe_has_80_columns_unless_told_otherwise(given, width, monkeypatch, capsys):
    monkeypatch.setenv("COLUMNS", given)
    assert columns() == width
