"""Lets a reply that waits outside the home, in the outbox or in memory, be checked before it is shown."""

from typing import Self

from msgspec import Struct

from emma.homes.derived import as_json
from emma.homes.sources import Sources
from emma.homes.transaction import HomeTransaction
from emma.text.search.restatements import Restatements

LABELS = "SELECT key, label FROM notes WHERE key IN (SELECT value FROM json_each(:keys))"


class Dependencies(Struct, frozen=True, omit_defaults=True):
    """The keys of the notes behind a text."""

    restated: tuple[int, ...] = ()  # It may be shown only while these exist.
    read: tuple[int, ...] = ()  # A model was shown these, so none may have risen above the clearance.

    @classmethod
    def of(cls, text: str, sources: Sources) -> Self:
        notes = {key: words for key, words in sources.notes.items() if isinstance(key, int)}
        restated = Restatements(notes, recorded=True).sources_in(text, sources.question or "") if notes else ()
        read = sources.inherited_notes.union(() if sources.question is None else notes)
        return cls(tuple(sorted(restated)), tuple(sorted(read)))

    def hold(self, tx: HomeTransaction) -> bool:
        labels = dict(map(tuple, tx.unrestricted.rows(LABELS, keys=as_json([*self.restated, *self.read]))))
        return all(key in labels for key in self.restated) and all(label <= tx.clearance for label in labels.values())
