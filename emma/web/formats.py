"""Values as a page words them."""

import re
from collections.abc import Callable
from datetime import date
from typing import Any

from emma.base.levels import Level
from emma.base.phrases import Phrase
from emma.features.account.clearance import COMMON_NOUNS
from emma.identity.channel_registry import TITLES
from emma.text.sentences import LEVEL_NAMES

# Splitting by any of these puts what it matches at the odd places.
REDACTION = re.compile(r"(\[REDACTED:[A-Z_]{2,20}\])")
CODE_SPAN = re.compile(r"`([^`\n]+)`")
CODE_BLOCK = re.compile(r"\n?^```\w*\n((?:(?!```).)*)\n```$\n?", re.MULTILINE | re.DOTALL)
LINK_TEXT = re.compile(r"\[([^]]+)]")

CHANNEL_WORDS = {"api": Phrase("Personal key"), **COMMON_NOUNS}  # The others have names of their own.


def level_word(level: Level | int | str) -> Phrase:
    return LEVEL_NAMES[Level.of_label(level) if isinstance(level, str) else Level(level)]


def channel_word(name: str) -> str | Phrase:
    return CHANNEL_WORDS.get(name) or TITLES.get(name, name.capitalize())


def qr_code(text: str) -> tuple[int, str]:
    """Returns a QR code's side in modules, and an SVG path of the dark ones."""
    import segno

    matrix = segno.make_qr(text, error="m").matrix
    squares = (f"M{x} {y}h1v1h-1z" for y, row in enumerate(matrix) for x, dark in enumerate(row) if dark)
    return len(matrix), "".join(squares)


FILTERS: dict[str, Callable[..., Any]] = {
    "qr": qr_code,
    "redactions": REDACTION.split,
    "code_spans": CODE_SPAN.split,
    "day": lambda day: f"{date.fromisoformat(day):%d %b}".lstrip("0"),
    "code_blocks": CODE_BLOCK.split,
    "link_texts": LINK_TEXT.split,
    "level": lambda label: str(Level(label)),
    "number": lambda count: f"{count:,}",
    "count": lambda count, one, many=None: f"{count:,} {one if count == 1 else many or one + 's'}",
}
# What these return is said in the page's language.
SAID_FILTERS: dict[str, Callable[[Any], str | Phrase]] = {"channel": channel_word, "level_word": level_word}
