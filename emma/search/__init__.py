"""Text search inside a SQLite file."""

from emma.search.index import Document, Hit, TextIndex

__all__ = ["Document", "Hit", "TextIndex"]
