"""Searching the web, reading a page, and the weather. See docs/running/tools.md."""
