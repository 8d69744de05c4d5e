"""Outputs as the answer check takes them: one text for each launch."""

import hashlib

from csperf.analysis.parity import output_parity
from csperf.model.answers import STDOUT, Answer
from csperf.model.criteria import OutputRules
from csperf.system.output_spool import OutputSpool


def answer(launches, **options):
    """None stands for a launch whose output was not kept."""
    found = Answer(**options)
    for text in launches:
        data = text.encode() if isinstance(text, str) else text
        found.add("lost" if data is None else hashlib.sha256(data).hexdigest(), data)
    return found


def parity(ours, theirs, measurements=(), own_paths=(), rtol=None, atol=None, ignore=()):
    sides = ({STDOUT: answer(launches)} for launches in (ours, theirs))
    rules = OutputRules.of(rtol, atol, ignore)
    return output_parity(*sides, rules, measurements, own_paths, OutputSpool().join)
