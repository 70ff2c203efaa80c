"""A reply's Markdown as HTML. Every tag is written here, so the model's own HTML stays text and nothing loads."""

import re
from collections.abc import Iterator
from html import escape
from typing import Any

from emma.channels.markdown import AS_A_LETTER, DEEP_NESTING, MAX_STYLED_LENGTH, as_meant

MAX_GROWTH = 40  # A table's missing cells, and links by reference, make more than was written.
ALLOWANCE = 4000
TAGS = {
    "Paragraph": "p",
    "BlockQuote": "blockquote",
    "Item": "li",
    "Emphasis": "em",
    "Strong": "strong",
    "Strikethrough": "del",
    "TableHead": "tr",
    "TableRow": "tr",
}
LONE_TAGS = {"SoftBreak": "<br>", "HardBreak": "<br>", "Rule": "<hr>"}
BARE_ADDRESS = re.compile(r"""(https?://(?:[^\s<>()"\u3000-\u303f\uff00-\uffef]|\([^\s<>()]*\))+)""")
CELL_BREAK = re.compile(r"<br ?/?>")  # A table has no other way to break a line.
LINKED = re.compile(r"https?://|mailto:", re.IGNORECASE)


def as_html(markdown: str, link_base: str, prefix: str) -> str:
    """Returns the HTML. Emma's own links lose their host, so that they open wherever this browser is signed in."""
    import pyromark

    if len(markdown) <= MAX_STYLED_LENGTH and not DEEP_NESTING.search(f"\n{markdown}"):
        options = pyromark.Options.ENABLE_TABLES | pyromark.Options.ENABLE_STRIKETHROUGH
        events = pyromark.events(as_meant(markdown), options=options | pyromark.Options.ENABLE_TASKLISTS)
        writer, pieces, room = _HtmlWriter(link_base, prefix), [], ALLOWANCE + MAX_GROWTH * len(markdown)
        for event in events:
            pieces.append(piece := writer.written(event))
            if (room := room - len(piece)) < 0:
                break
        else:
            return "".join(pieces).replace(AS_A_LETTER, "")
    return f'<p class="text">{escape(markdown)}</p>'


class _HtmlWriter:
    def __init__(self, link_base: str, prefix: str) -> None:
        self._own_files = f"{link_base}/files/"
        self._prefix = prefix
        self._open: list[tuple[str, str]] = []  # Each element's kind, and what closes it

    def written(self, event: Any) -> str:
        kind, content = _kind_of(event)
        if kind == "Start":
            name, detail = _kind_of(content)
            opening, closing = self._tags(name, detail)
            self._open.append((name, closing))
            return opening
        if kind == "End":
            return self._open.pop()[1]
        if kind == "Code":
            return f"<code>{escape(content)}</code>"
        if kind == "TaskListMarker":
            return "☑ " if content else "☐ "
        if kind == "Text" and not self._is_in("CodeBlock", "Link", "Image"):
            lines = CELL_BREAK.split(content) if self._is_in("TableCell") else [content]
            return "<br>".join("".join(self._with_links(line)) for line in lines)
        return LONE_TAGS.get(kind) or escape(content)

    def _tags(self, name: str, detail: Any) -> tuple[str, str]:
        match name:
            case "Heading":
                level = "h2" if detail["level"] in ("H1", "H2") else "h3"  # The page has its own h1.
                return f"<{level}>", f"</{level}>"
            case "CodeBlock":
                language = "".join(_kind_of(detail)[1].split()[:1])
                caption = f"<figcaption>{escape(language)}</figcaption>"
                return f'<figure>{caption}<pre tabindex="0"><code>', "</code></pre></figure>"
            case "List":
                return ("<ul>", "</ul>") if detail is None else (f'<ol start="{int(detail)}">', "</ol>")
            case "Table":
                return '<div class="table" tabindex="0"><table>', "</table></div>"
            case "TableCell":
                return ("<th>", "</th>") if self._is_in("TableHead") else ("<td>", "</td>")
            case "Link" | "Image" if not self._is_in("Link", "Image"):
                return self._link(detail["dest_url"])
        return (f"<{tag}>", f"</{tag}>") if (tag := TAGS.get(name)) else ("", "")

    def _link(self, address: str) -> tuple[str, str]:
        if address.startswith(self._own_files) and (token := address.removeprefix(self._own_files)).isalnum():
            return f'<a href="{escape(self._prefix)}/files/{token}">', "</a>"
        if LINKED.match(address):
            shown = escape(address)
            return f'<a href="{shown}" title="{shown}" target="_blank" rel="noopener noreferrer">', "</a>"
        return "", ""

    def _with_links(self, text: str) -> Iterator[str]:
        for number, piece in enumerate(BARE_ADDRESS.split(text)):
            if number % 2:
                opening, closing = self._link(address := piece.rstrip(".,;:!?'”’"))
                yield opening + escape(address) + closing + escape(piece[len(address) :])
            else:
                yield escape(piece)

    def _is_in(self, *kinds: str) -> bool:
        return any(kind in kinds for kind, _ in self._open)


def _kind_of(event: Any) -> tuple[str, Any]:
    """Returns the name and the content of one of pyromark's events or tags."""
    return (event, "") if isinstance(event, str) else next(iter(event.items()))
