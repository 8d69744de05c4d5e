"""How often verdicts are right on the recorded noise. Seeded, so the machine does not matter."""

from benchmarks.harness import Figure
from support.replay import NOISE, rates, suite_rates

SUITES = 2000


def figures(directory):
    for noise in NOISE:
        yield from _comparisons(noise)
    for noise in NOISE:
        for members in (10, 20):
            any_member, the_mean = suite_rates(noise, members, SUITES)
            name = f"{noise}: {members} identical pairs, any called different"
            yield Figure(name, any_member, 0.05, beside=f"the geometric mean: {the_mean:.3f}")


def _comparisons(noise):
    same, two, five = (rates(noise, factor) for factor in (1, 1.02, 1.05))
    gate = rates(noise, 1, fail_above=0.05)
    yield Figure(f"{noise}: identical code called different", same.different, 0.05)
    yield Figure(f"{noise}: a 5% gate failing identical code", gate.gate_failed, 0.001)
    covered = min(found.covered for found in (same, two, five))
    yield Figure(f"{noise}: the interval holds the true ratio", covered, at_least=0.95)
    yield Figure(f"{noise}: a 5% slowdown found", five.slower, at_least=0.99)
    yield Figure(f"{noise}: median rounds to find it", five.median_rounds, 20)
    yield Figure(f"{noise}: a 2% slowdown found", two.slower, at_least=0.90)
