"""Finds, in what a person said, the words that state a fact which a model has reported.

Small models reword, translate, wrap their answer in JSON and invent. So their answer only points at a passage, and what
is offered or saved is always the person's own words.
"""

import re
from collections.abc import Sequence

from emma.text.search.question import is_small_talk
from emma.text.search.restatements import content_terms
from emma.text.search.terms import words_of
from emma.text.search.vocabulary import STOP_WORDS

SHORTEST, LONGEST_MESSAGE, LONGEST_FACT = 4, 1200, 300  # Characters. A longer message is usually something pasted.
MOST_LINES = 40

NOT_THEIRS = re.compile(r"```.*?(?:```|\Z)|^\s*>[^\n]*|“[^”]{40,}”|\"[^\"]{40,}\"", re.DOTALL | re.MULTILINE)
SENTENCE = re.compile(r"(?:[^\n.!?。！？]|[.!?](?=\S)|(?<=\b[DM]r)\.|(?<=\b(?:Mrs))\.)+[.!?。！？]*")
LAST_CLAUSE = re.compile(r"(?:[,;，、]|\s[-–—]\s)[^,;，、]*\Z")
QUESTION = re.compile(r"(?:[?？]|ですか|ますか|嗎|呢|ไหม|อะไร)[\s.。!]*\Z")
OPENER = re.compile(
    r"\A(?:(?:by the way|btw|fyi|oh|so|well|hi|hey|also|and|anyway|forresten|ちなみに|對了)[,、，\s]+)+", re.I
)
FIRST_PERSON = frozenset({"i", "my", "we", "our", "jeg", "min", "mitt", "mine", "vi", "vart", "vare"})
PASSING = re.compile(
    r"\b(?:today|tonight|tomorrow|right now|this (?:morning|evening)|i (?:dag|kveld|morgen))\b"
    "|今日|今夜|明日|今天|今晚|明天|วันนี้|พรุ่งนี้",
    re.IGNORECASE,
)
ASKING = re.compile(
    r"\bi(?:['’]d like|['’]ll| need| want| think| wonder| mean| guess| don['’]t (?:know|understand))\b"
    r"|\bplease\b|\bjeg (?:trenger|vil|tror|lurer)\b|ください|して$|^請|幫我|^ช่วย",
    re.IGNORECASE,
)
THINKING = re.compile(r"<think>.*?(?:</think>|\Z)", re.DOTALL)
PIECES = re.compile(r'\n|"\s+"|"\s*[,:]\s*[\[{\s]*"|}\s*,\s*{|(?<=[.。])\s+')
# What a model puts round a fact
WRAPPING = content_terms("user users person fact facts lasting message text line lines note says said mentioned none")


def statements(said: str) -> list[str]:
    """Returns the sentences in which the person states something: no questions, quotations, code or small talk."""
    found = []
    for sentence in SENTENCE.findall(NOT_THEIRS.sub("\n", said)) if len(said) <= LONGEST_MESSAGE else ():
        if QUESTION.search(sentence):  # "I'm allergic to nuts, so what can I bake?" still states something.
            last = LAST_CLAUSE.search(sentence)
            sentence = sentence[: last.start()] if last else ""
        sentence = OPENER.sub("", sentence.strip()).rstrip(".。")
        if SHORTEST <= len(sentence) <= LONGEST_FACT and not is_small_talk(sentence):
            found.append(sentence)
    return found


def personal_statements(said: str) -> list[str]:
    """Returns the statements that could be lasting facts about the person.

    This spares most messages a request, and a small model copies out whatever it is given.
    """

    def may_be_lasting(sentence: str) -> bool:
        words = set(words_of(sentence))
        is_impersonal = words & STOP_WORDS and not words & FIRST_PERSON  # Other languages are left to the model.
        return not (is_impersonal or PASSING.search(sentence) or ASKING.search(sentence))

    return list(filter(may_be_lasting, statements(said)))


def stating(fact: str, sentences: Sequence[str]) -> str | None:
    """Returns the sentence that holds most of a fact's words, if it holds two thirds of them."""
    terms = content_terms(re.sub(r"\A\W*\d+[.):]\s", "", fact)) - WRAPPING
    shared = [len(terms & content_terms(sentence)) for sentence in sentences]
    best = max(shared, default=0)
    return sentences[shared.index(best)] if best and 3 * best >= 2 * len(terms) else None


def reported(answer: str, sentences: Sequence[str]) -> list[str]:
    """Returns the sentences that a model's answer reports, whatever its layout."""
    pieces = PIECES.split(THINKING.sub("", answer).replace("&lt;", "<"))[:MOST_LINES]
    return list(dict.fromkeys(filter(None, (stating(piece, sentences) for piece in pieces))))
