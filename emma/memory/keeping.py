"""Saving, changing and forgetting notes, with their labels and the index kept true.

The label in force is the highest of a note's own, those of the entities that it mentions, that of the note in which
it was found, and `private` while it is pending. It is worked out on every write, so that a hidden note is in no
query, count or ranking at all.
"""

from collections.abc import Iterable, Sequence
from typing import Any

from msgspec.structs import asdict, replace

from emma.homes.clearance import HomeTransaction
from emma.homes.derived import raise_echoes, remove_echoes
from emma.homes.home import Home
from emma.homes.tables.memory import WORDS, StoredNote
from emma.levels import Level
from emma.memory.names import Names, spelled
from emma.memory.notes import BY_KEYS, FIELDS, Note, as_json, at_any_level, changeable
from emma.memory.screen import guarded_names, names_changed

# Statements of fact. A name, or the small talk of a transcript, turns up in replies that owe it nothing.
QUOTED_KINDS = ("memory", "promise")
COLUMNS = (*FIELDS, "identity", "unread")
BY_IDENTITIES = "identity IN (SELECT value FROM json_each(:identities)) ORDER BY label DESC"
BY_ORIGINS = "origin IN (SELECT value FROM json_each(:keys))"
DELETE = f"DELETE FROM main.notes WHERE {BY_KEYS}"


def save(tx: HomeTransaction, notes: Sequence[Note]) -> list[Note]:
    """Returns each as it is now stored. One that is already there is not doubled, and its label is never lowered."""
    twins: dict[str, list[Note]] = {}
    for found in at_any_level(tx, BY_IDENTITIES, identities=as_json(note.identity for note in notes)):
        twins.setdefault(found.identity, []).append(found)
    last_key, saved = tx.rows("SELECT coalesce(max(key), 0) FROM main.notes")[0][0], []
    old = {twin.key: twin for known in twins.values() for twin in known}
    for note in notes:
        # A hidden twin must not show: it is taken only by the very request that could have made it.
        known = twins.setdefault(note.identity, [])
        twin = next((t for t in known if t.label <= tx.clearance or _is_repeat(t, note)), None)
        if twin is None:
            last_key += 1
            known.append(new := replace(note, key=last_key, label=Level.OPEN))
        else:
            new = known[known.index(twin)] = _merged(twin, note)
        saved.append(new)
    latest = {note.key: note for note in saved}
    _leave_behind(tx, [old[key] for key, note in latest.items() if key in old and old[key].text != note.text])
    stored = _apply(tx, [old[key] for key in latest if key in old], latest.values())
    return [stored[note.key] for note in saved]


def change(tx: HomeTransaction, note: Note, **fields: Any) -> Note:
    """Write with `scrub`, as for `forget`."""
    changed = replace(note, **fields)
    if note.pending and not changed.pending:
        changed.origin = None
        if "own_label" not in fields:
            changed.own_label = max(note.own_label, _label_of_origin(tx, note, {}))
    if changed.text != note.text:
        changed.pinned = False
        _leave_behind(tx, [note])
    changed = _apply(tx, [note], [changed])[note.key]
    if changed.label is Level.FORBIDDEN:
        _take_out_of_replies(tx, [note])
    elif changed.label > note.label and note.kind in QUOTED_KINDS:
        raise_echoes(tx, [note.text], note.time, changed.label)
    return changed


def forget(tx: HomeTransaction, notes: Sequence[Note]) -> None:
    """With whatever the model found in them and is still unconfirmed, and an entity's relations."""
    names = {spelled(note.text) for note in notes if note.kind == "entity"}
    relations = [
        near
        for near in _near(tx, [note for note in notes if note.kind == "entity"])
        if near.kind == "relation" and near.label <= tx.clearance
        if names & {spelled(near.source or ""), spelled(near.target or "")}
    ]
    _leave_behind(tx, notes)
    _take_out_of_replies(tx, notes)
    _apply(tx, [*notes, *relations], [])


async def forget_all(home: Home, where: str, /, **values: Any) -> bool:
    """In short transactions. Returns whether there was anything."""

    def forget_some(tx: HomeTransaction) -> bool:
        forget(tx, notes := changeable(tx, f"{where} LIMIT 500", **values))
        return bool(notes)

    forgot = False
    while await home.state.write(forget_some, scrub=True):
        forgot = True
    return forgot


def _take_out_of_replies(tx: HomeTransaction, notes: Sequence[Note]) -> None:
    """Or a chat's history would go on showing it to the model."""
    if quoted := [note for note in notes if note.kind in QUOTED_KINDS]:
        remove_echoes(tx, [note.text for note in quoted], min(note.time for note in quoted))


def _is_repeat(twin: Note, note: Note) -> bool:
    return (twin.own_label, twin.text, twin.pending) == (note.own_label, note.text, note.pending)


def _merged(twin: Note, note: Note) -> Note:
    if note.origin:
        return twin  # What the model finds never changes what is there.
    label = max(twin.own_label, note.own_label)
    if note.kind == "segment":
        return replace(note, key=twin.key, own_label=label)
    pinned, pending = twin.pinned and label == twin.own_label, twin.pending and note.pending
    return replace(
        twin, own_label=label, pinned=pinned, pending=pending, origin=twin.origin if pending else None, done=0
    )


def _leave_behind(tx: HomeTransaction, notes: Sequence[Note]) -> None:
    """Before a text goes: its findings go too, and what an entity's name has hidden stays hidden."""
    if not notes:
        return
    guards = [note for note in notes if note.kind == "entity" and note.own_label and not note.origin]
    names, going = Names([(note.text, note.own_label) for note in guards]), {note.key for note in notes}
    near = [note for note in _near(tx, guards) if not (note.key in going or note.pinned or note.kind == "entity")]
    _apply(tx, near, [replace(note, own_label=max(note.own_label, names.level_of(note.wording))) for note in near])
    _apply(tx, at_any_level(tx, BY_ORIGINS, keys=as_json(going)), [])


def _apply(tx: HomeTransaction, old: Sequence[Note], new: Iterable[Note]) -> dict[int, Note]:
    """Replace some notes with others, and relabel whatever depends on either. Returns the new ones by key."""
    # Read afresh, since the index can only remove a note just as it was added.
    old = at_any_level(tx, BY_KEYS, keys=as_json(note.key for note in old)) if old else []
    before, after = {note.key: note for note in old}, {note.key: replace(note) for note in new}
    if not (before or after):
        return {}
    guards_before, guards_after = _guards(before.values()), _guards(after.values())
    moved = guards_before ^ guards_after
    if moved:
        # The names are read from the table, so the entities go in first. Their labels are put right below.
        entities = [note for note in after.values() if note.kind == "entity"]
        _write(tx, [note for note in old if note.kind == "entity"], entities, index=False)
        names_changed(tx, [guard[1:] for guard in moved] if guards_before <= guards_after else None)
        touched = {key for key, _, _ in moved}
        for note in _near(tx, [note for note in (*old, *entities) if note.key in touched]):
            if note.key not in before and note.key not in after:
                before[note.key], after[note.key] = note, replace(note)
    for note in at_any_level(tx, BY_ORIGINS, keys=as_json(before.keys() & after.keys())) if before else ():
        if note.key not in before:
            before[note.key], after[note.key] = note, replace(note)
    names = guarded_names(tx)
    for note in sorted(after.values(), key=lambda note: note.origin is not None):
        note.label = max(
            note.own_label,
            Level.PRIVATE if note.pending else Level.OPEN,
            Level.OPEN if note.pinned else names.level_of(note.wording),
            _label_of_origin(tx, note, after),
        )
    changed = [note for key, note in after.items() if note != before.get(key)]
    _write(tx, [note for key, note in before.items() if note != after.get(key)], changed, index=True)
    return after


def _guards(notes: Iterable[Note]) -> set[tuple[int, str, Level]]:
    return {(note.key, note.text, note.own_label) for note in notes if note.kind == "entity" and note.own_label}


def _near(tx: HomeTransaction, entities: Sequence[Note]) -> list[Note]:
    """The notes that may mention one of them."""
    keys = {key for entity in entities for key in WORDS.with_rarest_word(tx, entity.text)}
    return at_any_level(tx, BY_KEYS, keys=as_json(keys)) if keys else []


def _label_of_origin(tx: HomeTransaction, note: Note, changing: dict[int, Note]) -> Level:
    if note.origin is None:
        return Level.OPEN
    return (changing.get(note.origin) or at_any_level(tx, "key = :key", key=note.origin)[0]).label


def _write(tx: HomeTransaction, old: Sequence[Note], new: Sequence[Note], *, index: bool) -> None:
    texts = {note.key: note.text for note in old}
    keys = as_json({note.key for note in (*old, *new)})
    unread = {key for key, was_unread in tx.rows(f"{DELETE} RETURNING key, unread", keys=keys) if was_unread}
    rows = (
        asdict(note)
        | {
            "identity": note.identity,
            "unread": note.kind in ("memory", "segment") and (note.key in unread or note.text != texts.get(note.key)),
        }
        for note in new
    )
    tx.insert_many(StoredNote, COLUMNS, rows)
    if index:
        WORDS.remove(tx, [note.document for note in old])
        WORDS.add(tx, [note.document for note in new])
