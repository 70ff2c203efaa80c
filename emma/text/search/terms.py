"""Text as weighted terms. A term is a hash, so no page of the index, live or stale, spells a word."""

import re
import threading
from collections.abc import Iterator
from functools import lru_cache
from hashlib import blake2b
from itertools import pairwise

import Stemmer

from emma.text.scanner.normalizing import normalized
from emma.text.search.vocabulary import BASE_FORMS, STOP_WORDS

HAN = "\u3005\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
# Scripts without spaces between words, and Korean, which joins its particles to them.
UNSPACED = f"{HAN}\u3041-\u3096\u30a1-\u30fa\u30fc\u0e01-\u0eff\u1000-\u109f\u1780-\u17ff\uac00-\ud7a3"
INDIC = "\u0900-\u0963\u0966-\u0dff"  # Their vowel signs are not \w
PICTOGRAPHS = "\u2600-\u27bf\U0001f300-\U0001faff"

ASCII_WORD = re.compile(r"[a-z0-9]+")
WORD = re.compile(rf"[{UNSPACED}]+|(?:[^\W_{UNSPACED}]|[{INDIC}])+|[{PICTOGRAPHS}]")
CHARACTER = re.compile(r"\w\W*")  # With its marks
UNSPACED_LETTER = re.compile(f"[{UNSPACED}]")
UNSPACED_RUN = re.compile(f"[{UNSPACED}]+")
IDEOGRAPH = re.compile(f"[{HAN}]")
ACCENT_OR_INVISIBLE = re.compile("[\u0300-\u036f\u00ad\u200b-\u200f\u202a-\u202e\u2060-\u2064\ufe00-\ufe0f\ufeff]")

LOOSE = 0.4  # The weight of a match that may be chance: a Norwegian stem, or one character of a longer word
LONGEST_WORD = 64

_ENGLISH, _NORWEGIAN = Stemmer.Stemmer("english", 0), Stemmer.Stemmer("norwegian", 0)
_STEMMING = threading.Lock()  # A stemmer has state, and every file has its own thread.

Weighted = tuple[int, float]


def folded(text: str) -> str:
    """Returns a text without the differences of case, width and accent, or invisible characters."""
    if text.isascii():
        return text.lower()
    plain = ACCENT_OR_INVISIBLE.sub("", normalized("NFKD", text).casefold())
    return normalized("NFC", plain)


def words_of(text: str) -> list[str]:
    """Returns a text's folded words. A run of an unspaced script counts as one word."""
    return (ASCII_WORD if text.isascii() else WORD).findall(folded(text))


def text_terms(text: str) -> Iterator[Weighted]:
    for word in words_of(text):
        if UNSPACED_LETTER.match(word):
            characters = CHARACTER.findall(word)
            yield from ((term(piece), 1) for piece in (*characters, *map("".join, pairwise(characters))))
        else:
            yield from _stems(word[:LONGEST_WORD])


def query_terms(text: str) -> dict[int, float]:
    words = dict.fromkeys(words_of(text))
    weights: dict[int, float] = {}
    for word in [word for word in words if word not in STOP_WORDS] or words:
        is_run = word >= "\u0e01" and UNSPACED_LETTER.match(word)
        for key, weight in [(term(p), w) for p, w in _pieces(word)] if is_run else _stems(word[:LONGEST_WORD]):
            if weight > weights.get(key, 0):
                weights[key] = weight
    return weights


def main_terms(text: str) -> frozenset[int]:
    """Returns the terms that `query_terms` gives full weight, at half the cost."""
    words = set(words_of(text))
    words = words - STOP_WORDS or words
    if text.isascii():
        return frozenset(map(_main_term, words))
    runs = set(filter(UNSPACED_LETTER.match, words))
    pieces = {piece for run in runs for piece, weight in _pieces(run) if weight == 1}
    return frozenset([*map(_main_term, words - runs), *map(term, pieces)])


def query_pieces(text: str) -> set[str]:
    """Returns what a query's runs of unspaced scripts are searched by, as text."""
    return {piece for run in UNSPACED_RUN.findall(folded(text)) for piece, _ in _pieces(run)}


def term(text: str) -> int:
    return int.from_bytes(blake2b(text.encode(), digest_size=6).digest()) >> 1


def _pieces(run: str) -> list[tuple[str, float]]:
    """Cuts a run into pairs. A lone kana or Thai letter means nothing inside a run, but an ideograph may be a word."""
    characters = CHARACTER.findall(run)
    if len(characters) == 1:
        return [(characters[0], 1)]
    pairs: list[tuple[str, float]] = [(first + second, 1) for first, second in pairwise(characters)]
    return pairs + [(character, LOOSE) for character in IDEOGRAPH.findall(run)]


def _main_term(word: str) -> int:
    return _stems(word[:LONGEST_WORD])[0][0]


@lru_cache(maxsize=8192)
def _stems(word: str) -> tuple[Weighted, ...]:
    """Returns a word's terms. A short note does not say which language it is in, so a word is read in both."""
    with _STEMMING:
        english = _ENGLISH.stemWord(BASE_FORMS.get(word, word))
        norwegian = _NORWEGIAN.stemWord(english)
    return ((term(english), 1),) if english == norwegian else ((term(english), 1), (term(norwegian), LOOSE))
