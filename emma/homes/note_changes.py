"""Saves, changes and forgets notes, and keeps their labels, the index and whatever was made from them true.

The label in force is the highest of a note's own, those of the entities that it mentions, that of the note in which
it was found, and `private` while it is pending. It is worked out on every write, so that a hidden note is in no
query, count or ranking at all. A change to many notes is finished in further transactions: see `emma.homes.backlog`.
"""

import time
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

from msgspec.structs import replace

from emma.base.errors import Invalid
from emma.base.levels import Level
from emma.base.phrases import Phrase
from emma.base.responsiveness import paced
from emma.homes import following, note_rows
from emma.homes.backlog import Backlog
from emma.homes.derived import as_json
from emma.homes.names import GuardedNames, spelled
from emma.homes.notes import BY_KEYS, Note, at_any_level, changeable
from emma.homes.redaction import guarded_names, names_changed
from emma.homes.sources import NoteRef
from emma.homes.tables.memory import WORDS
from emma.homes.transaction import HomeTransaction
from emma.text.search.index import NOT_ANALYSED, Analysed
from emma.text.search.restatements import Restatements
from emma.text.sentences import LEVEL_NAMES

BY_IDENTITIES = "identity IN (SELECT value FROM json_each(:identities)) ORDER BY label DESC"
AS_SAVED = "id = :id AND identity = :identity"
BY_ORIGINS = "origin IN (SELECT value FROM json_each(:keys))"
LAST_KEY = "SELECT max(coalesce((SELECT max(key) FROM notes), 0), coalesce((SELECT key FROM last_note_key), 0))"
UNLINK_RETURNED = """
    UPDATE notes SET replaces = (SELECT nullif(replaces, :older) FROM notes WHERE key = :key) WHERE replaces = :key
"""
# A note that replaced one of these goes on to replace what that one did.
RELINK = """
    UPDATE notes SET replaces = (
        SELECT nullif(older.replaces, notes.key) FROM notes AS older WHERE older.key = notes.replaces
    )
    WHERE replaces IN (SELECT value FROM json_each(:keys))
"""
# A proposal lists under `about` the ids of the notes whose present words it relies on.
PROPOSALS_ABOUT = """
    DELETE FROM proposals WHERE arguments != '' AND EXISTS (
        SELECT 1 FROM json_each(arguments, '$.about') WHERE value IN (SELECT value FROM json_each(:ids))
    )
"""
UNREAD_MESSAGES = "SELECT unread.rowid, text FROM unread_messages AS unread CROSS JOIN messages USING (session_id, seq)"
NOTES_AT_ONCE = 1000


def save(
    tx: HomeTransaction, notes: Sequence[Note], reach: Level = Level.FORBIDDEN, analysed: Analysed = NOT_ANALYSED
) -> list[Note]:
    """Saves notes, and returns each as it is now stored. A twin is not doubled, and its label is never lowered.

    `reach` is the highest label that the person could still read or undo. No detector or name raises a note past it.
    """
    notes = [replace(note, own_label=_detected(tx, note, reach)) for note in paced(notes)]
    twins: dict[str, list[Note]] = {}
    for found in at_any_level(tx, BY_IDENTITIES, identities=as_json(note.identity for note in paced(notes))):
        twins.setdefault(found.identity, []).append(found)
    last_key, saved = tx.unrestricted.rows(LAST_KEY)[0][0], []
    old = {twin.key: twin for known in twins.values() for twin in known}
    for note in paced(notes):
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
    stored = _apply(tx, [old[key] for key in latest if key in old], latest.values(), analysed)
    return [_kept_within(tx, stored[note.key], reach) for note in saved]


def change(tx: HomeTransaction, note: Note, reach: Level = Level.FORBIDDEN, **fields: Any) -> Note:
    """Changes a note's fields. Detectors look only at new text, so a person can overrule them by relabelling.

    Write with `scrub`, as for `forget`.
    """
    changed = replace(note, **fields)
    if "own_label" in fields:
        require_within(changed.own_label, reach)
        changed.pinned = fields.get("pinned", False)
    if note.pending and not changed.pending:
        changed.origin = None
        if "own_label" not in fields:
            changed.own_label = max(note.own_label, _label_of_origin(tx, note, {}))
    if changed.text != note.text:
        changed.pinned, changed.own_label, changed.replaces = False, _detected(tx, changed, reach), None
        _leave_behind(tx, [note])
        following.rename_in_quotes(tx, note.identity, note.key)
    return _kept_within(tx, _apply(tx, [note], [changed])[note.key], reach)


def keep_here(tx: HomeTransaction, note_id: str, identity: str) -> Note | None:
    """Lowers a note that landed above this surface. It reaches past the clearance only for the words typed here."""
    for note in at_any_level(tx, AS_SAVED, id=note_id, identity=identity):
        if note.label is not Level.FORBIDDEN:
            return change(tx, note, own_label=min(note.own_label, tx.clearance), pinned=True)
    return None


def take_back(tx: HomeTransaction, note_id: str, identity: str) -> list[Note]:
    """Forgets a note that was just saved from this surface, even if it landed above it. Returns what went."""
    forget(tx, saved := at_any_level(tx, AS_SAVED, id=note_id, identity=identity))
    return saved


def forget(tx: HomeTransaction, notes: Sequence[Note]) -> None:
    """Deletes notes, with an entity's relations and whatever the model found in them that is still unconfirmed."""
    names = {spelled(note.text) for note in notes if note.kind == "entity"}
    relations = [
        near
        for near in _near(tx, [note for note in notes if note.kind == "entity"])
        if near.kind == "relation" and near.label <= tx.clearance
        if names & {spelled(near.source or ""), spelled(near.target or "")}
    ]
    ((last_key,),) = tx.unrestricted.rows(LAST_KEY)
    tx.unrestricted.execute("INSERT OR REPLACE INTO last_note_key (rowid, key) VALUES (1, :key)", key=last_key)
    _leave_behind(tx, notes)
    _stop_noticing(tx, notes)
    _apply(tx, [*notes, *relations], [])


def forget_all(tx: HomeTransaction, transcript: str | None) -> bool:
    """Forgets a transcript's segments, or all notes, a batch at a time. Returns whether there were any."""
    where = "TRUE ORDER BY key DESC" if transcript is None else "session_id = :transcript ORDER BY key"
    if notes := changeable(tx, f"{where} LIMIT {NOTES_AT_ONCE}", transcript=transcript):
        forget(tx, notes)
    tx.next_step = partial(forget_all, transcript=transcript) if notes else work_off_backlog
    return bool(notes)


def work_off_backlog(tx: HomeTransaction) -> None:
    """Does one step of what changes have left to do. Labels come first, since they add to the rest."""
    backlog = Backlog.read(tx.unrestricted)
    keys, backlog.unlabelled = backlog.unlabelled[:NOTES_AT_ONCE], backlog.unlabelled[NOTES_AT_ONCE:]
    if keys:
        before = {note.key: note for note in at_any_level(tx, BY_KEYS, keys=as_json(keys))}
        _label_and_store(tx, before, {key: replace(note) for key, note in before.items()}, backlog)
    elif backlog:
        backlog.sweep_some(tx.unrestricted)
    backlog.write(tx.unrestricted)
    tx.next_step = work_off_backlog if backlog else None


def mark_replacing(tx: HomeTransaction, key: int, older: int | None) -> None:
    """Records which note a note outdates, if any. A fact that has come back is dated anew."""
    db = tx.unrestricted
    db.execute(UNLINK_RETURNED, key=key, older=older)
    db.execute("UPDATE notes SET replaces = :older WHERE key = :key", key=key, older=older)
    if older and older > key:
        db.execute("UPDATE notes SET time = :now WHERE key = :key", key=key, now=time.time())


def mark_read(tx: HomeTransaction, notes: Sequence[Note]) -> None:
    """Records that the model has looked through these notes for names and promises."""
    tx.unrestricted.execute(f"UPDATE notes SET unread = 0 WHERE {BY_KEYS}", keys=as_json(note.key for note in notes))


def _stop_noticing(tx: HomeTransaction, forgotten: Sequence[Note]) -> None:
    """Passes over the unread messages that state these notes, or Emma would offer them straight back."""
    if unread := tx.unrestricted.rows(UNREAD_MESSAGES):
        notes = Restatements({note.key: note.text for note in forgotten if note.kind == "memory"}, recorded=True)
        stating = as_json(rowid for rowid, text in unread if notes.sources_in(text, ""))
        tx.unrestricted.execute(
            "DELETE FROM unread_messages WHERE rowid IN (SELECT value FROM json_each(:ids))", ids=stating
        )


def _detected(tx: HomeTransaction, note: Note, reach: Level) -> Level:
    """Returns a note's own label, raised by its sources and the detectors.

    A finding takes its source's label through `origin`, and only until it is confirmed.
    """
    made_from = Level.OPEN if note.origin else tx.sources.label
    return max(note.own_label, min(max(made_from, tx.scope.label_of(note.text)), reach))


def require_within(label: Level, reach: Level) -> None:
    """Refuses a label that would lock the person out of their own note."""
    if label > reach:
        raise Invalid(
            Phrase(
                "None of your accounts is cleared for what is {label}, so you could never read or undo that. "
                "Nothing was changed. Leave it {reach}, or ask whoever runs Emma for an account with a higher"
                " clearance.",
                label=LEVEL_NAMES[label],
                reach=LEVEL_NAMES[reach],
            ),
            code="out_of_reach",
        )


def _kept_within(tx: HomeTransaction, note: Note, reach: Level) -> Note:
    if note.label <= reach or note.pending:
        return note
    return _apply(tx, [note], [replace(note, own_label=min(note.own_label, reach), pinned=True)])[note.key]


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
    """Prepares for notes' texts to go: its findings go too, and what an entity's name has hidden stays hidden."""
    if not notes:
        return
    tx.unrestricted.execute(RELINK, keys=as_json(note.key for note in notes))
    tx.unrestricted.execute(PROPOSALS_ABOUT, ids=as_json(note.id for note in notes if note.kind != "segment"))
    guards = [note for note in notes if note.kind == "entity" and note.own_label and not note.origin]
    names, going = GuardedNames([(note.text, note.own_label) for note in guards]), {note.key for note in notes}
    near = [note for note in _near(tx, guards) if not (note.key in going or note.pinned or note.kind == "entity")]
    _apply(tx, near, [replace(note, own_label=max(note.own_label, names.level_of(note.wording))) for note in near])
    _apply(tx, at_any_level(tx, BY_ORIGINS, keys=as_json(going)), [])


def _apply(
    tx: HomeTransaction, old: Sequence[Note], new: Iterable[Note], analysed: Analysed = NOT_ANALYSED
) -> dict[int, Note]:
    """Replaces some notes with others, and relabels whatever depends on either. Returns the new ones by key."""
    # Read afresh, since the index can only remove a note just as it was added.
    old = at_any_level(tx, BY_KEYS, keys=as_json(note.key for note in old)) if old else []
    before, after = {note.key: note for note in old}, {note.key: replace(note) for note in new}
    if not (before or after):
        return {}
    backlog = Backlog.read(tx.unrestricted)
    had_backlog = bool(backlog)
    guards_before, guards_after = _guards(before.values()), _guards(after.values())
    moved = guards_before ^ guards_after
    if moved:
        # The names are read from the table, so the entities go in first. Their labels are put right below.
        entities = [note for note in after.values() if note.kind == "entity"]
        note_rows.write_rows(tx, [note for note in old if note.kind == "entity"], entities)
        names_changed(tx.unrestricted, [guard[1:] for guard in moved] if guards_before <= guards_after else None)
        touched = {key for key, _, _ in moved}
        near = _keys_near(tx, [note for note in (*old, *entities) if note.key in touched]) - {*before, *after}
        if len(near) > note_rows.MANY:
            backlog.unlabelled = sorted(near.union(backlog.unlabelled))
        else:
            for note in at_any_level(tx, BY_KEYS, keys=as_json(near)):
                before[note.key], after[note.key] = note, replace(note)
    _label_and_store(tx, before, after, backlog, analysed)
    if backlog or had_backlog:
        backlog.write(tx.unrestricted)
    # A new note need not wait for an earlier change. A repeat of that change must, or it would be answered too soon.
    if backlog and (before or moved):
        tx.next_step = work_off_backlog
    return after


def _label_and_store(
    tx: HomeTransaction,
    before: dict[int, Note],
    after: dict[int, Note],
    backlog: Backlog,
    analysed: Analysed = NOT_ANALYSED,
) -> None:
    for note in at_any_level(tx, BY_ORIGINS, keys=as_json(before.keys() & after.keys())) if before else ():
        if note.key not in before and note.key not in after:
            before[note.key], after[note.key] = note, replace(note)
    names = guarded_names(tx.unrestricted)
    for note in paced(sorted(after.values(), key=lambda note: note.origin is not None)):
        note.label = max(
            note.own_label,
            Level.PRIVATE if note.pending else Level.OPEN,
            Level.OPEN if note.pinned else names.level_of(note.wording),
            _label_of_origin(tx, note, after),
        )
    note_rows.store(tx, before, after, backlog, analysed)
    _follow(tx, before, after)


def _follow(tx: HomeTransaction, before: dict[int, Note], after: dict[int, Note]) -> None:
    """Brings what was made from the notes in step with them."""
    gone: dict[NoteRef, str] = {}
    raised: dict[tuple[Level, Level], set[NoteRef]] = {}
    forbidden = set()
    for key, old in before.items():
        new = after.get(key)
        if new and new.label > old.label and old.label < Level.SENSITIVE:
            raised.setdefault((old.label, min(new.label, Level.SENSITIVE)), set()).update((key, old.identity))
        if new and new.label > old.label and new.label is Level.FORBIDDEN:
            forbidden.add(key)
        if (new is None or key in forbidden) and old.kind != "entity":
            gone[key] = gone[old.identity] = old.text
    if forbidden:
        following.withdraw_waiting_answers(tx, forbidden)
    for (was, to), names in raised.items():
        following.raise_derived(tx, names, was, to)
    if gone:
        following.remove_restatements(tx, gone)


def _guards(notes: Iterable[Note]) -> set[tuple[int, str, Level]]:
    return {(note.key, note.text, note.own_label) for note in notes if note.kind == "entity" and note.own_label}


def _near(tx: HomeTransaction, entities: Sequence[Note]) -> list[Note]:
    """Returns the notes that may mention one of the entities."""
    return at_any_level(tx, BY_KEYS, keys=as_json(keys)) if (keys := _keys_near(tx, entities)) else []


def _keys_near(tx: HomeTransaction, entities: Sequence[Note]) -> set[int]:
    return {key for entity in entities for key in WORDS.with_rarest_word(tx.unrestricted, entity.text)}


def _label_of_origin(tx: HomeTransaction, note: Note, changing: dict[int, Note]) -> Level:
    if note.origin is None:
        return Level.OPEN
    return (changing.get(note.origin) or at_any_level(tx, "key = :key", key=note.origin)[0]).label
