"""Which identifier a number is, going by its check digits, its grouping and the words before it."""

import re
import string
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from types import ModuleType

from emma.text.scanner.rule import Rule, after_last_digit
from emma.text.scanner.spans import Kind, Span

_CARD_CUE = re.compile(r"card|\bcc\b|visa|maestro|amex|kort|カード|卡|บัตรเครดิต|บัตรเดบิต")
_SSN_CUE = re.compile(r"\bssn|social security|\bss ?#")
_ACCOUNT_CUE = re.compile(
    r"(?:bank account|(?:account|acct)\.? ?(?:number|no\b|#)|konto|口座|帳號|帳戶|บัญชี)[^0-9]{0,16}\Z"
)
# Twelve or thirteen digits have one check digit between them, so a tenth of all order numbers would pass.
_JAPANESE_CUE = re.compile(r"マイナンバー|個人番号|my ?number|individual number|national id")
_THAI_CUE = re.compile(r"ประชาชน|ประจำตัว|ผู้เสียภาษี|ปชช|thai|national id|citizen|\bid (?:card|number)")

_CARD_ISSUER = re.compile("4|5[1-5]|2[2-7]|3[04-9]|6[0245]|50|5[6-8]|6[37]|2131|1800")
_CARD_GROUPS = re.compile(
    r"[0-9]+|[0-9]{4}([ .-]{1,3})(?:[0-9]{4}\1[0-9]{4}(?:\1[0-9]{1,4}){0,2}|[0-9]{6}\1[0-9]{4,5})"
)
_DOUBLED = str.maketrans("0123456789", "0246813579")
_SSN_GROUPS = re.compile(r"[0-9]{3}([ .-])[0-9]{2}\1[0-9]{4}")
_BIRTH_NUMBER_GROUPS = re.compile(r"(?:[0-9]{2}[ .]?){2}[0-9]{2}[ -]?[0-9]{3} ?[0-9]{2}")
_ACCOUNT_GROUPS = re.compile(r"[0-9]{4}([ .-]?)[0-9]{2}\1[0-9]{5}")
_JAPANESE_GROUPS = re.compile(r"[0-9]{4}([ -])[0-9]{4}\1[0-9]{4}")
_THAI_GROUPS = re.compile(r"[0-9]([ -])[0-9]{4}\1[0-9]{5}\1[0-9]{2}\1[0-9]")

_IBAN = re.compile(r"[0-9](?<=[A-Za-z]{2}.)(?<![A-Za-z0-9]...)[0-9](?=((?:[ -]?[A-Za-z0-9]){11,30}))")
_IBAN_DIGITS = {ord(sign): str(int(sign, 36)) for sign in string.digits + string.ascii_uppercase}
_TAIWANESE = re.compile(r"[1289](?<=[A-Za-z].)(?<![A-Za-z0-9]..)[0-9]{8}(?![A-Za-z0-9])")
# A letter stands for 10 plus its place here.
_TAIWANESE_LETTERS = "ABCDEFGHJKLMNPQRSTUVXYWZIO"


@cache
def _stdnum(name: str) -> ModuleType:
    return import_module(f"stdnum.{name}")


def identifier_kind(number: str, digits: str, before: str) -> Kind | None:
    """Returns which identifier a number is, if any.

    `number` is as written, and `before` is the text that leads up to it, in lower case.
    """
    count = len(digits)
    if count == 9:
        if (_SSN_GROUPS.fullmatch(number) or _SSN_CUE.search(before)) and _stdnum("us.ssn").is_valid(digits):
            return Kind.SSN
    elif count == 11:
        if _BIRTH_NUMBER_GROUPS.fullmatch(number) and _is_birth_number(digits):
            return Kind.NATIONAL_ID
        if _ACCOUNT_GROUPS.fullmatch(number) and _stdnum("no.kontonr").is_valid(digits):
            return Kind.ACCOUNT
    elif 12 <= count <= 19:
        if _is_national_id(number, digits, before):
            return Kind.NATIONAL_ID
        if _is_card(number, digits, before):
            return Kind.CARD
    return Kind.ACCOUNT if 7 <= count <= 18 and _ACCOUNT_CUE.search(before, after_last_digit(before)) else None


def _is_birth_number(digits: str) -> bool:
    """Checks a Norwegian national id, D-numbers included.

    The library's own test of the date reads the clock and refuses some in use.
    """
    checks = _stdnum("no.fodselsnummer")
    return (
        1 <= int(digits[:2]) % 40 <= 31
        and 1 <= int(digits[2:4]) % 40 <= 12
        and digits[9] == checks.calc_check_digit1(digits)
        and digits[10] == checks.calc_check_digit2(digits)
    )


def _is_national_id(number: str, digits: str, before: str) -> bool:
    if len(digits) == 12:
        likely = _JAPANESE_CUE.search(before) or (_JAPANESE_GROUPS.fullmatch(number) and not _CARD_CUE.search(before))
        return bool(likely and _stdnum("jp.in_").is_valid(digits))
    if len(digits) == 13:
        return bool((_THAI_GROUPS.fullmatch(number) or _THAI_CUE.search(before)) and _stdnum("th.pin").is_valid(digits))
    return False


def _is_card(number: str, digits: str, before: str) -> bool:
    issued = _CARD_ISSUER.match(digits) and (len(digits) > 13 or (len(digits) == 13 and digits[0] == "4"))
    likely = (issued and _CARD_GROUPS.fullmatch(number)) or _CARD_CUE.search(before)
    return bool(likely and _passes_luhn(digits))


def _passes_luhn(digits: str) -> bool:
    """Does the Luhn check without a loop in Python: in a long row of digit groups, every four groups are checked."""
    values = (digits[-1::-2] + digits[-2::-2].translate(_DOUBLED)).encode()
    return (sum(values) - ord("0") * len(values)) % 10 == 0


@cache
def _iban_length(country: str) -> int:
    structure = _stdnum("numdb").get("iban").info(country)[0][1].get("bban", "")
    return 4 + sum(map(int, re.findall("[0-9]+", structure)))


def _find_ibans(text: str, start: int, end: int) -> Iterator[Span]:
    for match in _IBAN.finditer(text, start, end):
        begin = match.start() - 2
        length = _iban_length(text[begin : begin + 2].upper())
        compact = (text[begin : begin + 4] + match[1]).replace(" ", "").replace("-", "")[:length].upper()
        if 4 < length == len(compact) and int((compact[4:] + compact[:4]).translate(_IBAN_DIGITS)) % 97 == 1:
            places = [place for place in range(begin, match.end(1)) if text[place] not in " -"]
            yield Span(begin, places[length - 1] + 1, Kind.IBAN)


def _find_taiwanese_ids(text: str, start: int, end: int) -> Iterator[Span]:
    """Finds Taiwanese national ids. python-stdnum has no check for these."""
    for match in _TAIWANESE.finditer(text, start, end):
        digits = str(10 + _TAIWANESE_LETTERS.index(text[match.start() - 1].upper())) + match[0]
        weights = (1, 9, 8, 7, 6, 5, 4, 3, 2, 1, 1)
        if sum(int(digit) * weight for digit, weight in zip(digits, weights, strict=True)) % 10 == 0:
            yield Span(match.start() - 1, match.end(), Kind.NATIONAL_ID)


RULES = (
    Rule(frozenset({Kind.IBAN}), r"\b[A-Za-z]{2}[0-9]{2}(?:[ -]?[A-Za-z0-9]){11}|_[A-Z]{2}[0-9]{2}", _find_ibans),
    Rule(frozenset({Kind.NATIONAL_ID}), "[A-Za-z][1289][0-9]{8}", _find_taiwanese_ids),
)
