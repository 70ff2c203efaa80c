"""How plain text shows what a page shows by position or by a line."""

import re

UNIT = re.compile(r"(?<![^\W\d])(?:[cdkm]?m|ft|in|[a-z])$")
POWERS = {"2": "²", "3": "³"}
UNMISTAKABLE = re.compile(r"st|nd|rd|th|er|re|[eoºª®™©*†‡]+|TM|")


def raised(text: str, before: str) -> str:
    """Writes a footnote's mark or a power so that it cannot run into the number or the word before it."""
    mark = text.strip()
    if UNMISTAKABLE.fullmatch(mark) or mark.startswith(("[", "(")):
        return text
    return text.replace(mark, POWERS[mark] if mark in POWERS and UNIT.search(before[-4:]) else f"[^{mark}]")


def struck(text: str) -> str:
    return text.replace(text.strip(), f"~~{text.strip()}~~") if text.strip() else text


def checkbox(is_checked: bool) -> str:
    return "☒" if is_checked else "☐"
