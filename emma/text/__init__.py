"""Pure work on text: the scanner, search and document readers. Nothing here opens a home."""
