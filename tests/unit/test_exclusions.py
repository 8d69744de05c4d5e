"""Which variants of a comparison may not be shown as good."""

import pytest
from msgspec.structs import replace

from csperf.analysis.exclusions import exclusions
from csperf.model.comparison import Comparison, Parity
from csperf.store import documents

from support import ROOT

(FILE,) = (ROOT / "tests/fixtures/format-1").glob("prime_sieve-compare-*/comparison.json")
STORED = documents.read(FILE, Comparison)


def pair(names, outcome, **fields):
    baseline, candidate = names
    output = Parity(outcome=outcome, enforced=True)
    named = {"baseline": baseline, "candidate": candidate, "output_parity": outcome}
    return replace(STORED.comparisons[0], **named, output=output, **fields)


def excluded(*pairs):
    variants = tuple(replace(STORED.variants[0], name=name) for name in "abc")
    return "".join(sorted(exclusions(replace(STORED, variants=variants, comparisons=pairs))))


def test_a_right_variant_is_not_blamed_for_differing_from_a_wrong_one():
    assert excluded(pair("ab", "mismatch"), pair("ac", "match"), pair("bc", "mismatch")) == "b"


def test_agreeing_with_a_wrong_variant_is_wrong():
    assert excluded(pair("ab", "mismatch"), pair("ac", "unchecked"), pair("bc", "match")) == "bc"


@pytest.mark.parametrize(("counts", "names"), [((0, 2), "b"), ((2, 0), "a"), ((1, 1), "ab")])
def test_the_variant_with_more_refused_launches_is_blamed(counts, names):
    assert excluded(pair("ab", "match", flaw="unproven", refused_launches=counts)) == names


def test_refused_launches_that_both_share_blame_neither():
    assert excluded(pair("ab", "match", refused_launches=(1, 1))) == ""


def test_an_exclusion_says_which_flaw_it_stands_for():
    variants = tuple(replace(STORED.variants[0], name=name) for name in "abc")
    pairs = pair("ab", "mismatch"), pair("ac", "match", flaw="unproven", refused_launches=(0, 1))
    found = exclusions(replace(STORED, variants=variants, comparisons=pairs))
    assert {name: why.flaw for name, why in found.items()} == {"b": "mismatch", "c": "unproven"}
