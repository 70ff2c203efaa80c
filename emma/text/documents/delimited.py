"""CSV, with any of the usual separators."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterator

from emma.base.decoding import decoded
from emma.base.errors import Invalid
from emma.base.phrases import Phrase
from emma.text.documents.reading import Reading
from emma.text.documents.tables import (
    MAX_ROW_CHARACTERS,
    check_columns,
    check_row_length,
    check_rows,
    on_one_line,
    row_of,
    table_paragraphs,
)

SEPARATORS = "\t;,|"
SEPARATOR_HINT = re.compile(r"sep=(.)[\r\n]", re.IGNORECASE)  # Excel's
FENCE = re.compile(r"```\w*\s*")  # Round a table that was copied from a chat
SAMPLE_CHARACTERS = 20_000
NO_COLUMN = -1

csv.field_size_limit(MAX_ROW_CHARACTERS)


def csv_paragraphs(data: bytes, reading: Reading) -> Iterator[str]:
    text = decoded(data)
    separator = separator_of(text)
    widths = [len(cells) for cells in _sample(text, separator) if len(cells) > 1]
    usual = Counter(widths).most_common(1)[0][0] if widths else 1
    widest = max([usual, *widths[: widths.index(usual)]]) if widths else None
    # In a row with too many cells a separator went unquoted, so which cell is in which column is not known.
    return table_paragraphs(
        {NO_COLUMN: on_one_line(separator.join(cells))} if widest and any(cells[widest:]) else row_of(cells)
        for _, cells in csv_rows(text, separator)
    )


def csv_rows(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    """Yields each row with the number of its first line. Raises `Invalid` at a quote that would swallow others."""
    stream = io.TextIOWrapper(io.BytesIO(text.encode()), encoding="utf-8")
    held: list[str] = []  # The row's lines: several, where a cell is quoted
    number, length = 1, 0
    if SEPARATOR_HINT.match(text):
        number += bool(stream.readline())

    def lines() -> Iterator[str]:
        nonlocal length
        while line := stream.readline(MAX_ROW_CHARACTERS + 1):
            check_row_length(length := length + len(line))
            held.append(line)
            yield line

    try:
        for cells in csv.reader(lines(), delimiter=separator, skipinitialspace=True):
            # Text after a closing quote is harmless within a line. Over several, the quote was another cell's.
            if len(held) > 1 or held[0].count('"') % 2:
                next(csv.reader(held, delimiter=separator, skipinitialspace=True, strict=True))
            check_rows(number)
            check_columns(len(cells))
            if not FENCE.fullmatch(held[0]):
                yield number, cells
            number, length = number + len(held), 0
            held.clear()
    except csv.Error:
        raise Invalid(
            Phrase("Line {number} has a quote that is never closed. Close it, or remove it.", number=number)
        ) from None
    except Invalid as error:
        if length > MAX_ROW_CHARACTERS and len(held) > 1:
            raise Invalid(
                Phrase(
                    "{cause} Look for a quote that is never closed in line {number}.", cause=error.phrase, number=number
                )
            ) from None
        raise


def separator_of(text: str, is_heading: Callable[[str], bool] | None = None) -> str:
    """Finds the separator that gives the widest known header, or else the most rows of one width.

    `csv.Sniffer` gives up on a title or a short row.
    """

    def fit(separator: str) -> tuple[int, int]:
        rows = _sample(text, separator)
        if is_heading:
            return next((len(row) for row in rows if any(map(is_heading, row))), 0), separator == ","
        widths = Counter(len(row) for row in rows if len(row) > 1)
        # Where the counts are even, the commas are decimal marks.
        return max(widths.values(), default=0), separator != ","

    hint = SEPARATOR_HINT.match(text)
    return hint[1] if hint else max(SEPARATORS, key=fit)


def _sample(text: str, separator: str) -> list[list[str]]:
    sample = io.StringIO(SEPARATOR_HINT.sub("", text[:SAMPLE_CHARACTERS], count=1), newline=None)
    return list(csv.reader(sample, delimiter=separator, skipinitialspace=True))
