"""Tables as text. Every row repeats the column names, so that it still makes sense when it is found alone."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import chain, compress
from typing import TextIO

from emma.base.errors import Invalid

Row = dict[int, str]  # The cells that hold text, by column

SEPARATORS = "\t;,|"
SEPARATOR_HINT = re.compile(r"sep=.\n", re.IGNORECASE)  # Excel's
SAMPLE_CHARACTERS = 20_000
SAMPLE_CELLS = 100_000
MAX_ROWS = 2_000_000
MAX_COLUMNS = 20_000
MAX_ROW_CHARACTERS = 1_000_000


def csv_paragraphs(text: TextIO) -> Iterator[str]:
    if not SEPARATOR_HINT.fullmatch(text.readline(len("sep=,\n"))):
        text.seek(0)
    start, sample = text.tell(), text.read(SAMPLE_CHARACTERS)
    text.seek(start)
    try:
        yield from table_paragraphs(_rows(text, separator_of(sample)))
    except csv.Error as error:
        raise Invalid(f"It cannot be read as CSV: {error}. Look for a quote that is never closed.") from None


def table_paragraphs(table: Iterable[Row]) -> Iterator[str]:
    """Yields a paragraph for each row. The header is chosen from the first rows, so that the rest need not be held."""
    rows, first, cells = filter(None, table), [], 0
    for row in rows:
        first.append(row)
        if cells > SAMPLE_CELLS:
            break
        cells += len(row)
    header = header_among([row.values() for row in first])
    for row in chain(first, rows) if header is None else first[:header]:
        yield " | ".join(row.values())
    if header is not None:
        names = {column: f"{name}: " for column, name in first[header].items()}
        for row in chain(first[header + 1 :], rows):
            yield "; ".join([names.get(column, "") + cell for column, cell in row.items()])


def check_row_length(length: int) -> None:
    if length > MAX_ROW_CHARACTERS:
        raise Invalid(f"One of its rows is longer than {MAX_ROW_CHARACTERS:,} characters.")


def check_columns(count: int, max_columns: int = MAX_COLUMNS) -> None:
    if count > max_columns:
        raise Invalid(f"One of its rows has more than {max_columns:,} columns.")


def on_one_line(cell: str) -> str:
    return " ".join(cell.split())


def header_among(rows: Sequence[Collection[str]], is_heading: Callable[[str], bool] | None = None) -> int | None:
    """Finds the header: the first row with a known heading, or else that fills most columns. Above it is a title."""
    if is_heading:
        return next((i for i, row in enumerate(rows) if any(map(is_heading, row))), None)
    usual = Counter(len(row) for row in rows if len(row) > 1).most_common(1)
    return next((i for i, row in enumerate(rows[:-1]) if usual and len(row) > max(1, usual[0][0] * 2 // 3)), None)


def separator_of(text: str, is_heading: Callable[[str], bool] | None = None) -> str:
    """Finds the separator that gives the widest known header, or else the most rows of one width.

    `csv.Sniffer` gives up on a title or a short row.
    """

    def fit(separator: str) -> tuple[int, int]:
        sample = io.StringIO(text[:SAMPLE_CHARACTERS], newline=None)
        rows = list(csv.reader(sample, delimiter=separator, skipinitialspace=bool(is_heading)))
        if is_heading:
            header = header_among(rows, is_heading)
            return 0 if header is None else len(rows[header]), separator == ","
        widths = Counter(len(row) for row in rows if len(row) > 1)
        return max(((count, width) for width, count in widths.items()), default=(0, 0))

    return max(SEPARATORS, key=fit)


def _rows(text: TextIO, separator: str) -> Iterator[Row]:
    length = 0  # Of the row so far, which goes on over several lines where a cell is quoted

    def lines() -> Iterator[str]:
        nonlocal length
        while line := text.readline(MAX_ROW_CHARACTERS + 1):
            check_row_length(length := length + len(line))
            yield line

    for number, cells in enumerate(csv.reader(lines(), delimiter=separator, skipinitialspace=True)):
        if number == MAX_ROWS:
            raise Invalid(f"It has more than {MAX_ROWS:,} rows. Split it.")
        check_columns(len(cells))
        length = 0
        yield {column: words for column, cell in compress(enumerate(cells), cells) if (words := on_one_line(cell))}
