"""The one filter that everything a model writes passes on its way out. See docs/reference/scanner.md."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from emma.text.scanner import Scanner
from emma.text.scanner.code import CodeTracker
from emma.text.scanner.json_reply import JsonReply, with_markup_escaped
from emma.text.scanner.markup import InertMarkup
from emma.text.scanner.previews import UnrunCode, UnrunInOpenWebUI
from emma.text.scanner.stand_ins import RestoringSecrets, StandIns

UNAVAILABLE = "(file unavailable)"

_HANDLE = r"(?:sandbox:/{0,3}(?:mnt/data/)?)?(emma-file:[0-9a-f]{16})"
_DOWNLOAD = re.compile(rf"(\]\()?{_HANDLE}(?(1)\))|sandbox:/{{0,3}}(?=https?://)")

# A chat service runs no code. A client may be any page, and a program asked for JSON.
Reader = Literal["chat", "openwebui", "client", "program"]


@dataclass(slots=True)
class Circumstances:
    """What the filter must know of its turn. Tools change it while the reply is under way."""

    links: Mapping[str, str] = field(default_factory=dict)
    stand_ins: StandIns = field(default_factory=StandIns)
    is_exposed: bool = False


class OutputFilter:
    """A `TextStream`: masks live secrets, puts the person's own back, makes download links, and makes markup inert.

    The order matters. What is put in comes after the masking so that it is never masked, and markup comes last so that
    it sees what the reader will: "!" before a mask would otherwise make an image.
    """

    def __init__(self, scanner: Scanner, turn: Circumstances, reader: Reader, *, trusts_code: bool = True) -> None:
        self.turn = turn
        self.restoring: RestoringSecrets | None = None
        self._reader = reader
        self._live_secrets = scanner.live_secrets_stream()
        self._json = JsonReply()
        self._unrun: UnrunCode | None = None
        self._markup = InertMarkup(CodeTracker(trusting=trusts_code))

    @property
    def held(self) -> int:
        """How many characters wait to be scanned."""
        held = self._live_secrets.held + self._json.held
        return held + (self.restoring.held if self.restoring else 0) + (self._unrun.held if self._unrun else 0)

    def feed(self, text: str) -> str:
        # The scanner releases whole tokens, so a handle is never split here.
        if not (text := self._live_secrets.feed(text)):
            return ""
        text = self._filled_in(text)
        if self._reader == "program":
            return text
        return self._inert(self._json.feed(text) if self._json.is_possible else text)

    def finish(self) -> str:
        text = self._filled_in(self._live_secrets.finish())
        if self.restoring:
            text += self._with_links(self.restoring.finish())
        if self._reader == "program":
            return text
        text = self._inert(self._json.feed(text) if self._json.is_possible else text)
        rest, is_json = self._json.finish()
        if is_json:
            may_be_drawn = self._reader == "openwebui" or (self._reader == "client" and self.turn.is_exposed)
            return text + (with_markup_escaped(rest) if may_be_drawn else rest)
        text += self._inert(rest)
        return text + (self._markup.feed(self._unrun.finish()) if self._unrun else "") + self._markup.finish()

    def _filled_in(self, text: str) -> str:
        if (stand_ins := self.turn.stand_ins).values:
            self.restoring = self.restoring or RestoringSecrets(stand_ins)
            self.restoring.stand_ins = stand_ins
            text = self.restoring.feed(text)
        return self._with_links(text)

    def _inert(self, text: str) -> str:
        if self.turn.is_exposed and self._reader != "chat":
            self._unrun = self._unrun or (UnrunInOpenWebUI() if self._reader == "openwebui" else UnrunCode())
            text = self._unrun.feed(text)
        return self._markup.feed(text)

    def _with_links(self, text: str) -> str:
        return _DOWNLOAD.sub(self._link, text) if "emma-file:" in text or "sandbox:" in text else text

    def _link(self, match: re.Match[str]) -> str:
        in_markdown_link, handle = match.groups()
        if handle is None:
            return ""
        if link := self.turn.links.get(handle):
            return f"]({link})" if in_markdown_link else link
        return f"] {UNAVAILABLE}" if in_markdown_link else UNAVAILABLE


def fed(output: OutputFilter, text: str) -> tuple[OutputFilter, str]:
    """Feeds a filter and returns it too, since the worker changes only its own copy."""
    return output, output.feed(text)


def finished(output: OutputFilter, text: str) -> tuple[OutputFilter, str]:
    """Feeds a filter its last text, and returns it with all that was left to pass."""
    return output, output.feed(text) + output.finish() if text else output.finish()
