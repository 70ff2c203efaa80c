import random
import sqlite3

import pytest
from hypothesis import given
from hypothesis import strategies as st

from emma.base.db import Transaction
from emma.base.levels import Level
from emma.text.search import IndexedText, TextIndex

INDEX = TextIndex("words")
TEXTS = [
    "We bought two bicycles in May",
    "She takes vitamin D",
    "猫の名前はタマです",
    "来週東京へ行きます",
    "我對花生過敏",
    "ฉันชอบกินข้าวผัดกุ้ง",
    "แม่ต้องกินยาทุกวัน",
    "Hunden vår liker ikke øl",
    "Lunch at the Café Müller 🎂",
    "The Who",
]


def indexed(documents):
    tx = Transaction(sqlite3.connect(":memory:"))
    tx.execute(*INDEX.ddl)
    INDEX.add(tx, documents)
    return tx


def filler(ids, label=Level.OPEN):
    words = [f"w{number}" for number in range(40)]
    weights = [1 / (rank + 1) for rank in range(40)]
    return [IndexedText(id, " ".join(random.Random(id).choices(words, weights, k=6)), label) for id in ids]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("who will buy a bicycle?", 0),
        ("d", 1),
        ("猫", 2),
        ("ﾀﾏ", 2),
        ("東京", 3),
        ("他對什麼過敏？", 4),
        ("ข้าวผัด", 5),
        ("ยา", 6),
        ("hunder", 7),
        ("ØL", 7),
        ("cafe muller", 8),
        ("🎂", 8),
        ("the who", 9),
    ],
)
def test_a_word_finds_its_text_first(query, expected):
    tx = indexed(IndexedText(id, text) for id, text in enumerate(TEXTS))
    assert INDEX.search(tx, query, Level.OPEN, 3)[0].id == expected


@given(st.text())
def test_any_text_is_a_query_and_leaves_nothing_when_removed(text):
    tx = indexed([IndexedText(1, text)])
    assert {hit.id for hit in INDEX.search(tx, text, Level.OPEN, 3)} <= {1}
    INDEX.remove(tx, [IndexedText(1, text)])
    assert tx.rows("SELECT * FROM words") == []


def test_hidden_documents_change_no_result_order_or_score():
    seen = filler(range(0, 8000, 2))
    alone, among_hidden = indexed(seen), indexed([*seen, *filler(range(1, 8000, 2), Level.PRIVATE)])
    for query in ("w0", "w1 w30", " ".join(f"w{number}" for number in range(40))):
        hits = INDEX.search(alone, query, Level.OPEN, 20)
        assert hits == INDEX.search(among_hidden, query, Level.OPEN, 20)
        assert hits != INDEX.search(among_hidden, query, Level.PRIVATE, 20)


def test_an_index_changed_in_any_order_answers_as_a_fresh_one():
    rng, documents = random.Random(1), filler(range(1500))
    tx, present = indexed([]), set()
    for _ in range(60):
        start = rng.randrange(1500)
        batch = set(rng.sample(documents, 50) if rng.random() < 0.5 else documents[start : start + 400])
        if rng.random() < 0.6:
            INDEX.add(tx, batch - present)
            present |= batch
        else:
            INDEX.remove(tx, batch & present)
            present -= batch
    fresh = indexed(present)
    for word in ("w0", "w3", "w39"):
        assert INDEX.search(tx, word, Level.OPEN, 2000) == INDEX.search(fresh, word, Level.OPEN, 2000) != []
        assert INDEX.with_rarest_word(tx, word) == sorted(d.id for d in present if word in d.text.split())
    INDEX.remove(tx, present)
    assert tx.rows("SELECT * FROM words") == []


def test_bulk_does_not_crowd_out_an_old_document():
    tx = indexed([IndexedText(0, "blue bike"), *(IndexedText(id, "blue bike", bulk=True) for id in range(1, 3000))])
    assert INDEX.search(tx, "blue bike", Level.OPEN, 1)[0].id == 0
