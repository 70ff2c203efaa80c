"""What the three formats of workbook share."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from emma.text.documents.headers import Row
from emma.text.documents.tables import check_columns, check_rows


class Merge(NamedTuple):
    rows: range
    columns: range


def sheet_blocks(
    name: str, is_hidden: bool, rows: Iterable[tuple[int, Row]], merges: Iterable[Merge]
) -> Iterator[str | Row]:
    """Yields a sheet's heading, unless it is empty, and its numbered rows. A merged cell's text fills all it covers."""
    starting = defaultdict(list)
    for merge in merges:
        check_columns(merge.columns.stop)
        starting[merge.rows.start].append(merge)
    covering: list[tuple[Merge, str]] = []
    last = None
    for number, row in rows:
        check_rows(number)
        if not row:
            continue
        if last is None:
            yield sheet_heading(name, is_hidden)
        elif number > last + 1:
            yield {}
        last = number
        covering = [(merge, text) for merge, text in covering if number in merge.rows]
        covering += [(merge, text) for merge in starting.pop(number, ()) if (text := row.get(merge.columns.start))]
        for merge, text in covering:
            row.update(dict.fromkeys(merge.columns, text))
        yield dict(sorted(row.items())) if covering else row


def sheet_heading(name: str, is_hidden: bool) -> str:
    return f"# {name}{' (hidden)' * is_hidden}"


def with_comment(text: str, comment: str) -> str:
    return f"{text} [Comment: {comment}]" if comment else text
