"""Shortens kernels' names so that they stay distinct."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from csperf.model.text import printable

_WORD = re.compile(r"\w+")
_CUT = "…"
# What a reader learns least from, however rare it is among the names at hand.
_FILLER = frozenset(
    ("anonymous", "const", "detail", "lambda", "namespace", "operator", "std", "void")
)


def short_names(names: Iterable[str], width: int) -> dict[str, str]:
    """Each name in at most `width` columns, and no two alike.

    Templates differ deep inside their arguments, so whole words are left out: first those that
    most of the names share.
    """
    texts = {name: printable(name) for name in names}
    bare = {name: without_signature(text) for name, text in texts.items()}
    overloads = Counter(bare.values())
    for name, text in texts.items():
        if len(text) > width and overloads[bare[name]] == 1:
            texts[name] = bare[name]
    words = [_WORD.findall(text) for text in texts.values()]
    spread = Counter(word for own in words for word in set(own))
    short: dict[str, str] = {}
    for name, text in texts.items():
        shown = text if len(text) <= width else _abridged(text, words, spread, width)
        taken, number = short.values(), 1
        while shown in taken:
            number += 1
            mark = f" #{number}"
            shown = re.sub(r" #\d+$", "", shown)[: width - len(mark)] + mark
        short[name] = shown
    return short


def without_signature(text: str) -> str:
    """Brackets after a space are a remark, such as (baseline), and stay."""
    depth = 0
    for at in reversed(range(len(text) * text.endswith(")"))):
        depth += (text[at] == ")") - (text[at] == "(")
        if depth == 0:
            return text if text[:at].endswith(" ") else text[:at].removeprefix("void ") or text
    return text


def _abridged(text: str, every: Sequence[list[str]], spread: Counter[str], width: int) -> str:
    words = list(_WORD.finditer(text))
    function = max(len(_WORD.findall(re.split(r"<|\((?!anonymous)", text)[0])) - 1, 0)
    kept: set[int] = set()
    for at in _most_distinctive_first(text, words, function, every, spread):
        if len(_joined(text, words, kept | {at}, function)) <= width:
            kept.add(at)
        elif not kept:  # even that word is too long, and both of its ends may tell
            return _cut_in_the_middle(words[at][0], width)
    return _joined(text, words, kept, function) if kept else _cut_in_the_middle(text, width)


def _cut_in_the_middle(text: str, width: int) -> str:
    head = (width - 1) // 2
    return text if len(text) <= width else text[:head] + _CUT + text[head + 1 - width :]


def _most_distinctive_first(
    text: str,
    words: Sequence[re.Match[str]],
    function: int,
    every: Sequence[list[str]],
    spread: Counter[str],
) -> list[int]:
    """The words that tell it from the other names, then the function's, then the rarest."""
    own = [word[0] for word in words]
    meaningful = [
        at
        for at, word in enumerate(own)
        if own.index(word) == at
        and not (word in _FILLER or word[0].isdigit() or text.startswith("::", words[at].end()))
    ]
    by_rarity = sorted(meaningful, key=lambda at: (spread[own[at]], at))
    alike = [other for other in every if other != own]
    distinctive = []
    for at in by_rarity:
        if any(own[at] not in other for other in alike):
            distinctive.append(at)
            alike = [other for other in alike if own[at] in other]
    # What is left differs only in numbers, in namespaces, or in the order of its words.
    for other in alike:
        pairs = enumerate(zip(own, other, strict=False))
        distinctive += [at for at, (ours, theirs) in pairs if ours != theirs][:1]
    return list(dict.fromkeys((*distinctive, function, *by_rarity))) if words else []


def _joined(text: str, words: Sequence[re.Match[str]], kept: set[int], function: int) -> str:
    """Namespaces before the function's name go without a mark."""
    parts, last = [], None
    for at in sorted(kept):
        if last is None:
            parts.append(_CUT * (at > function))
        else:
            parts.append(text[words[last].end() : words[at].start()] if at == last + 1 else _CUT)
        parts.append(words[at][0])
        last = at
    ending = text[words[-1].end() :] if last == len(words) - 1 else _CUT
    return "".join(parts) + ending
