"""Makes inert whatever a chat page would load without a click, since the address could carry private text away.

One space does it: `! [alt](url)` is a link and `< img src=...>` is text. Code is left as it is.
"""

import re

from emma.text.scanner.code import CodeTracker, may_begin_formula
from emma.text.scanner.rule import compile_signs, utf8

# A tag that is still open after so many characters, or so many other tags' starts, is made inert unread.
_LONGEST_TAG = 1024
_MOST_NESTED = 16
_TAG_START = re.compile("<(?=[A-Za-z?!])")
_OPENING = re.compile(rf"!(?=\[)|{_TAG_START.pattern}")
_LONGEST_SPAN = 1024
_SPAN_END = re.compile(r"[\n\r|\u2028\u2029]|`++")

# A tag as browsers read it. A ">" that starts a line may be Markdown's quotation mark, so it does not end the tag.
_SPACE = r"(?:[\n\r][ \t>]*+|[ \t\f])"
_TAG = re.compile(
    rf"""<[^ \t\n\r\f/>]++(?:{_SPACE}|/|[^>][^ \t\n\r\f/>=]*+"""
    rf"""(?:{_SPACE}*+={_SPACE}*+(?:"[^"]*+"?|'[^']*+'?|[^ \t\n\r\f>]*+))?+)*+(>)?"""
)
# RE2 reads a tag once, where `re` would read on from each "=" in it.
_LOADS = compile_signs(
    f"(?is){sign}"
    for sign in (
        r"\A<(?:(?:[^\s/>]*:)?(?:script|style)(?:[^\w-]|\z)|\?xml-stylesheet|!entity)",
        r"\A<(?:(?:video|audio)(?:[^\w-]|\z)|(?:details|file)\s.*type[\s>]*=)",  # Open WebUI loads what these hold.
        r"[^\w?&-](?:on[a-z]{3,}|src|srcset|srcdoc|imagesrcset|data|poster|background|http-equiv|attributename"
        r"|attributionsrc|manifest|codebase)[\s>]*=",
        r"\A<(?:[^a]|a\S).*\bhref[\s>]*=",
        r"""url\((?:[^'"#]|['"][^#]|['"]?\z)|image(?:-set)?\(|\bsrc\(""",
        r"""=[\s>]*(?:"[^"]*|'[^']*|[^\s>]*)(?:\\|&#|&lpar|&bsol)""",
    )
)
# A space put into such a tag could move the end of a quoted value, and with it the end of the tag.
_NESTED = re.compile(r"<[A-Za-z?!]|!\[")


class InertMarkup:
    """A `TextStream` that makes self-loading markup inert, outside code."""

    def __init__(self, code: CodeTracker) -> None:
        self.held = ""
        self._code = code

    def feed(self, text: str) -> str:
        if self.held or "<" in text or "!" in text:
            text = self.held + text
            return self._defuse(text, len(text) - text.endswith(("!", "<")), finished=False)
        self._code.feed(text)
        return text

    def finish(self) -> str:
        return self._defuse(self.held, len(self.held), finished=True) if self.held else ""

    def _defuse(self, text: str, cut: int, finished: bool) -> str:
        pieces: list[str] = []
        position = 0
        starts = [tag.start() for tag in _TAG_START.finditer(text)]
        limits = dict(zip(starts, starts[_MOST_NESTED:], strict=False))
        for opening in _OPENING.finditer(text):
            if (start := opening.start()) < position:
                continue
            self._code.feed(before := text[position:start])
            pieces.append(before)
            position = start
            end = self._end_of_code(text, start, finished)
            loads = end == start and (opening[0] == "!" or _loads(text, start, limits.get(start), finished))
            if end is None or loads is None:
                cut = start
                break
            position = max(end, start + 1)
            self._code.feed(passed := text[start:position])
            pieces.append(f"{passed} " if loads else passed)
        self._code.feed(rest := text[position:cut])
        self.held = text[max(cut, position) :]
        return "".join(pieces) + rest

    def _end_of_code(self, text: str, start: int, finished: bool) -> int | None:
        """Returns how far the text from here is known to be code, or none while that is undecided.

        Inline code goes out with its closing backticks, since a page draws each part of a stream as it comes.
        """
        if self._code.in_block():
            return start + 1
        if not (backticks := self._code.open_span()):
            return start
        end = _SPAN_END.search(text, start, start + _LONGEST_SPAN)
        reached = end.end() if end else len(text)
        if reached < start + _LONGEST_SPAN:
            if reached == len(text) and not finished:
                return None
            if end and end[0] == backticks and not may_begin_formula(text[start:reached]):
                return reached
        self._code.doubt_paragraph()
        return start


def _loads(text: str, start: int, limit: int | None, finished: bool) -> bool | None:
    """Returns whether a tag loads anything, or none while the tag is incomplete."""
    end = min(limit, start + _LONGEST_TAG) if limit else start + _LONGEST_TAG
    tag = _TAG.match(text, start, end)
    if tag is None or not tag[1]:
        if len(text) >= end:
            return True
        if not finished:
            return None
    source = tag[0] if tag else text[start:]
    shifts = ('"' in source or "'" in source) and _NESTED.search(source, 1)
    return bool(shifts or _LOADS(utf8(source)))
