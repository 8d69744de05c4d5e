"""Compares every version of a printed output with the baseline's first, token by token."""

import functools
import itertools
import operator
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from csperf.analysis.outputs.alignment import aligned
from csperf.analysis.outputs.blocks import newlines, side_by_side, word_count
from csperf.analysis.outputs.filters import TextFilter, Versions
from csperf.analysis.outputs.masks import (
    MASKED,
    NO_LINE,
    OWN_PATH,
    Masks,
    holds_an_answer,
    is_called_a_time,
    is_failure,
)
from csperf.analysis.outputs.numbers import Flags, TokenTable, count_tolerated
from csperf.analysis.outputs.totals import ColumnStates, OutputTotals
from csperf.model.answers import Joiner
from csperf.model.criteria import OutputRules

_SHOWN = 60
_FEW_LINES, _PARTS = 32, 8
_MOST_TIMES_IN_A_BLOCK = 200
_SIGNS = b",;:=()[]{}|\"'"
_SIGNS_AS_SPACE = bytes.maketrans(_SIGNS, b" " * len(_SIGNS))
_GAPS = _SIGNS + b" \t\r\n"
_GAPS_AS_COMMAS = bytes.maketrans(_GAPS, b"," * len(_GAPS))
_IN_A_TABLE = b"0123456789.+-eEdD" + _GAPS
# Every character of a word becomes `w`, and all space but a line break ` `.
_LAYOUT = bytes(
    code if code in b"\n" + _SIGNS else ord(" " if bytes([code]).isspace() else "w")
    for code in range(256)
)

Lines = list[bytes]


def compare_texts(
    ours: Versions,
    theirs: Versions,
    rules: OutputRules,
    metrics: Sequence[str],
    masks: Masks,
    join: Joiner,
) -> OutputTotals:
    """The amount of space between tokens never counts."""
    totals = OutputTotals()
    text_filter = TextFilter(totals, join)
    if rules.ignore or metrics:
        ours, theirs = text_filter.without_patterns((ours, theirs), rules.ignore, metrics)
    ours, theirs = text_filter.without_progress_lines(ours, theirs, masks)
    lines_before = 0
    for blocks in side_by_side([*ours.values(), *theirs.values()]):
        first = blocks[0]
        variants = (
            _distinct(blocks[: len(ours)], list(ours)),
            _distinct(blocks[len(ours) :], [*theirs]),
        )
        _BlockComparer(totals, rules, masks, first, lines_before).compare(*variants)
        totals.tokens += word_count(first)
        lines_before += newlines(first) + (NO_LINE in first and first.count(NO_LINE))
        if totals.differs_in_kind:  # the rest may be out of step, and would tell nothing
            break
    return totals


def _distinct(blocks: Sequence[bytes], launches: Sequence[int]) -> dict[int, bytes]:
    if blocks.count(blocks[0]) == len(blocks):
        return {launches[0]: blocks[0]}
    first = dict(zip(reversed(blocks), reversed(launches), strict=True))
    return {first[block]: block for block in dict.fromkeys(blocks)}


class _BlockComparer:
    """For a block of lines. Its tables have the baseline's versions, then the candidate's."""

    def __init__(
        self,
        totals: OutputTotals,
        rules: OutputRules,
        masks: Masks,
        first: bytes,
        lines_before: int,
    ) -> None:
        self._totals, self._rules, self._masks = totals, rules, masks
        self._first, self._lines_before = first, lines_before
        self._varying: defaultdict[int, Lines] = defaultdict(list)

    def compare(self, ours: dict[int, bytes], theirs: dict[int, bytes]) -> None:
        blocks = [*ours.values(), *theirs.values()]
        if blocks.count(self._first) < len(blocks) and not self._are_close_numbers(blocks):
            self._compare_lines(blocks, len(ours), [*ours, *theirs])
        if not self._totals.has_answer:
            self._totals.has_answer = self._holds_an_answer()

    def _holds_an_answer(self) -> bool:
        if not self._first.strip():
            return False
        lines = _lines(self._masks.applied(self._first))
        if any(
            holds_an_answer(lines[at], parts)
            for at, parts in self._varying.items()
            if at < len(lines)
        ):
            return True
        steady = {line for at, line in enumerate(lines) if at not in self._varying}
        return any(holds_an_answer(line, ()) for line in steady)

    def _are_close_numbers(self, blocks: Sequence[bytes]) -> bool:
        """The quickest way, for blocks that hold nothing but numbers and all agree."""
        if any(block.translate(None, _IN_A_TABLE) for block in blocks):
            return False
        layout = _layout(blocks[0])
        if any(_layout(block) != layout for block in blocks[1:]):
            return False
        count = count_tolerated(list(map(_listed, blocks)), self._rules)
        self._totals.tolerated_numbers += count or 0
        return count is not None

    def _compare_lines(self, blocks: Sequence[bytes], count: int, launches: Sequence[int]) -> None:
        split = [_lines(block) for block in blocks]
        height = max(map(len, split))
        is_changed = np.zeros(height, bool)
        for lines in split:
            lines += [NO_LINE] * (height - len(lines))
            is_changed |= np.fromiter(map(operator.ne, lines, split[0]), bool, height)
        if not is_changed.any():
            return
        self._rows = np.flatnonzero(is_changed)
        printed = [list(itertools.compress(lines, is_changed.tolist())) for lines in split]
        masked = [self._masks.applied(b"\n".join(lines)) for lines in printed]
        self._note_masks(printed[0], masked[0])
        kept = [
            *_distinct(masked[:count], range(count)),
            *_distinct(masked[count:], range(count, len(masked))),
        ]
        self._baseline_count = sum(at < count for at in kept)
        self._launches = [launches[at] for at in kept]
        self._printed = [printed[at] for at in kept]
        self._masked = [masked[at].split(b"\n") for at in kept]
        self._sort_shuffled_lines()
        self._compare_part(0, len(self._rows))

    def _note_masks(self, printed: Lines, masked: bytes) -> None:
        if MASKED not in masked and OWN_PATH not in masked:
            return
        for at, (before, after) in enumerate(zip(printed, masked.split(b"\n"), strict=True)):
            for mark, why in ((MASKED, "a measurement"), (OWN_PATH, "the program's path")):
                count = after.count(mark) - before.count(mark)
                self._totals.note_masked(count, functools.partial(self._example, at, after, why))

    def _sort_shuffled_lines(self) -> None:
        """Threads print in any order. The lines that the baseline's do are compared as a set."""
        baseline = self._masked[: self._baseline_count]
        if len(baseline) == 1:
            return
        moving = [at for at, row in enumerate(zip(*baseline, strict=True)) if len(set(row)) > 1]
        in_order = zip(*(sorted(lines[at] for at in moving) for lines in baseline), strict=True)
        stable = sum(len(set(row)) == 1 for row in in_order)
        if stable < 2 or 2 * stable < len(moving):
            return
        for masked, printed in zip(self._masked, self._printed, strict=True):
            both = sorted((masked[at], printed[at]) for at in moving)
            for at, lines in zip(moving, both, strict=True):
                masked[at], printed[at] = lines
        self._totals.note_masked(1, lambda: f"the order of the lines from {self._name(moving[0])}")

    def _compare_part(self, start: int, stop: int) -> None:
        if self._compare_numbers(start, stop):
            return
        if stop - start > _FEW_LINES:
            step = -(-(stop - start) // _PARTS)
            for at in range(start, stop, step):
                self._compare_part(at, min(at + step, stop))
            return
        columns: list[tuple[bytes, ...]] = []
        lines: list[int] = []
        for at in range(start, stop):
            cells = aligned([masked[at] for masked in self._masked], self._baseline_count)
            changed = [column for column in zip(*cells, strict=True) if len(set(column)) > 1]
            columns += changed
            lines += [at] * len(changed)
        if columns:
            self._judge(TokenTable(list(zip(*columns, strict=True)), self._rules), lines)

    def _compare_numbers(self, start: int, stop: int) -> bool:
        """The quick way, for lines that differ only in numbers that stand alone."""
        texts = [b"\n".join(lines[start:stop]) for lines in self._masked]
        if texts.count(texts[0]) == len(texts):
            return True
        layout = _layout(texts[0])
        if any(_layout(text) != layout for text in texts[1:]):
            return False
        words = np.array([text.translate(_SIGNS_AS_SPACE).split() for text in texts], dtype=object)
        is_changed = (words[1:] != words[0]).any(axis=0)
        if not is_changed.any():
            return True
        table = TokenTable(words[:, is_changed], self._rules)
        if not table.is_number.all():
            return False
        codes = np.frombuffer(layout, np.uint8)
        lines = start + np.cumsum(codes == ord("\n"))[codes == ord("w")][is_changed]
        self._judge(table, lines.tolist())
        return True

    def _judge(self, table: TokenTable, lines: Sequence[int]) -> None:
        count, cells = self._baseline_count, table.cells
        states = ColumnStates(table, count)
        is_time = np.zeros_like(states.wrong)
        alone = (states.in_baseline ^ states.in_candidate) & table.is_number.all(axis=0)
        for column in np.flatnonzero(alone)[:_MOST_TIMES_IN_A_BLOCK]:
            is_time[column] = is_called_a_time(self._masked[0][lines[column]], cells[0, column])
        states.mask(is_time)
        states.mark_wrong(self._differing_in_kind(table, states))
        for column in np.flatnonzero(states.masked).tolist():
            at, token = lines[column], cells[0, column]
            (in_line := self._varying[int(self._rows[at])]).append(token)
            why = "a measurement" if is_time[column] else "it varies in both"
            self._totals.note_masked(
                1, functools.partial(self._example, at, self._masked[0][at], why, in_line[0])
            )

        def describe(column: int, version: int) -> str:
            at = lines[column]
            one, other = (_shown(self._printed[v][at], cells[v, column]) for v in (0, version))
            launch = self._launches[version]
            when = f" in launch {launch}" if launch > 1 else ""
            return f"{self._name(at)} is {one} against {other}{when}"

        self._totals.add(states, lambda column: self._name(lines[column]), describe)

    def _differing_in_kind(self, table: TokenTable, states: ColumnStates) -> Flags:
        """What varies in both is still wrong where the candidate alone shows a failure."""
        # A rate is infinite where a coarse timer read zero.
        count, is_value = self._baseline_count, ~np.isnan(table.values)
        differing = np.zeros_like(states.masked)
        for column in np.flatnonzero(states.masked & ~is_value[count:].all(axis=0)):
            ours, theirs = table.cells[:count, column], table.cells[count:, column]
            if is_value[:count, column].all():
                # A hash or an address may be all digits in the baseline's few launches.
                is_word = [cell.isalpha() or not cell.isalnum() for cell in theirs]
                bad = np.array(is_word) & ~is_value[count:, column]
            else:
                is_new = not any(map(is_failure, ours))
                bad = np.array([it == NO_LINE or (is_new and is_failure(it)) for it in theirs])
            if bad.any():
                differing[column], states.differs[:, column] = True, bad
        return differing

    def _name(self, at: int) -> str:
        row = int(self._rows[at])
        if NO_LINE in self._first:
            row += b"".join(self._first.split(b"\n")[: row + 1]).count(NO_LINE)
        return f"line {self._lines_before + row + 1}"

    def _example(self, at: int, line: bytes, why: str, token: bytes = MASKED) -> str:
        return f"{self._name(at)} {_shown(line, token)} ({why})"


def _lines(block: bytes) -> Lines:
    if not block:
        return []
    return block.replace(NO_LINE, b"").removesuffix(b"\n").split(b"\n")


def _listed(text: bytes) -> bytes:
    """Its words, with commas between them."""
    listed = text.translate(_GAPS_AS_COMMAS).strip(b",")
    return b",".join(filter(None, listed.split(b","))) if b",," in listed else listed


def _layout(text: bytes) -> bytes:
    """The signs and line breaks, with one `w` for each word between them."""
    codes = np.frombuffer(text.translate(_LAYOUT), np.uint8)
    is_kept = codes != ord(" ")
    is_kept[1:] &= (codes[1:] != ord("w")) | (codes[:-1] != ord("w"))
    return bytes(codes[is_kept].data)


def _shown(line: bytes, token: bytes) -> str:
    if line == NO_LINE:
        return "nothing"
    line = line.strip()
    place = line.find(token) if token else len(line)
    start = max(0, min(place - _SHOWN // 2, len(line) - _SHOWN))
    part = line[start : start + _SHOWN].replace(MASKED, b"*").replace(OWN_PATH, b"*")
    text = " ".join(part.decode(errors="backslashreplace").split())
    return f"`{'...' * (start > 0)}{text}{'...' * (start + _SHOWN < len(line))}`"
