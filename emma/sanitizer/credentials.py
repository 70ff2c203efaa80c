"""Secrets that only the words before them give away: `password = ...`, "the API key for staging is ..."."""

import re
from collections.abc import Iterator
from itertools import pairwise

from ahocorasick_rs import AhoCorasick, MatchKind

from emma.sanitizer.folding import LETTERS, TOKEN
from emma.sanitizer.rule import Rule, utf8
from emma.sanitizer.spans import SECRETS, Kind, Span

_PASSWORD = (
    "password|passwd|passphrase|passcode|passordet|passord|passwort|pass|pwd|pw|psk|lösenord|contraseña"
    "|パスワード|暗証番号|密碼|密码|รหัสผ่าน|비밀번호"
)
_KEY = (
    "secret|token|key|credentials|credential|authorization|auth|bearer|nøkkelen|nøkkel|hemmelighet"
    "|キー|トークン|シークレット|鍵|金鑰|密鑰|密钥|權杖|令牌|โทเค็น|โทเคน|คีย์"
)
CUE_SIGN = rf"(?i:{_PASSWORD}|{_KEY})(?:[^a-z]|$)"
_CUE = re.compile(rf"(?i:(?P<password>{_PASSWORD})|{_KEY})(?![a-z])")
# Finds where to try `_CUE`, twenty times faster than it would find that out itself.
_CUE_WORDS = AhoCorasick(f"{_PASSWORD}|{_KEY}".split("|"), matchkind=MatchKind.LeftmostLongest)

_SAYS = r" (?:is|was|er|var|ist|to|til)\b| ?(?:は|是|為|为|คือ)"
_NAME_END = r"(?:[_-]?(?i:base|value|prod|production|dev|test|[0-9]{1,2}))?"
_CLOSER = r"""[\\"'`*\]]{0,3}+"""
_ASSIGNS = rf"{_NAME_END}{_CLOSER}[ \t]{{0,24}}+(?P<operator>:=|=>|=(?!=)|:(?!:)|>)(?:\*\*(?= ))?[ \t]{{0,24}}+"
_TELLS = rf"(?: (?:for|of|on|to|til|på)(?: [!-~]{{1,16}}){{1,3}}?)?(?:{_SAYS})(?: now| nå)?[:、]? {{0,2}}+"
_LINK = re.compile(f"{_ASSIGNS}|{_TELLS}| ")
_QUOTES = {'"': '"', "'": "'", "`": "`", "「": "」", "“": "”", "‘": "’", "«": "»", '\\"': '\\"', "**": "**"}
_OPENER = "|".join(map(re.escape, _QUOTES))
_LONGEST_QUOTED = 128
_QUOTED = re.compile(
    "|".join(
        rf"{re.escape(opener)}((?:(?!{re.escape(closer)})(?:\\.|.)){{1,{_LONGEST_QUOTED}}}+){re.escape(closer)}"
        for opener, closer in _QUOTES.items()
    )
)
_OPEN_QUOTE = re.compile(
    "|".join(
        rf"{re.escape(opener)}(?:(?!{re.escape(closer)})(?:\\.|.)){{0,{_LONGEST_QUOTED}}}+\Z"
        for opener, closer in _QUOTES.items()
    )
)
# A bare value stops where the JSON string, element, query or connection string around it goes on.
_BARE = re.compile(rf"""(?:{_OPENER})?((?:(?!["`\\]|</|[&;][A-Za-z_]{{2,20}}=|'[,;)}}\]])[{TOKEN}])++)""")
# How far back a cue can be whose quoted value is still open.
REACH = 2 * _LONGEST_QUOTED + 128

_QUALIFIED = re.compile(
    r"(?i)(?:api|access|secret|private|auth|app|client|signing|encryption|master|licen[sc]e|account|session|refresh"
    r"|bot|admin|service|shared|subscription|bearer|jwt|webhook)[ _.-]?\Z"
)
_HARMLESS_NAME = re.compile(
    r"(?i)(?:public|pub|primary|foreign|sort|partition|cache|idempotency|page|next|pagination|continuation"
    r"|mon|tur|hoc|don|by|com|redacted:)[ _-]?\Z"
)
_NOT_A_VALUE = re.compile(
    r"""(?x) \[REDACTED | \[[A-Z_]+_[0-9]+\] | [a-z]{2,12}:// | emma-file: | sandbox: | \[[^\]]{0,80}\]\(
    | \$\{ | \$\( | \$[A-Z_]+$ | \$[a-z_]+$ | \{\{ | \{[\w.]*\}?$ | <[A-Za-z_ -]*>?$ | %\(?\w*\)?s$
    | (?:~|\.{0,2})/[a-z._-]+(?:/|$)
    | [A-Za-z_][A-Za-z_.]*[(\[](?:[a-z_.]*[)\]]*)$ | (?:[a-z_]+\.)+[A-Za-z_]+$ | [*x.•_-]+$
    | (?i:[a-z_-]*(?:password|passwd|secret|token|key)(?:[_-][a-z_-]*)?)$ | (?i:your)[_ -]
    | (?i:none|null|true|false|str|string|bool|boolean|bytes|text|required|optional|undefined|hidden|invalid|incorrect
       |expired|missing|unknown|changed|please|should|something|enter|click|choose|create|change|select|minimum
       |varchar.*|secretstr)$"""
)
_PROSE = re.compile(f"[{LETTERS}][a-zß-ÿ]*(?:[-'/][a-zß-ÿ]+)*|[A-Z]+|[0-9]{{1,3}}(?:[+%]|-[0-9a-z]+)|[^{LETTERS}0-9]*")

_NEARBY = 48
_LONG_RUN = re.compile(r"(?<![A-Za-z0-9+/_.~%@\\-])[A-Za-z0-9+/_-]{20}")
_RUN = re.compile(r"[A-Za-z0-9+/_-]++(?:[.~][A-Za-z0-9+/_-]++)*+=*+")
_OTHER_THING = re.compile(
    r"(?i)sha-?[0-9]|md5|digest|commit|hash|checksum|fingerprint|revision|uuid|\bid\b|_id|ssh-|://|emma-file|\n.*\n"
    r"|[.!?。] |#[0-9]|\]\(|-----"
)
_HEXADECIMAL = re.compile("[0-9a-fA-F-]{32,}")
_SCHEME = re.compile(r"(?i)(?:basic|bearer|token) ([A-Za-z0-9+/_.~-]{8,}+=*+)")


def _find(text: str, start: int, end: int) -> Iterator[Span]:
    # Both guards keep the work linear when one endless token is full of cues.
    bare_end = run_end = 0
    for cue in _cues(text, start, end):
        link = _LINK.match(text, cue.end(), end)
        if link and link.end() >= bare_end:
            value = _QUOTED.match(text, link.end(), end)
            quoted = value is not None
            if not quoted and (value := _BARE.match(text, link.end(), end)):
                bare_end = value.end()
            if value and (span := _assigned(cue, link, value, quoted)):
                yield span
        limit = min(end, cue.end() + _NEARBY + 20)
        if cue[0].lower() == "authorization" and (scheme := _SCHEME.search(text, cue.end(), cue.end() + 20)):
            header = _SCHEME.match(text, scheme.start(), end)
            if header and not _PROSE.fullmatch(header[1]) and not _NOT_A_VALUE.match(header[1]):
                yield Span(*header.span(1), Kind.SECRET)
        for near in _LONG_RUN.finditer(text, max(cue.end(), run_end), limit):
            if near.start() < run_end:
                continue
            if _OTHER_THING.search(text, cue.end(), near.start()) or not (run := _RUN.match(text, near.start(), end)):
                break
            run_end = run.end()
            if _looks_random(run[0]):
                yield Span(*run.span(), Kind.SECRET)


def _cues(text: str, start: int, end: int) -> Iterator[re.Match[str]]:
    # "İ" is the one letter whose lower case is longer.
    lowered = utf8(text[start:end]).decode().replace("İ", "I").lower()
    for _, place, _ in _CUE_WORDS.find_matches_as_indexes(lowered):
        cue = _CUE.match(text, start + place, end)
        if cue and not _HARMLESS_NAME.search(text, max(0, cue.start() - 14), cue.start()):
            yield cue


def _assigned(cue: re.Match[str], link: re.Match[str], match: re.Match[str], quoted: bool) -> Span | None:
    start, end = match.span(match.lastindex or 0)
    value, text, operator = match.string[start:end], match.string, link["operator"]
    if not quoted:
        value = value.rstrip(".,;:'")
        value = value.rstrip(")]}") if not any(bracket in value for bracket in "([{") else value
    if len(value) < 4 or _NOT_A_VALUE.match(value):
        return None
    word, before = cue[0].lower(), text[max(0, cue.start() - 14) : cue.start()]
    prose = _PROSE.fullmatch(value.rstrip("!?)*")) is not None
    if link[0] == " " and not before.endswith("--"):
        # With nothing but a space between, only something that looks made up counts.
        secret = bool(cue["password"]) and len(word) != 4 and len(value) >= 8 and _variety(value) >= 3
    elif word in ("pass", "pw", "pwd") and not before.endswith(("_", "-")):
        secret = operator is not None and _variety(value) >= 2 and not prose
    elif cue["password"]:
        secret = quoted or not prose or (operator is not None and (operator == "=" or len(value) >= 6))
    elif word in ("secret", "token") or _QUALIFIED.search(before) or (cue[0].isupper() and before.endswith("_")):
        named = word == "secret" or _QUALIFIED.search(before) is not None or cue[0].isupper()
        assigned = named and operator is not None and (quoted or link[0] == "=")
        secret = len(value) >= 8 and " " not in value and (assigned or (not prose and _has_digit(value)))
    else:
        secret = False
    return Span(start, start + len(value), Kind.SECRET) if secret else None


def _has_digit(value: str) -> bool:
    return any(map(str.isdigit, value))


def _variety(value: str) -> int:
    return (value != value.lower()) + (value != value.upper()) + _has_digit(value) + (not value.isalnum())


def _looks_random(run: str) -> bool:
    """Names and paths stay in one case for a syllable or more; random text changes every other character."""
    if _HEXADECIMAL.fullmatch(run):
        return _has_digit(run)
    classes = [character.isupper() + 2 * character.isdigit() for character in run[:64] if character.isalnum()]
    changes = sum(a != b and (a, b) != (1, 0) for a, b in pairwise(classes))
    return changes > max(4, len(classes) / 5)


def quote_is_open(text: str, position: int) -> bool:
    """Whether a quoted value that follows a cue may go on past this position."""
    for cue in _cues(text, max(0, position - REACH), position):
        link = _LINK.match(text, cue.end(), position)
        if link and _OPEN_QUOTE.match(text, link.end(), position):
            return True
    return False


_SIGN = (
    rf"(?i:{_PASSWORD})(?:[^a-z]|$)"
    rf"""|(?i:{_KEY})(?:[A-Za-z0-9_-]*[\\"'`*\]]*[ \t]*[:=>]|{_SAYS}| (?:for|of|on|på) |(?s:.*)[A-Za-z0-9+/_-]{{20}})"""
    r"|--[a-z-]*(?i:secret|token|key) "
)
RULE = Rule(SECRETS, _SIGN, _find)
