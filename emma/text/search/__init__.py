"""Text search inside a SQLite file."""

from emma.text.search.index import Document, Hit, TextIndex

__all__ = ["Document", "Hit", "TextIndex"]
