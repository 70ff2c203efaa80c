"""Tells, while Markdown streams, whether a place in it is code.

Renderers disagree at the edges, and text that is wrongly taken for code could load something. So only the plain forms
count, on which they agree, and after a form that could swallow a fence nothing more is code.

A display formula swallows everything up to a closing mark, and renderers disagree on which. That does no harm as
long as no such mark stands in code, or right before something that could open a block.
"""

import re
from dataclasses import dataclass

LONGEST_LINE = 4000  # No more of a line is read, and no more text is left unread
_LONGEST_HEAD = 200

_MARKER = r"(?:[-+*]|[0-9]{1,9}[.)]) {1,4}(?! )"
_ITEM = re.compile(rf"( *)({_MARKER})")
# With a "|" in it, the line may be taken for a table's head.
_OPENER = re.compile(rf"(?!.*\|)(?P<lead>> | *(?:{_MARKER})?)(?P<run>`{{3,}}+(?!.*`)|~{{3,}}+)")
_CONTAINERS = r"(?:[ \t>]|\[[ xX]\] |[-+*][ \t]|[0-9]{1,9}[.)][ \t])*+"
# A fence in an odd place, raw HTML, a link's definition, and Open WebUI's sections
_SWALLOWS = re.compile(
    rf"\A{_CONTAINERS}(?:`{{3,}}+(?!.*`)|~~~|<(?![a-z]+://)[A-Za-z/!?]|:::"
    r"|\[!|\[[^\]\\]*+(?:\]:|\\|\Z))"
)
_FORMULA_MARKS = {"$$": "$$", "\\[": "\\]", "\\begin{": "\\end{"}
_BLOCK_AFTER_FORMULA = re.compile(rf"(?:\$\$|\\\]|\\end\{{[a-z]*+\*?\}}){_CONTAINERS}(?:```|~~~|:::|[<\[])")
# Some pages trim a reply first, which changes what such a first line is.
_SHIFTS_IF_TRIMMED = re.compile(r"(?! {1,3}[^\W\d])[\s\ufeff]++\S")
_ODD_BREAK = re.compile("[\r\u2028\u2029]")
# Prose that leaves nothing open which could take a backtick for its own. A table's "|" would cut a span in two.
_SETTLED = re.compile(
    r"""(?x)(?:
      (?:://|www\.)[^\s`<\\$~\[]*+(?!`)
    | (?!://|www\.)[^`<\\$~\[]
    | \[[^\[\]`<\\$~]*+\](?:\([^\s()`<\\$\[]*+\)|(?![(\[]))
    | (`++)(?:[^`|]|(?!\1(?!`))`++)++\1(?!`)
    | <[a-z]+://[^\s<>`]*+>
    | (?<!~)~(?=[0-9/])
    )*+"""
)
_OPEN_SPAN = re.compile(r"(`++)[^`|]*+\Z")


@dataclass(frozen=True, slots=True)
class _Fence:
    margin: str  # What each of its lines starts with
    run: str


class CodeTracker:
    """Follows a text line by line. It reads only when asked, since most replies hold nothing to ask about."""

    def __init__(self, *, trusting: bool = True) -> None:
        self._is_lost = not trusting
        self._unread = ""
        self._line = ""
        self._fence: _Fence | None = None
        self._has_begun = False
        self._follows_blank = True
        self._follows_code = False  # An indented block's line
        self._item_indent = 0  # Of the content of the latest list item, or -1 if in doubt. Outside a list it is 0.
        self._settled_to: int | None = 0  # In this line. None if its paragraph has left something open.
        self._formula_ends: set[str] = set()  # Those of the kinds that have begun

    def feed(self, text: str) -> None:
        self._unread += text
        if len(self._unread) > LONGEST_LINE:
            self._catch_up()

    def in_block(self) -> bool:
        """Returns whether a visible character at this place is in a fenced or an indented block."""
        self._catch_up()
        if self._is_lost or not self._has_begun or self._unread or self._may_end_formula(self._line):
            return False
        return self._line.startswith(self._fence.margin) if self._fence else self._is_indented(self._line)

    def margin_under_prose(self) -> str | None:
        """Returns this line so far, if that is only a margin and the line before it is prose."""
        self._catch_up()
        is_apart = self._is_lost or self._fence or self._follows_blank or self._follows_code
        return None if is_apart or self._line.strip(" >") else self._line

    def open_span(self) -> str:
        """Returns the backticks of the inline code that has begun before some markup at this place, if any has."""
        self._catch_up()
        line = self._line
        if self._is_lost or self._fence or self._settled_to is None or len(line) > LONGEST_LINE:
            return ""
        span = _OPEN_SPAN.match(line, _settled_end(line, self._settled_to))
        is_in_doubt = self._unread or self._may_end_formula(line) or may_begin_formula(line)
        if not span or is_in_doubt or _SWALLOWS.match(line + "`", 0, _LONGEST_HEAD):
            self.doubt_paragraph()
            return ""
        self._settled_to = span.start()
        return span[1]

    def doubt_paragraph(self) -> None:
        """Takes nothing more in this paragraph for inline code."""
        self._settled_to = None

    def _catch_up(self) -> None:
        ready = self._unread.removesuffix("\r")  # It may be the first half of a line's end.
        text, self._unread = ready.replace("\r\n", "\n"), self._unread[len(ready) :]
        *ends, last = text.split("\n")
        for end in ends:
            line, self._line = (self._line + end)[: LONGEST_LINE + 1], ""
            if not self._is_lost:
                self._read(line)
        self._line = (self._line + last)[: LONGEST_LINE + 1]
        self._is_lost |= bool(_ODD_BREAK.search(text))  # Only some renderers end a line there.

    def _read(self, line: str) -> None:
        is_blank, is_indented = not line.strip(" "), not self._fence and self._is_indented(line)
        was_code = bool(self._fence) or is_indented
        if (len(line) > LONGEST_LINE and not self._fence) or (not self._has_begun and _SHIFTS_IF_TRIMMED.match(line)):
            self._is_lost = True
        elif self._fence:
            self._read_fenced(line, self._fence)
        elif is_blank:
            self._settled_to = 0
        elif not is_indented:
            self._read_prose(line)
        self._read_formulas(line, is_code=was_code or bool(self._fence))
        self._has_begun = self._has_begun or bool(line.replace("\ufeff", "").strip())
        self._follows_blank, self._follows_code = is_blank, is_indented

    def _read_fenced(self, line: str, fence: _Fence) -> None:
        if not line.startswith(fence.margin):
            self._is_lost = line.rstrip(" ") != fence.margin.rstrip()
            return
        rest = line[len(fence.margin) :]
        marks = rest.lstrip(" \t")
        if not marks.startswith(fence.run) or marks.strip("`~ \t") or rest.startswith("    "):
            return
        is_in_place = rest == marks or not (fence.margin or self._item_indent or "\t" in rest)
        self._is_lost = not is_in_place or len(line) > LONGEST_LINE or bool(marks.rstrip(" ").strip(fence.run[0]))
        self._fence, self._settled_to = None, 0

    def _read_prose(self, line: str) -> None:
        indent, item = len(line) - len(line.lstrip(" ")), _ITEM.match(line)
        can_interrupt = indent < max(self._item_indent, 0) + 4
        if item:
            starts_list = not item[2][0].isdigit() or item[2].startswith(("1.", "1)"))
            is_sure = can_interrupt and (starts_list or self._follows_blank or indent < self._item_indent)
            self._item_indent = item.end() if is_sure else -1
        elif indent < abs(self._item_indent):
            self._item_indent = 0 if self._follows_blank and not indent else -1
        opener = _OPENER.match(line)
        if opener and (self._item_indent > 0 if item else can_interrupt):
            lead = opener["lead"]
            self._fence = _Fence(lead if lead == "> " else " " * len(lead), opener["run"])
        elif _SWALLOWS.match(line):
            self._is_lost = True
        elif self._settled_to is not None:
            self._settled_to = 0 if _settled_end(line, self._settled_to) == len(line) else None

    def _read_formulas(self, line: str, *, is_code: bool) -> None:
        begun = set() if is_code else {end for start, end in _FORMULA_MARKS.items() if start in line}
        self._formula_ends |= begun
        if begun or self._may_end_formula(line):
            self._is_lost |= is_code or bool(_BLOCK_AFTER_FORMULA.search(line))
            self._item_indent, self._settled_to = -1, None  # It may have swallowed a list's marker, or a backtick.

    def _may_end_formula(self, line: str) -> bool:
        return any(end in line or len(line) > LONGEST_LINE for end in self._formula_ends)

    def _is_indented(self, line: str) -> bool:
        return (self._follows_blank or self._follows_code) and not self._item_indent and line.startswith("    ")


def may_begin_formula(text: str) -> bool:
    return any(start in text for start in _FORMULA_MARKS)


def _settled_end(line: str, start: int) -> int:
    settled = _SETTLED.match(line, start)
    return settled.end() if settled else start
