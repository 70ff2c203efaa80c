"""Words, put together into lines, and into the spans of a line that wide gaps keep apart."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby, pairwise
from operator import attrgetter

from emma.text.documents.headers import Row
from emma.text.documents.marks import raised

UNSPACED = re.compile(r"[\u0e00-\u0eff\u2e80-\u9fff\uf900-\ufaff\uff00-\uffef]")  # Scripts that put no space in
RIGHT_TO_LEFT = re.compile(r"[\u0590-\u08ff]")
LIST_MARK = re.compile(r"[-–•◦▪■●○·*☐☒\ue000-\uf8ff]|\(?(?:\d+(?:\.\d+)*|[a-z]|[ivx]+)[.)]|\[\^\w+\]")
MARK_CHARACTERS = 12
# In ems
WORD_GAP = 0.12
CELL_GAP = 0.9
STRETCHED_GAP = 2.5  # The most that a justified line leaves between words


@dataclass(slots=True)
class TextRun:
    """A word or a run of words. It is measured in points, rightwards and downwards as its text is read."""

    text: str
    left: float
    right: float
    base: float
    size: float
    order: int  # When it was drawn
    after_space: bool = False  # The file has a space character before it.
    is_new: bool = False  # Another drawing command than the one before drew it.
    table: list[Row] | None = None  # A ruled table stands among the words as one of them.


Line = list[TextRun]


def lines_of(words: Iterable[TextRun]) -> list[Line]:
    lines: list[Line] = []
    anchor = None
    for word in sorted(words, key=attrgetter("base")):
        if anchor and word.base - anchor.base < min(anchor.size, word.size, 0.55 * max(anchor.size, word.size)):
            lines[-1].append(word)
            if 1.1 * anchor.size < word.size < 2 * anchor.size:  # The line began with a raised mark.
                anchor = word
        else:
            lines.append([anchor := word])
    return [sorted(line, key=attrgetter("left")) for line in lines]


def spans_of(lines: Sequence[Line]) -> list[Line]:
    """Joins each line's words, except across the gaps between cells or columns."""
    cell_edges, joined = _tight_edges(lines), []
    for line in lines:
        gaps = [after.left - before.right for before, after in pairwise(line)]
        groups = [[line[0]]]
        for at, (before, word) in enumerate(pairwise(line)):
            ems = gaps[at] / max(min(before.size, word.size), 0.6 * max(before.size, word.size))
            if before.table or word.table or (ems > 0.5 and not _are_drawn_in_turn(before, word)):
                is_apart = True
            elif ems > CELL_GAP:
                is_apart = ems > STRETCHED_GAP or not _is_stretched(before, word, gaps, at)
            else:
                is_apart = ems > WORD_GAP and _edge(word) in cell_edges
            if is_apart:
                groups.append([])
            groups[-1].append(word)
        joined.append([span_of(group) for group in groups])
    return joined


def span_of(words: Line) -> TextRun:
    """Joins neighbouring words of one line."""
    if len(words) == 1:
        return words[0]
    main = max(words, key=lambda word: len(word.text) * word.size**3)  # It stands on the line, as a mark does not.
    is_reversed = any(RIGHT_TO_LEFT.match(word.text) for word in words)
    text, before = "", None
    for is_raised, run in groupby(
        sorted(words, key=attrgetter("order")) if is_reversed else words, partial(_is_raised, main)
    ):
        piece = ""
        for word in run:
            piece += _space(before, word) + word.text if before else word.text
            before = word
        text += raised(piece, text) if is_raised and len(piece) < MARK_CHARACTERS else piece
    right, order = max(word.right for word in words), min(word.order for word in words)
    return replace(main, text=text, left=words[0].left, right=right, order=order)


def with_labels_joined(line: Line) -> Line:
    """Joins a list's mark to its item, and a form's label to its answer, so that neither is taken for a column."""
    joined = line[:1]
    for span in line[1:]:
        last = joined[-1]
        is_label = last.text.endswith((":", "：")) and not span.text.endswith((":", "："))
        if not span.table and len(line) % 2 == 0 and (is_label or (len(line) == 2 and LIST_MARK.fullmatch(last.text))):
            joined[-1] = replace(span, text=f"{last.text} {span.text}", left=last.left)
        else:
            joined.append(span)
    return joined


def wraps(above: TextRun, below: TextRun, right: float) -> bool:
    """Tells whether a line ended only because the next word would have passed the right edge."""
    word = 2 if UNSPACED.match(below.text) else len(below.text.partition(" ")[0]) + 2
    return above.right + (below.right - below.left) * word / max(len(below.text), 1) > right


def run_on(above: str, below: str) -> str:
    """Joins two lines of one sentence."""
    is_unspaced = UNSPACED.match(above[-1:]) and UNSPACED.match(below)
    return above + " " * bool(above and not is_unspaced and not re.search(r"\w[-\u00ad]$", above[-2:])) + below


def _tight_edges(lines: Sequence[Line]) -> set[float | None]:
    """Returns where cells begin that may be only a hair from the last. Each is drawn by itself, and they line up."""
    edges = Counter(edge for line in lines for word in line[1:] if (edge := _edge(word)) is not None)
    close = [
        edge
        for line in lines
        for before, word in pairwise(line)
        if (edge := _edge(word)) is not None and WORD_GAP < (word.left - before.right) / word.size < CELL_GAP
    ]
    aligned = [edge for edge in close if edges[edge] > 1]
    return set(aligned) if 2 * len(aligned) > len(close) else set()  # Or every word is drawn by itself.


def _edge(word: TextRun) -> float | None:
    return round(word.left, 1) if word.is_new and not word.after_space else None


def _are_drawn_in_turn(one: TextRun, other: TextRun) -> bool:
    first, second = (one, other) if one.order < other.order else (other, one)
    return second.order - first.order - len(first.text) < 5


def _is_stretched(before: TextRun, word: TextRun, gaps: list[float], at: int) -> bool:
    """Tells whether a wide gap is one of a justified line's, which are all alike, or wider after a sentence."""
    if not word.is_new and before.text.endswith((".", "?", "!")) and gaps[at] < 1.6 * word.size:
        return True
    alike = sum(abs(gap - gaps[at]) < 0.05 * word.size for gap in gaps[max(at - 2, 0) : at + 3])
    return word.after_space and (alike > 1 or not word.is_new) and alike >= min(len(gaps), 2)


def _is_raised(beside: TextRun, word: TextRun) -> bool:
    rise = beside.base - word.base
    return rise > beside.size * (0.12 if word.size < 0.9 * beside.size else 0.3)


def _space(before: TextRun, word: TextRun) -> str:
    ems = max(word.left - before.right, before.left - word.right) / max(before.size, word.size)
    if UNSPACED.match(before.text[-1]) or UNSPACED.match(word.text):
        return " " * (word.after_space or ems > 0.7)
    are_letters = len(before.text) == len(word.text) == 1  # Of a title whose letters are set apart
    return " " * (word.after_space or ems > (2 * WORD_GAP if are_letters else WORD_GAP) or ems < -0.5)
