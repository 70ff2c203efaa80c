"""A table of people: a `name` column, and a column for each channel."""

from dataclasses import dataclass

from emma.base.errors import Invalid
from emma.identity.accounts import CHANNELS, Account
from emma.identity.people import checked_name
from emma.text.documents.delimited import csv_rows, separator_of

NOT_NAMES = ("", "total", "totals", "subtotal", "grandtotal", "sum", "totalt", "合計", "總計", "รวม")
MOST_ROWS = 100_000

Line = tuple[int, list[str]]


@dataclass(frozen=True)
class PersonRow:
    line: int
    name: str
    accounts: list[Account]


def read_people(text: str) -> list[PersonRow]:
    """Reads a table of people. Whatever stands above the header is a title. Empty rows and columns are passed over."""
    (header_line, header), *rows = _from_header(text)
    columns = [_column(cell) for cell in header]
    if unknown := [cell for cell, column in zip(header, columns, strict=True) if column not in ("", "name", *CHANNELS)]:
        raise Invalid(f"Line {header_line}: the column {unknown[0]!r} is not one of name, {', '.join(CHANNELS)}.")
    if columns.count("name") > 1:
        raise Invalid(f"Line {header_line}: there are two name columns.")
    if not 0 < len(rows) <= MOST_ROWS:
        raise Invalid(f"The file must have 1 to {MOST_ROWS:,} people below its header.")
    return [_newcomer(line, columns, cells) for line, cells in rows if cells != header]


def _from_header(text: str) -> list[Line]:
    """Returns the header and the rows below it, each with its line number."""
    separator = separator_of(text, _is_name)
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)
    try:
        rows = [(reader.line_num, [cell.strip() for cell in row]) for row in reader if "".join(row).strip()]
    except csv.Error as error:
        raise Invalid(f"Line {reader.line_num} is not CSV: {error}.") from None
    if (header := header_among([cells for _, cells in rows], _is_name)) is None:
        raise Invalid(f"No row is a header. One column must be called name, and the others {', '.join(CHANNELS)}.")
    return rows[header:]


def _is_name(heading: str) -> bool:
    return _column(heading) == "name"


def _column(heading: str) -> str:
    return "".join(filter(str.isalnum, heading.lower()))


def _newcomer(line: int, columns: list[str], cells: list[str]) -> PersonRow:
    name, accounts = "", []
    try:
        for position, cell in enumerate(cells):
            column = columns[position] if position < len(columns) else ""
            if column == "name":
                name = cell
            elif cell and not column:
                raise Invalid(f"{cell!r} stands under no heading.")
            elif cell:
                accounts.append(_account(column, cell))
        # A spreadsheet's sum of Telegram ids is some stranger's id.
        if name and _column(name) in NOT_NAMES:
            raise Invalid(f"{name!r} is not a person's name. Remove that row.")
        return PersonRow(line, checked_name(name), accounts)
    except Invalid as error:
        raise Invalid(f"Line {line}: {error}") from None


def _account(channel: str, cell: str) -> Account:
    # Taken for an id, a placeholder would bind an account that is nobody's.
    if cell.lower() in ("-", "–", "n/a", "#n/a", "na", "none", "null", "nan"):
        raise Invalid(f"{cell!r} is not an account. Leave the cell empty.")
    try:
        return Account.parse(channel, cell)
    except Invalid as error:
        raise Invalid(f"{cell!r} will not do. {error}") from None
