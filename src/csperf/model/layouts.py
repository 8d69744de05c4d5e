"""The code layouts in which a program was measured, and what a comparison found over them."""

import os

from csperf.model.record import Count, Record, Sha256

LINE_BYTES = 64
OFFSET_STEP = 16
# Layout n moves the code by n % OFFSETS steps within its cache line. Layout 0 is as linked.
OFFSETS = LINE_BYTES // OFFSET_STEP
MAX_LAYOUTS = 256
# In a run's folder, until it is sealed. The relinked programs' directories start with it too.
SCRATCH_DIRECTORY = "layouts"


def relinked_path(program: str, layout: int) -> str:
    """In the run's folder. It keeps the built program's name and depth, so that $ORIGIN holds."""
    return f"{SCRATCH_DIRECTORY}-{layout}/{os.path.basename(program)}"


class Layout(Record, frozen=True, kw_only=True):
    """One relinked program. `padding_bytes` is the padding in front of all its code."""

    number: Count
    padding_bytes: Count
    sha256: Sha256


class RunLayouts(Record, frozen=True, kw_only=True):
    """Only a variant of a comparison has them.

    `code` is equal for two variants that run the same machine code, and null where layout does
    not apply. `seed` gives the paddings, and `required` is the N of --layouts. `obstacle` says why
    it was not relinked. `unmoved` names functions that stayed at other offsets than in another
    variant. `fixed_pages` stands for its files that could not be moved to other pages of memory.
    """

    code: Sha256 | None = None
    seed: Count = 0
    required: Count | None = None
    relinked: tuple[Layout, ...] = ()
    obstacle: str | None = None
    unmoved: tuple[str, ...] = ()
    fixed_pages: Sha256 | None = None


class LayoutRatio(Record, frozen=True):
    """The median over the rounds that ran in one layout."""

    layout: Count
    rounds: Count
    ratio: float


class PairLayouts(Record, frozen=True, kw_only=True):
    """`count` includes the layout as linked.

    `spread` is the largest of the layouts' ratios over the smallest, less 1. It is null for one
    layout. `note` says why a small difference may still be layout.
    """

    count: Count
    as_linked_ratio: float | None
    spread: float | None
    ratios: tuple[LayoutRatio, ...] = ()
    note: str | None = None
