"""The recipes of Fortran and Rust, and what csperf reads from sources and compilers' messages."""

import subprocess
from pathlib import Path

import pytest

from csperf.build.code_size import code_size
from csperf.build.fortran_sources import build_order, read_source
from csperf.build.openmp_pragmas import ignored_pragmas
from csperf.build.profile_faults import profile_fault
from csperf.build.setup_output import check_setup, require_uninstrumented
from csperf.build.sources import language_recipe
from csperf.model.errors import BuildError, MissingError
from csperf.model.plan import Plan
from csperf.targets.script import local_imports


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(files):
        for name, text in files.items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_text(text)

    return write


def recipe(sources, *flags, **settings):
    plan = Plan(name="a", backend="cpu", sources=sources, compiler_flags=flags, **settings)
    return language_recipe(plan, (), ".")


def shell(line):
    done = subprocess.run(line, shell=True, check=True, capture_output=True)
    return done.stdout + done.stderr


def test_fortran_is_built_in_the_order_of_its_modules(write):
    files = {
        "main.f90": "program p; USE :: &\n & Top, only: f\nend",
        "deep.f90": "submodule (top:impl) deep\nend",
        "impl.f90": "submodule (top) impl\ncontains\nmodule procedure f\nend procedure\nend",
        "top.f": "      MODULE TOP ! the top\n      INCLUDE\nC x\n     1 'uses.inc'\n      END",
        "uses.inc": "      use, non_intrinsic :: base\n      use, intrinsic :: iso_c_binding",
        "base.f90": "\ufeffmodule base\n! use top\nend module base",
    }
    write(files)
    found = {name: read_source(name, (), ".") for name in files if name != "uses.inc"}
    order = build_order(found)
    assert order[:2] == ["base.f90", "top.f"]
    assert order.index("impl.f90") < order.index("deep.f90")
    assert (found["top.f"].included, found["top.f"].uses) == (["uses.inc"], {"base.mod"})
    assert found["impl.f90"].defines == {"top@impl.smod"}


@pytest.mark.needs("gfortran")
def test_the_preprocessor_is_not_added_where_it_would_drop_code(write):
    harmless = "print *, '!/*' ! a /* b */\n! /\\\n! art\ncall f('/*')\n"
    for name, text in (
        ("a.f90", f"{harmless}x = 1 ! in/*.dat\nx = 2\n! out/*/"),
        ("a.f90", f"{harmless}! C:\\\nx = 2"),
        ("a.f", "\n\nC /\\\nC art\nC in/*.dat"),
    ):
        write({name: text, name.upper(): text})
        with pytest.raises(BuildError, match=f"comment at {name}:5;"):
            recipe((name,), "-DN=1")
        assert "-cpp" not in recipe((name,)).steps[0].command
        assert "-cpp" in recipe((name,), "-DN=1", "-cpp").steps[0].command
        assert "-cpp" in recipe((name.upper(),), "-DN=1").steps[0].command


@pytest.mark.needs("gfortran", "clang")
def test_fortran_beside_c_gives_each_its_own_compiler_and_flags(write):
    write({"a.f90": "#include NAME\nend", "b.c": "", "c.cpp": ""})
    made = recipe(("b.c", "a.f90", "c.cpp"), "-std=f2008", "-std=c99", "-J", "mods")
    in_c, in_cpp, link = (set(step.command) for step in made.steps if step.purpose == "compile")
    assert {"gcc", "-std=c99"} <= in_c
    assert not {"-std=f2008", "-cpp", "-J"} & (in_c | in_cpp)
    assert {"gfortran", "-std=f2008", "-cpp", "-lstdc++", "-Imods"} <= link
    assert not made.is_cacheable
    assert recipe(("a.f90",), compiler="gcc").compilers[0].command == ("gfortran",)


@pytest.mark.needs("gcc", "rustc")
def test_a_compiler_of_another_language_is_refused(write):
    write({"a.f90": "end", "a.rs": "", "a.c": "", "cc-x": "#!/bin/sh\necho clang version 1"})
    Path("cc-x").chmod(0o755)
    for source, compiler in (("a.f90", "./cc-x"), ("a.rs", "gcc"), ("a.c", "rustc")):
        with pytest.raises(MissingError, match="does not build"):
            recipe((source,), compiler=compiler)


@pytest.mark.needs("gcc", "rustc")
def test_the_default_level_overrides_none_in_the_compilers_command(write):
    write({"a.c": "", "a.rs": ""})
    assert "-O3" not in recipe(("a.c",), compiler="gcc -O1").steps[0].command
    in_rust = recipe(("a.rs",), compiler="rustc -C opt-level=1").steps[0].command
    assert "-Copt-level=3" not in in_rust


@pytest.mark.needs("rustc")
def test_the_usual_flags_are_translated_for_rustc():
    flags = ("-Os", "-march=native", '-DN=a"b', "-DFAST", "-Dwarnings", "-C", "panic=abort")
    made = recipe(("n.body.rs", "x.o"), *flags)
    assert made.steps[0].command[1:-3] == (
        *("--edition=2021", "--crate-name=n_body", "-Copt-level=s", "-Ctarget-cpu=native"),
        *('--cfg=N="a\\"b"', "--cfg=FAST", "-Dwarnings", "-Cpanic=abort", "-Clink-arg=x.o"),
    )
    assert made.environment == (("N", 'a"b'),)
    assert "-Copt-level=3" not in recipe(("a.rs",), "--codegen", "opt-level=1").steps[0].command
    for sources in (("a.rs", "b.rs"), ("a.rs", "b.c")):
        with pytest.raises(BuildError):
            recipe(sources)


@pytest.mark.parametrize(
    ("name", "text", "flags", "line"),
    [
        ("a.c", "int a;\n  #  pragma omp parallel", "-O2", 2),
        ("a.h", '#define P _Pragma("omp parallel")', "", 1),
        ("a.c", "#pragma omp parallel", "-fopenmp", None),
        ("a.c", "#pragma omp parallel", "-fopenmp=libomp", None),
        ("a.cu", "#pragma omp parallel", "-Xcompiler=-Wall,-fopenmp", None),
        ("a.c", "#pragma omp parallel", "-fopenmp -fno-openmp", 1),
        ("a.c", "#pragma omp simd\n#pragma omp for simd", "-fopenmp-simd", 2),
        ("a.c", '/*\n#pragma omp for\n*/ // _Pragma("omp for")\n#pragma ompss', "", None),
        ("a.c", 'char *s = "/*";\n#pragma omp for\n/* */', "", 2),
        ("a.f90", "x = 1\n  !$OMP PARALLEL DO", "", 2),
        ("a.f", "C$OMP PARALLEL", "", 1),
        ("a.f90", "!!$omp parallel\n! !$omp do", "", None),
        ("a.f90", "\ufeff!$omp parallel", "", 1),
        ("a.F90", "#ifdef _OPENMP\n!$omp do\n#endif\n!$omp do", "", 4),
        ("a.c", "# ifdef _OPENMP /* a\n*/\n#if X\n#endif\n#pragma omp for\n#endif", "", None),
        ("a.c", "#if defined(_OPENMP) && \\\n X\n#pragma omp for\n#else\n#pragma omp for", "", 5),
        ("a.c", "#if defined(_OPENMP) || X\n#pragma omp for", "", 2),
        ("a.c", "#ifndef _OPENMP\n#else\n#pragma omp for\n#endif\n#pragma omp for", "", 5),
        ("a.c", "#if _OPENMP >= 201511\n#pragma omp for\n#elif 0\n#pragma omp for", "", None),
        ("a.c", "/*\n#ifdef _OPENMP\n*/\n#ifdef USING_OMP\n#pragma omp for", "", 5),
    ],
)
def test_ignored_openmp_directives_are_found(write, name, text, flags, line):
    write({name: text})
    found = ignored_pragmas([name], flags.split(), ".")
    assert (found and found.message.split()[0]) == (line and f"{name}:{line}")


@pytest.mark.needs("gcc")
def test_a_setup_that_may_lack_its_profile_is_refused(write):
    write({"a.c": "int main(int n, char **v) { return n > 5 ? *v[1] : 0; }"})

    def check(line, **variables):
        return check_setup(line, variables, shell(line), ".")

    use = "gcc -O2 -fprofile-use a.c -o a"
    for line, words in (
        (use, "found no profile"),
        (f"{use} -fno-diagnostics-show-option", "found no profile"),
        (f"{use} -w", "with -w"),
        (f"{use} -Wno-missing-profile", "with -Wno-missing-profile"),
        (f"{use} 2>/dev/null", "leaves no profile"),
    ):
        with pytest.raises(BuildError, match=words):
            check(line)
    with pytest.raises(BuildError, match="with -w"):
        check("true", CFLAGS="-w -fprofile-use")
    with pytest.raises(BuildError, match="with -w"):
        check_setup("make", {}, f"{use} -w\n".encode(), ".")

    shell("gcc -O2 -fprofile-generate a.c -o a && ./a")
    require_uninstrumented(["make"], [Path("a")])
    with pytest.raises(BuildError, match="left a instrumented"):
        require_uninstrumented(["make", "-fprofile-use"], [Path("a")])
    assert check(use) == []
    require_uninstrumented([use], [Path("a")])
    write({"a.c": "int main(void) { return 0; }"})
    with pytest.raises(BuildError, match="does not match"):
        check(f"{use} -Wno-error=coverage-mismatch")


def test_a_setup_is_read_for_ignored_directives(write):
    write({"a.c": "#pragma omp parallel"})
    (warning,) = check_setup("make", {}, b"cc -c a.c\n", ".")
    assert warning.code == "openmp_not_enabled"
    for command, variables, said, count in (
        ("make", {"CFLAGS": "-fopenmp"}, b"cc -fopenmp \\\n -c a.c\n", 0),
        ("make", {"CFLAGS": "-fopenmp"}, b"cc -c a.c\n", 1),
        ("make", {"LDFLAGS": "-fopenmp"}, b"cc -c a.c\ncc -fopenmp a.o -o a\n", 1),
        ("gcc -c a.c && gcc -fopenmp a.o", {}, b"", 1),
        ("$CC $CFLAGS a.c", {"CFLAGS": "-fopenmp"}, b"", 0),
        ("$CC $CFLAGS a.c", {"CFLAGS": "-O2"}, b"", 1),
        ("touch a.c && make -s CC=gcc all", {}, b"", 0),
    ):
        assert len(check_setup(command, variables, said, ".")) == count, (command, said)


def test_a_guarded_directive_counts_once_threads_are_asked_for(write):
    write({"a.c": "#ifdef _OPENMP\n#pragma omp parallel\n#endif", "flags": "-O2 -fopenmp"})
    assert ignored_pragmas(["a.c"], [], ".", ["OMP_NUM_THREADS"]).message.startswith("a.c:2 ")
    assert ignored_pragmas(["a.c"], ["@flags"], ".", ["OMP_NUM_THREADS"]) is None


@pytest.mark.needs("gcc")
def test_each_source_gets_the_profile_that_gcc_named_after_it(write):
    write(dict.fromkeys(("a.c", "x-a.c", "data.c", "o/app-a.gcda", "o/x-a.c.gcda"), ""))
    sources = ("a.c", "lib.a", "x-a.c", "data.c")
    for flags in (["-fprofile-use=o"], ["-fprofile-use", "-fprofile-dir=o"]):
        made = recipe(sources, *flags, compiler="gcc")
        assert (made.included, made.instrumented) == (("o/app-a.gcda", "o/x-a.c.gcda"), None)
        assert made.steps[1].command[-4:] == ("-dumpdir", "o/", "-dumpbase", "x-a.c")
    write({"o/a.gcda": "", "far/#elsewhere#a.gcda": ""})
    for place, problem in (("o", "two profiles for a.c"), ("far", "only in the directory where")):
        with pytest.raises(BuildError, match=problem):
            recipe(sources, f"-fprofile-use={place}", compiler="gcc")


def test_other_warnings_are_no_fault_of_a_profile():
    assert profile_fault(b"profile.c:1: warning: type mismatch in 'profile'\n", "") is None


@pytest.mark.needs("gcc", "size")
def test_code_size_is_that_of_binutils_with_the_own_libraries(write):
    write(
        {
            "l.c": "int t[999] = {1}, zeros[99999];",
            "a.c": "extern int t[]; int main() { return *t; }",
        }
    )
    shell("gcc -shared -fPIC l.c -o libl.so && gcc -g a.c -L. -ll -o a")
    rows = [line.split() for line in shell("size a libl.so").splitlines()[1:]]
    text, data = (sum(int(row[column]) for row in rows) for column in (0, 1))
    found = code_size(Path("a").absolute(), {"LD_LIBRARY_PATH": "."}, ".")
    assert (found.text_bytes, found.data_bytes, found.libraries) == (text, data, ("libl.so",))
    assert code_size(Path("a.c"), {}, ".") is None


def test_the_local_imports_of_a_script_are_followed(write):
    files = {
        "app/main.py": "import os, one\ndef f():\n    from pack.inner import two, name",
        "app/one.py": "import main\nprint 'only Python 2 reads this'",
        "app/pack/__init__.py": "",
        "app/pack/inner/two.py": "from .. import three",
        "app/pack/three.py": "import one",
    }
    write(files | {"app/unused.py": "", "one.py": ""})
    assert sorted(local_imports("app/main.py", ".")) == sorted(files.keys() - {"app/main.py"})
