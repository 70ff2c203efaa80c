"""What a turn knows of its conversation's past that decides how strict the ways out are. See docs/reference/scanner.md.

A stored reply records whether it was exposed, and the home passes that on to whatever reads it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

from cachetools import LRUCache, TTLCache

from emma.features.ability import Context
from emma.features.briefing.chat import asks_for_briefing
from emma.features.requests.recognising import yes_or_no
from emma.features.tools.provenance import earlier_answers
from emma.homes.messages import WITHHELD, History, reply_digest
from emma.identity.authority import Caller
from emma.models.messages import Message, texts_of

LIFETIME = 24 * 3600
MOST_REPLIES, MOST_SECRETS = 2000, 64


@dataclass(frozen=True, slots=True)
class LateReplies:
    """What is remembered of a person's replies on a channel, for when a client sends back one that is not stored."""

    unexposed: LRUCache[int, None] = field(default_factory=lambda: LRUCache(MOST_REPLIES))  # By digest
    secrets: LRUCache[str, None] = field(default_factory=lambda: LRUCache(MOST_SECRETS))  # That were put back in them


class LateRepliesByCaller:
    """In memory only. What it has lost counts as exposed."""

    def __init__(self) -> None:
        self._all: TTLCache[tuple[str, str], LateReplies] = TTLCache(float("inf"), LIFETIME)

    def of(self, caller: Caller) -> LateReplies:
        key = caller.principal_id, caller.channel
        late = self._all[key] = self._all.get(key) or LateReplies()
        return late


def take_in_conversation(context: Context, history: History, late: LateReplies) -> None:
    """Notes what the messages in a turn's prompt expose it to, and which of their texts a link may be copied from."""
    sources, turn = context.sources, context.turn
    spoken = [message for message in (*history.messages, *turn.said) if message.role == "user"]
    sources.quotable += [(text, "") for text in texts_of(spoken)]
    sources.exposed = (
        sources.exposed
        or turn.is_exposed
        or not context.caller.is_direct
        or any(message.attachments or message.images for message in spoken)
        or any(message.role == "tool" for message in (*(turn.history or ()), *turn.said))
        or (not history.seqs and _holds_anothers_reply(context, history, late))
    )
    context.provenance.request = _request_in(spoken) if turn.approved else turn.words
    if sources.exposed:
        _take_in_outside_texts(context, history, spoken)


def _take_in_outside_texts(context: Context, history: History, spoken: Sequence[Message]) -> None:
    provenance = context.provenance
    for tool, answer, asked in earlier_answers(history.messages):
        context.sources.quotable.append((answer, asked))
        provenance.answers.append((tool, answer))
        if tool == "web_search":  # Another tool's kept arguments can hold what was never sent.
            provenance.sent.append((tool, asked))
    provenance.has_other_texts = (
        bool(history.summary)
        or not provenance.answers
        or any(use.name == "briefing" for message in history.messages for use in message.uses)
        or any(message.attachments or message.images or asks_for_briefing(message.text) for message in spoken)
    )


def _request_in(spoken: Sequence[Message]) -> str:
    """Returns what the person asked for, before they said yes to its steps."""
    return next((message.text for message in reversed(spoken[:-1]) if not yes_or_no(message.text)), "")


def _holds_anothers_reply(context: Context, history: History, late: LateReplies) -> bool:
    """Returns whether a client's history has a reply that Emma cannot vouch for."""
    replies: list[Message] = [message for message in history.messages if message.role == "assistant"]
    if not replies:
        return False
    stored = {"", WITHHELD.text, *(text for read in context.sources.messages.values() for text in read.values())}
    return any(reply.text not in stored and reply_digest(reply) not in late.unexposed for reply in replies)
