"""A number as a spreadsheet displays it. Excel stores only the value and a format code, such as `#,##0.00 "kr"`."""

import operator
import re
from calendar import day_name, month_name
from collections.abc import Callable
from datetime import datetime, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction
from functools import lru_cache, partial
from typing import NamedTuple

# The formats that a file names by number. Dates among them follow the reader's region, so are given year first.
BUILT_IN = {1: "0", 2: "0.00", 3: "#,##0", 4: "#,##0.00", 9: "0%", 10: "0.00%", 11: "0.00E+00", 12: "# ?/?"}
BUILT_IN |= {13: "# ??/??", 15: "d-mmm-yy", 16: "d-mmm", 17: "mmm-yy", 18: "h:mm AM/PM", 19: "h:mm:ss AM/PM"}
BUILT_IN |= {20: "h:mm", 21: "h:mm:ss", 22: "yyyy-mm-dd h:mm", 45: "mm:ss", 46: "[h]:mm:ss", 47: "mm:ss.0"}
BUILT_IN |= dict.fromkeys((5, 6, 37, 38, 41, 42), "#,##0;(#,##0)") | {48: "##0.0E+0"}
BUILT_IN |= dict.fromkeys((7, 8, 39, 40, 43, 44), "#,##0.00;(#,##0.00)")
BUILT_IN |= dict.fromkeys((14, *range(27, 32), 36, *range(50, 59), 71, 72, 73, 74, 81), "yyyy-mm-dd")
BUILT_IN |= dict.fromkeys((32, 33, 34, 35, 75, 76), "h:mm:ss")

TOKEN = re.compile(r'"[^"]*"|[\\_*].|\[[^\]]*\]|general|am/pm|a/p|e[+-]|([ymdhsgeba])\1*|.', re.IGNORECASE)
TIME_PART = re.compile(r"[ymdhsgeb]+|aaaa?|\[(?:h+|m+|s+)\]|am/pm|a/p", re.IGNORECASE)
CONDITION = re.compile(r"\[([<>=]+)(-?[\d.]+)\]")
COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "=": operator.eq}
REGION = re.compile(r"\[\$-([\da-f]+)\]")  # A calendar's number, and then a language's
JAPAN, TAIWAN, BUDDHIST = 0x411, 0x404, 7
ERAS = {
    JAPAN: [("2019-05-01", "R", "令", "令和"), ("1989-01-08", "H", "平", "平成"), ("1926-12-25", "S", "昭", "昭和")],
    TAIWAN: [("1912-01-01", "民國", "民國", "中華民國")],
}
DIGITS = ("0", "#", "?")
MAX_CODE_LENGTH = 255  # Excel's
EXACT = Context(prec=999, rounding=ROUND_HALF_UP)


class FormatSection(NamedTuple):
    """The part of a code for positive numbers, for negative ones, for zero, or for those that meet its condition."""

    write: Callable[[float], str]
    condition: re.Match[str] | None


def displayed(value: float, code: str, from_1904: bool = False) -> str:
    sections = _sections(code[:MAX_CODE_LENGTH], from_1904)
    try:
        if sections[0].condition:
            section = next((one for one in sections if _holds(one.condition, value)), sections[-1])
            has_sign = (
                section is not sections[0] or not _holds(section.condition, -1e99) or _holds(section.condition, 1)
            )
        else:
            position = 1 if value < 0 else 2 if value == 0 else 0
            has_sign, section = (False, sections[position]) if 0 < position < len(sections) else (True, sections[0])
        text = section.write(abs(value)).strip()
    except (ArithmeticError, ValueError):  # Excel shows ##### for a date out of range.
        return _general(value)
    return "-" + text if value < 0 and has_sign and text.strip("0.,") else text


def _holds(condition: re.Match[str] | None, value: float) -> bool:
    return not condition or bool(COMPARISONS.get(condition[1], operator.ne)(value, float(condition[2])))


@lru_cache(1024)
def _sections(code: str, from_1904: bool) -> list[FormatSection]:
    parts: list[list[str]] = [[]]
    for token in TOKEN.finditer(code or "General"):
        if token[0] == ";":
            parts.append([])
        else:
            parts[-1].append(token[0])
    numeric = [tokens for tokens in parts[:3] if "@" not in tokens] or [["General"]]
    return [FormatSection(_writer(tokens, from_1904), CONDITION.search("".join(tokens))) for tokens in numeric]


def _writer(tokens: list[str], from_1904: bool) -> Callable[[float], str]:
    names = [token.lower() for token in tokens]
    if "general" in names:
        at = names.index("general")
        before, after = _literal(tokens[:at]), _literal(tokens[at + 1 :])
        return lambda value: before + _general(value) + after
    if any(map(TIME_PART.fullmatch, tokens)):
        region = REGION.search("".join(names))
        return partial(_moment, _with_minutes(tokens), int(region[1], 16) if region else 0, from_1904)
    if not any(token in DIGITS for token in tokens):
        return lambda value: _literal(tokens)
    if "/" in tokens and "?" in tokens:
        return partial(_fraction, tokens)
    if signs := [at for at, name in enumerate(names) if name in ("e+", "e-")]:
        return partial(_scientific, tokens[: signs[0]], tokens[signs[0]], tokens[signs[0] + 1 :])
    return _fixed(tokens)


def _general(value: float) -> str:
    return f"{value:.15g}".upper()


def _literal(tokens: list[str]) -> str:
    def shown(token: str) -> str:
        if token.startswith("[$"):
            return token[2:-1].partition("-")[0]
        return {'"': token[1:-1], "\\": token[1:], "_": " ", "*": "", "[": ""}.get(token[0], token)

    return "".join(map(shown, tokens))


def _fixed(tokens: list[str]) -> Callable[[float], str]:
    point = tokens.index(".") if "." in tokens else len(tokens)
    places = [at for at, token in enumerate(tokens) if token in DIGITS]
    whole, decimals = [at for at in places if at < point], [at for at in places if at > point]
    commas = [at for at, token in enumerate(tokens) if token == "," and at > places[0]]
    is_grouped = bool(whole) and any(at < whole[-1] for at in commas)
    shift = 2 * tokens.count("%") - 3 * sum(at > places[-1] for at in commas)  # A last comma stands for thousands.
    template = ["" if at in commas or at in places else _literal([token]) for at, token in enumerate(tokens)]
    least_whole, least_decimals = (sum(tokens[at] == "0" for at in side) for side in (whole, decimals))
    step = Decimal(1).scaleb(-len(decimals))

    def write(value: float) -> str:
        figures, _, rest = f"{Decimal(_general(value)).scaleb(shift).quantize(step, context=EXACT):f}".partition(".")
        figures, rest = figures.lstrip("0").zfill(least_whole), rest.rstrip("0").ljust(least_decimals, "0")
        pieces = template.copy()
        if is_grouped and figures:
            figures = f"{int(figures):,}"
        for at in () if is_grouped else reversed(whole[1:]):
            figures, pieces[at] = figures[:-1], figures[-1:]
        pieces[whole[0] if whole else point] = figures if whole else figures + "."
        for at, figure in zip(decimals, rest, strict=False):
            pieces[at] = figure
        if decimals and whole and not rest:
            pieces[point] = ""
        return "".join(pieces)

    return write


def _scientific(mantissa: list[str], letter: str, exponent: list[str], value: float) -> str:
    width = max(1, sum(token in DIGITS for token in "".join(mantissa).partition(".")[0]))
    power = Decimal(_general(value)).adjusted() // width * width
    sign = "-" if power < 0 else letter[1].strip("-")
    return _fixed(mantissa)(value / 10**power) + letter[0] + sign + _fixed(exponent)(abs(power))


def _fraction(tokens: list[str], value: float) -> str:
    above, _, below = "".join(tokens).partition("/")
    whole = int(value) if re.search(r"[#0]\\? ", above) else 0
    if given := re.match(r"[1-9]\d*", below):
        numerator, denominator = round((value - whole) * int(given[0])), int(given[0])
    else:
        numerator, denominator = (
            Fraction(value - whole).limit_denominator(10 ** below.count("?") - 1).as_integer_ratio()
        )
    return f"{whole or ''} {numerator}/{denominator}" if numerator % denominator else str(round(value))


def _with_minutes(tokens: list[str]) -> list[str]:
    """Names each part of a date `%part`, and minutes `%n`: an `m` is one after hours or before seconds."""
    parts = [(at, token.lower()) for at, token in enumerate(tokens) if TIME_PART.fullmatch(token)]
    named = [_literal([token]).replace("%", "％") for token in tokens]
    for index, (at, part) in enumerate(parts):
        before, after = parts[index - 1][1] if index else "", "".join(name for _, name in parts[index + 1 : index + 2])
        is_minute = part in ("m", "mm") and ("h" in before or "s" in after)
        named[at] = "%" + (part.replace("m", "n") if is_minute else part)
    return named


def _year(part: str, moment: datetime, region: int) -> str:
    """Returns a year, or the name of the era that it is counted in."""
    if part[0] in "yb":
        return str(moment.year + 543 * (part[0] == "b" or region >> 16 & 0xFF == BUDDHIST))[
            -4 if len(part) > 2 else -2 :
        ]
    eras = (era for era in ERAS.get(region & 0xFFFF, ()) if era[0] <= f"{moment:%Y-%m-%d}")
    start, *names = next(eras, ("0001", "", "", ""))
    return names[min(len(part), 3) - 1] if part[0] == "g" else str(moment.year - int(start[:4]) + 1)


def _moment(tokens: list[str], region: int, from_1904: bool, value: float) -> str:
    seconds, thousandths = divmod(round(value * 86_400_000), 1000)
    # Excel counts a 29 February 1900.
    start = datetime(1904, 1, 1) if from_1904 else datetime(1899, 12, 30 if value >= 60 else 31)
    moment = start + timedelta(seconds=seconds)
    hour = (moment.hour - 1) % 12 + 1 if "%am/pm" in tokens or "%a/p" in tokens else moment.hour
    numbers = {"m": moment.month, "d": moment.day, "h": hour, "n": moment.minute, "s": moment.second}
    numbers |= {"[h": seconds // 3600, "[m": seconds // 60, "[s": seconds}
    pieces, fraction = [], iter(f"{thousandths:03}" * ("." in tokens))
    for token in tokens:
        part = token[1:]
        if not token.startswith("%"):
            pieces.append(next(fraction, "0") if token == "0" else token)
        elif part in ("am/pm", "a/p"):
            pieces.append(part.upper().split("/")[moment.hour >= 12])
        elif part[0] in "ybeg":
            pieces.append(_year(part, moment, region))
        elif part[0] == "a" and region & 0xFFFF == JAPAN:
            pieces.append("月火水木金土日"[moment.weekday()] + "曜日" * (len(part) > 3))
        elif len(part) > 2 and part[0] in "mda":
            name = month_name[moment.month] if part[0] == "m" else day_name[moment.weekday()]
            pieces.append(name[:3] if len(part) == 3 else name)
        else:
            pieces.append(str(numbers[part[: 1 + (part[0] == "[")]]).zfill(min(len(part.strip("[]")), 2)))
    return "".join(pieces)
