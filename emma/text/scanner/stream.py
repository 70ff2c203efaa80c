"""Redaction of text that arrives in pieces."""

import re
from typing import Protocol

from emma.text.scanner import credentials, numbers, tokens
from emma.text.scanner.detector import BREAK, Detector
from emma.text.scanner.folding import fold
from emma.text.scanner.rule import CONTEXT, utf8
from emma.text.scanner.spans import SECRETS, Span, mask

_DIGIT = re.compile("[0-9]")
_LONGEST_WORD = 64
_CUTS_TRIED = 8


class TextStream(Protocol):
    """A filter for text that arrives in pieces. However a text is split, the results joined are the same."""

    def feed(self, text: str) -> str:
        """Takes a piece, and returns what can be released now. Only an undecided tail is held back."""

    def finish(self) -> str:
        """Ends the text, and returns the rest."""


class RedactingStream:
    """Cuts the text where no finding can go on, and scans each part once, with what came just before it.

    A cut always follows a space or a character of an unspaced script, so a token is released whole.
    """

    def __init__(self, detector: Detector) -> None:
        self._detector = detector
        self.held = 0  # How many characters wait in `_held`
        self._released = ""  # The end of what went out, folded and unmasked.
        self._word = ""  # What is held while nothing nearby looks like a finding.
        self._held: list[str] = []  # What is held otherwise.
        self._recent = ""  # The end of everything fed, folded, while `_held` is in use.
        self._in_key = False

    def feed(self, text: str) -> str:
        if not self._held:
            text = self._word + text
            if text.isascii() and not self._detector.stirs(text.encode()):
                cut = text.rfind(" ") + 1
                if len(text) - cut < _LONGEST_WORD and "\n" not in text[cut:]:
                    self._word, text = text[cut:], text[:cut]
                    self._released = (self._released + text)[-CONTEXT:]
                    return text
            self._word, self._recent = "", self._released
        return self._feed_closely(text)

    def finish(self) -> str:
        rest = self._word + "".join(self._held)
        self._word, self._held, self.held = "", [], 0
        return self._release(rest)

    def _feed_closely(self, text: str) -> str:
        view = fold(text)
        seen, known = self._recent + view.text, len(self._recent)
        cut = self._last_cut(seen, known)
        self._recent = seen[-max((credentials.REACH, *map(len, self._detector.own_secrets))) :]
        if not cut:
            self._held.append(text)
            self.held += len(text)
            return ""
        _, place = view.original(0, cut - known)
        ready, rest = self._release("".join(self._held) + text[:place]), text[place:]
        self._released = seen[max(0, cut - CONTEXT) : cut]
        if self._in_key or self._detector.stirs(utf8(self._released + rest)):
            self._held, self.held = [rest], len(rest)
        else:
            self._held, self.held, self._word = [], 0, rest
        return ready

    def _release(self, text: str) -> str:
        shift = len(self._released)
        found = self._detector.scan(self._released + text)
        spans = [Span(max(0, start - shift), end - shift, kind) for start, end, kind in found if end > shift]
        return mask(text, spans) if spans else text

    def _last_cut(self, seen: str, known: int) -> int:
        """Returns the last safe place among the new characters, or 0."""
        if self._key_is_open(seen, known):
            return 0
        for tried, edge in enumerate(BREAK.finditer(seen[known:][::-1])):
            if self._is_safe(seen, cut := len(seen) - edge.start()):
                return cut
            if tried == _CUTS_TRIED:
                break
        return 0

    def _key_is_open(self, seen: str, known: int) -> bool:
        """Returns whether a private key is under way.

        The piece that closes one counts, since a cut in that piece could still fall inside it.
        """
        was_open = self._in_key
        if "PRIVATE KEY" not in seen:
            return was_open
        begins = max((mark.end() for mark in tokens.KEY_BEGINS.finditer(seen) if mark.end() > known), default=0)
        ends = max((mark.end() for mark in tokens.KEY_ENDS.finditer(seen) if mark.end() > known), default=0)
        if begins or ends:
            self._in_key = begins > ends
        return was_open or begins > 0

    def _is_safe(self, seen: str, cut: int) -> bool:
        if not self._detector.kinds <= SECRETS and _DIGIT.search(seen, max(0, cut - numbers.WORDS_AFTER), cut):
            return False
        return not (
            seen.endswith(self._detector.unfinished_secrets, 0, cut)
            or tokens.KEY_MAY_BEGIN.search(seen, max(0, cut - 64), cut)
            or (not self._detector.live_only and credentials.quote_is_open(seen, cut))
        )
