"""The one filter that everything a model writes passes on its way out."""

import re
from collections.abc import Mapping

from emma.text.scanner import SECRETS, Scanner
from emma.text.scanner.markup import InertMarkup

UNAVAILABLE = "(file unavailable)"

_HANDLE = r"(?:sandbox:/{0,3}(?:mnt/data/)?)?(emma-file:[0-9a-f]{16})"
_DOWNLOAD = re.compile(rf"(\]\()?{_HANDLE}(?(1)\))|sandbox:/{{0,3}}(?=https?://)")
_NEEDS_WORK = re.compile("[!<`~:]").search


class OutputFilter:
    """A TextStream: masks secrets, turns download handles into links, and makes self-loading content inert.

    The order matters. Links come after secrets so that they are never masked, and markup comes last so that it sees
    what the reader will: "!" before a mask would otherwise make an image.
    """

    def __init__(self, scanner: Scanner, links: Mapping[str, str]) -> None:
        self._secrets = scanner.stream(SECRETS)
        self.links = links
        self._markup = InertMarkup()

    @property
    def held(self) -> int:
        """How many characters wait to be scanned."""
        return self._secrets.held

    def feed(self, text: str) -> str:
        # The scanner releases whole tokens, so a handle is never split here.
        text = self._secrets.feed(text)
        if self._markup.held or _NEEDS_WORK(text):
            return self._markup.feed(self._with_links(text))
        return text

    def finish(self) -> str:
        text = self._secrets.finish()
        if self._markup.held or _NEEDS_WORK(text):
            return self._markup.feed(self._with_links(text)) + self._markup.finish()
        return text

    def _with_links(self, text: str) -> str:
        return _DOWNLOAD.sub(self._link, text) if "emma-file:" in text or "sandbox:" in text else text

    def _link(self, match: re.Match[str]) -> str:
        in_markdown_link, handle = match.groups()
        if handle is None:
            return ""
        if link := self.links.get(handle):
            return f"]({link})" if in_markdown_link else link
        return f"] {UNAVAILABLE}" if in_markdown_link else UNAVAILABLE


def fed(output: OutputFilter, text: str) -> tuple[OutputFilter, str]:
    """Feeds a filter and returns it too, since the worker changes only its own copy."""
    return output, output.feed(text)


def finished(output: OutputFilter, text: str) -> str:
    """Feeds a filter its last text, and returns all that was left to pass."""
    return output.feed(text) + output.finish() if text else output.finish()
