import random
import sqlite3

import pytest

from emma.base.db import Transaction
from emma.base.levels import Level
from emma.homes import note_changes, note_rows
from emma.homes.notes import Note, at_any_level, relation
from emma.homes.schemas import STATE
from emma.homes.sources import Sources
from emma.homes.tables.memory import WORDS
from emma.homes.transaction import HomeTransaction, Scope
from emma.text.scanner import Scanner
from emma.text.search import sweeping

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


@pytest.fixture
def tx(tmp_path):
    STATE.create(tmp_path / "state.db", "owner")
    connection = sqlite3.connect(tmp_path / "state.db")
    connection.row_factory = sqlite3.Row
    scope = Scope(Level.SENSITIVE, "", Sources(), Scanner([]))
    return HomeTransaction(Transaction(connection), scope, tmp_path / "state.db")


def take_steps(tx, most=10_000):
    for _ in range(most):
        step, tx.next_step = tx.next_step, None
        if step is None:
            return
        step(tx)


@pytest.mark.parametrize("is_in_steps", [False, True])
@pytest.mark.parametrize("seed", range(5))
def test_labels_and_the_index_stay_true_through_any_changes(tx, seed, is_in_steps, monkeypatch):
    rng = random.Random(seed)
    if is_in_steps:
        monkeypatch.setattr(note_rows, "MANY", 1)
        monkeypatch.setattr(note_changes, "NOTES_AT_ONCE", 2)
        monkeypatch.setattr(sweeping, "ROWS_AT_ONCE", 3)
    for _ in range(150):
        random_change(tx, rng)
        while is_in_steps and rng.random() < 0.5:  # Other changes come between the steps.
            take_steps(tx, rng.randrange(5))
            random_change(tx, rng)
        take_steps(tx)
        notes = {note.key: note for note in at_any_level(tx, "TRUE")}
        for note in notes.values():
            mentioned = [n.own_label for n in notes.values() if n.kind == "entity" and n.text in note.text]
            source = notes[note.origin].label if note.origin else Level.OPEN
            assert note.label == max(note.own_label, note.pending, source, *mentioned)
        for level in Level:
            holding = {key for key, note in notes.items() if "clinic" in note.text and note.label <= level}
            assert set(WORDS.scores(tx.unrestricted, "clinic", level)) == holding
    note_changes.forget_all(tx, None)
    take_steps(tx)
    assert tx.unrestricted.rows("SELECT * FROM note_words") == []


def test_long_lists_are_swept_apart_and_together_again(tx):
    rng = random.Random(1)
    texts = [f"clinic {rng.choice(NAMES)} {'very ' * (number % 4)}" for number in range(900)]
    segments = [Note("segment", text, Level.OPEN, id=str(n), session_id="ab"[n % 2]) for n, text in enumerate(texts)]
    note_changes.save(tx, segments)
    before = WORDS.scores(tx.unrestricted, "clinic very", Level.OPEN)

    (entity,) = note_changes.save(tx, [Note("entity", "astrid", Level.PRIVATE)])
    take_steps(tx)
    shown = {note.key for note in at_any_level(tx, "text NOT LIKE '%astrid%'")}
    assert set(WORDS.scores(tx.unrestricted, "clinic", Level.OPEN)) <= shown
    assert WORDS.size(tx.unrestricted, Level.OPEN) == len(shown)

    note_changes.forget(tx, [note_changes.change(tx, entity, own_label=Level.OPEN)])
    take_steps(tx)
    assert WORDS.scores(tx.unrestricted, "clinic very", Level.OPEN) == before

    note_changes.forget_all(tx, "a")
    take_steps(tx)
    for note in at_any_level(tx, "TRUE"):  # One by one, each is found in its block.
        note_changes.forget(tx, [note])
    assert tx.unrestricted.rows("SELECT * FROM note_words") == []
