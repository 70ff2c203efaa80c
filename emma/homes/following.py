"""Follows the records in `emma.homes.derived` when a note is raised, forbidden or forgotten.

Raising destroys nothing, so it reaches all that was made from the note. Forgetting takes out only the sentences that
restate it: most replies that had a note in their prompt say nothing of it.
"""

from collections.abc import Mapping
from contextlib import suppress
from functools import partial

from emma.base.db import Transaction
from emma.base.levels import Level
from emma.base.paths import PUBLIC_COPIES
from emma.homes import derived
from emma.homes.derived import OWN_SESSION, WITHDRAWN, as_json, decode_quotes, decode_record, encode_quotes
from emma.homes.files import replace_file
from emma.homes.sources import NoteRef
from emma.homes.tables.base import HomeTable
from emma.homes.tables.conversations import StoredMessage, StoredRun, Summary
from emma.homes.tables.downloads import Download
from emma.homes.tables.proposals import Proposal
from emma.homes.tables.reminders import Notice, Reminder
from emma.homes.transaction import HomeTransaction
from emma.text.search.restatements import Restatements

# Messages come first, since the others can be made from them.
DERIVED: tuple[type[HomeTable], ...] = (StoredMessage, Summary, StoredRun, Proposal, Reminder, Notice, Download)
AMONG = "IN (SELECT value FROM json_each(:among))"
QUESTION = "SELECT text FROM messages WHERE session_id = :session_id AND seq = :parent"


def raise_derived(tx: HomeTransaction, names: set[NoteRef], was: Level, to: Level) -> None:
    """Raises each row that was made from these notes, or from such a row."""
    db, first_raised = tx.unrestricted, dict[str, int]()  # The first raised message of each session
    for table in DERIVED:
        session, seq = (column if column in table.model_fields else "NULL" for column in ("session_id", "seq"))
        # A row below the notes' old label cannot have been made from them.
        candidates = f"""SELECT rowid, {session}, {seq}, sources, quotes FROM {table.__tablename__}
            WHERE sources IS NOT NULL AND label >= :was AND raised_to < :to ORDER BY rowid"""
        raised = []
        for rowid, session_id, number, sources, quotes in db.rows(candidates, was=was, to=to):
            record, is_quoting = decode_record(sources), quotes and not names.isdisjoint(decode_quotes(quotes))
            read_to = ((session_id if id == OWN_SESSION else id, last) for id, last in record.sessions.items())
            follows = any(first_raised.get(id, last + 1) <= last for id, last in read_to)
            if is_quoting or follows or not names.isdisjoint(record.notes):
                raised.append(rowid)
                if table is StoredMessage:
                    first_raised.setdefault(session_id, number)
                elif table is Download and is_quoting:
                    _unpublish(tx, rowid)
        update = f"UPDATE {table.__tablename__} SET raised_to = :to, label = max(label, :to) WHERE rowid {AMONG}"
        db.execute(update, to=to, among=as_json(raised))


def remove_restatements(tx: HomeTransaction, texts: Mapping[NoteRef, str]) -> None:
    """Takes these notes' words out of the rows that are recorded as restating them."""
    db = tx.unrestricted
    for table in DERIVED:
        name = table.__tablename__
        for rowid, quoted in _quoting(db, table, texts):
            (row,) = map(dict, db.rows(f"SELECT * FROM {name} WHERE rowid = :rowid", rowid=rowid))
            question = db.row(QUESTION, **row) if table is StoredMessage else None
            restatements = Restatements({note: texts[note] for note in quoted & texts.keys()}, recorded=True)
            remove = partial(restatements.removed_from, question=question[0] if question else "")
            if table is Proposal:
                db.execute("DELETE FROM proposals WHERE rowid = :rowid", rowid=rowid)
                continue
            changed = row | {"text": str(WITHDRAWN)} if table is Notice else derived.rewritten(table, row, remove)
            changed["quotes"] = encode_quotes(quoted - texts.keys())
            if table is Download:
                _unpublish(tx, rowid)
                with suppress(FileNotFoundError):
                    # Before the commit: a crash then leaves the note to be forgotten again, rather than its words.
                    content = remove((tx.folder / "files" / row["id"]).read_text()).encode()
                    replace_file(tx.folder / "files", row["id"], content)
                    changed["size"] = len(content)
            changes = ", ".join(f"[{column}] = :{column}" for column in changed if changed[column] != row[column])
            db.execute(f"UPDATE {name} SET {changes} WHERE rowid = :rowid", **changed, rowid=rowid)


def withdraw_waiting_answers(tx: HomeTransaction, keys: set[int]) -> None:
    """Drops the answers that were made from these notes and that nobody has read yet."""
    for rowid, sources in tx.unrestricted.rows("SELECT rowid, sources FROM notices WHERE sources IS NOT NULL"):
        if not keys.isdisjoint(decode_record(sources).notes):
            withdraw = "UPDATE notices SET text = :text, sources = NULL, quotes = NULL WHERE rowid = :rowid"
            tx.unrestricted.execute(withdraw, text=str(WITHDRAWN), rowid=rowid)


def rename_in_quotes(tx: HomeTransaction, identity: str, key: int) -> None:
    """Ties the lines that proposed a note to its key, before a correction changes its identity."""
    for table in DERIVED:
        rename = f"UPDATE {table.__tablename__} SET quotes = replace(quotes, :old, :new)"
        tx.unrestricted.execute(
            f"{rename} WHERE quotes IS NOT NULL AND instr(quotes, :old)", old=f'"{identity}"', new=key
        )


def _quoting(db: Transaction, table: type[HomeTable], texts: Mapping[NoteRef, str]) -> list[tuple[int, set[NoteRef]]]:
    # One note has two names, and SQLite finds them in the index far faster than Python can read it.
    patterns = [f"*[[,]{as_json([name])[1:-1]}[],]*" for name in texts] if len(texts) == 2 else ["*", "*"]
    query = f"""SELECT rowid, quotes FROM {table.__tablename__}
        WHERE quotes IS NOT NULL AND (quotes GLOB :first OR quotes GLOB :second)"""
    rows = (
        (rowid, set(decode_quotes(quotes))) for rowid, quotes in db.rows(query, first=patterns[0], second=patterns[1])
    )
    return [(rowid, quoted) for rowid, quoted in rows if not quoted.isdisjoint(texts)]


def _unpublish(tx: HomeTransaction, rowid: int) -> None:
    """Removes a file's public copy. The copy's own record holds no content, and expires by itself."""
    for (public_id,) in tx.unrestricted.rows("SELECT public_id FROM downloads WHERE rowid = :rowid", rowid=rowid):
        if public_id:
            (tx.folder.parents[1] / PUBLIC_COPIES / public_id).unlink(missing_ok=True)
            tx.unrestricted.execute("UPDATE downloads SET public_id = NULL WHERE rowid = :rowid", rowid=rowid)
