"""Tables as text. Every row repeats the column names, so that it still makes sense when it is found alone."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest

from emma.errors import Invalid

SEPARATORS = "\t;,|"
SEPARATOR_HINT = re.compile(r"\Asep=.\n", re.IGNORECASE)  # Excel's
SAMPLE_CHARACTERS = 20_000


def csv_paragraphs(text: str) -> Iterator[str]:
    text = SEPARATOR_HINT.sub("", text)
    try:
        separator = max(SEPARATORS, key=lambda separator: _regularity(text[:SAMPLE_CHARACTERS], separator))
        yield from table_paragraphs(csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True))
    except csv.Error as error:
        raise Invalid(f"It cannot be read as CSV: {error}. Look for a quote that is never closed.") from None


def table_paragraphs(table: Iterable[Sequence[str]]) -> Iterator[str]:
    rows = [cells for row in table if any(cells := [" ".join(cell.split()) for cell in row])]
    filled = [sum(map(bool, row)) for row in rows]
    usual = Counter(count for count in filled if count > 1).most_common(1)
    # Whatever stands above the first row that fills most columns is a title.
    header = next((i for i, count in enumerate(filled[:-1]) if usual and count > max(1, usual[0][0] * 2 // 3)), None)
    for row in rows[:header]:
        yield " | ".join(filter(None, row))
    if header is not None:
        for row in rows[header + 1 :]:
            named = zip_longest(rows[header][: len(row)], row)
            yield "; ".join(f"{name}: {cell}" if name else cell for name, cell in named if cell)


def _regularity(sample: str, separator: str) -> tuple[int, int]:
    """How many rows agree on a width, and that width. `csv.Sniffer` gives up on a title or a short row."""
    widths = Counter(len(row) for row in csv.reader(io.StringIO(sample), delimiter=separator) if len(row) > 1)
    return max(((rows, width) for width, rows in widths.items()), default=(0, 0))
