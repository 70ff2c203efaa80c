"""A page's paragraphs and tables, in reading order."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from statistics import median

from emma.text.documents.headers import Row
from emma.text.documents.pdf.aligned import aligned_table
from emma.text.documents.pdf.columns import in_reading_order
from emma.text.documents.pdf.drawn import SLANTED, Drawing
from emma.text.documents.pdf.lines import (
    LIST_MARK,
    STRETCHED_GAP,
    UNSPACED,
    Line,
    TextRun,
    lines_of,
    run_on,
    spans_of,
    with_labels_joined,
    wraps,
)
from emma.text.documents.pdf.ruled import strike_out, with_ruled_tables

Block = str | list[Row]

HEADING_SIZE = 1.25  # Times that of the page's text
FULL_LINE_EMS = 10  # Anything narrower is a list or an address, whose lines are kept.
BULLET = re.compile(r"^[\ue000-\uf8ff] ")  # From a font of symbols


def page_blocks(drawing: Drawing) -> Iterator[Block]:
    for turn, words in sorted(drawing.words.items(), key=lambda pair: -len(pair[1])):
        if turn == SLANTED or _is_vertical(words):
            yield "".join(" " * word.after_space + word.text for word in words)
        elif words:
            level, upright = drawing.strokes(turn)
            strike_out(words, level)
            size = median(word.size for word in words)
            for lines in in_reading_order(spans_of(lines_of(with_ruled_tables(words, level, upright)))):
                yield from _blocks(list(map(with_labels_joined, lines)), size)
    yield from drawing.comments


def _is_vertical(words: list[TextRun]) -> bool:
    """Tells whether the characters stand below one another, as in Japanese books. They are drawn in reading order."""
    stacked = sum(
        len(word.text) if word.right - word.left < 1.3 * word.size else 0
        for before, word in pairwise(words)
        if UNSPACED.match(word.text)
        and (len(word.text) > 2 or (abs(word.left - before.left) < 1 < word.base - before.base))
    )
    return 2 * stacked > sum(len(word.text) for word in words)


def _blocks(lines: list[Line], size: float) -> Iterator[Block]:
    text: list[TextRun] = []
    number = 0
    while number < len(lines):
        line = lines[number]
        rows, count = aligned_table(lines, number)
        if rows or any(span.table for span in line):
            yield from _paragraphs(text, size)
            yield from [rows] if rows else (span.table or span.text for span in line)
            text = []
        else:
            text.append(_as_one(line))
        number += count or 1
    yield from _paragraphs(text, size)


def _as_one(line: Line) -> TextRun:
    text = line[0].text
    for before, span in pairwise(line):
        text += (" | " if span.left - before.right > STRETCHED_GAP * span.size else " ") + span.text
    return replace(line[0], text=text, right=line[-1].right)


def _paragraphs(lines: list[TextRun], size: float) -> Iterator[str]:
    pitches = [(below.base - above.base) / below.size for above, below in pairwise(lines)]
    usual = min(max(sorted(pitches)[len(pitches) // 4], 1.2), 2.4) if len(pitches) > 3 else 1.4
    paragraphs = [lines[:1]] if lines else []
    for (above, below), pitch in zip(pairwise(lines), pitches, strict=True):
        if pitch > 1.2 * usual or abs(above.size - below.size) > 0.15 * below.size:
            paragraphs.append([])
        paragraphs[-1].append(below)
    for paragraph in paragraphs:
        is_heading = paragraph[0].size > HEADING_SIZE * size and len(paragraph) == 1
        yield "# " * is_heading + _text(paragraph)


def _text(paragraph: list[TextRun]) -> str:
    """Joins the lines that wrapped in the middle of a sentence. Any other break may be the writer's."""
    right = max(line.right for line in paragraph)
    text = BULLET.sub("- ", paragraph[0].text)
    for above, below in pairwise(paragraph):
        is_full = above.right - above.left > FULL_LINE_EMS * above.size and wraps(above, below, right)
        is_sentence = below.text[0].islower() or (UNSPACED.match(below.text) and not text.endswith("。"))
        if text.endswith("\u00ad") or (
            is_full and is_sentence and not LIST_MARK.fullmatch(below.text.partition(" ")[0])
        ):
            text = run_on(text, below.text)
        else:
            text += "\n" + BULLET.sub("- ", below.text)
    return text
