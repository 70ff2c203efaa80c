"""Search: words first, then what the entity graph and the conversation around a segment add to them."""

from emma.homes import notes
from emma.homes.names import spelled
from emma.homes.notes import Note
from emma.homes.transaction import HomeTransaction
from emma.text.search.index import best_of
from emma.text.search.terms import UNSPACED_LETTER, words_of

SEEDS = 20  # The best matches, which lend some of their score to what is near them
# To the two segments before a match and the two after. An answer seldom repeats its question's words.
BEFORE, AFTER, AFTER_QUESTION = (0.25, 0.25), (0.35, 0.3), (0.7, 0.3)
NAMED_SPEAKER = 1.7
MOST_RELATIONS, ONE_HOP = 3, 0.5

Scores = dict[int, float]


def search(tx: HomeTransaction, query: str, limit: int) -> list[Note]:
    """Returns the notes that match a query, best first."""
    return tx.choose(lambda: _ranked(tx, query, limit))


def _ranked(tx: HomeTransaction, query: str, limit: int) -> list[Note]:
    scores = notes.scores(tx, query)
    fetched: dict[int, Note] = {}

    def best(count: int) -> list[Note]:
        """Returns the best notes.

        A note that is withheld is taken out of the scores, and the next best takes its place.
        """
        while True:
            keys = best_of(scores, count)
            if missing := [key for key in keys if key not in fetched]:
                fetched.update((note.key, note) for note in notes.by_keys(tx, missing))
            if not (dropped := [key for key in missing if key not in fetched]):
                return [fetched[key] for key in keys]
            for key in dropped:
                del scores[key]

    found = best(limit)
    if relations := [note for note in found if note.kind == "relation"][:MOST_RELATIONS]:
        _follow_relations(tx, scores, relations, query)
    elif not any(note.kind == "segment" for note in found):
        return found
    _spread_to_neighbours(tx, scores, best(SEEDS), query)
    return best(limit)


def _follow_relations(tx: HomeTransaction, scores: Scores, relations: list[Note], query: str) -> None:
    """Adds scores along relations: from "my dentist" to her name, and so to what was said about her by name."""
    ends = " ".join(f"{note.source} {note.target}" for note in relations)
    asked = set(words_of(query))
    further = notes.scores(tx, " ".join(word for word in words_of(ends) if word not in asked))
    for key in best_of(further, SEEDS):
        scores[key] = scores.get(key, 0) + ONE_HOP * further[key]


def _spread_to_neighbours(tx: HomeTransaction, scores: Scores, seeds: list[Note], query: str) -> None:
    segments = {note.key: note for note in seeds if note.kind == "segment"}
    own = {key: scores[key] for key in segments}
    speakers = {key: note.speaker for key, note in segments.items()}
    for key, before, after in notes.neighbours(tx, segments):
        asks = "?" in segments[key].text or "？" in segments[key].text
        shares = (*zip(before, BEFORE, strict=False), *zip(after, AFTER_QUESTION if asks else AFTER, strict=False))
        for (neighbour, speaker), share in shares:
            scores[neighbour] = scores.get(neighbour, 0) + share * own[key]
            speakers[neighbour] = speaker
    asked = spelled(query)
    named = {speaker for speaker in set(speakers.values()) if speaker and _is_in(speaker, asked)}
    for key, speaker in speakers.items():
        if speaker in named:
            scores[key] *= NAMED_SPEAKER


def _is_in(speaker: str, asked: str) -> bool:
    """Returns whether a query names a speaker, by any part of their name.

    In a script without spaces, the query's words run together.
    """
    return any((word if UNSPACED_LETTER.match(word) else f" {word} ") in asked for word in words_of(speaker))
