"""Python functions for the tests to time."""

import textwrap

# Four processes of one trial each: the fewest that give an interval.
FEW = ("--warmup", "1", "--repeat", "4")

NAPS = """
    import random, time

    def make_args(n=3):
        return ([random.random() for _ in range(n)],)

    def slow(values):
        print("done")
        time.sleep(0.06)
        return sorted(values)

    def quick(values):
        time.sleep(0.003)
        return sorted(values)
"""


def write(csperf, text, name="m.py"):
    return csperf.write(name, textwrap.dedent(text))


def lines(csperf, name="log"):
    return (csperf.directory / name).read_text().splitlines()
