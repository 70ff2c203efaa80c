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
    covered: dict[int, tuple[range, str]] = {}  # By column: a merged cell's rows, and its text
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
        covered = {column: cell for column, cell in covered.items() if number in cell[0]}
        reached = 0
        for merge in sorted(starting.pop(number, ()), key=lambda merge: merge.columns.start):
            # No office program lets merged cells overlap, and filling each of many that do would take for ever.
            if merge.columns.start >= reached and (text := row.get(merge.columns.start)):
                covered.update(dict.fromkeys(merge.columns, (merge.rows, text)))
                reached = merge.columns.stop
        row.update((column, text) for column, (_, text) in covered.items())
        yield dict(sorted(row.items())) if covered else row


def sheet_heading(name: str, is_hidden: bool) -> str:
    return f"# {name}{' (hidden)' * is_hidden}"


def with_comment(text: str, comment: str) -> str:
    return f"{text} [Comment: {comment}]" if comment else text
