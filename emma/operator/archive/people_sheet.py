"""Reads a table of people from a workbook, as the CSV that its first sheet would be saved as."""

import csv
import io
import re
from itertools import islice, takewhile
from pathlib import Path

from emma.base.errors import Invalid
from emma.text.documents.reading import Reading
from emma.text.documents.sheets import workbook_blocks

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
MOST_CHARACTERS = 20_000_000
COMMENT = re.compile(r" ?\[Comment: .*", re.DOTALL)


def first_sheet(file: Path) -> str:
    data, text = file.read_bytes(), io.StringIO()
    try:
        blocks = islice(workbook_blocks(data, Reading(MOST_CHARACTERS)), 1, None)  # Each sheet starts with its name.
        rows = [row for row in takewhile(lambda block: not isinstance(block, str), blocks) if isinstance(row, dict)]
    except Invalid as error:
        raise Invalid(f"{file}: {error.message}") from None
    except Exception:  # On a damaged file the libraries raise errors of every kind.
        raise Invalid(f"{file}: It is damaged, or has a password. Save it as CSV.") from None
    cells = ([COMMENT.sub("", row.get(at, "")) for at in range(max(row, default=-1) + 1)] for row in rows)
    csv.writer(text, lineterminator="\n", quoting=csv.QUOTE_ALL).writerows(cells)
    return text.getvalue()
