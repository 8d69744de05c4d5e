"""The machines that live figures are taken on: this one idle, and beside a neighbour."""

import contextlib
import subprocess

from benchmarks.harness import compiled

MACHINES = ("quiet", "busy")


@contextlib.contextmanager
def machine(name, directory):
    if name == "quiet":
        yield
        return
    with subprocess.Popen([compiled("bursty_load.c", directory)]) as neighbour:
        try:
            yield
        finally:
            neighbour.kill()
