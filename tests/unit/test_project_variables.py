"""How a variant's axes reach --setup, and how paths are mapped into a copy."""

import subprocess

import pytest

from csperf.analysis.setup_builds import idle_difference
from csperf.model.plan import Draft, Plan
from csperf.model.project import Product, ProjectBuild
from csperf.workflows.compare.axes import SizeTemplates, with_values
from csperf.workflows.project.paths import PathMap
from csperf.workflows.project.variables import names_read_by, setup_variables


def varied(values, **fields):
    draft = Draft(**{"arguments": ("./app",), "setup": "make"} | fields)
    return with_values(draft, values, SizeTemplates())


def variables(values, read=(), **fields):
    plan = varied(values, **fields).converted(Plan, name="", backend="cpu")
    return setup_variables(plan, ".", set(read))


@pytest.fixture(autouse=True)
def _no_inherited_flags(monkeypatch):
    for name in ("CFLAGS", "CXXFLAGS", "CPPFLAGS", "LDFLAGS", "LDLIBS", "RUSTFLAGS"):
        monkeypatch.delenv(name, raising=False)


@pytest.mark.parametrize(
    ("compiler", "expected"),
    [
        ("gcc-99", {"CC": "gcc-99", "CXX": "g++-99"}),
        ("/x/clang++", {"CC": "/x/clang", "CXX": "/x/clang++"}),
        ("gfortran-99", {"CC": "gcc-99", "CXX": "g++-99", "FC": "gfortran-99"}),
        ("/x/rustc", {"RUSTC": "/x/rustc"}),
        ("tcc", {"CC": "tcc"}),
    ],
)
def test_a_compiler_brings_its_kin(compiler, expected):
    assert variables({"compiler": compiler}) == expected


def test_a_backend_of_compilers_reaches_the_build(monkeypatch):
    def compiler(family):
        plan = varied({}).converted(Plan, name="", backend="cpu", compiler_family=family)
        return setup_variables(plan, ".", set()).get("CC")

    monkeypatch.setenv("CC", "gcc-99")
    assert [compiler(it) for it in ("llvm", "gcc", None)] == ["clang", "gcc-99", None]


def test_flags_go_to_the_tools_that_take_them(monkeypatch):
    monkeypatch.setenv("CFLAGS", "-g")
    found = variables({"flags": "-flto -Wall -lm -Wl,-z,now", "define.N": "a b"})
    assert found["CFLAGS"] == "-g -flto -Wall '-DN=a b'"
    assert found["CXXFLAGS"] == found["FFLAGS"] == "-flto -Wall '-DN=a b'"
    assert (found["CPPFLAGS"], found["LDFLAGS"]) == ("'-DN=a b'", "-flto -Wl,-z,now")
    assert (found["LDLIBS"], "RUSTFLAGS" in found) == ("-lm", False)
    assert variables({"flags": "-C opt-level=3"}) == {"RUSTFLAGS": "-C opt-level=3"}


def test_of_sources_only_the_axes_reach_the_set_up():
    found = variables({"flags": "-O3"}, sources=("a.c",), compiler_flags=("-lown",))
    assert (found["CFLAGS"], "LDLIBS" in found) == ("-O3", False)


def test_a_variable_counts_if_it_steers_builds_or_the_build_reads_it(tmp_path):
    (tmp_path / "Makefile").write_text("all: ; cc $(OPT) # N")
    (tmp_path / "build.sh").write_text("echo ${MODE}")
    (tmp_path / "a.rs").write_text('option_env!("TILE"); env::var("N");')
    read = names_read_by("sh build.sh $LEVEL", str(tmp_path), str(tmp_path), ["Makefile", "a.rs"])
    names = ("TILE", "OPT", "MODE", "LEVEL", "N", "OMP_NUM_THREADS", "CARGO_PROFILE_RELEASE_LTO")
    found = variables({f"env.{name}": "1" for name in names}, read)
    assert set(found) == {"TILE", "OPT", "MODE", "LEVEL", "CARGO_PROFILE_RELEASE_LTO"}


def test_a_variable_counts_if_a_file_that_the_makefile_names_reads_it(tmp_path):
    (tmp_path / "Makefile").write_text("include site\nall: a.c\n\tsh $(TOP)/b.sh")
    (tmp_path / "site").write_text("X = $(OPT) $(OMP_NUM_THREADS)")
    (tmp_path / "b.sh").write_text("cc -DK=${K:-1} a.c")
    (tmp_path / "a.c").write_text('getenv("AT_RUN_TIME");')
    read = names_read_by("make; cc a.c", str(tmp_path), str(tmp_path), ["Makefile"])
    assert read & {"OPT", "K", "AT_RUN_TIME", "OMP_NUM_THREADS"} == {"OPT", "K"}


def test_lone_flags_become_words():
    command = varied({"flags": "-O2 -g"}, setup="cc {flags} a.c; make CFLAGS={flags}").setup
    assert command == "cc -O2 -g a.c; make CFLAGS='-O2 -g'"


def test_a_path_is_mapped_however_the_shell_spells_it(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    paths = PathMap(f"{tmp_path}/my work/a b", "/trees/0/a b")

    def seen(word):
        line = paths.text(f"printf %s {word}")
        return subprocess.check_output(line, shell=True, text=True)

    spellings = [
        rf"{tmp_path}/my\ work/a\ b/x",
        f"{tmp_path}/'my work/a b'/x",
        f'"{tmp_path}/my work"/"a b/x"',
        r"~/my\ work/a\ b/x",
        '"$HOME/my work/a b/x"',
    ]
    assert set(map(seen, spellings)) == {"/trees/0/a b/x"}
    assert seen(r"~/my\ work/a\ b\ 2") == f"{tmp_path}/my work/a b 2"


def test_only_an_axis_that_reaches_the_build_asks_for_a_private_tree():
    assert varied({"flags": ""}).tree
    assert varied({"param.N": "1"}, setup="make N={N}").tree
    assert varied({"param.N": "1"}, arguments=("./app", "{N}")).tree is None


def test_a_value_stays_text_in_any_quotes_of_the_command():
    value = """a 'b' "$c" `d`"""
    command = varied({"param.V": value}, setup="""V=; printf '%s\\n' {V} "{V}" '{V}' x${V}""").setup
    printed = subprocess.check_output(command, shell=True, text=True)
    assert printed.splitlines() == [value, value, value, "x"]


def test_paths_are_mapped_wherever_they_stand(tmp_path):
    top, copy = tmp_path / "top", tmp_path / "trees/0/top"
    (top / ".venv/bin").mkdir(parents=True)
    (top / ".venv/pyvenv.cfg").touch()
    (tmp_path / "alias").symlink_to(top)
    paths = PathMap(str(top), str(copy))
    for text in ("@", "-I@/inc", "--in=@/a b", "-Wl,-rpath,@", "cd '@' && ls", "/usr:@/lib"):
        assert paths.text(text.replace("@", str(top))) == text.replace("@", str(copy))
    assert paths.text(f"-L{tmp_path}/alias/lib") == f"-L{copy}/lib"
    for text in (f"{top}2/a", f"/mnt{top}/a", f"{top}/.venv/bin/python", f"ls >> {top}/log"):
        assert paths.text(text) == text


def test_a_difference_that_changed_no_product_is_named():
    def build(code="0", command="make", **given):
        return ProjectBuild(command=command, variables=given, products=(Product("a", code * 64),))

    assert idle_difference(build(CFLAGS="-O0"), build(CFLAGS="-O3")) == "CFLAGS"
    assert idle_difference(build(), build(command="make X=1")) == "the other --setup command"
    assert idle_difference(build(CFLAGS="-O0"), build("1", CFLAGS="-O3")) is None
    assert idle_difference(build(), build()) is None
