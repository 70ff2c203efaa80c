"""Adds what the talk around a transcript's segment, its speaker and its wording say about its relevance."""

import re
from collections.abc import Sequence

from emma.homes import notes
from emma.homes.names import spelled
from emma.homes.notes import Note
from emma.homes.transaction import HomeTransaction
from emma.text.search.terms import UNSPACED_LETTER, words_of

Scores = dict[int, float]

# To the two segments before a match and the two after. An answer seldom repeats its question's words.
BEFORE, AFTER, AFTER_QUESTION = (0.25, 0.25), (0.35, 0.3), (0.7, 0.3)
SAME_TRANSCRIPT = 0.2  # Of its best match's score
NAMED_SPEAKER, TELLS_WHEN = 1.7, 1.3
TELLS_OF_SELF, ONLY_ASKS = 1.1, 0.9  # Facts are mostly in what people say of themselves.

ASKS_WHEN = re.compile(r"^(when|how long|når|hvor lenge)\b|いつ|何時|什麼時候|多久|เมื่อไห?ร|นานแค่ไหน", re.IGNORECASE)
OF_SELF = re.compile(r"\b(i|my|we|our|jeg|min|mitt|vi)\b|[私僕俺我]|ฉัน|ผม|เรา", re.IGNORECASE)
TIME_WORDS = re.compile(
    r"\b(last|ago|next|week|month|year|recently|\w+day|i går|siden|neste|forrige|uke|måned|år|\w+dag)\b"
    r"|昨日|今日|明日|先[週月]|来[週月年]|去年|曜日|[昨今明]天|[上下]個?[週月]|星期|เมื่อวาน|พรุ่งนี้|ที่แล้ว|สัปดาห์|เดือน",
    re.IGNORECASE,
)


def spread_to_neighbours(tx: HomeTransaction, scores: Scores, seeds: Sequence[Note]) -> dict[str | None, float]:
    """Lends some of the best segments' scores to those around them. Returns each transcript's best score."""
    segments = {note.key: note for note in seeds if note.kind == "segment"}
    own = {key: scores[key] for key in segments}
    for key, before, after in notes.neighbours(tx, segments):
        later = AFTER_QUESTION if _asks(segments[key]) else AFTER
        for neighbour, share in (*zip(before, BEFORE, strict=False), *zip(after, later, strict=False)):
            scores[neighbour] = scores.get(neighbour, 0) + share * own[key]
    return {note.session_id: own[key] for key, note in reversed(segments.items())}


def reranked(
    candidates: Sequence[Note], scores: Scores, transcripts: dict[str | None, float], words: str
) -> list[Note]:
    """Returns the candidates in their final order."""
    asked, asks_when = spelled(words), ASKS_WHEN.search(words)
    named = {speaker for speaker in {note.speaker for note in candidates} if speaker and _is_in(speaker, asked)}

    def score(note: Note) -> float:
        if note.kind != "segment":
            return scores[note.key]
        in_context = scores[note.key] + SAME_TRANSCRIPT * transcripts.get(note.session_id, 0)
        tells_when = asks_when and TIME_WORDS.search(note.text)
        in_context *= (NAMED_SPEAKER if note.speaker in named else 1) * (TELLS_WHEN if tells_when else 1)
        return in_context * (TELLS_OF_SELF if OF_SELF.search(note.text) else ONLY_ASKS if _asks(note) else 1)

    return sorted(candidates, key=score, reverse=True)


def _asks(segment: Note) -> bool:
    return "?" in segment.text or "？" in segment.text


def _is_in(speaker: str, asked: str) -> bool:
    """Returns whether a question has any part of a speaker's name. In a script without spaces, words run together."""
    return any((word if UNSPACED_LETTER.match(word) else f" {word} ") in asked for word in words_of(speaker))
