"""Search: words first, then what the conversation around a segment and the entity graph add to them."""

from emma.homes.clearance import HomeTransaction
from emma.homes.tables.memory import WORDS
from emma.memory.notes import BY_KEYS, Note, as_json, screened, within_clearance
from emma.memory.screen import Screen
from emma.search.index import best_of


def search(tx: HomeTransaction, query: str, limit: int, screen: Screen | None) -> list[Note]:
    """Best first."""
    scores = WORDS.scores(tx, query, tx.clearance)
    return _fetch(tx, best_of(scores, limit), screen)


def _fetch(tx: HomeTransaction, keys: list[int], screen: Screen | None) -> list[Note]:
    if not keys:
        return []
    notes = {note.key: note for note in screened(within_clearance(tx, BY_KEYS, keys=as_json(keys)), screen)}
    return [notes[key] for key in keys if key in notes]
