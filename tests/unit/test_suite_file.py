import tomllib

import pytest

from csperf.cli import compare, run
from csperf.cli.options import option_names
from csperf.model.errors import UsageError, worst_exit_code
from csperf.model.suite import Selection
from csperf.options.suite_file import Defaults
from csperf.workflows.suite.planning import read_suite_plan
from csperf.workflows.suite.submitting import minutes

from support import EXAMPLES
from support.cli import validator
from support.suites import benchmark

TRUE = benchmark("a", command=["true"])


@pytest.fixture
def suite_plan(tmp_path):
    def read(text, warnings=None, encoding="utf-8"):
        (tmp_path / "s.toml").write_bytes(text.encode(encoding))
        return read_suite_plan(
            tmp_path / "s.toml", Selection(), ([] if warnings is None else warnings).append
        )

    return read


def test_the_keys_are_the_options_of_run_and_compare():
    names = option_names(run.command) | option_names(compare.command)
    of_the_suite = {"name", "artifacts_dir", "json", "markdown", "plan_only", "input", "output"}
    of_the_suite |= {"export_json", "export_csv", "export_markdown"}
    keys = {name[2:].replace("-", "_") for name in names} - of_the_suite
    assert keys == set(Defaults.__struct_fields__) - {"args"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TRUE + "repeet = 3", "`repeet` is not a key of benchmark 'a'; did you mean `repeat`?"),
        (TRUE + "repeat = 0", "benchmark 'a': Invalid value for `repeat`"),
        (TRUE + "repeat = true", "`repeat` in benchmark 'a' cannot be True"),
        (
            TRUE + "fail-above = 5",
            "`fail-above` in benchmark 'a' cannot be 5; write it as text like \"5%\"",
        ),
        (TRUE + "max_time = 1\nmax-time = 2", "in two spellings"),
        (TRUE + "vary = { speed = [1, 2] }", "`vary` speed=1,2"),
        (TRUE + "vary = { env.A = [] }", "`vary` in benchmark 'a' cannot be"),
        (TRUE + "vary = { env.A = [1] }", "only one variant"),
        (TRUE + "compiler = 'gcc'", "`compiler`"),
        (TRUE + "backend = 'cudda'", "did you mean cuda"),
        (TRUE + "partition = 'gpu'", "it belongs in [slurm]"),
        (TRUE + "sources = ['a.c']", "just one of"),
        (TRUE + 'cwd = "a\\u0000"', "`cwd` in benchmark 'a' holds a NUL"),
        (TRUE + TRUE, "2 benchmarks have the `name` 'a'"),
        ("[[benchmark]]\nname = 'a'\ncommand = 'sleep 1'", "a list of words"),
        ("[[benchmark]]\ncommand = ['true']", "benchmark 1 has no `name`"),
        ("[benchmark]\nname = 'a'", "double brackets"),
        ("[default]\n" + TRUE, "did you mean `defaults`?"),
        ("repeat = 3\n" + TRUE, "it belongs in [defaults]"),
        ("[slurm]\ntime = 3\n" + TRUE, "did you mean `time_limit`?"),
        ("[slurm]\npartition = 'a b'\n" + TRUE, "`partition` in [slurm]"),
        (TRUE + "repeat =", "not valid TOML"),
        (TRUE + "repeat =\u00a03", "retype the no-break space"),
        (TRUE + "cwd = \u201ca\u201d", "retype the left double quotation mark"),
    ],
)
def test_a_mistake_names_its_key(suite_plan, text, message):
    with pytest.raises(UsageError) as raised:
        suite_plan(text)
    assert message in str(raised.value)


def test_each_spelling_means_the_same_and_fits_the_schema(suite_plan):
    texts = [
        benchmark("a", sources=["a.c"], **keys)
        for keys in (
            {"compiler-flag": "-O1", "max-time": 2, "vary": '{ "define.N" = ["1", "2"] }'},
            {"vary": "{ define.N = [1, 2] }", "max_time": "2s", "compiler_flags": ["-O1"]},
        )
    ]
    found = [suite_plan(text) for text in texts] + [
        suite_plan(texts[0].replace("\n", "\r\n"), encoding="utf-16")
    ]
    assert len({one.tasks[0].fingerprint for one in found}) == 1
    for text in (*texts, (EXAMPLES / "suite.toml").read_text()):
        validator("suite_file").validate(tomllib.loads(text))
    assert not validator("suite_file").is_valid(tomllib.loads(TRUE + "repeet = 3"))


def test_a_default_skips_those_that_it_does_not_suit(suite_plan):
    defaults = "[defaults]\nrepeat = 9\nglobal_size = [8, 8]\nvary = { flags = ['-O1', '-O2'] }\n"
    others = benchmark("b", sources=["b.c"], max_rounds=20) + benchmark(
        "c", sources=["c.cl"], vary="{}"
    )
    warnings = []
    command, source, kernel = (
        task.work for task in suite_plan(defaults + TRUE + others, warnings).tasks
    )
    assert (command.schedule.repeat, command.kernel, warnings) == (9, None, [])
    assert (source.criteria.max_rounds, source.axes[0].values) == (20, ("-O1", "-O2"))
    assert kernel.kernel.global_size == (8, 8)


def test_an_option_that_does_nothing_is_pointed_out(suite_plan):
    warnings = []
    suite_plan("[defaults]\nfail_above = '5%'\n" + TRUE + "rtol = 0", warnings)
    assert [warning.message.split(" has")[0] for warning in warnings] == [
        "`rtol` in benchmark 'a'",
        "`fail_above` in [defaults]",
    ]


def test_time_limits():
    assert list(map(minutes, (90, "90", "2h", "90s", "01:30:00", "1-00:00:01"))) == [
        90,
        90,
        120,
        2,
        90,
        1441,
    ]
    with pytest.raises(UsageError, match="time_limit"):
        minutes("soon")


def test_the_order_of_exit_codes():
    order = [130, 1, 4, 5, 3, 6, 0]
    assert [worst_exit_code(reversed(order[at:])) for at in range(8)] == [*order, 0]


def test_defaults_for_programs_kernels_and_devices_share_a_suite(suite_plan):
    defaults = (
        "[defaults]\nargs = [1]\ncwd = '.'\nstdin_file = 'in'\ndevice = 1\narch = 'sm_90'\n"
        "trace = 'once'\n"
    )
    sources = "".join(benchmark(name, sources=[name]) for name in ("a.c", "a.cl", "a.cu"))
    warnings = []
    found = [
        (it.arguments, it.cwd, it.stdin_file, it.device, it.arch, it.trace)
        for it in (task.work for task in suite_plan(defaults + sources, warnings).tasks)
    ]
    assert warnings == []
    assert found == [
        (("1",), ".", "in", None, None, "each"),
        ((), None, None, "1", None, "each"),
        (("1",), ".", "in", "1", "sm_90", "once"),
    ]
    with pytest.raises(UsageError, match="`cwd` cannot apply"):
        suite_plan(benchmark("a", sources=["a.cl"], cwd="."))
