"""The fixed cost of a command is mostly imports, so these tests count modules and time nothing."""

import os
import re
import subprocess
import sys

from support.cli import QUICK

PLAIN_RUN = ("run", *QUICK, "--", "true")
# Each takes a millisecond or more to import, or brings something that does.
SLOW_LIBRARIES = {
    *("numpy", "pyopencl", "pynvml", "rich", "jinja2", "yaml", "jsonschema", "psutil"),
    *("platformdirs", "concurrent", "logging", "ctypes", "json", "csv", "difflib", "secrets"),
    *("click", "tomllib", "email", "socket", "multiprocessing"),
}
OTHER_JOBS = re.compile(
    r"csperf\.(compat|cli\.old|api|store\.importers|report\.html|analysis\.(advice|outputs)"
    r"|backends\.(gpu|opencl|openmp)|build\.(builder|cache|object_cache)"
    r"|workflows\.(compare|diff|machine|saved|suite|offload|verify)"
    r"|model\.(advice|offload|profile|suite))\b"
)
# Each costs a quarter of a millisecond. Before raising this, import at the place of use.
MOST_MODULES = 140


def python(csperf, code, *arguments):
    command = [sys.executable, "-c", code, *arguments]
    return subprocess.run(command, cwd=csperf.directory, capture_output=True, text=True)


def at_exit(csperf, expression, *arguments):
    """The words that the expression gives once the command has run."""
    code = f"""
import atexit, sys
from csperf.cli.main import main
at_start = set(sys.modules)
atexit.register(lambda: open("words", "w", buffering=1).write(" ".join({expression}) + "\\n"))
main()
"""
    done = python(csperf, code, *arguments)
    assert done.returncode == 0, done.stderr
    return set((csperf.directory / "words").read_text().split())


def loaded(csperf, *arguments):
    return at_exit(csperf, "sys.modules.keys() - at_start", *arguments)


def test_a_plain_run_loads_only_what_it_needs(csperf):
    modules = loaded(csperf, *PLAIN_RUN)
    assert "csperf.engine.loop" in modules
    assert not modules & SLOW_LIBRARIES
    assert not [name for name in modules if OTHER_JOBS.match(name)]
    assert sum(name.startswith("csperf.") for name in modules) <= MOST_MODULES


def test_a_plain_run_defines_few_dataclasses(csperf):
    """One takes as long as twenty records. Plugins call `dataclasses.replace` on these."""
    dataclasses = """{
        kind.__name__
        for name, module in list(sys.modules.items()) if name.startswith("csperf")
        for kind in vars(module).values() if hasattr(kind, "__dataclass_fields__")
    }"""
    assert at_exit(csperf, dataclasses, *PLAIN_RUN) == {"Invocation"}


def test_a_slow_lscpu_is_recorded_and_never_meets_a_launch(csperf):
    script = "#!/bin/sh\necho $$ >> pids; sleep 0.5; echo 'Model name: Slow'\n"
    csperf.write("bin/lscpu", script, executable=True)
    alone = "for pid in $(cat pids); do ! kill -0 $pid || exit 1; done"
    path = f"{csperf.directory}/bin:{os.environ['PATH']}"
    done = csperf("run", *QUICK, "--", "sh", "-c", alone, env={"PATH": path})
    assert done.run["machine"]["cpu"]["cpu_model"] == "Slow"


def test_a_run_may_start_with_its_standard_streams_closed(csperf):
    done = csperf(*PLAIN_RUN, prefix=("sh", "-c", 'exec "$@" <&- >&- 2>&-', "sh"))
    assert done.summary["status"] == "ok"


def test_sound_documents_never_need_the_slow_validator(csperf):
    assert "jsonschema" not in loaded(csperf, "run", "--json", *PLAIN_RUN[1:])
    (folder,) = csperf.directory.glob("artifacts/*")
    assert "jsonschema" not in loaded(csperf, "verify", folder)


def test_the_quick_exit_loses_no_thread_handler_output_or_code(csperf):
    code = """
import atexit, sys, threading
from csperf.cli.main import main
sys.stdout = open(1, "w")
atexit.register(print, "handler")
threading.Thread(target=lambda: (threading.main_thread().join(), print("thread"))).start()
main()
"""
    done = python(csperf, code, "run", "--repeat", "0", "--", "true")
    assert (done.returncode, done.stdout) == (2, "thread\nhandler\n")
