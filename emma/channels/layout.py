"""Whether Markdown can be laid out at a cost, and to a size, in proportion to its length."""

from collections.abc import Iterable
from typing import Any

MAX_DEPTH = 40  # A level of a list takes two.
MAX_GROWTH = 8
ALLOWANCE = 4000
MAX_ADDRESS_LENGTH = 8000  # A link's address is repeated in each piece that its words reach.


def is_proportionate(events: Iterable[tuple[Any, Any]], length: int) -> bool:
    """Adds up what the converter would write or scan beyond the text itself. The events are pyromark's."""
    budget, depth = ALLOWANCE + MAX_GROWTH * length, 0
    blanks = 0  # Since the last visible text. The converter looks back over them for each block.
    widths: dict[int, int] = {}
    rows = column = width = 0
    for event, _ in events:
        ((kind, content),) = event.items() if isinstance(event, dict) else [(event, "")]
        if kind in ("Text", "Code"):
            width += len(content)
            visible = len(content.rstrip("\n"))
            blanks = len(content) - visible + (0 if visible else blanks)
        elif kind == "Start":
            depth += 1
            address = "" if isinstance(content, str) else _address(content)
            if content == "TableCell":
                width = 0
            elif content in ("TableHead", "TableRow"):
                rows, column = rows + 1, 0
            else:
                blanks += 1
                budget -= blanks + len(address) + (depth if content == "Item" else 0)
            if depth > MAX_DEPTH or len(address) > MAX_ADDRESS_LENGTH:
                return False
        elif kind == "End":
            depth -= 1
            if content == "TableCell":
                widths[column], column = max(widths.get(column, 0), width), column + 1
                budget -= len(" | ")
            elif content == "Table":
                budget -= (rows + 1) * sum(widths.values())
                widths, rows = {}, 0
        elif kind in ("Html", "InlineHtml"):  # Tags are escaped beforehand. One that got past would lose words.
            return False
        if budget < 0:
            return False
    return True


def _address(tag: dict[str, Any]) -> str:
    link = tag.get("Link") or tag.get("Image")
    return str(link["dest_url"]) if link and link["dest_url"].startswith("http") else ""
