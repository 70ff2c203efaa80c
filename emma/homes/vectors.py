"""Keeps the vectors of a home's texts. They are personal data: each has its text's label, and goes when that goes."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from emma.base.db import Transaction
from emma.base.levels import Level
from emma.homes import message_vectors
from emma.homes.derived import as_json
from emma.homes.notes import BY_KEYS, Note, at_any_level
from emma.homes.tables.memory import VECTORS
from emma.homes.transaction import HomeTransaction

if TYPE_CHECKING:
    from emma.text.search.meaning import Meaning

Texts = dict[int, str]  # By row


class Embedded(NamedTuple):
    """One kind of row that has vectors."""

    waiting: Callable[[HomeTransaction, Level, int], Texts]  # So many of the texts that lack one, up to a label
    texts: Callable[[HomeTransaction, Iterable[int]], Texts]  # Some rows' texts as they are now
    fill: Callable[[Transaction, Mapping[int, bytes]], None]
    drop_all: Callable[[Transaction, str], None]  # Given the next model's name


class Batch(NamedTuple):
    kind: Embedded
    texts: Texts


# For a search


def are_comparable(tx: HomeTransaction, meaning: "Meaning") -> bool:
    """Returns whether this home's vectors come from the same model as the question's."""
    return VECTORS.model(tx.unrestricted) == meaning.model


def nearest_notes(
    tx: HomeTransaction, meaning: "Meaning", also: Iterable[int], count: int, *, segments: bool
) -> dict[int, bytes]:
    """Returns the vectors of the nearest segments, or other notes, and of those among `also`. None is hidden."""
    tiers = [2 * level + segments for level in range(tx.clearance + 1)]
    nearest = VECTORS.nearest(tx.unrestricted, meaning, tiers, count)
    return VECTORS.vectors(tx.unrestricted, {*nearest, *also}, tiers) if nearest else {}


def notes_are_behind(tx: HomeTransaction, highest: Level) -> bool:
    return VECTORS.is_behind(tx.unrestricted, 2 * min(highest, tx.clearance) + 1)


# For a change to notes


def follow_notes(tx: HomeTransaction, old: Sequence[Note], new: Sequence[Note]) -> None:
    """Drops the vectors of texts that have gone, and moves the others to their notes' labels."""
    kept = {note.key: note for note in new if note.label is not Level.FORBIDDEN}
    stale = [note.key for note in old if note.key not in kept or _embedded_text(kept[note.key]) != _embedded_text(note)]
    if stale:
        VECTORS.remove(tx.unrestricted, stale)
    VECTORS.expect(tx.unrestricted, {key: 2 * note.label + (note.kind == "segment") for key, note in kept.items()})


# For the indexer, which has the whole home


def next_batch(tx: HomeTransaction, model: str, highest: Level, limit: int) -> Batch | None:
    """Returns texts that still need a vector from this model. Run it in a write, as it drops another model's."""
    if VECTORS.model(tx.unrestricted) != model:
        for kind in KINDS:
            kind.drop_all(tx.unrestricted, model)
    return next((Batch(kind, texts) for kind in KINDS if (texts := kind.waiting(tx, highest, limit))), None)


def fill(tx: HomeTransaction, batch: Batch, vectors: Mapping[int, bytes]) -> None:
    """Stores vectors, except for texts that have been changed or deleted since the batch was read."""
    now = batch.kind.texts(tx, vectors)
    batch.kind.fill(tx.unrestricted, {id: vector for id, vector in vectors.items() if now.get(id) == batch.texts[id]})


def _waiting_notes(tx: HomeTransaction, highest: Level, limit: int) -> Texts:
    for tier in sorted(range(2 * highest + 2), key=lambda tier: tier % 2):  # Transcripts come last.
        if keys := VECTORS.waiting(tx.unrestricted, tier, limit):
            return _note_texts(tx, keys)
    return {}


def _note_texts(tx: HomeTransaction, keys: Iterable[int]) -> Texts:
    return {note.key: _embedded_text(note) for note in reversed(at_any_level(tx, BY_KEYS, keys=as_json(keys)))}


def _embedded_text(note: Note) -> str:
    """Returns what the model reads. Who spoke and when is much of what is asked about a transcript."""
    if note.kind == "segment":
        return f"{note.speaker or 'Someone'}, {note.day}: {note.text}"
    return f"{note.text} ({note.type})" if note.kind == "entity" else note.text


KINDS = [
    Embedded(_waiting_notes, _note_texts, VECTORS.fill, VECTORS.change_model),
    Embedded(message_vectors.waiting, message_vectors.texts, message_vectors.fill, message_vectors.drop_all),
]
