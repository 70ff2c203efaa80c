"""Keeps a restore from answering or sending again what has been handled since the backup."""

import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from emma.operator.archive.backup import is_readable

HANDLED = """
    SELECT key FROM live.seen
    WHERE key NOT IN (SELECT key FROM live.inbox) AND key NOT IN (SELECT key FROM live.outbox)
"""
# Keys come without their owners, whom the backup may not know.
STATEMENTS = (
    f"INSERT OR IGNORE INTO main.seen (key) {HANDLED}",
    "UPDATE main.seen SET note = 'discarded' WHERE key IN (SELECT key FROM live.seen WHERE note = 'discarded')",
    f"DELETE FROM main.inbox WHERE key IN ({HANDLED})",
    f"DELETE FROM main.outbox WHERE key IN ({HANDLED})",
)


def keep_handled(folder: Path, unpacked: Path) -> None:
    """Marks as handled, in an unpacked backup, the messages that the data folder has finished with, if it can tell.

    The mailbox is still read from the backup's position, so mail that had no answer yet gets one.
    """
    live, restored = folder / "channels.db", unpacked / "channels.db"
    if restored.is_file() and is_readable(live):
        with closing(sqlite3.connect(restored)) as store, suppress(sqlite3.DatabaseError), store:
            store.execute("PRAGMA secure_delete = ON")
            store.execute("ATTACH ? AS live", [str(live)])
            for statement in STATEMENTS:
                store.execute(statement)
