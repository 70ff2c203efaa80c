"""What a reader of an HTML page would see."""

import io
import re
from collections.abc import Mapping

from emma.base.errors import Invalid
from emma.base.phrases import Phrase
from emma.text.documents.limits import MAX_CHARACTERS, check_elements, check_length
from emma.text.documents.marks import raised

MAX_DEPTH = 1000
MAX_BLANK_CELLS = 100
CHUNK_CHARACTERS = 1 << 16

UNSEEN = {"head", "script", "style", "template", "noscript", "svg", "iframe"}
HIDING_STYLE = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)
PARAGRAPHS = {"p", "blockquote", "pre", "table", "ul", "ol", "dl", "hr", "section", "article", "header", "footer"}
HEADINGS = {f"h{level}": "#" * level + " " for level in range(1, 7)}
LINES = {"div", "tr", "li", "dt", "dd", "address", "caption", "figcaption", "summary", "nav", "aside", "main", "form"}
BREAKS = dict.fromkeys(LINES, 1) | dict.fromkeys([*PARAGRAPHS, *HEADINGS], 2)
MARKS = HEADINGS | {"li": "- "}
SPACES = re.compile(r"\s+")


def html_to_text(html: str, max_characters: int = MAX_CHARACTERS) -> str:
    """Raises `Invalid` past a limit. The page decides what this costs, so run it in the worker."""
    from lxml import etree  # type: ignore[import-untyped]

    ends = html.count("</")  # One that ends nothing has the parser search all that is open.
    check_elements(max(ends, html.count("<") - ends))
    # No tree is built, so the nesting is refused as it is read, before it has cost anything.
    parser = etree.HTMLParser(target=_Reader(max_characters), encoding="utf-8", huge_tree=True)
    return str(etree.fromstring(html.encode(errors="replace") + b" ", parser))


class _Reader:
    def __init__(self, max_characters: int) -> None:
        self._max_characters = max_characters
        self._text, self._length, self._last = io.StringIO(), 0, ""
        self._open: list[tuple[bool, bool, str]] = [(False, False, "")]  # Unseen, preformatted, a link's address
        # What goes before the next text, if any comes.
        self._breaks, self._gap, self._mark = 0, "", ""
        self._is_raised = False

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        if len(self._open) > MAX_DEPTH:
            raise Invalid(Phrase("The HTML is nested more than {most} levels deep.", most=MAX_DEPTH))
        unseen, preformatted, _ = self._open[-1]
        unseen = unseen or tag in UNSEEN or "hidden" in attributes
        unseen = unseen or bool(HIDING_STYLE.search(attributes.get("style", "")))
        self._open.append((unseen, preformatted or tag == "pre", attributes.get("href", "") if tag == "a" else ""))
        if not unseen:
            self._breaks = min(self._breaks + 1, 2) if tag == "br" else max(self._breaks, BREAKS.get(tag, 0))
            self._mark = MARKS.get(tag, self._mark)
            self._is_raised |= tag == "sup"
            if tag == "tr":
                self._gap = ""
            elif tag in ("td", "th"):  # An empty cell keeps its place, or those after it would change columns.
                self._gap = " | " * min(self._gap.count("|") + 1, MAX_BLANK_CELLS)
                is_past_corner = tag == "th" and self._breaks and self._gap != " | "
                self._mark = "| " if is_past_corner else self._mark

    def end(self, tag: str) -> None:
        link = self._open[-1][2]
        self._is_raised &= tag != "sup"
        if link.startswith(("http://", "https://")) and self._last and not self._last.endswith(link):
            self.data(f" ({link})")
        if not self._open.pop()[0]:
            self._breaks = max(self._breaks, BREAKS.get(tag, 0))
            self._mark = "" if tag in MARKS else self._mark

    def data(self, text: str) -> None:
        for start in range(0, len(text), CHUNK_CHARACTERS):
            self._write(text[start : start + CHUNK_CHARACTERS])

    def _write(self, text: str) -> None:
        unseen, preformatted, _ = self._open[-1]
        if unseen:
            return
        words = text if preformatted else SPACES.sub(" ", text).strip()
        if words != text and text[0].isspace():
            self._gap = self._gap or " "
        if words:
            words = raised(words, self._last) if self._is_raised else words
            self._last = ("\n" * self._breaks or self._gap) + self._mark + words
            self._length += self._text.write(self._last)
            check_length(self._length, self._max_characters)
            self._breaks, self._gap, self._mark = 0, " " if not preformatted and text[-1].isspace() else "", ""

    def close(self) -> str:
        return self._text.getvalue().removeprefix(" | ").strip()
