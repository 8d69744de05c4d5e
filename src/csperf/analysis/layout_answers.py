"""Whether a program gave the same answer in every code layout.

The check of one variant against another masks what varies between the launches of both. That
would hide an answer that depends on the layout.
"""

from collections.abc import Callable, Container, Sequence

from msgspec.structs import replace

from csperf.model.answers import Answer, Answers
from csperf.model.comparison import Parity
from csperf.model.launch import Launch


def layout_parity(
    name: str,
    answers: Answers,
    launches: Sequence[Launch],
    compare: Callable[[Answers, Answers], Parity],
) -> Parity | None:
    """None if every layout gave the answer of the program as linked."""
    layouts = [launch.layout or 0 for launch in launches if launch.outcome == "ok"]
    relinked, as_linked = sorted({*layouts} - {0}), _answers_in({0}, answers, layouts)

    def difference(wanted: Container[int]) -> Parity | None:
        theirs = _answers_in(wanted, answers, layouts)
        if all(theirs[key].versions.keys() <= as_linked[key].versions.keys() for key in answers):
            return None
        parity = compare(as_linked, theirs)
        return parity if parity.outcome == "mismatch" else None

    if not difference(relinked):
        return None
    differing = {layout: found for layout in relinked if (found := difference({layout}))}
    if not differing:
        return None
    layout, parity = next(iter(differing.items()))
    # A coarse timer or the time of day can also stay the same for a few launches, and then change.
    is_certain = (
        2 * len(differing) >= max(len(relinked), 4) and 0 in layouts[layouts.index(layout) :]
    )
    return replace(
        parity,
        outcome="mismatch" if is_certain else "unchecked",
        detail=f"{name} gave another answer in layout {layout} than as linked ({parity.detail})",
    )


def _answers_in(wanted: Container[int], answers: Answers, layouts: Sequence[int]) -> Answers:
    selected = {source: Answer() for source in answers}
    for source, answer in answers.items():
        for sha256, layout in zip(answer.launches, layouts, strict=False):
            if layout in wanted:
                selected[source].add(sha256, answer.versions[sha256])
    return selected
