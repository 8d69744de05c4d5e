"""Building C and C++."""

import hashlib
import os

import pytest

from support import EXAMPLES
from support.cli import ONCE

EMPTY = "int main(void) { return 0; }\n"
TOOLS = ("as", "ld")
COMPILERS = [pytest.param(name, marks=pytest.mark.needs(name)) for name in ("gcc", "clang")]


def compile_command(done):
    return done.run["build"]["steps"][0]["command"]


@pytest.mark.parametrize(
    ("backend", "listing", "marker"),
    [
        pytest.param("gcc", "m.s", "main:", marks=pytest.mark.needs("gcc")),
        pytest.param("llvm", "m.ll", "@main(", marks=pytest.mark.needs("clang")),
    ],
)
def test_the_build_is_recorded_with_its_listing(csperf, backend, listing, marker):
    done = csperf("run", *ONCE, "--backend", backend, csperf.write("m.c", EMPTY))
    build = done.run["build"]
    assert (done.summary["backend"], build["compilers"][0]["family"]) == ("cpu", backend)
    assert marker in (done.folder / "build" / listing).read_text()
    assert done.summary["compile_time_ms"] == build["steps"][0]["time_ms"] > 0
    assert compile_command(done)[1:] == ["-O3", "m.c", "-o", "{folder}/build/m"]
    binary = (done.folder / "build/m").read_bytes()
    assert done.run["executable"]["sha256"] == hashlib.sha256(binary).hexdigest()


@pytest.mark.parametrize("compiler", COMPILERS)
def test_either_compiler_alone_is_enough(csperf, compiler):
    only = csperf.path_with(compiler, *TOOLS) | {"XDG_CACHE_HOME": csperf.directory / "cache"}
    done = csperf("run", *ONCE, csperf.write("m.c", EMPTY), env=only)
    assert (compile_command(done)[0], done.run["method"]["launcher"]) == (compiler, "native")


@pytest.mark.needs("gcc", "g++", "clang")
def test_cc_and_cxx_are_honoured_and_the_option_wins(csperf):
    env = {"CC": "gcc -DFROM_CC", "CXX": "g++"}
    c, cpp = csperf.write("m.c", EMPTY), csperf.write("m.cpp", EMPTY)
    assert compile_command(csperf("run", "--plan-only", c, env=env))[:2] == ["gcc", "-DFROM_CC"]
    assert compile_command(csperf("run", "--plan-only", cpp, env=env))[0] == "g++"
    chosen = csperf("run", "--plan-only", cpp, "--compiler", "clang", env=env)
    assert compile_command(chosen)[0] == "clang++"


@pytest.mark.needs("gcc")
def test_libraries_link_and_posix_is_visible(csperf):
    source = csperf.write(
        "m.c",
        "#include <math.h>\n#include <stdio.h>\n#include <time.h>\n"
        "int main(int n, char **v) { struct timespec t; clock_gettime(CLOCK_MONOTONIC, &t);\n"
        '  printf("%g %s\\n", cbrt(4.0 * n), v[1]); }',
    )
    options = ("run", *ONCE, "--backend", "gcc", source)
    assert "--compiler-flag=-lm" in csperf(*options, code=1).stderr
    done = csperf(*options, "--compiler-flag", "-lm", "--compiler-flag=-O1", "--", "a b")
    assert done.log == "2 a b\n"
    assert "-O3" not in compile_command(done)


@pytest.mark.parametrize("flags", ["-MMD -MP", "-MD -MF m.d -MT m.o", "-Wp,-MD,m.d"])
def test_flags_that_write_a_makefile_rule_hide_no_header(csperf, flags):
    """A suite's cache is keyed by the same list, and would keep a program whose header changed."""
    csperf.write("value.h", "#define VALUE 0\n")
    csperf.write("m.c", '#include "value.h"\nint main(void) { return VALUE; }')
    done = csperf("run", *ONCE, "m.c", *(f"--compiler-flag={flag}" for flag in flags.split()))
    assert [file["path"] for file in done.run["inputs"]] == ["m.c", "value.h"]


@pytest.mark.needs("g++")
def test_c_and_cpp_mix_and_local_headers_are_saved(csperf):
    csperf.write("inc/value.h", "#define VALUE 42\n")
    csperf.write(
        "lib/m.c", '#include "value.h"\nint get(void) { int class = VALUE; return class; }'
    )
    csperf.write(
        "m.cpp", '#include <iostream>\nextern "C" int get();\nint main() { std::cout << get(); }'
    )
    flags = ("--compiler-flag=-Iinc", "--compiler-flag=-std=c11", "--compiler-flag=-std=c++17")
    done = csperf("run", *ONCE, "m.cpp", "lib/m.c", *flags)
    assert done.log == "42"
    saved = {file["saved_as"] for file in done.run["inputs"]}
    assert saved == {f"build/sources/{name}" for name in ("m.cpp", "lib/m.c", "inc/value.h")}


@pytest.mark.parametrize(
    "name",
    ["a b.c", "-dash.c", "@at.c", "q'\"$(x).c", "new\nline.c", "größe.c", "sources.c", "\udceb.c"],
)
def test_odd_file_names(csperf, name):
    csperf.write(name, EMPTY)
    done = csperf("run", *ONCE, "--json", f"--input={name}")
    assert done.json["status"] == "executed"
    assert (done.folder / done.run["inputs"][0]["saved_as"]).read_text() == EMPTY


def test_a_built_program_can_run_through_a_shell(csperf):
    source = csperf.write("m.c", '#include <stdio.h>\nint main(void) { puts("abc"); }')
    assert csperf("run", *ONCE, "--shell", source, "--", "|", "tr", "a", "x").log == "xbc\n"


def test_plan_only_runs_nothing_and_build_only_launches_nothing(csperf):
    source = csperf.write("m.c", '#include <stdio.h>\nint main(void) { fopen("ran", "w"); }')
    planned, built = csperf("run", "--plan-only", source), csperf("run", "--build-only", source)
    assert (planned.summary["status"], built.summary["status"]) == ("planned", "built")
    assert "would run" in planned.stdout
    assert not (planned.folder / "build/m").exists()
    assert os.access(built.folder / "build/m", os.X_OK)
    assert not (csperf.directory / "ran").exists()


@pytest.mark.parametrize("compiler", COMPILERS)
def test_a_compile_error_is_shown_and_kept(csperf, compiler):
    source = csperf.write("m.c", b"#warning first\n" * 30 + b"#error caf\xeb\n")
    done = csperf("run", "--compiler", compiler, source, code=1)
    assert done.summary["status"] == "build_failed"
    assert "m.c:31" in done.stderr
    assert "m.c:1:" in (done.folder / "build/compiler.log").read_text(errors="replace")


@pytest.mark.needs("g++")
@pytest.mark.parametrize("example", ["matrix_traversal", "matrix_multiplication"])
def test_the_examples_give_one_answer_in_every_order(csperf, example):
    macros = ("CSPERF_ROW_MAJOR=1", "CSPERF_COLUMN_MAJOR=1", "CSPERF_TILE_SIZE=24")
    strict = [f"--compiler-flag={flag}" for flag in ("-Wall", "-Wextra", "-Werror")]
    source = EXAMPLES / f"cpp/{example}.cpp"
    runs = [
        csperf("run", *ONCE, source, *strict, f"--compiler-flag=-D{macro}", "--", "100")
        for macro in macros
    ]
    assert len({done.log for done in runs}) == 1
    assert len({done.run["executable"]["sha256"] for done in runs}) == 3
