"""Spares a reply that is JSON from the filters for markup, which would change its strings."""

import re

import msgspec

_START = re.compile(r"""\s*+(?:\{\s*+"|\[\s*+["{\[])""")
_MAY_START = re.compile(r"\s*+(?:[{\[]\s*+)?\Z")
_LONGEST_START = 200
_SIGN = re.compile("[<!`~]")
# Outside its strings JSON has none of these, and inside them an escape means the same.
_MARKUP = re.compile(r"<(?=[A-Za-z?!/])|!(?=\[)|`(?=``)")


class JsonReply:
    """Watches a reply that starts as JSON does, and holds it from the first sign of markup until its end."""

    def __init__(self) -> None:
        self.is_possible = True
        self.held = 0
        self._start = ""
        self._passed: list[str] = []
        self._waiting: list[str] = []

    def feed(self, text: str) -> str:
        """Returns what can go on to the filters for markup."""
        if len(self._start) < _LONGEST_START:
            self._start = (self._start + text[:_LONGEST_START])[:_LONGEST_START]
            is_open = len(self._start) < _LONGEST_START and _MAY_START.match(self._start)
            self.is_possible = bool(is_open or _START.match(self._start))
        if not self.is_possible:
            return text
        sign = _SIGN.search(text)
        cut = 0 if self._waiting else sign.start() if sign else len(text)
        if cut < len(text):
            self._waiting.append(text[cut:])
            self.held += len(text) - cut
        self._passed.append(text[:cut])
        return text[:cut]

    def finish(self) -> tuple[str, bool]:
        """Returns what was held, and whether it ends a JSON text."""
        rest = "".join(self._waiting)
        try:
            return rest, bool(rest and msgspec.json.decode("".join(self._passed) + rest, type=msgspec.Raw))
        except (ValueError, RecursionError):
            return rest, False


def with_markup_escaped(json: str) -> str:
    """Returns JSON of the same value, in which a page that takes it for Markdown finds nothing to load."""
    return _MARKUP.sub(lambda sign: f"\\u{ord(sign[0]):04x}", json)
