"""Finds runs of digits once, and asks what each one is."""

import re
from collections.abc import Iterator

from emma.text.scanner.identifiers import identifier_kind
from emma.text.scanner.phones import is_phone
from emma.text.scanner.rule import Rule
from emma.text.scanner.spans import IDENTIFIERS, Kind, Span

# Japanese input often has the long-vowel mark where a hyphen was meant.
_GAP = "[ .()ー-]{0,3}"
_RUN = re.compile(rf"[0-9](?:{_GAP}+[0-9]){{5,}}+")
_NOT_DIGIT = re.compile("[^0-9]")
_OPENING = re.compile(r"(?:\(?(?<![0-9]e)\+ ?\(?|\(|(?<![0-9/])0[1-9][0-9]{0,3} ?/ ?)\Z")
_EXTENSION = re.compile(r" ?(?:x|ext\.? ?)[0-9]{1,6}(?![0-9A-Za-z])")
_DAY, _MONTH, _YEAR = "(?:[0-2]?[0-9]|3[01])", "(?:0?[0-9]|1[0-2])", "(?:19|20)[0-9]{2}"
_DATE = re.compile(
    rf"(?:{_YEAR}([.-]){_MONTH}\1{_DAY}|{_DAY}([.-]){_DAY}\2{_YEAR}|{_YEAR} ?- ?{_YEAR}|{_DAY}\.{_MONTH}\.[0-9]{{2}}"
    rf"|[0-2]?[0-9]\.[0-5][05] ?- ?[0-2]?[0-9]\.[0-5][05])(?: [0-9]{{1,2}})?"
)
# Part of a word, a digest, a UUID or a decimal fraction.
_JOINED_BEFORE = re.compile(r"(?<=[A-Za-z])(?<!\\[nrt])|(?<=[0-9a-f]{4}-)(?<![g-z].{4})")
_JOINED_AFTER = re.compile(r"[A-Za-z]|-[0-9a-f]{4,12}\b")
_LABEL = re.compile(r"(?:tel|tlf|fax|fnr|ssn|nr|no|cc)\Z")
# What is picked out of a run that holds several numbers, such as a card with its expiry date, or a row of a table.
_PART = re.compile(
    r"(?<![0-9])(?<![0-9][.-])(?=("
    r"[0-9]{4}(?: [0-9]{4}){3}|[0-9]{4} [0-9]{6} [0-9]{4,5}|[0-9]{6} [0-9]{5}|[0-9]{4} [0-9]{2} [0-9]{5}"
    r"|[0-9] [0-9]{4} [0-9]{5} [0-9]{2} [0-9]|[49][0-9]{2} [0-9]{2} [0-9]{3}|\([0-9]{3}\) [0-9]{3}-[0-9]{4}"
    r"|[0-9][0-9.-]{6,22}[0-9]"
    r")(?![.-]?[0-9]))"
)
_WORDS_BEFORE = 48
WORDS_AFTER = 40


def _find(text: str, start: int, end: int) -> Iterator[Span]:
    for run in _RUN.finditer(text, start, end):
        if _DATE.fullmatch(run[0]):
            continue
        if span := _judge(text, *run.span()):
            yield span
        elif " " in run[0]:
            yield from _parts(text, *run.span())


def _parts(text: str, start: int, end: int) -> Iterator[Span]:
    covered = 0
    for part in _PART.finditer(text, max(0, start - 1), end):
        fresh = part.start() >= covered and part.span(1) != (start, end) and not _DATE.fullmatch(part[1])
        if fresh and (span := _judge(text, *part.span(1))):
            covered = span.end
            yield span


def _judge(text: str, start: int, end: int) -> Span | None:
    if end - start > 40:
        return None
    extension = _EXTENSION.match(text, end)
    if not extension and _JOINED_AFTER.match(text, end):
        return None
    before = text[max(0, start - _WORDS_BEFORE) : start].lower()
    if _JOINED_BEFORE.match(text, start) and not _LABEL.search(before[-3:]):
        return None
    number = text[start:end]
    digits = number if number.isdigit() else _NOT_DIGIT.sub("", number)
    # A plus sign, a bracket, or an area code before a slash.
    opening = (
        match[0] if before.endswith(("+", "(", "+ ", "/", "/ ")) and (match := _OPENING.search(before[-10:])) else ""
    )
    if ")" not in number:
        opening = opening.lstrip("(")
    kind = identifier_kind(number, digits, before)
    if (kind is None or "+" in opening) and is_phone(opening + number, digits, before, text[end : end + 12]):
        return Span(start - len(opening), extension.end() if extension else end, Kind.PHONE)
    return Span(start, end, kind) if kind else None


RULES = (
    Rule(IDENTIFIERS, rf"[0-9](?:{_GAP}[0-9]){{6}}", _find),
    Rule(frozenset({Kind.PHONE}), rf"[0-9](?:{_GAP}[0-9]){{5}}", _find),
)
