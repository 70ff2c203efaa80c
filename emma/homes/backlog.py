"""What a change to many notes has left to do, so that it can be done in short transactions with turns in between.

The request is answered only once all of it is done. Meanwhile nothing wrong can be read: a note that is gone is not
loaded for a match in the index, and one that holds a hidden name is withheld whatever its label. The backlog commits
with each step, so a crash loses none of it.
"""

import msgspec

from emma.base.db import Transaction
from emma.homes.transaction import HomeTransaction
from emma.text.search.sweeping import BEFORE_ALL, sweep

# It is a row of the word index, under a term that no word has.
READ = f"SELECT postings FROM note_words WHERE term = {BEFORE_ALL}"
WRITE = f"INSERT OR REPLACE INTO note_words VALUES ({BEFORE_ALL}, 0, 0, 0, :backlog)"
CLEAR = f"DELETE FROM note_words WHERE term = {BEFORE_ALL}"


class Backlog(msgspec.Struct):
    unlabelled: list[int] = []  # The keys of notes whose labels have to be worked out again
    misplaced: dict[int, int] = {}  # By key, the tier in which the word index should have a note
    swept_to: int = BEFORE_ALL  # The last term for which it does

    def __bool__(self) -> bool:
        return bool(self.unlabelled or self.misplaced)

    @staticmethod
    def read(db: Transaction) -> "Backlog":
        return msgspec.msgpack.decode(row[0], type=Backlog) if (row := db.row(READ)) else Backlog()

    def write(self, db: Transaction) -> None:
        db.execute(WRITE if self else CLEAR, backlog=msgspec.msgpack.encode(self))

    def add_misplaced(self, tiers: dict[int, int]) -> None:
        self.misplaced |= tiers
        self.swept_to = BEFORE_ALL

    def sweep_some(self, db: Transaction) -> None:
        if (last := sweep(db, "note_words", self.misplaced, self.swept_to)) is None:
            self.misplaced = {}
        else:
            self.swept_to = last


def has_backlog(tx: HomeTransaction) -> bool:
    return bool(tx.unrestricted.rows(f"SELECT 1 FROM note_words WHERE term = {BEFORE_ALL}"))
