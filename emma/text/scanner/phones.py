"""Whether a number is a phone number. Most have no check digit, so the words around them count as well."""

import re
from functools import cache

from emma.text.scanner.rule import after_last_digit

_CUE_BEFORE = re.compile(
    r"(?:phone|\btel\b|telefon|\btlf|mobil|\bmob\b|\bcell|\bfax|\bcall|\bdial|\bring|\btext(?:ed)?\b(?!=)"
    r"|\bsms|whatsapp"
    r"|messag|voicemail|answer|\breach|contact|kontakt|hotline|landline|\b(?:my|his|her|our|their|new) number"
    r"|\bget hold of|\bnår? (?:meg|oss|ham|henne)\b"
    r"|nummeret (?:mitt|hans|hennes)|\b(?:desk|office|home|work|direct|ph|[tmp]) ?:"
    r"|電話|电话|携帯|手機|手机|連絡|聯絡|傳真|致電|撥打|โทร|เบอร์|มือถือ|ติดต่อ|แฟกซ์|전화)[^0-9]{0,32}\Z"
)
_CUE_AFTER = re.compile(r"(?i)[ (-]{1,3}(?:office|fax|mobile?|cell|home|work|phone|tel)\b")
_OTHER_NUMBER = re.compile(
    r"(?:order|invoice|ticket|case|reference|\bref|serial|tracking|\bid|code|isbn|licen[sc]e|ordre|faktura|\bkid|org)"
    r"\.? ?(?:number|nummer|no|nr|is|er|[ .:#\"])*\Z|(?:[$€£¥#]|\bkr\.?|\bnok|\busd) ?\Z"
)
_UNIT = re.compile(
    r"(?i) ?(?:kr|kroner|nok|usd|eur|dollars|euros|bytes|times|people|tokens|ms|km)\b| ?[%円元]| ?บาท|,-"
)
_NORTH_AMERICAN = re.compile(r"(?:(?:00)?1[ .-]?)?(?:\([0-9]{3}\) ?[0-9]{3}[ .-]|[0-9]{3}([.-])[0-9]{3}\1)[0-9]{4}")
_SPACED_NORTH_AMERICAN = re.compile("[0-9]{3} [0-9]{3} [0-9]{4}")
_NORWEGIAN = re.compile(r"[49][0-9]{2} [0-9]{2} [0-9]{3}|[2-9][0-9](?: [0-9]{2}){3}")
_WITH_TRUNK_PREFIX = re.compile(r"\(?0[1-9][0-9]{0,3}\)?(?:[ ./ー-]{1,3}[0-9]{2,8}){1,4}|0[6-9][0-9]{8,9}")
_AREA_IN_BRACKETS = re.compile(r"\([0-9]{2,4}\) ?[0-9]{3,5}[ -][0-9]{3,4}")
_NOT_A_PHONE = re.compile(r"[0-9]+\.[0-9]{1,2}|[0-9]{1,3}(?:\.[0-9]{1,3}){3}|[0-9]{1,3}(?:[ .]000)+")
_POSTCODE = re.compile("[0-9]{5}-[0-9]{4}")
_REGIONS = ("JP", "TW", "TH", "GB", "DE", "FR", "SE", "AU")


def is_phone(number: str, digits: str, before: str, after: str) -> bool:
    """Returns whether a number is a phone number. `before` is in lower case."""
    if not 6 <= len(digits) <= 17 or number.count("(") > number.count(")"):
        return False
    if number.lstrip("(").startswith("+"):
        return not _NOT_A_PHONE.fullmatch(number[1:]) and _is_possible(number)
    if len(digits) > 15 or _NOT_A_PHONE.fullmatch(number) or _UNIT.match(after):
        return False
    likely = (
        _NORTH_AMERICAN.fullmatch(number)
        or _AREA_IN_BRACKETS.fullmatch(number)
        or _CUE_AFTER.match(after)
        or _CUE_BEFORE.search(before, after_last_digit(before))
        or (_SPACED_NORTH_AMERICAN.fullmatch(number) and _is_valid(digits, "US"))
        or (_NORWEGIAN.fullmatch(number) and _is_valid(digits, "NO"))
        or (_WITH_TRUNK_PREFIX.fullmatch(number) and _is_national(number))
        or (number.startswith("00") and number != digits and _is_possible("+" + digits[2:]))
    )
    return bool(likely) and not _OTHER_NUMBER.search(before, max(0, len(before) - 20))


def _is_possible(international: str) -> bool:
    import phonenumbers

    return phonenumbers.is_possible_number_string(international, "ZZ")


def _is_national(number: str) -> bool:
    national = "".join(filter(str.isdigit, number))[1:]
    return not _POSTCODE.fullmatch(number) and _is_valid(national, *_REGIONS)


def _is_valid(national: str, *regions: str) -> bool:
    return len(national) >= 8 and _numbering_plan(regions).fullmatch(national) is not None


@cache
def _numbering_plan(regions: tuple[str, ...]) -> re.Pattern[str]:
    """Returns the regions' fixed and mobile ranges as one pattern.

    Parsing a number for each region takes 50 times longer.
    """
    from phonenumbers import PhoneMetadata

    plans = filter(None, map(PhoneMetadata.metadata_for_region, regions))
    ranges = (kind for plan in plans for kind in (plan.fixed_line, plan.mobile, plan.toll_free))
    return re.compile("|".join(kind.national_number_pattern or "" for kind in ranges if kind))
