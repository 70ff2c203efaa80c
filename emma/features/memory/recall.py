"""Chooses what memory brings to a turn."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import tzinfo
from itertools import pairwise

from emma.base.levels import Level
from emma.features.memory.briefing import briefing
from emma.features.memory.lines import line
from emma.features.memory.ranking import Match, ranked, search
from emma.homes import notes
from emma.homes.derived import as_json
from emma.homes.notes import BY_KEYS, Note
from emma.homes.transaction import HomeTransaction
from emma.models.messages import Message
from emma.text.search.question import Question
from emma.text.search.restatements import Restatements
from emma.text.translations import ENGLISH

MOST_BY_WORDS, MOST_BY_MEANING, MOST_SEGMENTS = 8, 48, 10
RECALLED_BYTES = 3800  # With shared passages. The rules and the usual tools make up the rest of 8 KB.
NOTE_LENGTH, BRIEF_LENGTH = 500, 160  # The search tool gives more of a long note.
NEAR_THE_BEST = 0.5  # A note whose relevance is further than this below the best one's is left out.
# Showing a sensitive note makes the whole conversation sensitive, so it has to be among the very best.
SENSITIVE_NEAR_THE_BEST, SENSITIVE_AT_LEAST = 0.08, 0.25
# With no model to pass over what does not fit, only the clear matches are listed.
CLEAR_NEAR_THE_BEST, CLEAR_AT_LEAST = 0.08, 0.3

SMALL_MEMORY, STANDING_BYTES, MOST_STANDING = 20, 1400, 50
EVERYDAY = f"kind = 'memory' AND pending = 0 AND label IN ({Level.OPEN:d}, {Level.PRIVATE:d})"
COUNT_EVERYDAY = f"SELECT count(*) FROM (SELECT 1 FROM notes WHERE {EVERYDAY} LIMIT {SMALL_MEMORY + 1})"
PARTNERS = f"{BY_KEYS} OR replaces IN (SELECT value FROM json_each(:among))"
MOST_UNKNOWN_MESSAGES = 40


@dataclass(frozen=True, slots=True)
class Recollection:
    standing: Sequence[str] = ()  # The same on every turn, so it goes where the model server's cache keeps it
    recalled: Sequence[str] = ()  # The briefing, then the matches, best first
    best: float = 0  # The best match's relevance
    relevance: Sequence[float] = ()  # Of each recalled line. It is 1 for the briefing, and for a newer fact.


def recall(tx: HomeTransaction, question: Question, zone: tzinfo, *, opening: bool) -> Recollection:
    """Returns the lines that the model is given: what always stands, what matches, and an opening's briefing."""
    standing = tx.choose(lambda: _standing(tx))
    given = {note.key for note in standing}
    matches: list[Match] = []

    def find() -> list[Note]:
        matches.extend(ranked(tx, question, MOST_BY_MEANING if question.meaning else MOST_BY_WORDS))
        return _with_partners(tx, _relevant(question, matches, given), given)

    found = tx.choose(find)
    given.update(note.key for note in found)
    briefed = tx.choose(lambda: _briefed(tx, given)) if opening else []
    replaced = {note.replaces for note in (*standing, *found)}

    def lines(chosen: list[Note], length: int, words: str = "") -> list[str]:
        return [
            _dated(note, zone, length, words) + " (a newer note replaces this)" * (note.key in replaced)
            for note in chosen
        ]

    recalled = lines(briefed, BRIEF_LENGTH) + lines(found, NOTE_LENGTH, question.words)
    best = matches[0].relevance if matches and question.meaning else 0
    matched = {note.key: relevance for note, relevance in matches}
    relevance = [1.0] * len(briefed) + [1 if note.replaces else matched.get(note.key, 1) for note in found]
    return Recollection(lines(standing, NOTE_LENGTH), recalled, best, relevance)


def clear_matches(tx: HomeTransaction, question: Question, zone: tzinfo) -> Recollection:
    """Returns the notes to show a person who has no model."""

    def clear() -> list[Note]:
        matches = ranked(tx, question, MOST_BY_WORDS)
        least = _least_relevance(question, matches, CLEAR_NEAR_THE_BEST, CLEAR_AT_LEAST)
        return [note for note, relevance in matches if relevance >= least]

    lines = [line(note, zone, NOTE_LENGTH, question.words, say=ENGLISH) for note in tx.choose(clear)]
    return Recollection(recalled=lines)


def recall_behind(tx: HomeTransaction, unknown: Sequence[Message]) -> None:
    """Reads the sensitive notes that may lie behind replies which a client sends and Emma did not store.

    Such a reply was stopped, edited or never kept. It counts as made from what its question would recall now, and
    from what it restates.
    """

    def behind(question: str, reply: str) -> list[Note]:
        alike = search(tx, Question(reply), MOST_BY_WORDS)
        restated = Restatements({note.key: note.text for note in alike}, recorded=True).sources_in(reply, question)
        found = [*search(tx, Question(question), MOST_BY_WORDS), *(note for note in alike if note.key in restated)]
        return [note for note in found if note.label is Level.SENSITIVE]

    if notes.any_at(tx, Level.SENSITIVE):
        pairs = pairwise([Message("user"), *unknown[-MOST_UNKNOWN_MESSAGES:]])
        tx.choose(lambda: [note for q, a in pairs if a.role == "assistant" for note in behind(q.text, a.text)])


def _standing(tx: HomeTransaction) -> list[Note]:
    """Returns the pinned notes, and with them all other memories but the sensitive, if those are few."""
    pinned = notes.select(tx, "standing ORDER BY key", MOST_STANDING)
    if 0 < tx.rows(COUNT_EVERYDAY)[0][0] <= SMALL_MEMORY:
        rest = notes.select(tx, f"{EVERYDAY} AND NOT standing ORDER BY key", SMALL_MEMORY)
        rest = [note for note in rest if len(note.text) <= NOTE_LENGTH]  # A long one is recalled by its best part.
        if sum(map(_size, rest)) <= STANDING_BYTES:
            return [*pinned, *rest]
    return pinned


def _relevant(question: Question, matches: list[Match], given: set[int]) -> list[Note]:
    least = _least_relevance(question, matches, NEAR_THE_BEST, 0)
    least_if_sensitive = _least_relevance(question, matches, SENSITIVE_NEAR_THE_BEST, SENSITIVE_AT_LEAST)
    chosen, room, segments = [], RECALLED_BYTES, 0
    for note, relevance in matches:
        segments += note.kind == "segment"
        is_one_too_many = note.kind == "segment" and segments > MOST_SEGMENTS
        is_relevant = relevance >= (least_if_sensitive if note.label is Level.SENSITIVE else least)
        if is_relevant and note.key not in given and not is_one_too_many and room > 0:
            chosen.append(note)
            room -= _size(note)
    return chosen


def _least_relevance(question: Question, matches: list[Match], near_the_best: float, at_least: float) -> float:
    if not (question.meaning and matches):
        return 0
    return max(at_least, question.meaning.least_relevance(matches[0].relevance, near_the_best))


def _with_partners(tx: HomeTransaction, found: list[Note], given: set[int]) -> list[Note]:
    """Adds the notes that replace these, or that they replace, so that an old fact is never given alone."""
    if not found:
        return found
    keys, older = [note.key for note in found], [note.replaces for note in found if note.replaces]
    partners = notes.select(tx, PARTNERS, MOST_BY_MEANING, keys=as_json(older), among=as_json(keys))
    ordered: dict[int, Note] = {}
    for note in found:
        beside = [other for other in partners if note.key == other.replaces or note.replaces == other.key]
        ordered |= {each.key: each for each in (note, *beside) if each.key not in given}
    return list(ordered.values())


def _briefed(tx: HomeTransaction, given: set[int]) -> list[Note]:
    return [note for note in briefing(tx, memories=0) if note.label < Level.SENSITIVE and note.key not in given]


def _dated(note: Note, zone: tzinfo, length: int, words: str) -> str:
    text = line(note, zone, length, words, say=ENGLISH)
    return f"{note.date_in(zone)}: {text}" if note.kind == "memory" else text


def _size(note: Note) -> int:
    return len(note.text[:NOTE_LENGTH].encode()) + len(" - \n")
