"""A table of people: a `name` column, and a column for each channel."""

import re
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import dropwhile

from emma.base.errors import Invalid
from emma.identity.accounts import CHANNELS, Account
from emma.identity.people import DEFAULT_ROLE, checked_name, checked_role
from emma.text.documents.delimited import csv_rows, separator_of

NOT_NAMES = ("", "total", "totals", "subtotal", "grandtotal", "sum", "totalt", "合計", "總計", "รวม")
MOST_ROWS = 100_000
LIKENESS = 0.85
ACCOUNT_WORDS = re.compile("(?:user)?id$|address$|account$")  # As in "Telegram ID"
# A name stands in one column or in two. The first of these that a table has is used.
NAME_COLUMNS = (
    *((heading,) for heading in ("name", "fullname", "displayname", "employeename", "navn", "氏名", "名前", "姓名")),
    *(("firstname", "lastname"), ("firstname", "surname"), ("givenname", "familyname"), ("fornavn", "etternavn")),
)
ALSO_CALLED = dict.fromkeys(("workemail", "epost", "epostadresse", "メールアドレス", "電子郵件"), "email")

Line = tuple[int, list[str]]


@dataclass(frozen=True)
class PersonRow:
    line: int
    name: str
    role: str
    accounts: list[Account]


def read_people(text: str, roles_from: str = "") -> list[PersonRow]:
    """Reads a table of people. A title above the header, empty rows and columns of other things are passed over.

    A role opens spaces and models, so it is read only from the column that `roles_from` names.
    """
    (header_line, header), *rows = _from_header(text)
    columns = [_column(cell) for cell in header]
    for cell, column in zip(header, columns, strict=True):
        # Passed over, a misspelt channel would leave everyone without that account.
        if column not in CHANNELS and (meant := get_close_matches(column, list(CHANNELS), 1, LIKENESS)):
            raise Invalid(f"Line {header_line}: the column {cell!r} looks like {meant[0]}. Rename it.")
    if any(columns.count(column) > 1 for column in _name_columns(header)):
        raise Invalid(f"Line {header_line}: there are two name columns.")
    if roles_from and _column(roles_from) not in columns:
        raise Invalid(f"Line {header_line}: no column is called {roles_from!r}.")
    if not 0 < len(rows) <= MOST_ROWS:
        raise Invalid(f"The file must have 1 to {MOST_ROWS:,} people below its header.")
    names, role = _name_columns(header), _column(roles_from)
    return [_newcomer(line, columns, cells, names, role) for line, cells in rows if cells != header]


def other_columns(text: str, roles_from: str = "") -> list[str]:
    """Returns the headings of the columns that are passed over."""
    _, header = _from_header(text)[0]
    used = ("", _column(roles_from), *_name_columns(header), *CHANNELS)
    return [cell for cell in header if _column(cell) not in used]


def _from_header(text: str) -> list[Line]:
    """Returns the header and the rows below it, each with its line number."""
    lines = csv_rows(text, separator_of(text, _is_name))
    rows = ((line, [cell.strip() for cell in cells]) for line, cells in lines if "".join(cells).strip())
    if not (table := list(dropwhile(lambda row: not _name_columns(row[1]), rows))):
        raise Invalid(f"No row is a header. One column must be called name, and the others {', '.join(CHANNELS)}.")
    return table


def _is_name(heading: str) -> bool:
    column = _column(heading)
    return any(column in each for each in NAME_COLUMNS)


def _name_columns(header: list[str]) -> tuple[str, ...]:
    columns = set(map(_column, header))
    return next((each for each in NAME_COLUMNS if columns.issuperset(each)), ())


def _column(heading: str) -> str:
    letters = "".join(filter(str.isalnum, heading.lower())) or heading.strip()
    return channel if (channel := ACCOUNT_WORDS.sub("", letters)) in CHANNELS else ALSO_CALLED.get(letters, letters)


def _newcomer(line: int, columns: list[str], cells: list[str], names: tuple[str, ...], role_column: str) -> PersonRow:
    by_column, accounts = dict(zip(columns, cells, strict=False)), []
    name = " ".join(by_column.get(column, "") for column in names).strip()
    role = "-".join(by_column.get(role_column, "").lower().split()) if role_column else ""
    try:
        for position, cell in enumerate(cells):
            column = columns[position] if position < len(columns) else ""
            if cell and not column:
                raise Invalid(f"{cell!r} stands under no heading.")
            if cell and column in CHANNELS:
                accounts.append(_account(column, cell))
        # A spreadsheet's sum of Telegram ids is some stranger's id.
        if name and _column(name) in NOT_NAMES:
            raise Invalid(f"{name!r} is not a person's name. Remove that row.")
        return PersonRow(line, checked_name(name), checked_role(role or DEFAULT_ROLE), accounts)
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
