"""Identifiers travel to a model on another machine as placeholders, and are put back in what it answers."""

import re
from collections.abc import Callable

from emma.text.scanner.scanner import Scanner
from emma.text.scanner.spans import IDENTIFIERS, Span, replace
from emma.text.scanner.stream import TextStream

# Models sometimes drop the brackets, or escape them and the underscores for Markdown.
_NAME = "(?:" + "|".join(sorted(IDENTIFIERS)).replace("_", r"\\?_") + r")\\?_[0-9]{1,6}"
_PLACEHOLDER = re.compile(rf"\\?\[({_NAME})\\?\]|({_NAME})(?![0-9])")
_UNDECIDED = re.compile(r"(?:\\?\[)?[A-Z0-9_\\]*\Z")
_LONGEST = 32


class Placeholders:
    """The placeholders of one model call. A value gets the same placeholder wherever it occurs."""

    def __init__(self, scanner: Scanner) -> None:
        self._scanner = scanner
        self._names: dict[str, str] = {}
        self._values: dict[str, str] = {}

    def hide(self, text: str) -> str:
        def placeholder(span: Span) -> str:
            value = text[span.start : span.end]
            name = self._names.setdefault(value, f"{span.kind}_{len(self._names) + 1}")
            self._values[name] = value
            return f"[{name}]"

        spans = self._scanner.scan(text, IDENTIFIERS)
        return replace(text, spans, placeholder) if spans else text

    def restore(self, text: str) -> str:
        return _PLACEHOLDER.sub(self._value, text) if self._values else text

    def restoring(self) -> TextStream:
        return _Restoring(self.restore, self._values)

    def _value(self, match: re.Match[str]) -> str:
        return self._values.get((match[1] or match[2]).replace("\\", ""), match[0])


class _Restoring:
    def __init__(self, restore: Callable[[str], str], values: dict[str, str]) -> None:
        self._restore = restore
        self._values = values
        self._held = ""

    def feed(self, text: str) -> str:
        if not self._values:
            return text
        text = self._held + text
        undecided = _UNDECIDED.search(text, max(0, len(text) - _LONGEST))
        cut = undecided.start() if undecided else len(text)
        for match in _PLACEHOLDER.finditer(text, max(0, cut - _LONGEST)):
            if match.start() < cut < match.end():
                cut = match.start()
        self._held = text[cut:]
        return self._restore(text[:cut])

    def finish(self) -> str:
        rest, self._held = self._held, ""
        return self._restore(rest)
