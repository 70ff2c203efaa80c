import random
import sqlite3

import pytest

from emma.base.db import Transaction
from emma.base.levels import Level
from emma.homes import note_changes
from emma.homes.notes import Note, at_any_level, relation
from emma.homes.schemas import STATE
from emma.homes.sources import Sources
from emma.homes.tables.memory import WORDS
from emma.homes.transaction import HomeTransaction, Scope
from emma.text.scanner import Scanner

NAMES = ["astrid", "bjorn", "clinic", "dagny", "erlend"]


def random_change(tx, rng):
    notes, label = at_any_level(tx, "TRUE"), rng.choice([Level.OPEN, Level.OPEN, *Level])
    name, text, roll = rng.choice(NAMES), " ".join(rng.sample(NAMES, 2)), rng.random()
    sources = [note.key for note in notes if note.kind in ("memory", "segment")]
    if roll < 0.5 or not notes:
        origin = rng.choice(sources) if sources else None
        choices = [
            Note("memory", text, label),
            Note("segment", text, label, id=str(rng.randrange(4)), session_id="s"),
            Note("entity", name, label, type=rng.choice("ab")),
            relation(name, "knows", rng.choice(NAMES), label),
        ]
        found = [Note("entity", name, label, type="c", pending=True, origin=origin)]
        note_changes.save(tx, found if roll < 0.15 else rng.sample(choices, 2))
    elif roll < 0.8:
        note = rng.choice(notes)
        fields = [{"own_label": label}, {"pending": False}, {"text": name if note.kind == "entity" else text}]
        note_changes.change(tx, note, **rng.choice(fields))
    else:
        note_changes.forget(tx, rng.sample(notes, min(2, len(notes))))


@pytest.mark.parametrize("seed", range(5))
def test_labels_and_the_index_stay_true_through_any_changes(tmp_path, seed):
    STATE.create(tmp_path / "state.db", "owner")
    connection = sqlite3.connect(tmp_path / "state.db")
    connection.row_factory = sqlite3.Row
    scope = Scope(Level.SENSITIVE, "", Sources(), Scanner([]))
    tx, rng = HomeTransaction(Transaction(connection), scope, tmp_path / "state.db"), random.Random(seed)
    for _ in range(150):
        random_change(tx, rng)
        notes = {note.key: note for note in at_any_level(tx, "TRUE")}
        for note in notes.values():
            mentioned = [n.own_label for n in notes.values() if n.kind == "entity" and n.text in note.text]
            source = notes[note.origin].label if note.origin else Level.OPEN
            assert note.label == max(note.own_label, note.pending, source, *mentioned)
        for level in Level:
            holding = {key for key, note in notes.items() if "clinic" in note.text and note.label <= level}
            assert set(WORDS.scores(tx.unrestricted, "clinic", level)) == holding
    note_changes.forget(tx, at_any_level(tx, "TRUE"))
    assert tx.unrestricted.rows("SELECT * FROM note_words") == []
