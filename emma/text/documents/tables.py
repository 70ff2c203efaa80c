"""Tables as text. Every row repeats the column names, so that it still makes sense when it is found alone."""

from collections.abc import Iterable, Iterator
from itertools import chain, groupby, islice

from emma.base.errors import Invalid
from emma.base.phrases import Phrase
from emma.text.documents.headers import BODY_ROWS, TITLE_ROWS, Row, header_of, is_value

MAX_ROWS = 2_000_000
MAX_COLUMNS = 20_000
MAX_ROW_CHARACTERS = 1_000_000
SAMPLE_CELLS = 100_000


def table_paragraphs(table: Iterable[Row]) -> Iterator[str]:
    """Yields a paragraph for each row. After an empty row, another table may begin with a header of its own."""
    header: Row = {}
    names: Row = {}
    unused: set[int] = set()  # The columns whose names no row has given
    for rows in _stretches(table):
        first = _first(rows)
        if len(first) > 1 and (position := header_of(first, only_if_sure=bool(header))) is not None:
            yield from _blank_columns(header, unused)
            yield from map(_plain, first[:position])
            header, first = first[position], first[position + 1 :]
            if len(first) > 1 and _is_subheader(first[0], header):
                header = _combined(header, first.pop(0))
            names = {column: f"{name.removesuffix(':')}: " for column, name in header.items()}
            unused = set(header)
        for row in chain(first, rows):
            if not names or _is_banner(row):
                yield _plain(row)
            elif row != header:
                yield "; ".join([names.get(column, "") + cell for column, cell in row.items()])
                unused.difference_update(row)
    yield from _blank_columns(header, unused)


def block_paragraphs(blocks: Iterable[str | Row]) -> Iterator[str]:
    """Passes paragraphs on, and writes each run of rows as a table."""
    for is_text, run in groupby(blocks, lambda block: isinstance(block, str)):
        if is_text:
            yield from map(str, run)
        else:
            yield from table_paragraphs(row for row in run if isinstance(row, dict))


def row_of(cells: Iterable[str]) -> Row:
    return {column: words for column, cell in enumerate(cells) if cell and (words := on_one_line(cell))}


def on_one_line(cell: str) -> str:
    return " ".join(cell.split())


def check_rows(count: int) -> None:
    if count > MAX_ROWS:
        raise Invalid(Phrase("It has more than {most:,} rows. Split it.", most=MAX_ROWS))


def check_row_length(length: int) -> None:
    if length > MAX_ROW_CHARACTERS:
        raise Invalid(Phrase("One of its rows is longer than {most:,} characters.", most=MAX_ROW_CHARACTERS))


def check_columns(count: int, max_columns: int = MAX_COLUMNS) -> None:
    if count > max_columns:
        raise Invalid(Phrase("One of its rows has more than {max_columns:,} columns.", max_columns=max_columns))


def _blank_columns(header: Row, columns: set[int]) -> list[str]:
    return [f"(Left blank: {', '.join(header[column] for column in sorted(columns))})"] if columns else []


def _stretches(table: Iterable[Row]) -> Iterator[Iterator[Row]]:
    """Splits a table at its empty rows, but not near its top, where they only set a title or a header apart."""
    rows = iter(table)
    top = list(islice(filter(None, rows), 3))
    return (run for is_filled, run in groupby(chain(top, rows), bool) if is_filled)


def _first(rows: Iterator[Row]) -> list[Row]:
    """Takes the rows that the header is chosen from, so that the rest need not be held."""
    first, cells = [], 0
    for row in islice(rows, TITLE_ROWS + BODY_ROWS):
        first.append(row)
        if cells > SAMPLE_CELLS:
            break
        cells += len(row)
    return first


def _is_subheader(row: Row, header: Row) -> bool:
    """Tells whether the row only divides the header's merged cells, as months do a quarter."""
    merged = {column for column, name in header.items() if name in (header.get(column - 1), header.get(column + 1))}
    differing = {column for column, cell in row.items() if cell != header.get(column)}
    return bool(merged) and differing == merged and not any(map(is_value, row.values()))


def _combined(header: Row, subheader: Row) -> Row:
    return {column: " ".join(dict.fromkeys([name, subheader.get(column, name)])) for column, name in header.items()}


def _is_banner(row: Row) -> bool:
    """Tells whether the row is one phrase, merged across the table."""
    return len(row) > 2 and 0 in row and row[0] == row.get(1) and len(set(row.values())) == 1 and not is_value(row[0])


def _plain(row: Row) -> str:
    """Keeps the empty cells' places, which are all that tells the columns apart."""
    if len(row) == 1 or _is_banner(row):
        return next(iter(row.values()))
    return " | ".join([row.get(column, "") for column in range(max(row) + 1)])
