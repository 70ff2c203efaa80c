"""Decides whether some words name a note or a reminder."""

import re

from emma.features.requests.wording import wording_of
from emma.text.languages import plain
from emma.text.search.terms import UNSPACED_LETTER, folded, main_terms, text_terms, words_of
from emma.text.search.vocabulary import STOP_WORDS

KATAKANA_OR_NOT = re.compile("[ァ-ー]+|[^ァ-ー]+")  # A change of script ends a Japanese word.
HIRAGANA = re.compile("[ぁ-ん][ぁ-んー]+")


def telling_words(words: str, language: str) -> list[str]:
    """Returns the words that tell one thing from another: not "my", "old" or "any more"."""
    wording, seen = wording_of(language), plain(words)
    runs = words_of(wording.without_filler(seen))
    telling = [word for run in runs for word in KATAKANA_OR_NOT.findall(run) if word not in STOP_WORDS]
    if language == "ja":  # Hiragana are mostly endings and particles, but those that come first are a word.
        first = wording.search("^<hiragana_word>", seen[wording.inside(seen, "small_word", "nothing")[0] :])
        return [first[1], *telling] if first else telling
    return telling


def share_found(words: list[str], text: str) -> float:
    """Returns how much of the words is in a text. Only all of them is enough to act on."""
    terms, whole = {term for term, _ in text_terms(text)}, folded(text)
    shares = [
        _share_of_run(word, whole) if UNSPACED_LETTER.match(word) else _is_among(word, terms, whole) for word in words
    ]
    return sum(shares) / len(shares) if shares else 0


def _is_among(word: str, terms: set[int], text: str) -> bool:
    # Norwegian joins its words, and puts "the" on the end.
    is_stem = len(word) > 5 and word[:-2] in text
    return is_stem or main_terms(word) <= terms or any(term in terms for term, _ in text_terms(word))


def _share_of_run(run: str, text: str) -> float:
    """In a script without spaces, a letter counts if it is there with a neighbour."""
    if HIRAGANA.fullmatch(run):
        return run in text  # Their pairs are everywhere.
    pairs = [run[at : at + 2] in text for at in range(max(len(run) - 1, 1))]
    return sum(any(pairs[max(at - 1, 0) : at + 1]) for at in range(len(run))) / len(run)
