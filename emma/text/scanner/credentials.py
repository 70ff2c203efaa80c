"""Secrets that only the words before them give away: `password = ...`, "the API key for staging is ..."."""

import re
import string
from collections.abc import Iterator
from itertools import repeat

from ahocorasick_rs import AhoCorasick, MatchKind

from emma.text.scanner.folding import TOKEN
from emma.text.scanner.rule import CONTEXT, Rule, utf8
from emma.text.scanner.spans import SECRETS, Kind, Span
from emma.text.scanner.values import (
    BLANK_WORD,
    describes,
    has_digit,
    is_code,
    is_prose,
    is_reference,
    is_stand_in,
    looks_random,
    variety,
)

_PASSWORD = (
    "passwords|password|passwd|passphrase|passcode|passordet|passord|passwort|pass|pwd|pw|psk|lösenord|contraseña|passe"
    "|パスワード|暗証番号|密碼|密码|รหัสผ่าน|비밀번호"
)
_KEY = (
    "secret|token|key|credentials|credential|authorization|auth|bearer|cookie|nøkkelen|nøkkel|hemmelighet"
    "|キー|トークン|シークレット|鍵|金鑰|密鑰|密钥|權杖|令牌|โทเค็น|โทเคน|คีย์"
)
_AMBIGUOUS = ("pass", "passe", "pw", "pwd", "psk")
_PIN = "pin(?:[ -]?(?:code|number|koden|kode|コード|番号|碼|码))?"
CUE_SIGN = rf"(?i:{_PASSWORD}|{_KEY}|{_PIN})(?:[^a-z]|$)"
_PASSWORD_WORDS = frozenset(_PASSWORD.split("|"))


def _backwards(joiners: str, words: str) -> re.Pattern[str]:
    """Matches a reversed text that ended in one of the words, and perhaps one joiner."""
    return re.compile(f"[{joiners}]?(?:{words[::-1]})")


_CUE = f"(?i:{_PASSWORD}|{_KEY})(?![a-z])"
_CUE_WORDS = AhoCorasick(f"{_PASSWORD}|{_KEY}".split("|"), matchkind=MatchKind.LeftmostLongest)

_SAYS = r"'s\b| (?:is|was|er|var|ist|to|til)\b| ?(?:は|是|為|为|คือ)"
_NAME_END = r"(?:[_-]?(?i:base|value|prod|production|dev|test|[0-9]{1,2}))?"
_CLOSER = r"""[\\"'`*\]]{0,3}+"""
_ASSIGNS = (
    rf"{_NAME_END}{_CLOSER}[ \t]{{0,24}}+(?P<operator>:=|=>|=(?!=)|:(?!:)|>|\|(?= ))"
    r"(?:\*\*(?= ))?(?:(?<=:) ?\r?\n)?[ \t]{0,24}+"
)
_TELLS = rf"(?: (?:for|of|on|to|til|på)(?: [!-~]{{1,16}}){{1,3}}?)?(?:{_SAYS})(?: now| nå)?[:、]? {{0,2}}+"
_LINK = f"(?P<link>(?>{_ASSIGNS}|{_TELLS}| ))"
_QUOTES = {'"': '"', "'": "'", "`": "`", "「": "」", "“": "”", "‘": "’", "«": "»", '\\"': '\\"', "**": "**"}
_OPENER = "|".join(map(re.escape, _QUOTES))
_LONGEST_QUOTED = 128
_INSIDE = {opener: rf"(?:(?!{re.escape(closer)})(?:\\.|.))" for opener, closer in _QUOTES.items()}
_QUOTED = "|".join(
    rf"{re.escape(opener)}({_INSIDE[opener]}{{1,{_LONGEST_QUOTED}}}+){re.escape(closer)}"
    for opener, closer in _QUOTES.items()
)
_UNCLOSED = "|".join(rf"{re.escape(opener)}{_INSIDE[opener]}{{0,{_LONGEST_QUOTED}}}+\Z" for opener in _QUOTES)
# A bare value stops where the JSON string, element, query or connection string around it goes on.
_BARE = rf"""(?:{_OPENER})?((?:[A-Za-z0-9]++|(?!["`\\]|</|\)\]\(|[&;][A-Za-z_]{{2,20}}=|'[,;)}}\]])[{TOKEN}])++)"""
_VALUE = re.compile(f"{_QUOTED}|{_BARE}")
_SHORTEST = 4
# Whatever these patterns turn down costs no Python, which matters in a text that is all cues.
_ASSIGNMENT = re.compile(rf"{_CUE}(?={_LINK}(?:{_OPENER}|(?=[{TOKEN}]{{{_SHORTEST}}})(?!{BLANK_WORD}[.,;:]?\s)))")
_OPEN_QUOTE = re.compile(f"{_CUE}(?={_LINK}(?:{_UNCLOSED}))")
_LONGEST_CUE = 16
# How far back a cue can be whose quoted value is still open.
REACH = 2 * _LONGEST_QUOTED + 128

# These two read backwards from a cue.
_QUALIFIED = _backwards(
    " _.-",
    "api|access|secret|private|auth|app|client|signing|encryption|master|license|licence|account|session|refresh"
    "|bot|admin|service|shared|subscription|bearer|jwt|webhook",
)
_HARMLESS_NAME = _backwards(
    " _-",
    "public|pub|primary|foreign|sort|partition|cache|idempotency|page|next|pagination|continuation"
    "|mon|tur|hoc|don|by|com|redacted:",
)
_NEARBY = 48
# Random text, such as an attachment in Base64, is full of short cues.
_ANNOUNCER = re.compile(f"(?!(?i:{'|'.join(_AMBIGUOUS)})(?![A-Za-z])){_CUE}(?!(?<=[A-Za-z])[A-Z0-9+/])")
_SHORTEST_RUN = 20
_RUN = re.compile(r"[A-Za-z0-9+/_-]++(?:[.~][A-Za-z0-9+/_-]++)*+=*+")
_STARTS_RUN = re.compile(r"(?<![A-Za-z0-9+/_.~%@\\-])")
# Turns each character that a run may hold into "a". Looking for twenty of those is much faster than a pattern is.
_RUN_SIGNS = (string.ascii_letters + string.digits + "+/_-").encode()
_AS_SHAPE = bytes.maketrans(_RUN_SIGNS, b"a" * len(_RUN_SIGNS))
_OTHER_THING = re.compile(
    r"(?i)sha-?[0-9]|md5|digest|commit|hash|checksum|fingerprint|revision|uuid|\bid\b|_id|ssh-|://|emma-file|\n.*\n"
    r"|[.!?。] |#[0-9]|\]\(|-----"
)
_HEADER = re.compile(
    r"(?i)authorization(?![A-Za-z0-9+/])(?=(?s:.{0,6}?)(?:basic|bearer|token) ([A-Za-z0-9+/_.~-]{8,}+=*+))"
)
# "Pin" is an everyday word and a name in code, so only a number counts, and only where a sentence or a colon gives it.
_GIVEN_PIN = re.compile(
    rf"(?<![A-Za-z0-9_/.-])(?![Pp]in (?:on|of|to) )(?i:{_PIN})(?: min| mi| hans| hennes)?"
    rf"(?:{_TELLS}|\*{{0,2}}:\*{{0,2}} {{0,2}})"
    rf"(?:{_OPENER})?([0-9]{{4,8}})(?![0-9A-Za-z]|[.,:/-][0-9])"
)


def _find_assigned(text: str, start: int, end: int) -> Iterator[Span]:
    bare_end = 0
    for cue in _at_cues(_ASSIGNMENT, text, max(0, start - CONTEXT), end):
        value_start = cue.end("link")
        # An endless token may be full of cues, and is read once.
        if value_start < bare_end or _HARMLESS_NAME.match(before := _before(cue)):
            continue
        word = cue[0].lower()
        named = word == "secret" or bool(_QUALIFIED.match(before)) or (before[:1] == "_" and cue[0].isupper())
        if (named or word == "token" or word in _PASSWORD_WORDS) and (value := _VALUE.match(text, value_start, end)):
            quoted = value.lastindex != _VALUE.groups
            if not quoted:
                bare_end = value.end()
            if span := _assigned(cue, before, named, value, quoted):
                yield span


def _find_headers(text: str, start: int, end: int) -> Iterator[Span]:
    for header in _HEADER.finditer(text, max(0, start - CONTEXT), end):
        if not is_prose(header[1]) and not is_stand_in(header[1]):
            yield Span(*header.span(1), Kind.SECRET)


def _find_pins(text: str, start: int, end: int) -> Iterator[Span]:
    for pin in _GIVEN_PIN.finditer(text, max(0, start - CONTEXT), end):
        yield Span(*pin.span(1), Kind.SECRET)


def _find_announced(text: str, start: int, end: int) -> Iterator[Span]:
    """Finds random strings soon after a cue."""
    start = max(0, start - CONTEXT)
    for run in _runs(text, start, end):
        # One character of the run is included, to see whether the cue's word goes on.
        earliest = max(start, run.start() - _NEARBY - _LONGEST_CUE)
        for cue in _at_cues(_ANNOUNCER, text, earliest, run.start() + 1, step=-1):
            if run.start() - cue.end() > _NEARBY:
                break
            if not _HARMLESS_NAME.match(_before(cue)):
                if not _OTHER_THING.search(text, cue.end(), run.start()) and looks_random(run[0]):
                    yield Span(*run.span(), Kind.SECRET)
                break


def _at_cues(pattern: re.Pattern[str], text: str, start: int, end: int, step: int = 1) -> Iterator[re.Match[str]]:
    """Tries a pattern at each cue, which is ten times faster than letting it search. A step of -1 goes back."""
    # "İ" is the one letter whose lower case is longer.
    lowered = utf8(text[start:end]).decode().replace("İ", "I").lower()
    places = [start + place for _, place, _ in _CUE_WORDS.find_matches_as_indexes(lowered)]
    return filter(None, map(pattern.match, repeat(text), places[::step], repeat(end)))


def _runs(text: str, start: int, end: int) -> Iterator[re.Match[str]]:
    shape, place = text[start:end].encode("ascii", "replace").translate(_AS_SHAPE), 0
    while (place := shape.find(b"a" * _SHORTEST_RUN, place)) >= 0 and (run := _RUN.match(text, start + place, end)):
        place = run.end() - start
        if _STARTS_RUN.match(text, run.start()):
            yield run


def _before(cue: re.Match[str]) -> str:
    """Returns what leads up to a cue, reversed and in lower case."""
    start = cue.start()
    return cue.string[max(0, start - 14) : start][::-1].lower()


def _assigned(cue: re.Match[str], before: str, named: bool, match: re.Match[str], quoted: bool) -> Span | None:
    start, end = match.span(match.lastindex or 0)
    text, link, operator = match.string, cue["link"], cue["operator"]
    value = text[start:end]
    if not quoted:
        value = value.rstrip(".,;:'")
        value = value if "(" in value or "[" in value or "{" in value else value.rstrip(")]}")
    word = cue[0].lower()
    variable = cue[0].isupper() and link == "="
    if len(value) < _SHORTEST or is_stand_in(value) or (not quoted and not variable and is_code(value)):
        return None
    if "\n" in link and not has_digit(value):
        return None
    assigned = operator in ("=", ":", ":=", "=>")
    if assigned and not quoted and is_reference(value):
        return None
    if link == " " and not before.startswith("--"):
        # With nothing but a space between, only something that looks made up counts.
        secret = word in _PASSWORD_WORDS and word not in _AMBIGUOUS and len(value) >= 8 and variety(value) >= 3
    elif word in _AMBIGUOUS and not before.startswith(("_", "-")):
        secret = assigned and variety(value) >= 2 and has_digit(value) and not is_prose(value)
    elif word in _PASSWORD_WORDS:
        ends_sentence = text[start + len(value) : start + len(value) + 1] in ("", ".", "\n")
        secret = (
            quoted
            or not is_prose(value)
            or (assigned and (operator == "=" or len(value) >= 6))
            or (link.endswith(" is ") and ends_sentence and len(value) >= 6 and not describes(value))
        )
    else:
        made_up = not is_prose(value) and (has_digit(value) or len(value) >= 24)
        secret = (
            len(value) >= 8
            and " " not in value
            and any(map(str.isalpha, value))
            and (made_up or variable or (named and assigned and quoted))
        )
    return Span(start, start + len(value), Kind.SECRET) if secret else None


def quote_is_open(text: str, position: int) -> bool:
    """Returns whether a quoted value that follows a cue may go on past this position."""
    cues = _at_cues(_OPEN_QUOTE, text, max(0, position - REACH), position, step=-1)
    return any(not _HARMLESS_NAME.match(_before(cue)) for cue in cues)


_ASSIGNMENT_SIGN = (
    rf"(?i:{_PASSWORD})(?:[^a-z]|$)"
    rf"""|(?i:{_KEY})(?:[A-Za-z0-9_-]*[\\"'`*\]]*[ \t]*[:=>|]|{_SAYS}| (?:for|of|on|på) )"""
    r"|--[a-z-]*(?i:secret|token|key) "
)
RULES = (
    Rule(SECRETS, _ASSIGNMENT_SIGN, _find_assigned),
    Rule(SECRETS, rf"\b(?i:{_PIN})(?:[^a-z].*)?[0-9]{{4}}", _find_pins),
    Rule(SECRETS, "(?is)authorization.*(?:basic|bearer|token) ", _find_headers),
    Rule(SECRETS, rf"(?i:{_PASSWORD}|{_KEY})(?s:.*)[A-Za-z0-9+/_-]{{{_SHORTEST_RUN}}}", _find_announced),
)
