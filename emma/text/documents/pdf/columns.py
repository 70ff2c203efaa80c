"""Columns of text, which are read one after the other, unlike a table's."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator
from itertools import groupby, pairwise
from statistics import median

from emma.text.documents.pdf.lines import UNSPACED, Line, TextRun, lines_of

MAX_DEPTH = 8
GUTTERS_TRIED = 16
BLANK_EMS = 3.5  # A blank this tall, right across, ends the columns.


def in_reading_order(lines: list[Line], depth: int = 0) -> Iterator[list[Line]]:
    """Yields the stretches of a page that are each read from top to bottom."""
    edges = Counter(round(span.left) for line in lines for span in line)
    gutters = [edge - 1.5 for edge, count in edges.most_common(GUTTERS_TRIED) if count > 1 and depth < MAX_DEPTH]
    found = [
        (part, gutter)
        for gutter in sorted(gutters)
        for run in _runs(lines, gutter)
        if (part := _columns(lines, run, gutter))
    ]
    if not found:
        yield lines
        return
    part, gutter = max(found, key=lambda pair: len(pair[0]))
    sides = map(lines_of, _sides(lines[part.start : part.stop], gutter))
    for stretch in filter(None, (lines[: part.start], *sides, lines[part.stop :])):
        yield from in_reading_order(stretch, depth + 1)


def _runs(lines: list[Line], gutter: float) -> Iterator[range]:
    """Yields the runs of lines that leave the gutter open."""
    start = 0
    for number, line in enumerate(lines):
        if any(span.left < gutter < span.right for span in line):
            yield range(start, number)
            start = number + 1
        elif number > start and _is_far_below(line[0], lines[number - 1][0]):
            yield range(start, number)
            start = number
    yield range(start, len(lines))


def _is_far_below(span: TextRun, above: TextRun) -> bool:
    return span.base - above.base > BLANK_EMS * span.size and not above.table


def _columns(lines: list[Line], run: range, gutter: float) -> range | None:
    """Returns the lines of a run that are two columns. Programs draw a table row by row, and columns in turn."""
    if not all(_sides(lines[run.start : run.stop], gutter)):
        return None
    drawn = sorted(((span, number) for number in run for span in lines[number]), key=lambda pair: pair[0].order)
    turns = [{number for _, number in turn} for _, turn in groupby(drawn, lambda pair: pair[0].left < gutter)]
    first, second = max(pairwise(turns), key=lambda pair: min(map(len, pair)))
    part = range(min(second), max(first | second) + 1)
    left, right = _beside(lines[part.start : part.stop], gutter)
    # Where the sides take many turns, a short one is only a cell that wrapped.
    is_long = min(len(first), len(second)) >= (2 if len(turns) < 4 else 6)
    if (left and right and is_long and _are_apart(left, right)) or (_flows(left) and _flows(right)):
        return part
    left, right = _beside(lines[run.start : run.stop], gutter)
    return run if _flows(left) and _flows(right) else None


def _are_apart(left: list[TextRun], right: list[TextRun]) -> bool:
    """Tells two texts from a table that was drawn a column at a time, or a form whose labels were drawn first."""
    bases = sorted(span.base for span in left)
    level = sum(bisect_right(bases, span.base - 1) < bisect_left(bases, span.base + 1) for span in right)
    is_form = 2 * sum(span.text.endswith((":", "：")) for span in left) > len(left)
    is_staggered = 2 * level < min(len(left), len(right))
    return is_staggered or _flows(left) or _flows(right) or (_is_wordy(left) and _is_wordy(right) and not is_form)


def _sides(lines: list[Line], gutter: float) -> tuple[list[TextRun], list[TextRun]]:
    spans = [span for line in lines for span in line]
    return [span for span in spans if span.left < gutter], [span for span in spans if span.left >= gutter]


def _beside(lines: list[Line], gutter: float) -> tuple[list[TextRun], list[TextRun]]:
    """Returns the spans next to the gutter, on its left and on its right."""
    sides = [_sides([line], gutter) for line in lines]
    return [left[-1] for left, _ in sides if left], [right[0] for _, right in sides if right]


def _is_wordy(spans: list[TextRun]) -> bool:
    return median(span.text.count(" ") + len(UNSPACED.findall(span.text)) / 4 for span in spans) >= 2


def _flows(spans: list[TextRun]) -> bool:
    """Tells whether lines are running text: most of them full, and many begun in the middle of a sentence."""
    if len(spans) < 4 or not _is_wordy(spans):
        return False
    width = max(span.right - span.left for span in spans)
    full = sum(span.right - span.left > 0.75 * width for span in spans)
    unfinished = sum(span.text[0].islower() or bool(UNSPACED.match(span.text)) for span in spans)
    return width > 10 * spans[0].size and full > 0.65 * len(spans) and unfinished > 0.4 * len(spans)
