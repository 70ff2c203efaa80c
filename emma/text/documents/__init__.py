"""The text of a file. Paragraphs come apart by a blank line, and headings start with `#`, whatever the format."""

from emma.text.documents.formats import MAX_BYTES, SUFFIXES, read_document, read_file
from emma.text.documents.html import html_to_text
from emma.text.documents.reading import Reading

__all__ = ["MAX_BYTES", "SUFFIXES", "Reading", "html_to_text", "read_document", "read_file"]
