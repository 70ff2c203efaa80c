"""Tells from the wording alone that one fact outdates another.

Likeness is not enough: "I am allergic to nuts" is very like "I am allergic to penicillin", and both stay true. So a
rule holds only where two notes have the same subject, and concern something that has one value at a time.
"""

import re
import tomllib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from emma.text.search.restatements import content_terms
from emma.text.search.terms import UNSPACED_LETTER, folded, words_of

LONGEST_FACT = 200  # A longer note says several things, and one of them changing does not outdate it.
SAME_MATTER = 0.6  # The relevance at which "is now" is taken to be about the same quality of a thing
SPEAKER = re.compile(r"(?:i|we|jeg|vi)\b")


class _Saying(NamedTuple):
    subject: str
    value: str
    is_change: bool


@dataclass(frozen=True)
class FactWording:
    """What one note says, as far as the rules can tell."""

    text: str
    plain: str
    topic: str
    on_topic: _Saying | None
    statement: _Saying | None
    ending: _Saying | None

    @classmethod
    def of(cls, text: str) -> "FactWording":
        plain = folded(text).strip(" .!。") if len(text) <= LONGEST_FACT else ""
        topics = ((name, _said(topic["patterns"], plain)) for name, topic in _rules()["topics"].items())
        topic, on_topic = next(((name, said) for name, said in reversed([*topics]) if said), ("", None))
        return cls(
            text, plain, topic, on_topic, _said(_rules()["statements"], plain), _said(_rules()["endings"], plain)
        )

    @property
    def may_replace(self) -> bool:
        """Whether it is worth searching for an older note."""
        said = self.statement
        is_statement = said and (said.is_change or _has("changed", self.plain) or _has_one_value(said.subject))
        return bool(self.on_topic or self.ending or is_statement) and not _has("adding", self.plain)

    @property
    def search_words(self) -> str:
        return f"{self.text} {_rules()['topics'][self.topic]['words']}" if self.topic else self.text

    def replaces(self, old: "FactWording", relevance: float) -> bool:
        """`relevance` is the old note's to this one by meaning, or 0 if that is unknown."""
        if self.ending:
            return self._ends(self.ending, old)
        if self.topic == old.topic and _differ(self.on_topic, old.on_topic):
            return True
        new, was = self.statement, old.statement
        if not (new and was and new.subject and _differ(new, was)):
            return False
        sort, old_sort = self._sort_of(new.value), old._sort_of(was.value)
        if new.is_change:
            return old_sort != "other"
        if sort != old_sort:
            return False
        if _has("one_value", new.subject) or (_has("one_name", new.subject) and sort == "name"):
            return True
        return _has("changed", self.plain) and (sort in ("number", "whereabouts") or relevance >= SAME_MATTER)

    def _ends(self, ending: _Saying, old: "FactWording") -> bool:
        ended = content_terms(re.sub(r"\blenger\b", "", ending.value))
        if old.ending or is_negated(old.text) or not ended or not ended <= content_terms(old.text):
            return False
        if ending.subject:
            return _subject(old.plain).startswith(ending.subject)
        return bool(SPEAKER.match(old.plain) or UNSPACED_LETTER.match(old.plain))

    def _sort_of(self, value: str) -> str:
        """Returns what kind of thing a value is, so that "is on holiday" does not replace "is Dr Holm"."""
        if re.match(_rules()["whereabouts"], value):
            return "whereabouts"
        if any(map(str.isdigit, value)):
            return "number"
        capitalised = {folded(word) for word in re.findall(r"\w+", self.text)[1:] if word[0].isupper()}
        return "name" if UNSPACED_LETTER.match(value) or capitalised & {*words_of(value)[:2]} else "other"


def is_negated(text: str) -> bool:
    return _has("negation", folded(text))


def _said(patterns: Iterable[str], plain: str) -> _Saying | None:
    for pattern in patterns:
        if found := re.fullmatch(pattern, plain):
            return _Saying(_subject(found["subject"] or ""), found["value"], "change" in found.groupdict())
    return None


def _subject(words: str) -> str:
    return " ".join(words_of(re.sub(_rules()["filler"], " ", words)))


def _differ(new: _Saying | None, old: _Saying | None) -> bool:
    """Returns whether one subject is given two values, of which neither merely adds to the other."""
    if not (new and old) or new.subject != old.subject:
        return False
    new_terms, old_terms = (content_terms(re.sub(_rules()["changed"], " ", said.value)) for said in (new, old))
    return not (new_terms <= old_terms or old_terms <= new_terms)


def _has_one_value(subject: str) -> bool:
    return _has("one_value", subject) or _has("one_name", subject)


def _has(rule: str, plain: str) -> bool:
    return re.search(_rules()[rule], plain) is not None


@cache
def _rules() -> dict[str, Any]:
    return tomllib.loads(_with_thai_folded(Path(__file__).with_name("changes.toml").read_text()))


def _with_thai_folded(text: str) -> str:
    """Spells Thai as `folded` does. Folding the patterns whole would turn `\\W` into `\\w`."""
    return re.sub("[\u0e01-\u0e7f]+", lambda run: folded(run[0]), text)
