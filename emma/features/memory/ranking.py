"""Ranks notes by meaning and by words, with what the entity graph and the talk around a segment add."""

from heapq import merge
from typing import TYPE_CHECKING, NamedTuple

from emma.features.memory.segments import Scores, reranked, spread_to_neighbours
from emma.homes import notes, vectors
from emma.homes.notes import Note
from emma.homes.transaction import HomeTransaction
from emma.text.search.index import best_of
from emma.text.search.question import Question, word_bonuses
from emma.text.search.terms import words_of

if TYPE_CHECKING:
    from emma.text.search.meaning import Meaning

SEEDS = 20  # The best matches, which lend some of their score to what is near them
RERANKED = 40  # How many more than are wanted
MOST_RELATIONS, ONE_HOP = 3, 0.5

NEAREST_NOTES, NEAREST_SEGMENTS = 512, 192  # How many vectors are compared exactly
COMPARED = 128  # The best notes, which are compared with each other
SEGMENTS_LIFTED = 160
SEGMENT_MEANING = 0.5  # What the most similar segment gains, as a share of the best word score
SEGMENT_DOUBT = 0.05  # Among thousands of segments, some are alike by chance.


class Match(NamedTuple):
    note: Note
    relevance: float  # A similarity with a bonus for shared words. Without meaning, it is 1.


def search(tx: HomeTransaction, question: Question, limit: int) -> list[Note]:
    """Returns the notes that match a question, best first."""
    return tx.choose(lambda: [match.note for match in ranked(tx, question, limit)])


def ranked(tx: HomeTransaction, question: Question, limit: int) -> list[Match]:
    """Returns matches, best first. Call it within `tx.choose`, since it reads more notes than it returns."""
    if not question.words:
        return []
    search = _Search(tx, question.words)
    if question.meaning and vectors.are_comparable(tx, question.meaning):
        return search.by_meaning_and_words(question.meaning, limit)
    return [Match(note, 1) for note in search.by_words(limit)]


class _Search:
    def __init__(self, tx: HomeTransaction, words: str) -> None:
        self._tx, self._words = tx, words
        self._scores = notes.scores(tx, words)
        self._fetched: dict[int, Note] = {}

    def by_words(self, limit: int) -> list[Note]:
        found = self._best(self._scores, limit)
        if not self._follow_relations(found) and not any(note.kind == "segment" for note in found):
            return found
        return self._in_context(limit)[:limit]

    def by_meaning_and_words(self, meaning: "Meaning", limit: int) -> list[Match]:
        """Ranks transcripts apart from other notes, since words tell more in a long talk than in a short note."""
        if self._follow_relations(by_words := self._best(self._scores, max(limit, SEEDS))):
            by_words = self._best(self._scores, max(limit, SEEDS))
        bonuses = word_bonuses(self._scores, [note.key for note in by_words])
        facts = [note.key for note in by_words if note.kind != "segment"]
        near = vectors.nearest_notes(self._tx, meaning, facts, max(limit, NEAREST_NOTES), segments=False)
        relevance = meaning.ranked(near, bonuses, max(3 * limit, COMPARED))
        relevance |= {
            key: (0 if key in near else meaning.by_words_alone) + bonuses[key] for key in facts if key not in relevance
        }
        matches = [Match(note, relevance[note.key]) for note in self._best(relevance, limit)]
        segments = self._segments(meaning, [note for note in by_words if note.kind == "segment"], bonuses, limit)
        return list(merge(matches, segments, key=lambda match: -match.relevance))[:limit]

    def _segments(self, meaning: "Meaning", by_words: list[Note], bonuses: Scores, limit: int) -> list[Match]:
        keys = [note.key for note in by_words]
        near = vectors.nearest_notes(self._tx, meaning, keys, NEAREST_SEGMENTS, segments=True)
        if not (near or keys):
            return []
        similarities = dict(zip(near, meaning.similarities(list(near.values())), strict=True))
        lifted = [key for key in best_of(similarities, SEGMENTS_LIFTED) if similarities[key] > 0]
        scores, unit = self._scores, SEGMENT_MEANING * (self._scores[keys[0]] if keys else 1)
        least = similarities[lifted[-1]] if len(lifted) == SEGMENTS_LIFTED else 0
        for key in lifted:
            share = (similarities[key] - least) / (similarities[lifted[0]] - least or 1)
            scores[key] = scores.get(key, 0) + unit * share
        found = [note for note in self._in_context(limit) if note.kind == "segment"]
        # The nth segment is as relevant as the nth most similar, so that a neighbour keeps its place.
        levels = [similarities.get(key, meaning.by_words_alone) + bonuses.get(key, 0) for key in {*near, *keys}]
        levels = sorted(levels, reverse=True) + [0.0] * len(found)
        return [Match(note, level - SEGMENT_DOUBT) for note, level in zip(found, levels, strict=False)]

    def _best(self, scores: Scores, count: int) -> list[Note]:
        """Returns the best notes. One that is withheld is taken out of the scores, and the next takes its place."""
        reach = count
        while True:
            keys = best_of(scores, reach)
            if missing := [key for key in keys if key not in self._fetched]:
                self._fetched.update((note.key, note) for note in notes.by_keys(self._tx, missing))
            if not (dropped := [key for key in missing if key not in self._fetched]):
                return [self._fetched[key] for key in keys[:count]]
            for key in dropped:
                del scores[key]
            reach *= 2  # While a change to many notes is under way, thousands may be.

    def _follow_relations(self, found: list[Note]) -> bool:
        """Goes from "my dentist" to her name, and so to what was said about her. Returns whether there was a way."""
        if not (relations := [note for note in found if note.kind == "relation"][:MOST_RELATIONS]):
            return False
        ends = " ".join(f"{note.source} {note.target}" for note in relations)
        asked = set(words_of(self._words))
        further = notes.scores(self._tx, " ".join(word for word in words_of(ends) if word not in asked))
        for key in best_of(further, SEEDS):
            self._scores[key] = self._scores.get(key, 0) + ONE_HOP * further[key]
        return True

    def _in_context(self, limit: int) -> list[Note]:
        transcripts = spread_to_neighbours(self._tx, self._scores, self._best(self._scores, SEEDS))
        return reranked(self._best(self._scores, limit + RERANKED), self._scores, transcripts, self._words)
