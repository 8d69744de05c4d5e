"""Derives the functions of --explain again, from the samples and the timed launches."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from csperf.analysis.explain.breakdown import VariantEvidence
from csperf.analysis.explain.explaining import with_explanations
from csperf.model.comparison import Comparison
from csperf.model.function_samples import FunctionSamples
from csperf.model.run_record import Run
from csperf.store.function_samples import FUNCTION_SAMPLES
from csperf.workflows.verify.faults import Fault, mismatches, read_noting_faults


def explanation_faults(
    folder: Path, file: str, comparison: Comparison, runs: Mapping[str, Run]
) -> Iterator[Fault]:
    """`file` holds the comparison."""
    faults: list[Fault] = []
    evidence = {}
    for variant in comparison.variants:
        path = f"{Path(variant.folder or 'elsewhere').name}/{FUNCTION_SAMPLES}"
        is_there = (folder / path).exists()
        samples = read_noting_faults(folder, path, FunctionSamples, faults) if is_there else None
        profiles = samples.profiles if samples else ()
        evidence[variant.name] = VariantEvidence(runs[variant.name].launches, profiles)
    yield from faults
    names = {name for pair in comparison.all_pairs() for name in (pair.baseline, pair.candidate)}
    if not faults and names <= evidence.keys():
        yield from mismatches(file, "", comparison, with_explanations(comparison, evidence))
