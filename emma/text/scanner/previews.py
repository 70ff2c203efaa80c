"""Keeps a chat page from running or drawing a reply's code, once somebody else's text may have steered the model."""

import re

from emma.text.scanner.code import CodeTracker

# Under these names they are highlighted and nothing more.
_UNRUN = {"html": "xhtml", "svg": "xhtml", "xml": "xhtml", "css": "scss", "js": "jsx", "javascript": "jsx"}
_UNRUN |= {"mermaid": "mmd", "vega": "json", "vega-lite": "json"}
# Open WebUI looks for these anywhere, even within another fence.
_LANGUAGE = re.compile(rf"((?:```|~~~)[\s\ufeff]*+)((?ai:{'|'.join(_UNRUN)}))(?![\w-])")

_END_OF_PAGE = re.compile("(?i)<(?=/(?:script|style|html)>)")
_SIGN = re.compile("(?i)```|~~~|`?</?details|</(?:script|style|html)>")
_UNDECIDED = re.compile(r"(?:`{1,2}|~{1,2}|`?</?[A-Za-z]{0,7})\Z")
_OPENER = re.compile(r"`{3,}+[^`]*+\Z|~~~")
_SECTION_OR_FENCE = re.compile(r"(?i)```|(?<!`)(<)details|<details|(</details>)(?=([\s\ufeff]*+[!-~])?)")


class UnrunCode:
    """A `TextStream` that renames the fences which a page would preview. It holds a line from its first sign on."""

    def __init__(self) -> None:
        self._tail = ""
        self._line: list[str] = []
        self.held = 0

    def feed(self, text: str) -> str:
        if not (self._line or self._tail or "`" in text or "<" in text or "~" in text):
            return self._pass(text)
        *ended, last = text.split("\n")
        passed = [self._take(line) + self._end_line("\n") for line in ended]
        return "".join(passed) + self._take(last)

    def finish(self) -> str:
        return self._end_line("")

    def _take(self, text: str) -> str:
        if self._line:
            self._line.append(text)
            self.held += len(text)
            return ""
        text, self._tail = self._tail + text, ""
        if sign := _SIGN.search(text):
            self._line.append(text[sign.start() :])
            self.held += len(text) - sign.start()
        elif sign := _UNDECIDED.search(text, max(0, len(text) - 12)):
            self._tail = sign[0]
        return self._pass(text[: sign.start()] if sign else text)

    def _end_line(self, end: str) -> str:
        rest, self._line, self._tail = "".join([*self._line, self._tail]), [], ""
        self.held = 0
        return self._pass(self._rewritten(rest) + end)

    def _rewritten(self, rest_of_line: str) -> str:
        return _LANGUAGE.sub(lambda fence: fence[1] + _UNRUN[fence[2].lower()], rest_of_line)

    def _pass(self, text: str) -> str:
        return text


class UnrunInOpenWebUI(UnrunCode):
    """Also closes the ways in which Open WebUI alone comes to run code.

    - A fence right under a paragraph is read as a heading if a row of dashes follows, so it gets a blank line.
    - A `<details>` section has its entities decoded, and is cut out before fences are looked for.
    - While a message has no whole fence, any `<script>` in it is previewed, so that waits for a fence's end.
    """

    def __init__(self) -> None:
        super().__init__()
        self._code = CodeTracker()
        self._waiting: list[str] = []
        self._fence_marks = 0
        self._in_section = False

    def finish(self) -> str:
        return super().finish() + _END_OF_PAGE.sub("< ", "".join(self._waiting))

    def _rewritten(self, rest_of_line: str) -> str:
        text = _SECTION_OR_FENCE.sub(self._note, super()._rewritten(rest_of_line))
        margin = self._code.margin_under_prose() if _OPENER.match(text) else None
        return text if margin is None else "\n" * (1 + (">" in margin)) + margin + text

    def _note(self, found: re.Match[str]) -> str:
        opens_outside_span, closes, goes_on = found.groups()
        if found[0] == "```":
            self._fence_marks += not self._in_section
        elif (opens_outside_span and not self._code.in_block()) or (goes_on and self._in_section):
            return f"< {found[0][1:]}"
        else:
            self._in_section = not closes
        return found[0]

    def _pass(self, text: str) -> str:
        self._code.feed(text)
        if not self._waiting and "</" not in text:
            return text
        if self._fence_marks < 2 and (self._waiting or _END_OF_PAGE.search(text)):
            self._waiting.append(text)
            return ""
        waited, self._waiting = "".join(self._waiting), []
        return waited + text
