"""Secrets that only the words before them give away: `password = ...`, "the API key for staging is ..."."""

import re
from collections.abc import Iterator

from ahocorasick_rs import AhoCorasick, MatchKind

from emma.sanitizer.folding import TOKEN
from emma.sanitizer.rule import CONTEXT, Rule, utf8
from emma.sanitizer.spans import SECRETS, Kind, Span
from emma.sanitizer.values import describes, has_digit, is_code, is_prose, is_stand_in, looks_random, variety

_PASSWORD = (
    "passwords|password|passwd|passphrase|passcode|passordet|passord|passwort|pass|pwd|pw|psk|lösenord|contraseña|passe"
    "|パスワード|暗証番号|密碼|密码|รหัสผ่าน|비밀번호"
)
_KEY = (
    "secret|token|key|credentials|credential|authorization|auth|bearer|cookie|nøkkelen|nøkkel|hemmelighet"
    "|キー|トークン|シークレット|鍵|金鑰|密鑰|密钥|權杖|令牌|โทเค็น|โทเคน|คีย์"
)
_AMBIGUOUS = ("pass", "passe", "pw", "pwd", "psk")
CUE_SIGN = rf"(?i:{_PASSWORD}|{_KEY})(?:[^a-z]|$)"
_CUE = re.compile(rf"(?i:(?P<password>{_PASSWORD})|{_KEY})(?![a-z])")
# Finds where to try `_CUE`, twenty times faster than it would find that out itself.
_CUE_WORDS = AhoCorasick(f"{_PASSWORD}|{_KEY}".split("|"), matchkind=MatchKind.LeftmostLongest)

_SAYS = r"'s\b| (?:is|was|er|var|ist|to|til)\b| ?(?:は|是|為|为|คือ)"
_NAME_END = r"(?:[_-]?(?i:base|value|prod|production|dev|test|[0-9]{1,2}))?"
_CLOSER = r"""[\\"'`*\]]{0,3}+"""
_ASSIGNS = (
    rf"{_NAME_END}{_CLOSER}[ \t]{{0,24}}+(?P<operator>:=|=>|=(?!=)|:(?!:)|>|\|(?= ))"
    r"(?:\*\*(?= ))?(?:(?<=:) ?\r?\n)?[ \t]{0,24}+"
)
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
_BARE = re.compile(rf"""(?:{_OPENER})?((?:(?!["`\\]|</|\)\]\(|[&;][A-Za-z_]{{2,20}}=|'[,;)}}\]])[{TOKEN}])++)""")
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
_NEARBY = 48
_GOES_ON = re.compile("[A-Za-z0-9+/]")
_LONG_RUN = re.compile(r"(?<![A-Za-z0-9+/_.~%@\\-])[A-Za-z0-9+/_-]{20}")
_RUN = re.compile(r"[A-Za-z0-9+/_-]++(?:[.~][A-Za-z0-9+/_-]++)*+=*+")
_OTHER_THING = re.compile(
    r"(?i)sha-?[0-9]|md5|digest|commit|hash|checksum|fingerprint|revision|uuid|\bid\b|_id|ssh-|://|emma-file|\n.*\n"
    r"|[.!?。] |#[0-9]|\]\(|-----"
)
_SCHEME = re.compile(r"(?i)(?:basic|bearer|token) ([A-Za-z0-9+/_.~-]{8,}+=*+)")


def _find(text: str, start: int, end: int) -> Iterator[Span]:
    # Both guards keep the work linear when one endless token is full of cues.
    bare_end = run_end = 0
    for cue in _cues(text, max(0, start - CONTEXT), end):
        link = _LINK.match(text, cue.end(), end)
        if link and link.end() >= bare_end:
            value = _QUOTED.match(text, link.end(), end)
            quoted = value is not None
            if not quoted and (value := _BARE.match(text, link.end(), end)):
                bare_end = value.end()
            if value and (span := _assigned(cue, link, value, quoted)):
                yield span
        # Random text, such as an attachment in Base64, is full of short cues.
        if cue[0].lower() in _AMBIGUOUS or (cue[0].isascii() and _GOES_ON.match(text, cue.end())):
            continue
        limit = min(end, cue.end() + _NEARBY + 20)
        if cue[0].lower() == "authorization" and (scheme := _SCHEME.search(text, cue.end(), cue.end() + 20)):
            header = _SCHEME.match(text, scheme.start(), end)
            if header and not is_prose(header[1]) and not is_stand_in(header[1]):
                yield Span(*header.span(1), Kind.SECRET)
        for near in _LONG_RUN.finditer(text, max(cue.end(), run_end), limit):
            if near.start() < run_end:
                continue
            if _OTHER_THING.search(text, cue.end(), near.start()) or not (run := _RUN.match(text, near.start(), end)):
                break
            run_end = run.end()
            if looks_random(run[0]):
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
    text, operator = match.string, link["operator"]
    value = text[start:end]
    if not quoted:
        value = value.rstrip(".,;:'")
        value = value.rstrip(")]}") if not any(bracket in value for bracket in "([{") else value
    word, before = cue[0].lower(), text[max(0, cue.start() - 14) : cue.start()]
    variable = cue[0].isupper() and link[0] == "="
    if len(value) < 4 or is_stand_in(value) or (not quoted and not variable and is_code(value)):
        return None
    if "\n" in link[0] and not has_digit(value):
        return None
    assigned = operator in ("=", ":", ":=", "=>")
    if link[0] == " " and not before.endswith("--"):
        # With nothing but a space between, only something that looks made up counts.
        secret = bool(cue["password"]) and word not in _AMBIGUOUS and len(value) >= 8 and variety(value) >= 3
    elif word in _AMBIGUOUS and not before.endswith(("_", "-")):
        secret = assigned and variety(value) >= 2 and has_digit(value) and not is_prose(value)
    elif cue["password"]:
        ends_sentence = text[start + len(value) : start + len(value) + 1] in ("", ".", "\n")
        secret = (
            quoted
            or not is_prose(value)
            or (assigned and (operator == "=" or len(value) >= 6))
            or (link[0].endswith(" is ") and ends_sentence and len(value) >= 6 and not describes(value))
        )
    else:
        named = word == "secret" or _QUALIFIED.search(before) or (cue[0].isupper() and before.endswith("_"))
        made_up = not is_prose(value) and (has_digit(value) or len(value) >= 24)
        secret = (
            bool(named or word == "token")
            and len(value) >= 8
            and " " not in value
            and any(map(str.isalpha, value))
            and (made_up or variable or (bool(named) and assigned and quoted))
        )
    return Span(start, start + len(value), Kind.SECRET) if secret else None


def quote_is_open(text: str, position: int) -> bool:
    """Whether a quoted value that follows a cue may go on past this position."""
    for cue in _cues(text, max(0, position - REACH), position):
        link = _LINK.match(text, cue.end(), position)
        if link and _OPEN_QUOTE.match(text, link.end(), position):
            return True
    return False


_SIGN = (
    rf"(?i:{_PASSWORD})(?:[^a-z]|$)"
    rf"""|(?i:{_KEY})(?:[A-Za-z0-9_-]*[\\"'`*\]]*[ \t]*[:=>|]|{_SAYS}| (?:for|of|on|på) """
    r"|(?s:.*)[A-Za-z0-9+/_-]{20})"
    r"|--[a-z-]*(?i:secret|token|key) "
)
RULE = Rule(SECRETS, _SIGN, _find)
