"""Values as a page words them."""

import re
from collections.abc import Callable
from datetime import UTC, date, datetime
from typing import Any

from emma.base.levels import Level
from emma.identity.channel_registry import TITLES

# Splitting by either puts what it matches at the odd places.
REDACTION = re.compile(r"(\[REDACTED:[A-Z_]{2,20}\])")
CODE_SPAN = re.compile(r"`([^`\n]+)`")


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
    "utc": lambda seconds: datetime.fromtimestamp(seconds, UTC),
    "level": lambda label: str(Level(label)),
    "channel": lambda name: TITLES.get(name, name.capitalize()),
    "number": lambda count: f"{count:,}",
    "count": lambda count, one, many=None: f"{count:,} {one if count == 1 else many or one + 's'}",
}
