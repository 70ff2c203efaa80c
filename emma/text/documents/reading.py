"""What comes of reading a file: its text, and what is in it but could not be read."""

from collections import Counter
from dataclasses import dataclass, field

PAGES_NAMED = 10


@dataclass
class Reading:
    """A reader finds its limits here, and records here what it passes over."""

    max_characters: int
    max_scans: int = 0
    text: str = ""  # It ends with `unread`, so that a model knows too.
    scans: dict[int, bytes] = field(default_factory=dict)  # Scanned pages as JPEG, by their numbers
    unread_pages: list[int] = field(default_factory=list)  # The scanned pages past `max_scans`
    skipped: Counter[str] = field(default_factory=Counter)  # By a noun in the singular, such as "picture"

    @property
    def unread(self) -> str:
        """Returns a sentence on what was passed over, or nothing."""
        parts = [f"{count} {what}{'s' * (count > 1)}" for what, count in self.skipped.items() if count]
        if pages := self.unread_pages:
            more = f" and {len(pages) - PAGES_NAMED} more" * (len(pages) > PAGES_NAMED)
            parts.insert(0, f"scanned page{'s' * (len(pages) > 1)} {', '.join(map(str, pages[:PAGES_NAMED]))}{more}")
        return f"Not read: {'; '.join(parts)}." if parts else ""
