"""A table of people: a `name` column, and a column for each channel."""

import re
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import dropwhile

from emma.base.errors import Invalid
from emma.identity.accounts import CHANNELS, Account
from emma.identity.people import checked_name
from emma.text.documents.delimited import csv_rows, separator_of

NOT_NAMES = ("", "total", "totals", "subtotal", "grandtotal", "sum", "totalt", "合計", "總計", "รวม")
MOST_ROWS = 100_000
LIKENESS = 0.85
ACCOUNT_WORDS = re.compile("(?:user)?id$|address$|account$")  # As in "Telegram ID"

Line = tuple[int, list[str]]


@dataclass(frozen=True)
class PersonRow:
    line: int
    name: str
    accounts: list[Account]


def read_people(text: str) -> list[PersonRow]:
    """Reads a table of people. A title above the header, empty rows and columns of other things are passed over."""
    (header_line, header), *rows = _from_header(text)
    columns = [_column(cell) for cell in header]
    for cell, column in zip(header, columns, strict=True):
        # Passed over, a misspelt channel would leave everyone without that account.
        if column not in CHANNELS and (meant := get_close_matches(column, list(CHANNELS), 1, LIKENESS)):
            raise Invalid(f"Line {header_line}: the column {cell!r} looks like {meant[0]}. Rename it.")
    if columns.count("name") > 1:
        raise Invalid(f"Line {header_line}: there are two name columns.")
    if not 0 < len(rows) <= MOST_ROWS:
        raise Invalid(f"The file must have 1 to {MOST_ROWS:,} people below its header.")
    return [_newcomer(line, columns, cells) for line, cells in rows if cells != header]


def other_columns(text: str) -> list[str]:
    """Returns the headings of the columns that are passed over."""
    return [cell for cell in _from_header(text)[0][1] if _column(cell) not in ("", "name", *CHANNELS)]


def _from_header(text: str) -> list[Line]:
    """Returns the header and the rows below it, each with its line number."""
    lines = csv_rows(text, separator_of(text, _is_name))
    rows = ((line, [cell.strip() for cell in cells]) for line, cells in lines if "".join(cells).strip())
    if not (table := list(dropwhile(lambda row: not any(map(_is_name, row[1])), rows))):
        raise Invalid(f"No row is a header. One column must be called name, and the others {', '.join(CHANNELS)}.")
    return table


def _is_name(heading: str) -> bool:
    return _column(heading) == "name"


def _column(heading: str) -> str:
    letters = "".join(filter(str.isalnum, heading.lower())) or heading.strip()
    return channel if (channel := ACCOUNT_WORDS.sub("", letters)) in CHANNELS else letters


def _newcomer(line: int, columns: list[str], cells: list[str]) -> PersonRow:
    name, accounts = "", []
    try:
        for position, cell in enumerate(cells):
            column = columns[position] if position < len(columns) else ""
            if column == "name":
                name = cell
            elif cell and not column:
                raise Invalid(f"{cell!r} stands under no heading.")
            elif cell and column in CHANNELS:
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
