"""Finds the words for times in a text, by one language's file in `wordings/`.

Each entry under `[times]` is a pattern and its meaning. `<hour>`, `<minute>`, `<day>`, `<year>`, `<nth>` and `<count>`
stand for a number in digits or words, `<month>` and `<weekday>` for CLDR's names, and any other `<name>` for an entry
under `[parts]`. Every pattern has a bounded length, so a search is linear in the text.
"""

import re
import tomllib
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from emma.text.times.when import When

NUMBERS = ("hour", "minute", "day", "year", "nth", "count", "count2", "month_number")
BUDDHIST_ERA = 543


@dataclass(frozen=True)
class TimePhrase:
    start: int
    end: int
    when: When
    is_weak: bool = False  # It is a time only beside another, as "morning" or a bare number is.


def expanded(pattern: str, parts: dict[str, str]) -> str:
    """Returns a pattern with each `<name>` replaced by that part."""
    return re.sub(r"(?<!\?P)<(\w+)>", lambda name: f"(?:{expanded(parts[name[1]], parts)})", pattern)


class Grammar:
    def __init__(self, language: str) -> None:
        from babel import Locale

        data = tomllib.loads((Path(__file__).parent / "wordings" / f"{language}.toml").read_text("utf-8"))
        locale = Locale.parse(language, sep="-")
        self._numbers: dict[str, int] = data["numbers"]
        self._units = {word: unit for unit, words in data["units"].items() for word in words.split()}
        self._months = _names(locale.months["format"]) | data.get("months", {})
        self._weekdays = _names(locale.days["format"], data["weekday_widths"]) | data["weekdays"]
        self._number_word = re.compile(_any_of(self._numbers))
        self._weekday = re.compile(_any_of(self._weekdays))
        parts = {
            "number_word": _any_of(self._numbers),
            "any_weekday": _any_of(self._weekdays),
            "weekday": "(?P<weekdays><any_weekday>)",
            "month": f"(?P<month>{_any_of(self._months)})",
            **{name: f"(?P<{name}>{_any_of(self._units)})" for name in ("unit", "unit2")},
            **{name: f"(?P<{name}><number>)" for name in NUMBERS},
            **data["parts"],
        }
        edges = r"(?<![\w:/$#]){}(?![\w/%]|[:.]\d)" if data["spaced"] else r"(?!(?<=\d)\d){}(?!(?<=\d)\d)"
        self._rules = [
            (re.compile(edges.format(f"(?:{expanded(pattern, parts)})")), dict(re.findall(r"(\w+)=?(\S*)", meaning)))
            for pattern, meaning in data["times"].items()
        ]
        self.waking = re.compile(data["waking"])
        self.glue, self.conjunction, self.leads_in, self.leads_out, self.belongs_after, self.belongs_before = (
            re.compile(data[name])
            for name in ("glue", "conjunction", "leads_in", "leads_out", "belongs_after", "belongs_before")
        )

    def phrases(self, text: str) -> list[TimePhrase]:
        """Returns the longest phrases from left to right. The text has been through `plain`."""
        found: list[TimePhrase] = []
        ahead = [(match, meaning) for rule, meaning in self._rules if (match := rule.search(text))]
        while ahead:
            match, meaning = min(ahead, key=lambda each: (each[0].start(), -each[0].end()))
            said = meaning | {name: value for name, value in match.groupdict().items() if value}
            found.append(TimePhrase(*match.span(), self._when(said), "weak" in said))
            moved = ((m if m.start() >= match.end() else m.re.search(text, match.end()), its) for m, its in ahead)
            ahead = [(m, its) for m, its in moved if m]
        return found

    def number(self, words: str) -> float:
        if re.fullmatch(r"-?\d+(?:[.,]\d+)?", words):
            return float(words.replace(",", "."))
        total = 0
        for value in map(self._numbers.__getitem__, self._number_word.findall(words)):
            total = total * 10 if value == 10 and 0 < total < 10 else total + value  # 二十 is two tens.
        return total

    def _when(self, said: dict[str, str]) -> When:
        whole = ("days", "weeks", "months", "years", "nth", "year", "day", "hour", "minute", "exact", "vague")
        fields: dict[str, Any] = {name: int(self.number(said[name] or "1")) for name in whole if name in said}
        if "digital" in said:
            fields["digital"] = 1
        if "month" in said or "month_number" in said:
            fields["month"] = self._months.get(said.get("month", "")) or int(self.number(said["month_number"]))
        if "swaps" in said and fields["month"] > 12:
            fields["month"], fields["day"] = fields["day"], fields["month"]
        if fields.get("year", 0) > 2400:
            fields["year"] -= BUDDHIST_ERA
        if "weekdays" in said:
            named = [self._weekdays[name] for name in self._weekday.findall(said["weekdays"])]
            days = range(named[0], named[-1] + 1) if "through" in said else named
            fields["weekdays"] = frozenset(days or map(int, said["weekdays"].split(",")))
        if "hour" in said:
            minute = fields.get("minute", 0) * (-1 if "to" in said else 1)
            fields["minute"] = minute + 30 * ("half" in said) + int(said.get("add_minutes", 0))
            fields["hour"] += int(said.get("add_hours", 0))
            if said["hour"].startswith("0"):
                fields["exact"] = 1
        for kind in {"wait", "every", "early"} & said.keys():
            count = self.number(said.get("count", "0" if "only_half" in said else "1"))
            count += 0.5 * ("half" in said or "only_half" in said)
            span = [(said[kind] or self._units[said["unit"]], count * int(said.get("times", 1)))]
            if "unit2" in said:
                span.append((self._units[said["unit2"]], self.number(said["count2"])))
            fields[kind] = tuple(span)
        if said.keys() & {"am", "pm"} and fields["hour"] > 12:
            fields["vague"] = 1
        part = said.get("part") or ("am" if "am" in said else "pm" if "pm" in said else None)
        return When(part=part, **fields)


@cache
def grammar_of(language: str) -> Grammar:
    return Grammar(language)


def _names(by_width: Any, widths: Any = ("wide", "abbreviated")) -> dict[str, int]:
    names = {name.lower(): number for width in widths for number, name in by_width[width].items()}
    return names | {name.rstrip("."): number for name, number in names.items()}


def _any_of(words: dict[str, Any]) -> str:
    return "|".join(map(re.escape, sorted(words, key=len, reverse=True)))
