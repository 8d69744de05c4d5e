"""Tells whether a program times benchmarks of its own, without launching it."""

import os
import re
import shlex
from collections.abc import Iterator, Sequence

from csperf.model.metrics import CPU_TIME, HOST_TIME, grows_with_length, metric_for
from csperf.model.plan import Plan
from csperf.model.run_record import FIXED_TIME
from csperf.options.errors import OptionError
from csperf.system.launcher import Invocation
from csperf.targets.job import Job

# The call into the shared library, the shared library's own main, and the static one's help.
_MARKS = (
    b"\0_ZN9benchmark22RunSpecifiedBenchmarks",
    b"\0libbenchmark_main.so",
    b"[--benchmark_list_tests={true|false}]",
)
_CHUNK_BYTES = 1 << 20
# Each starts the command that follows its own arguments, and passes on the rest.
_WRAPPERS = frozenset(
    ("env", "exec", "taskset", "numactl", "nice", "ionice", "chrt", "setarch", "stdbuf", "timeout")
)
# With these no benchmark runs for a set time, so the time of the process is what the user asks for.
_FILLS_NO_TIME = re.compile(r"^--(?:help|benchmark_(?:list_tests|dry_run)(?:=(?:true|1))?)$")
_GOOGLE_BENCHMARK = "Google Benchmark"
_REPORTS = (
    (_GOOGLE_BENCHMARK, (b"Run on (", b" CPU ", b"Iterations")),
    (_GOOGLE_BENCHMARK, (b'"num_cpus"', b'"real_time"', b'"time_unit"')),
    (_GOOGLE_BENCHMARK, (b"name,iterations,real_time,cpu_time",)),
    ("Criterion", (b"Benchmarking ", b"time:   [")),
    ("cargo bench", (b"... bench:", b" ns/iter (+/-")),
    ("go test", (b"goos: ", b" ns/op")),
    ("Catch2", (b"benchmark name", b"samples", b"iterations")),
    ("nanobench", (b"/op |", b"err% |")),
    ("JMH", (b"# JMH version",)),
    ("pytest-benchmark", (b"Name (time in ", b"Rounds")),
    ("timeit", (b" loops, best of ",)),
    ("openssl speed", (b"Doing ", b" size blocks: ")),
)
# Anything quicker has only printed a saved report.
_SHORTEST_FIXED_MS = 20


def uses_harness(job: Job, invocation: Invocation, is_on_device: bool) -> bool:
    """`auto` leaves a device run, and any metric but the two times, to the whole process."""
    choice, obstacle = job.plan.harness, _obstacle(job.plan, is_on_device)
    if choice == "google-benchmark" and obstacle:
        raise OptionError(
            "{harness} google-benchmark gives each benchmark's host_time and cpu_time, and cannot "
            "apply to {obstacle}; leave one of the two out",
            obstacle=obstacle,
        )
    if choice != "auto" or obstacle:
        return choice == "google-benchmark"
    fills_no_time = any(map(_FILLS_NO_TIME.search, invocation.arguments))
    return not fills_no_time and bool(benchmark_programs(job.plan, invocation))


def benchmark_programs(plan: Plan, invocation: Invocation) -> list[str]:
    """The files that the command starts and that are linked with Google Benchmark."""
    return list(filter(_is_linked_with_library, _programs(plan, invocation)))


def _obstacle(plan: Plan, is_on_device: bool) -> str | None:
    if is_on_device:
        return f"the {plan.backend} backend"
    others = (it.name for it in plan.metrics if it.name not in (HOST_TIME.name, CPU_TIME.name))
    return next((f"the metric {name}" for name in others), None)


def _is_linked_with_library(path: str) -> bool:
    try:
        with open(path, "rb") as file:
            data, overlap = file.read(4), max(map(len, _MARKS))
            while data and (file.tell() > 4 or data == b"\x7fELF"):
                chunk = file.read(_CHUNK_BYTES)
                data = chunk and data[-overlap:] + chunk
                if any(mark in data for mark in _MARKS):
                    return True
    except OSError:  # a program can be executable and not readable
        pass
    return False


def _programs(plan: Plan, invocation: Invocation) -> Iterator[str]:
    """Those that it starts. A program that is only an argument, as of `strip`, is not one."""
    commands: list[Sequence[str]] = [invocation.arguments]
    if plan.shell:
        commands = [invocation.arguments[3:]] if plan.sources else [*_commands(commands[0][2])]
    search = os.get_exec_path(invocation.environment)
    cwd = invocation.cwd
    for words in filter(None, commands):
        if words[0] == "cd":
            cwd = os.path.join(cwd, words[-1])
        for word in words[1:] if os.path.basename(words[0]) in _WRAPPERS else words[:1]:
            paths = (os.path.join(cwd, it, word) for it in ([""] if "/" in word else search))
            found = next((p for p in paths if os.path.isfile(p) and os.access(p, os.X_OK)), None)
            if found and os.path.basename(word) not in _WRAPPERS:
                yield found
                break


def _commands(line: str) -> Iterator[list[str]]:
    """The words of each command of a shell's line, without the assignments before them."""
    lexer = shlex.shlex(line, posix=True, punctuation_chars=";&|()")
    lexer.whitespace_split = True
    words: list[str] = []
    try:
        for word in lexer:
            if word and not word.strip(";&|()"):
                yield words
                words = []
            elif words or not re.match(r"\w+=", word):
                words.append(word)
    except ValueError:  # the shell will say what is wrong with its quotes
        return
    yield words


def warn_of_fixed_time(job: Job, output: bytes, wall_ms: float) -> None:
    """If a launch that was timed as a whole printed the report of a benchmarking library."""
    plan = job.plan
    is_timed = not plan.metrics or any(map(grows_with_length, map(metric_for, plan.metrics)))
    found = (name for name, marks in _REPORTS if all(mark in output for mark in marks))
    if not (is_timed and wall_ms >= _SHORTEST_FIXED_MS and (library := next(found, None))):
        return
    fix = "Judge a number that it prints, with --metric NAME=REGEX"
    if library == _GOOGLE_BENCHMARK:
        fix = "Judge each benchmark with --harness google-benchmark, on the cpu backend"
        if obstacle := _obstacle(plan, is_on_device=False):
            fix = f"Each benchmark's time can be judged only in a run without {obstacle}"
    job.warn(
        FIXED_TIME,
        f"It prints a report of {library}, which repeats its work to fill a fixed time, so the "
        f"time of the process may say nothing of its speed. {fix}.",
    )
