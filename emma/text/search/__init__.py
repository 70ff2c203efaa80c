"""Text search inside a SQLite file."""

from emma.text.search.index import Hit, IndexedText, TextIndex

__all__ = ["Hit", "IndexedText", "TextIndex"]
