"""Tables without rules, known by their cells lining up."""

from bisect import bisect
from collections.abc import Sequence
from itertools import pairwise

from emma.text.documents.headers import Row, is_value
from emma.text.documents.pdf.lines import UNSPACED, Line, TextRun, run_on, wraps

Extent = tuple[float, float]
Cells = dict[int, TextRun]

ROW_PITCH = 4.0  # Ems from one row to the next, at most
MAX_COLUMNS = 100  # More is a chart's labels or a map, and each would be compared with every other.


def aligned_table(lines: Sequence[Line], start: int) -> tuple[list[Row], int]:
    """Returns the rows of a table that begins at this line, and how many lines it takes: none if there is none."""
    taken, columns = _extent(lines, start)
    if len(taken) < 2:
        return [], 0
    placed = [_placed(line, columns) for line in taken]
    for column, into in _strays(placed):
        for cells in (cells for cells in placed if column in cells):
            cells[into] = cells.pop(column)
    rows = _rows(placed)
    # A last line that is only in the first column, and continues no cell, is the text below the table.
    while len(rows) > 1 and len(rows[-1]) == 1 and list(rows[-1][0]) == [0]:
        rows.pop()
    if sum(len(set().union(*row)) > 1 for row in rows) < 2 and (len(rows) < 2 or len(rows[0][0]) < 3):
        return [], 0
    used = sorted({column for cells in placed for column in cells})
    return [_texts(row, used) for row in rows], sum(map(len, rows))


def _extent(lines: Sequence[Line], start: int) -> tuple[list[Line], list[Extent]]:
    """Takes lines for as long as the gaps between their columns stay open."""
    taken: list[Line] = []
    columns: list[Extent] = []
    for line in lines[start:] if len(lines[start]) > 1 else ():
        pitch = (line[0].base - taken[-1][0].base) / line[0].size if taken else 0
        if any(span.table for span in line) or pitch > (ROW_PITCH if len(line) > 1 else 2.5):
            break
        if max(len(line), len(columns)) > MAX_COLUMNS:
            break
        touched = [[one for one in columns if span.left < one[1] and one[0] < span.right] for span in line]
        if any(len(found) > 1 and _is_divided(taken, found) for found in touched):
            break
        is_split = len({found[0] for found in touched if found}) < sum(map(bool, touched))
        if (is_split and len(taken) < 3) or (taken and len(line) > len(columns) + 1):
            break  # What was taken so far stands above a table.
        taken.append(line)
        columns = _united([*columns, *((span.left, span.right) for span in line)])
    return taken, columns


def _is_divided(lines: list[Line], extents: list[Extent]) -> bool:
    """Tells whether these are several columns. One looks like two if its heading and its numbers lie apart."""
    return any(sum(extents[0][0] <= span.left < extents[-1][1] for span in line) > 1 for line in lines)


def _united(extents: list[Extent]) -> list[Extent]:
    united: list[Extent] = []
    for left, right in sorted(extents):
        if united and left < united[-1][1]:
            united[-1] = united[-1][0], max(united[-1][1], right)
        else:
            united.append((left, right))
    return united


def _placed(line: Line, columns: list[Extent]) -> Cells:
    cells: Cells = {}
    for span in line:
        column = bisect(columns, span.left, key=lambda extent: extent[0]) - 1
        if before := cells.get(column):
            span = TextRun(f"{before.text} {span.text}", before.left, span.right, span.base, span.size, span.order)
        cells[column] = span
    return cells


def _strays(placed: list[Cells]) -> list[tuple[int, int]]:
    """Pairs each column that has no heading with the one whose heading it is, set at the cell's other side."""
    header, *body = placed
    filled = {column for cells in body for column in cells}
    pairs = []
    for column in sorted(filled - header.keys()):
        are_values = all(is_value(cells[column].text) for cells in body if column in cells)
        for beside in (column - 1, column + 1) if are_values else (column + 1, column - 1):
            is_free = beside in header and not any(column in cells and beside in cells for cells in body)
            if is_free and not is_value(header[beside].text) and (are_values or beside not in filled):
                pairs.append((column, beside))
                filled.add(beside)
                break
    return pairs


def _rows(placed: list[Cells]) -> list[list[Cells]]:
    """Groups the lines into rows, since a cell's text may wrap."""
    firsts = [next(iter(cells.values())) for cells in placed]
    pitches = [below.base - above.base for above, below in pairwise(firsts)]
    widest = max(pitches[1:], default=0)
    rights = {column: span.right for span, column in sorted(_spans(placed), key=lambda pair: pair[0].right)}
    rows, above = [placed[:1]], dict(placed[0])
    for cells, first, pitch in zip(placed[1:], firsts[1:], pitches, strict=True):
        shared = cells.keys() & above.keys()
        is_wrapped = pitch < 1.7 * first.size and all(continues(above[at], cells[at], rights[at]) for at in shared)
        if pitch < 0.9 * first.size:  # Cells that are centred in their row's height
            is_same_row = not any(is_value(cells[column].text) for column in shared)
        elif pitch < 0.85 * widest:
            is_same_row = is_wrapped and bool(shared)
        else:
            is_part = 0 not in cells or (first.text[0].islower() and len(cells) < len(above))
            is_same_row = is_wrapped and is_part and len(shared) == len(cells)
        if not is_same_row:
            rows.append([])
            above = {}
        rows[-1].append(cells)
        above |= cells
    return rows


def _spans(placed: list[Cells]) -> list[tuple[TextRun, int]]:
    return [(span, column) for cells in placed for column, span in cells.items()]


def continues(above: TextRun, below: TextRun, right: float) -> bool:
    """Tells whether a line is the rest of the cell above it."""
    is_phrase = " " in above.text or (len(above.text) > 6 and bool(UNSPACED.match(above.text[-1])))
    is_fragment = below.text[0].islower() or len(above.text) > 20 or bool(UNSPACED.match(below.text))
    return is_phrase and is_fragment and not is_value(above.text) and wraps(above, below, right)


def _texts(lines: list[Cells], columns: list[int]) -> Row:
    row: Row = {}
    for span, column in sorted(_spans(lines), key=lambda pair: pair[1]):
        row[columns.index(column)] = run_on(row.get(columns.index(column), ""), span.text)
    return row
