"""Fortran and Rust sources go through every step that C's do."""

import subprocess

import pytest

from support.cli import ONCE, load

FORTRAN = {
    "main.f90": """program main
  use grid
  include 'factor.inc'
  interface
    integer(4) function one() bind(c)
    end function
  end interface
  integer, external :: twice
  print '(i0)', twice(cells * factor) + one()
end
""",
    "grid.f90": "module grid\n  integer, parameter :: cells = CELLS_GIVEN\nend module\n",
    "inc/factor.inc": "integer, parameter :: factor = 10\n",
    "twice.f": "C Fixed\n      INTEGER FUNCTION TWICE(N)\n      TWICE = 2\n     &*N\n      END\n",
    "one.c": "int one(void) { return 1; }\n",
}
RUST = {
    "main.rs": 'mod part;\nfn main() { println!("{}{}", part::text(), env!("N")); }\n',
    "part.rs": """#[cfg(N = "1")]
pub fn text() -> &'static str { include_str!("word.txt") }
#[cfg(not(N = "1"))]
pub fn text() -> &'static str { option_env!("WORD").unwrap_or("other") }
""",
    "word.txt": "first",
}


def write(csperf, files):
    for name, text in files.items():
        csperf.write(name, text)


def printed(folder):
    return (folder / "logs/stdout.log").read_text().split()[0]


def variant_folders(done):
    return [done.folder / variant["folder"] for variant in done.comparison["variants"]]


@pytest.mark.needs("gfortran")
def test_fortran_is_varied_relinked_saved_and_rerun(csperf):
    write(csperf, FORTRAN)
    done = csperf(
        *("compare", "main.f90 one.c twice.f grid.f90", "--vary", "define.CELLS_GIVEN=1,2"),
        *("--compiler-flag=-Iinc", "--warmup", "0", "--repeat", "2", "--layouts", "2"),
    )
    first, second = variant_folders(done)
    assert (printed(first), printed(second)) == ("21", "41")
    assert done.pair["layouts"]["count"] == 2
    assert load(second / "run.json")["input_type"] == "fortran"
    assert not list(csperf.directory.glob("*.mod"))
    for name in FORTRAN:
        (csperf.directory / name).unlink()
    assert printed(csperf("rerun", second, "--repeat", "1").folder) == "41"


@pytest.mark.needs("gfortran")
def test_a_module_of_another_build_never_takes_the_place_of_the_new_one(csperf):
    write(csperf, {"grid.f90": FORTRAN["grid.f90"], "main.f90": "use grid\nprint *, cells\nend"})
    by_hand = ["gfortran", "-cpp", "-DCELLS_GIVEN=1", "-fsyntax-only", "grid.f90"]
    subprocess.run(by_hand, cwd=csperf.directory, check=True)
    arguments = ("main.f90 grid.f90", "--vary", "define.CELLS_GIVEN=1,2", "--build-only")
    done = csperf("compare", *arguments, code=1)
    assert [it["status"] for it in done.comparison["variants"]] == ["built", "build_failed"]
    assert "grid.mod is left from a build" in done.stderr


@pytest.mark.needs("rustc")
def test_rust_is_varied_relinked_saved_and_rerun(csperf):
    write(csperf, RUST)
    rounds = ("--warmup", "0", "--repeat", "2", "--layouts", "2")
    done = csperf("compare", "main.rs", "--vary", "define.N=1,2", *rounds)
    first, second = variant_folders(done)
    assert (printed(first), printed(second)) == ("first1", "other2")
    assert done.pair["layouts"]["count"] == 2
    assert str(csperf.directory) not in (first / "build/layouts.log").read_text()
    assert (first / "build/main.ll").exists()
    for name in RUST:
        (csperf.directory / name).unlink()
    assert printed(csperf("rerun", first, "--repeat", "1").folder) == "first1"


@pytest.mark.needs("gfortran", "rustc")
def test_the_cache_sees_an_included_file_and_a_variable_that_rustc_reads(csperf):
    files = {"a.f90": "include 'n.inc'\nend\n", "n.inc": "print *, 1\n"}
    write(csperf, RUST | files)
    suite = """
        [defaults]
        warmup = 0
        repeat = 1
        [[benchmark]]
        name = "fortran"
        sources = ["a.f90"]
        [[benchmark]]
        name = "rust"
        sources = ["main.rs"]
        compiler_flags = ["-DN=2"]
    """
    csperf.write("suite.toml", suite)

    def outputs(**env):
        folder = csperf("suite", "suite.toml", env=env).folder
        runs = sorted(folder.rglob("run.json"), key=lambda run: load(run)["plan"]["name"])
        assert all(load(run)["build"]["cached"] for run in runs)
        return [printed(run.parent) for run in runs]

    assert outputs() == ["1", "other2"]
    csperf.write("n.inc", "print *, 2\n")
    assert outputs(WORD="new") == ["2", "new2"]


@pytest.mark.needs("gcc")
def test_a_directive_in_a_header_is_warned_of(csperf):
    csperf.write("loop.h", "static void f(void) {\n#pragma omp parallel\n;}\n")
    source = csperf.write("a.c", '#include "loop.h"\nint main(void) { f(); }\n')
    done = csperf("run", source, "--compiler", "gcc", "--compiler-flag=-w", *ONCE)
    assert "openmp_not_enabled" in done.warnings
    assert "loop.h:2 has an OpenMP directive" in done.stderr
