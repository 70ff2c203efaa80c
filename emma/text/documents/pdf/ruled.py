"""What a page's rules say: which words are struck out, and which stand in the cells of a table."""

from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import reduce
from itertools import pairwise

from emma.text.documents.headers import Row, is_value
from emma.text.documents.marks import struck
from emma.text.documents.pdf.aligned import continues
from emma.text.documents.pdf.drawn import Stroke
from emma.text.documents.pdf.lines import TextRun, lines_of, run_on, span_of

NEAR = 2.5  # Points
UNRULED_BANDS = 3  # A header, a body and a total
MAX_CROSSINGS = 100_000  # More is a map or graph paper.
MAX_REPEATS = 50  # Of the average word, since a merged cell's text fills all that it covers

Place = tuple[int, int]  # Row and column


def strike_out(words: list[TextRun], level: list[Stroke]) -> None:
    level = sorted(level)
    heights = [stroke.at for stroke in level]
    for word in words if level else ():
        through = level[bisect(heights, word.base - 0.45 * word.size) : bisect(heights, word.base - 0.18 * word.size)]
        if any(stroke.start - 1 < word.left and word.right < stroke.end + 1 for stroke in through[:20]):
            word.text = struck(word.text)


def with_ruled_tables(words: list[TextRun], level: list[Stroke], upright: list[Stroke]) -> list[TextRun]:
    """Returns the words, with those of each ruled table replaced by the table."""
    level, upright = _merged(level), _merged(upright)
    if len(level) * len(upright) > MAX_CROSSINGS:
        return words
    for grid in _grids(level, upright):
        inside, outside = defaultdict[Place, list[TextRun]](list), list[TextRun]()
        for word in words:
            (inside[place] if (place := grid.place_of(word)) and not word.table else outside).append(word)
        if grid.is_a_table(inside):
            first = min((word for cell in inside.values() for word in cell), key=lambda word: word.order)
            left, right, top = grid.edges[0], grid.edges[-1], grid.tops[0] + first.size
            words = [*outside, TextRun(" ", left, right, top, first.size, first.order, table=list(grid.rows(inside)))]
    return words


class _Grid:
    def __init__(self, level: list[Stroke], upright: list[Stroke]) -> None:
        self.edges = _positions(upright, level)
        self.tops = _positions(level, upright)
        self._owners: dict[Place, Place] = {}  # The top left of the merged cell that each place is part of
        sides, floors = _by_position(upright, self.edges), _by_position(level, self.tops)
        for row in range(len(self.tops) - 1):
            for column in range(len(self.edges) - 1):
                owner = row, column
                if column and not _covers(sides[column], (self.tops[row] + self.tops[row + 1]) / 2):
                    owner = self._owners[row, column - 1]
                elif row and not _covers(floors[row], (self.edges[column] + self.edges[column + 1]) / 2):
                    owner = self._owners[row - 1, column]
                self._owners[row, column] = owner

    def place_of(self, word: TextRun) -> Place | None:
        row, column = bisect(self.tops, word.base - word.size / 3), bisect(self.edges, (word.left + word.right) / 2)
        return self._owners.get((row - 1, column - 1))

    def is_a_table(self, cells: dict[Place, list[TextRun]]) -> bool:
        if len({row for row, _ in cells}) < 2 or len({column for _, column in cells}) < 2:
            return False
        repeated = sum(len(cells.get(owner, ())) for owner in self._owners.values())
        return repeated <= MAX_REPEATS * sum(map(len, cells.values()))

    def rows(self, cells: dict[Place, list[TextRun]]) -> Iterator[Row]:
        lines = {place: [span_of(line) for line in lines_of(words)] for place, words in cells.items()}
        for row in range(len(self.tops) - 1):
            owners = (self._owners[row, column] for column in range(len(self.edges) - 1))
            band = {column: lines[owner] for column, owner in enumerate(owners) if owner in lines}
            yield from _divided(band, self._row_starts(band))

    def _row_starts(self, band: dict[int, list[TextRun]]) -> list[float]:
        """Finds the rows that no rule divides, as in an invoice. A number never wraps, so each begins one."""
        numbers = ([line for line in lines if is_value(line.text)] for lines in band.values())
        firsts: list[TextRun] = max(numbers, key=len, default=[])[1:]
        if not firsts and len(self.tops) <= UNRULED_BANDS + 1:
            pairs = pairwise(band.get(0, ()))
            firsts = [below for above, below in pairs if not continues(above, below, self.edges[1] - above.size)]
        bases = Counter(round(line.base) for lines in band.values() for line in lines)
        return [line.base - line.size / 2 for line in firsts if bases[round(line.base)] > 1]


def _divided(cells: dict[int, list[TextRun]], starts: list[float]) -> Iterator[Row]:
    rows: list[Row] = [{} for _ in range(len(starts) + 1)]
    for column, lines in cells.items():
        for line in lines:
            row = rows[bisect(starts, line.base)]
            row[column] = run_on(row.get(column, ""), line.text)
    return filter(None, rows)


def _grids(level: list[Stroke], upright: list[Stroke]) -> list[_Grid]:
    """Returns each set of rules that cross one another, the narrowest first, since a frame may hold a table."""
    sets: list[tuple[set[Stroke], list[Stroke]]] = []
    for side in upright:
        crossed = {floor for floor in level if _covers([floor], side.at) and _covers([side], floor.at)}
        linked = [one for one in sets if one[0] & crossed]
        sets = [one for one in sets if not one[0] & crossed]
        if crossed:
            sets.append(reduce(lambda a, b: (a[0] | b[0], a[1] + b[1]), linked, (crossed, [side])))
    grids = [_Grid(list(floors), sides) for floors, sides in sets if len(floors) + len(sides) > 3]
    return sorted(grids, key=lambda grid: grid.edges[-1] - grid.edges[0])


def _merged(strokes: list[Stroke]) -> list[Stroke]:
    """Joins the pieces of each rule, which is often drawn a cell at a time."""
    merged: list[Stroke] = []
    positions = _distinct(stroke.at for stroke in strokes)
    for index, pieces in _by_position(strokes, positions).items():
        for piece in sorted(pieces, key=lambda piece: piece.start):
            if merged and merged[-1].at == positions[index] and piece.start < merged[-1].end + NEAR:
                merged[-1] = merged[-1]._replace(end=max(merged[-1].end, piece.end))
            else:
                merged.append(piece._replace(at=positions[index]))
    return [stroke for stroke in merged if stroke.end - stroke.start > 2 * NEAR]


def _positions(strokes: list[Stroke], across: list[Stroke]) -> list[float]:
    """Returns where the rules stand, and where those across them end, since a table may have no outer border."""
    return _distinct([*(one.at for one in strokes), min(one.start for one in across), max(one.end for one in across)])


def _distinct(positions: Iterable[float]) -> list[float]:
    distinct: list[float] = []
    for position in sorted(positions):
        if not distinct or position - distinct[-1] > NEAR:
            distinct.append(position)
    return distinct


def _by_position(strokes: list[Stroke], positions: list[float]) -> dict[int, list[Stroke]]:
    found = defaultdict(list)
    for stroke in strokes:
        found[bisect(positions, stroke.at) - 1].append(stroke)
    return found


def _covers(strokes: list[Stroke], position: float) -> bool:
    return any(stroke.start - NEAR < position < stroke.end + NEAR for stroke in strokes)
