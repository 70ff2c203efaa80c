"""What comes of reading a file: its text, and what is in it but could not be read."""

from collections import Counter
from dataclasses import dataclass, field

from emma.base.phrases import Phrase
from emma.text.sentences import together

PAGES_NAMED = 10
KINDS = {
    "chart": (Phrase("1 chart"), Phrase("{count} charts")),
    "comment": (Phrase("1 comment"), Phrase("{count} comments")),
    "picture": (Phrase("1 picture"), Phrase("{count} pictures")),
    "embedded object": (Phrase("1 embedded object"), Phrase("{count} embedded objects")),
    "embedded document": (Phrase("1 embedded document"), Phrase("{count} embedded documents")),
    "attached file": (Phrase("1 attached file"), Phrase("{count} attached files")),
    "XFA form": (Phrase("1 XFA form"), Phrase("{count} XFA forms")),
    "damaged page": (Phrase("1 damaged page"), Phrase("{count} damaged pages")),
    "uncalculated formula": (Phrase("1 uncalculated formula"), Phrase("{count} uncalculated formulas")),
}


@dataclass
class Reading:
    """A reader finds its limits here, and records here what it passes over."""

    max_characters: int
    max_scans: int = 0
    text: str = ""  # It ends with `unread`, so that a model knows too.
    scans: dict[int, bytes] = field(default_factory=dict)  # Scanned pages as JPEG, by their numbers
    unread_pages: list[int] = field(default_factory=list)  # The scanned pages past `max_scans`
    skipped: Counter[str] = field(default_factory=Counter)  # By its name in `KINDS`

    @property
    def unread(self) -> str:
        """Returns `passed_over` in English, or nothing."""
        return str(self.passed_over or "")

    @property
    def passed_over(self) -> Phrase | None:
        """Returns a sentence on what could not be read, if there is any such."""
        parts = [Phrase(KINDS[what][count > 1].template, count=count) for what, count in self.skipped.items() if count]
        if self.unread_pages:
            parts.insert(0, _scanned(self.unread_pages))
        return Phrase("Not read: {parts}.", parts=together(*parts, gap="; ")) if parts else None


def _scanned(numbers: list[int]) -> Phrase:
    pages, more = ", ".join(map(str, numbers[:PAGES_NAMED])), len(numbers) - PAGES_NAMED
    if more > 0:
        return Phrase("scanned pages {pages} and {more} more", pages=pages, more=more)
    return Phrase("scanned pages {pages}", pages=pages) if numbers[1:] else Phrase("scanned page {pages}", pages=pages)
