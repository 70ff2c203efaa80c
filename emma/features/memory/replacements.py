"""Finds the older memory that a new one outdates, records that, and offers to retire it."""

from collections.abc import Sequence

from emma.features.account.profile import read_profile, time_zone, translator_in
from emma.features.memory.offers import make_offer
from emma.features.memory.ranking import Match, ranked
from emma.features.memory.replacement_rules import LONGEST_FACT, FactWording
from emma.homes import note_changes
from emma.homes.home import Home, Store
from emma.homes.notes import Note, by_keys
from emma.homes.sources import Sources
from emma.homes.transaction import HomeTransaction
from emma.text.search.question import Question

MOST_CANDIDATES = 24


def candidates(tx: HomeTransaction, note: Note, question: Question) -> list[Match]:
    """Returns the other memories that are like a note, best first. Without vectors, each one's relevance is 0."""
    matches: list[Match] = []

    def search() -> list[Note]:
        matches.extend(ranked(tx, question, MOST_CANDIDATES))
        return []  # Only the one that is chosen counts as read.

    tx.choose(search)
    return [
        Match(other, relevance if question.meaning and relevance != 1 else 0)
        for other, relevance in matches
        if other.kind == "memory" and other.key != note.key and len(other.text) <= LONGEST_FACT
    ]


def outdated_by(wording: FactWording, matches: Sequence[Match]) -> Note | None:
    """Returns the latest of the notes that a wording replaces by the rules."""
    found = [old for old, relevance in matches if wording.replaces(FactWording.of(old.text), relevance)]
    return max(found, key=lambda old: (old.time, old.key), default=None)


async def offer_to_retire(home: Home, new: Note, old: Note) -> str | None:
    """Marks one note as replacing another, unless either has changed meanwhile. Returns the offer's id."""

    def record(tx: HomeTransaction) -> str | None:
        now = {note.key: note.text for note in by_keys(tx, (new.key, old.key))}
        if now != {new.key: new.text, old.key: old.text}:
            return None
        note_changes.mark_replacing(tx, new.key, old.key)
        date = old.date_in(time_zone(read_profile(tx)))
        say = translator_in(tx)
        summary = say(
            "“{new}” seems to replace “{old}” ({date}). Forget the older note?", new=new.text, old=old.text, date=date
        )
        return make_offer(tx, "retire", {"about": [new.id, old.id]}, summary)

    return await derived_store(home).write(record)


def derived_store(home: Home) -> Store:
    """Returns the home for writing something that is made only from what that write itself reads."""
    return home.state.made_from(Sources(question=""))
