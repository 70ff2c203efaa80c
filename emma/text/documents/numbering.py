"""The numbers of Word's lists and clauses, which the file does not hold: Word counts them as it draws."""

import re
from dataclasses import dataclass, replace

from emma.text.documents.package import Element, attribute, child, children

LEVELS = 9
ROMAN = {1000: "m", 900: "cm", 500: "d", 400: "cd", 100: "c", 90: "xc", 50: "l", 40: "xl"}
ROMAN |= {10: "x", 9: "ix", 5: "v", 4: "iv", 1: "i"}
ALPHABETS = {
    **dict.fromkeys(("lowerLetter", "upperLetter"), "abcdefghijklmnopqrstuvwxyz"),
    **dict.fromkeys(("japaneseCounting", "taiwaneseCountingThousand", "chineseCounting"), "一二三四五六七八九十"),
    "ideographTraditional": "甲乙丙丁戊己庚辛壬癸",
    "decimalEnclosedCircle": "①②③④⑤⑥⑦⑧⑨⑩⑪⑫⑬⑭⑮⑯⑰⑱⑲⑳",
    "aiueoFullWidth": "アイウエオカキクケコサシスセソ",
    "thaiLetters": "กขคงจฉชซฌญ",
}


def numeral(number: int, style: str) -> str:
    text = f"{number:02}" if style == "decimalZero" else str(number)
    if 0 < number <= len(ALPHABETS.get(style, "")):
        text = ALPHABETS[style][number - 1]
    elif style.endswith("Roman") and 0 < number < 4000:
        text = ""
        for value, letters in ROMAN.items():
            count, number = divmod(number, value)
            text += letters * count
    return text.upper() if style.startswith("upper") else text


@dataclass(frozen=True)
class ListLevel:
    start: int = 1
    style: str = "none"
    pattern: str = ""  # Such as `%1.%2`
    is_legal: bool = False  # The levels above are given in figures.


class Numbering:
    """Counts the paragraphs of each list as they come."""

    def __init__(self, definitions: Element) -> None:
        shared = {attribute(one, "abstractNumId"): one for one in children(definitions, "abstractNum")}
        by_style = {attribute(child(one, "styleLink")): key for key, one in shared.items()}
        self._lists: dict[str, tuple[str, dict[int, ListLevel]]] = {}
        self._restarts: dict[str, list[int]] = {}
        self._counts: dict[str, dict[int, int]] = {}  # Lists of one definition count on from each other.
        for one in children(definitions, "num"):
            name, key = attribute(one, "numId"), attribute(child(one, "abstractNumId"))
            if style := attribute(child(shared.get(key), "numStyleLink")):
                key = by_style.get(style, key)
            levels = _levels(shared.get(key))
            for override in children(one, "lvlOverride"):
                levels |= _levels(override)
                if start := attribute(child(override, "startOverride")):
                    depth = int(attribute(override, "ilvl"))
                    levels[depth] = replace(levels.get(depth, ListLevel()), start=int(start))
                    self._restarts.setdefault(name, []).append(depth)
            self._lists[name] = key, levels

    def next_label(self, name: str, depth: int) -> str:
        key, levels = self._lists.get(name, ("", {}))
        if not (level := levels.get(depth)):
            return ""
        counts = self._counts.setdefault(key, {})
        for restarted in [*self._restarts.pop(name, ()), *range(depth + 1, LEVELS)]:
            counts.pop(restarted, None)
        counts[depth] = counts.get(depth, level.start - 1) + 1

        def number(place: re.Match[str]) -> str:
            shown = levels.get(above := int(place[1]) - 1, level)
            count = counts.setdefault(above, shown.start)
            return "" if shown.style == "none" else numeral(count, "" if level.is_legal else shown.style)

        return "-" if level.style == "bullet" else re.sub(r"%(\d)", number, level.pattern)


def _levels(definition: Element) -> dict[int, ListLevel]:
    return {
        int(attribute(level, "ilvl")): ListLevel(
            int(attribute(child(level, "start"), default="0")),
            attribute(child(level, "numFmt"), default="decimal"),
            attribute(child(level, "lvlText"))[:100],
            child(level, "isLgl") is not None,
        )
        for level in children(definition, "lvl")[:LEVELS]
    }
