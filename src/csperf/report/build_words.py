"""What a comparison that only builds has to show: each variant's kernels and their resources."""

from collections.abc import Iterator

from csperf.model.comparison import Comparison
from csperf.model.kernel_names import short_names
from csperf.model.metrics import CODE_SIZE
from csperf.model.text import counted
from csperf.report.kernel_tables import RESOURCE_HEADING, resource_cells, unknown_reasons

_MOST_KERNELS = 20


def resource_rows(comparison: Comparison, name_width: int) -> list[list[str]]:
    """The heading comes first. The first three columns hold words."""
    shown = [variant.kernels[:_MOST_KERNELS] for variant in comparison.variants]
    names = short_names((kernel.name for kernels in shown for kernel in kernels), name_width)
    rows = [["variant", "kernel", *RESOURCE_HEADING]]
    for variant, kernels in zip(comparison.variants, shown, strict=True):
        rows += ([variant.name, names[it.name], *resource_cells(it)] for it in kernels)
        if not kernels:
            status = "none" if variant.status == "built" else variant.status.replace("_", " ")
            rows.append([variant.name, status, *[""] * len(RESOURCE_HEADING)])
    return rows


def build_notes(comparison: Comparison) -> Iterator[str]:
    variants = comparison.variants
    built = sum(variant.status == "built" for variant in variants)
    yield f"Built {built} of {counted(len(variants), 'variant')}, and measured none."
    for variant in variants:
        if code_size := variant.medians.get(CODE_SIZE.name):
            yield f"The code size of {variant.name} is {code_size:,.0f} bytes."
    yield from unknown_reasons(kernel for variant in variants for kernel in variant.kernels)
    if any(len(variant.kernels) > _MOST_KERNELS for variant in variants):
        yield "comparison.json lists the other kernels."
