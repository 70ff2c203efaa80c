"""Values as a page words them."""

from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

from emma.levels import Level

CHANNEL_NAMES = {"api": "Personal key", "line": "LINE", "mcp": "MCP", "openwebui": "Open WebUI"}


def qr_code(text: str) -> tuple[int, str]:
    """Its side in modules, and an SVG path of the dark ones."""
    import segno

    matrix = segno.make_qr(text, error="m").matrix
    squares = (f"M{x} {y}h1v1h-1z" for y, row in enumerate(matrix) for x, dark in enumerate(row) if dark)
    return len(matrix), "".join(squares)


FILTERS: dict[str, Callable[..., Any]] = {
    "qr": qr_code,
    "utc": lambda seconds: datetime.fromtimestamp(seconds, UTC),
    "level": lambda label: str(Level(label)),
    "channel": lambda name: CHANNEL_NAMES.get(name, name.capitalize()),
    "number": lambda count: f"{count:,}",
    "count": lambda count, one, many=None: f"{count:,} {one if count == 1 else many or one + 's'}",
}
