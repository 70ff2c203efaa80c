"""Puts back the words of a request that only its receipt keeps, for as long as that stands as it was given.

The stored message reads "Remember that …", so that forgetting the note leaves no copy of it.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from emma.homes.messages import reply_digest
from emma.homes.tables.conversations import StoredMessage
from emma.homes.transaction import HomeTransaction
from emma.models.messages import Message, stored_message

Columns = Mapping[str, Any]


def as_typed(tx: HomeTransaction, row: StoredMessage) -> str:
    """Returns a message's text, with the words from its receipt if the caller can see that."""
    if not _place(columns := dict(row)):
        return row.text
    receipt = tx.get(StoredMessage, session_id=row.session_id, seq=row.seq + 1)
    return _filled_in(columns, dict(receipt) if receipt else None)


def all_as_typed(rows: Sequence[Columns]) -> list[dict[str, Any]]:
    """Returns messages' rows, each with the words from its receipt if that is among them."""
    by_place = {(row["session_id"], row["seq"]): row for row in rows}
    return [{**row, "text": _filled_in(row, by_place.get((row["session_id"], row["seq"] + 1)))} for row in rows]


def _filled_in(row: Columns, receipt: Columns | None) -> str:
    text: str = row["text"]
    place = _place(row)
    if place and receipt and receipt["digest"] == reply_digest(Message("assistant", receipt["text"])):
        return text.replace("…", receipt["text"][slice(*place)])
    return text


def _place(row: Columns) -> tuple[int, int] | None:
    return stored_message(row["role"], "", row["extra"]).left_out if "…" in row["text"] else None
