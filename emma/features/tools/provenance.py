"""Where the words of a call came from. Once a conversation is exposed, that decides whether they leave unasked.

A steered model can encode a note in any way, so nothing here looks for private text. A value passes only if it is
built from what its receiver may see anyway. See docs/reference/scanner.md.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Any

from emma.features.tools.values import WAITING
from emma.homes.sources import Sources
from emma.models.messages import Attachment, Message
from emma.text.languages import plain
from emma.text.scanner.links import addresses_in
from emma.text.search.vocabulary import STOP_WORDS

PUBLIC_TOOLS = ("web_search", "read_page")
# Which of a page's links or words is picked says something too, so a reply gets only a few picks.
MOST_PICKS = 5
MOST_WORDS, MOST_FILLERS = 40, 6  # In one call
SHORTEST_PICK = 3  # Bytes. Single letters could spell anything.

_SEARCH_WORDS = """
    best cheap current guide hours latest near new news official open opening price prices recent recipe results
    review reviews schedule score time times today tomorrow tonight top update updates vs weather week
    nyheter siste pris åpningstider 最新 ニュース 営業時間 価格 おすすめ 新聞 營業時間 價格 推薦 ข่าว ล่าสุด ราคา
"""
FILLERS = STOP_WORDS | frozenset(_SEARCH_WORDS.split())  # What a model adds to a search by itself
_SMALL_NUMBER = re.compile(r"\d{1,2}|100")
_DATE = re.compile(r"(\d{4})(?:-\d\d-\d\d(?:t\d\d:\d\d(?::00|:59)?(?:z|[+-]\d\d:\d\d)?)?)?")
_SIGNS_AROUND = re.compile(r"""^["'(「]|["')」]?[,.?!:、。]?$""")


@dataclass(slots=True)
class Provenance:
    """What one turn has read, by where it came from."""

    may_be_steered: bool = True  # Whether the model had read outside text when it wrote the calls that are being run
    request: str = ""  # What the person is asking for now, in their own words
    answers: list[tuple[str, str]] = field(default_factory=list)  # Each with the tool that gave it
    sent: list[tuple[str, str]] = field(default_factory=list)  # The arguments that each tool has had
    has_other_texts: bool = False  # Such as an attachment, or a summary that may hold anything
    documents: list[Attachment] = field(default_factory=list)  # Long pages, to be kept with the person's message
    picks: int = 0

    def vouches_for_address(self, url: str, sources: Sources) -> bool:
        """Returns whether an address was copied whole, from the person or from something that was read."""
        asked, bare = addresses_in([self.request]), re.sub("^https?://", "", url)
        if asked & {url, bare, url.removesuffix("/"), bare.removesuffix("/")}:
            return True
        return url in sources.copied_addresses(url) and self._pick(1)

    def vouches_for_words(self, tool: str, value: Any, known: str = "") -> bool:
        """Returns whether all of a value is from the request, known to the tool's service, or public.

        `known` is more that the service has said, such as its schema.
        """
        service, request = service_of(tool), plain(self.request)
        own = (each for each in self.answers if each[0] not in PUBLIC_TOOLS)
        seen = plain("\n".join([known, *(text for name, text in (*own, *self.sent) if service_of(name) == service)]))
        public = plain("\n".join(text for name, text in self.answers if name in PUBLIC_TOOLS))
        waiting, fillers, picks = list(_texts_in(value)), 0, 0
        for _ in range(MOST_WORDS):
            if not waiting:
                break
            text = plain(waiting.pop())
            word = _SIGNS_AROUND.sub("", text)
            is_long_enough = len(word.encode()) >= SHORTEST_PICK
            if _stands_in(word, request) or (is_long_enough and _stands_in(word, seen)):
                continue
            if _is_filler(word):
                fillers += 1
            elif is_long_enough and _stands_in(word, public):
                picks += 1
            elif " " in text:
                waiting += text.split(" ")
            else:
                return False
        return not waiting and fillers <= MOST_FILLERS and self._pick(picks)

    def has_read_only(self, tool: str) -> bool:
        """Returns whether no text but that of this tool's own service is known to be in the conversation."""
        return not self.has_other_texts and all(service_of(name) == service_of(tool) for name, _ in self.answers)

    def _pick(self, count: int) -> bool:
        self.picks += count
        return not count or self.picks <= MOST_PICKS


def service_of(tool: str) -> str:
    """An MCP server's tools share what stands before their two underscores."""
    server, separator, _ = tool.partition("__")
    return server + separator


def is_answered_from_outside(tool: str) -> bool:
    """The briefing is not, since it repeats reminders, which a steered model can word as it likes."""
    return tool in (*PUBLIC_TOOLS, "calendar") or "__" in tool


def earlier_answers(messages: Sequence[Message]) -> Iterator[tuple[str, str, str]]:
    """Yields each outside tool that a conversation has used, with its answer and what it was asked."""
    uses = (use for message in messages for use in message.uses if use.result != WAITING)
    return ((use.name, use.result, use.arguments) for use in uses if is_answered_from_outside(use.name))


def _texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield key
            yield from _texts_in(item)
    elif isinstance(value, list):
        for item in value:
            yield from _texts_in(item)
    else:  # True, false and null say as little as a small number.
        yield "0" if value is None or isinstance(value, bool) or value == "" else str(value)


def _stands_in(word: str, text: str) -> bool:
    """A word of a script that has spaces must stand whole."""
    at = text.find(word) if word else -1
    while at >= 0:
        end = at + len(word)
        if not (_runs_on(word[0], text[at - 1 : at]) or _runs_on(word[-1], text[end : end + 1])):
            return True
        at = text.find(word, end)  # Trying overlaps too would be quadratic in a text that repeats itself.
    return False


def _runs_on(edge: str, neighbour: str) -> bool:
    return edge.isascii() and neighbour.isascii() and neighbour.isalnum()


def _is_filler(word: str) -> bool:
    if dated := _DATE.fullmatch(word):
        return abs(int(dated[1]) - date.today().year) <= 1
    return word in FILLERS or bool(_SMALL_NUMBER.fullmatch(word))
