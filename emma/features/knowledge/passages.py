"""Cuts a document into passages that make sense alone."""

import re
from collections.abc import Iterator

from emma.text.search.index import analyse

PASSAGE_BYTES = 900
JOINED_BYTES = 450  # One vector for several subjects finds none of them well.
MAX_HEADING = 80

PARAGRAPH_END = re.compile(r"\n\s*\n|\n(?=#{1,6} )")
HEADING = re.compile(r"#{1,6} +(.+)\n?")
# Where to cut a long paragraph, best first.
CUTS = [re.compile(pattern.encode()) for pattern in (r"[.!?]\s|。|！|？", r"\n", r"\s")]


def analysed_passages(text: str, source: str) -> list[tuple[str, bytes]]:
    """Returns a document's passages, each with its terms for the index."""
    return [(passage, analyse((passage, source, False))) for passage in passages_of(text)]


def passages_of(text: str, joined_bytes: int = JOINED_BYTES) -> Iterator[str]:
    """Yields a document's passages.

    Short paragraphs go together, up to `joined_bytes`. Each passage begins with the heading that it stands under.
    """
    heading, size = "", 0
    parts: list[str] = []
    for paragraph in PARAGRAPH_END.split(text):
        found = HEADING.match(paragraph := paragraph.strip())
        if found and len(found[1]) <= MAX_HEADING:
            title = found[1].strip()
            if not parts and len(heading) + len(title) <= MAX_HEADING:
                title = f"{heading} › {title}" if heading else title
            elif parts or heading:
                yield _joined(heading, parts)
            heading, parts, size, paragraph = title, [], 0, paragraph[found.end() :]
        for piece in _pieces(paragraph.encode()):
            if parts and size + len(piece) > joined_bytes:
                yield _joined(heading, parts)
                parts, size = [], 0
            parts.append(piece.decode().strip())
            size += len(piece) + 1
    if parts or heading:
        yield _joined(heading, parts)


def _joined(heading: str, parts: list[str]) -> str:
    return "\n".join([heading, *parts]).strip()


def _pieces(paragraph: bytes) -> Iterator[bytes]:
    """Cuts a paragraph by bytes, which follow a model's tokens more closely across scripts than characters do."""
    start = 0
    while len(paragraph) - start > PASSAGE_BYTES:
        end = _cut(paragraph, start + PASSAGE_BYTES // 2, start + PASSAGE_BYTES)
        yield paragraph[start:end]
        start = end
    if start < len(paragraph):
        yield paragraph[start:]


def _cut(paragraph: bytes, earliest: int, latest: int) -> int:
    for pattern in CUTS:
        if found := list(pattern.finditer(paragraph, earliest, latest)):
            return found[-1].end()
    while paragraph[latest] & 0xC0 == 0x80:  # Inside a character
        latest -= 1
    return latest
