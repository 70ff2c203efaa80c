"""Writes notes to their table, the word index and the vectors. `emma.homes.note_changes` decides what they hold."""

from collections.abc import Mapping, Sequence

from msgspec.structs import asdict, replace

from emma.base.levels import Level
from emma.base.responsiveness import paced
from emma.homes import vectors
from emma.homes.backlog import Backlog
from emma.homes.derived import as_json
from emma.homes.notes import BY_KEYS, FIELDS, Note
from emma.homes.tables.memory import WORDS, StoredNote
from emma.homes.transaction import HomeTransaction
from emma.text.search.index import Analysed
from emma.text.search.sweeping import REMOVED

COLUMNS = (*FIELDS, "identity", "unread")
DELETE = f"DELETE FROM notes WHERE {BY_KEYS}"
UNREAD = f"SELECT key FROM notes WHERE {BY_KEYS} AND +unread"
RELABEL = f"UPDATE notes SET label = :label, own_label = :own_label WHERE {BY_KEYS}"
MANY = 100  # Work on more notes than this may go to the backlog.
# Sweeping costs about a tenth for each note in the home of what analysing one does, but only a sweep comes in steps.
SWEEP_SPEED, MOST_ANALYSED = 10, 500


def store(
    tx: HomeTransaction, before: Mapping[int, Note], after: Mapping[int, Note], backlog: Backlog, analysed: Analysed
) -> None:
    """Stores the difference between some notes as they were and as they are to be."""
    relabelled, rewritten = list[Note](), list[Note]()
    for key, note in after.items():
        if note != (old := before.get(key)):
            is_same = old is not None and note == replace(old, label=note.label, own_label=note.own_label)
            (relabelled if is_same else rewritten).append(note)
    replaced = [before[note.key] for note in rewritten if note.key in before]
    gone = [note for key, note in before.items() if key not in after]
    moved = [note for note in relabelled if note.label != before[note.key].label]
    write_rows(tx, [*replaced, *gone], rewritten)
    _write_labels(tx, relabelled)
    vectors.follow_notes(tx, [*replaced, *gone, *(n for n in moved if n.label is Level.FORBIDDEN)], rewritten + moved)
    # The index can remove a note's words only from where it has them.
    while any(note.key in backlog.misplaced for note in rewritten):
        backlog.sweep_some(tx.unrestricted)
    if (moved or gone) and (backlog.misplaced or _is_worth_a_sweep(tx, len(moved) + len(gone))):
        tiers = {note.key: 2 * note.label + (note.kind == "segment") for note in moved}
        backlog.add_misplaced(tiers | {note.key: REMOVED for note in gone})
    else:
        replaced += [*gone, *(before[note.key] for note in moved)]
        rewritten += moved
    WORDS.remove(tx.unrestricted, [note.document for note in paced(replaced)], analysed)
    WORDS.add(tx.unrestricted, [note.document for note in paced(rewritten)], analysed)


def write_rows(tx: HomeTransaction, old: Sequence[Note], new: Sequence[Note]) -> None:
    """Replaces rows of the table alone."""
    texts = {note.key: note.text for note in old}
    keys = as_json({note.key for note in (*old, *new)})
    unread = {key for (key,) in tx.unrestricted.rows(UNREAD, keys=keys)} if new else ()
    tx.unrestricted.execute(DELETE, keys=keys)
    rows = (
        asdict(note)
        | {
            "identity": note.identity,
            "unread": note.kind in ("memory", "segment") and (note.key in unread or note.text != texts.get(note.key)),
        }
        for note in paced(new)
    )
    tx.unrestricted.insert_many(StoredNote, COLUMNS, rows)


def _is_worth_a_sweep(tx: HomeTransaction, count: int) -> bool:
    return count > MANY and count > min(MOST_ANALYSED, WORDS.size(tx.unrestricted, Level.FORBIDDEN) // SWEEP_SPEED)


def _write_labels(tx: HomeTransaction, notes: Sequence[Note]) -> None:
    alike: dict[tuple[Level, Level], list[int]] = {}
    for note in notes:
        alike.setdefault((note.label, note.own_label), []).append(note.key)
    for (label, own_label), keys in alike.items():
        tx.unrestricted.execute(RELABEL, label=label, own_label=own_label, keys=as_json(keys))
