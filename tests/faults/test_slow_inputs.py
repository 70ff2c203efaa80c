"""Inputs that scripts/faults/slow_inputs.py found. What is counted is calls, which a busy machine does not change."""

import cProfile
import pstats

from emma.text.documents import read_document
from emma.text.documents.sheet_rows import Merge, sheet_blocks
from tests.features.knowledge.files import drawn


def growth(work, size):
    """How many times more calls four times the size takes. Linear is 4, and quadratic is 16."""

    def calls(size):
        with cProfile.Profile() as profile:
            work(size)
        return pstats.Stats(profile).total_calls

    work(size)
    return calls(4 * size) / calls(size)


def test_merged_cells_that_overlap():
    def read(count):
        rows = ((number, {0: "Tea", 2: "3"}) for number in range(count))
        blocks = list(sheet_blocks("Sheet", False, rows, [Merge(range(999_999), range(2))] * count))
        assert blocks[-1] == {0: "Tea", 1: "Tea", 2: "3"}

    assert growth(read, 100) < 5


def test_a_merged_cell_in_a_pdf_that_covers_most_of_a_fine_grid():
    def read(count):
        edge = 20 + 4 * count
        rules = "".join(f"{at} 10 m {at} 20 l 10 {at} m 20 {at} l " for at in range(20, edge, 4))
        words = [(11, 11), *((30, 22 + 4 * number) for number in range(count - 1))]
        text = "".join(f"BT /F 2 Tf {x} {y} Td (w{y}) Tj ET " for x, y in words)
        frame = f"10 10 {edge - 10} {edge - 10} re 10 20 m {edge} 20 l 20 10 m 20 {edge} l S "
        assert read_document("a.pdf", drawn(rules + frame + text)).count("w22") <= 50

    assert growth(read, 20) < 10  # The grid itself grows with the square.
