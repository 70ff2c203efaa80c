"""Saved Open WebUI chats that others may read: noticing them, and telling the person."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from contextlib import aclosing
from dataclasses import replace
from functools import cache, partial

from emma.api.surface import Start
from emma.base.errors import Refused
from emma.base.phrases import Phrase
from emma.features.turns import Done, Text, Turn, TurnEvents
from emma.identity.accounts import Account
from emma.identity.chat_audiences import Audience, ChatAudiences
from emma.identity.directory import Directory
from emma.text.languages import LANGUAGES
from emma.text.sentences import together
from emma.text.translations import Translator, translator

NOTICE = Phrase(
    "This chat is shared or began without me, so others may read it and I use nothing personal "
    "here. Start a new chat with me for anything personal."
)


class SharedChats:
    """Records who writes in each saved chat, and so finds those that are shared."""

    def __init__(self, directory: Directory, list_earlier_chats: Callable[[], Awaitable[None]]) -> None:
        self._directory = directory
        self._list_earlier_chats = list_earlier_chats
        self._audiences = ChatAudiences(directory)
        self._listing = asyncio.Lock()
        self._listed_as_of: int | None = None

    async def meet(self, account: Account, chat_id: str, if_new: Audience = Audience.UNKNOWN) -> Audience:
        """Records that an account is in a chat, and returns who may read that chat."""
        async with self._listing:
            if self._listed_as_of != (as_of := self._directory.changes):
                await self._list_earlier_chats()
                self._listed_as_of = as_of
        return await self._audiences.meet(account, chat_id, if_new)

    async def while_personal(self, account: Account, chat_id: str, events: TurnEvents) -> TurnEvents:
        """Ends a personal turn as soon as another account turns up in its chat."""
        async with aclosing(events):
            async for event in events:
                if await self._audiences.meet(account, chat_id) != Audience.PERSONAL:
                    raise Refused(
                        together(Phrase("Someone else has just written here, so I stopped."), NOTICE),
                        code="shared_audience",
                    )
                yield event


async def with_notice(turn: Turn, start: Start, say: Translator) -> TurnEvents:
    """Says why nothing personal is used: once in a conversation, and with each command or refusal."""
    sent, footer = turn.history or (), f"\n\n{say(NOTICE)}"
    # The model would take it for its own words, and repeat it. Each writer was told in their own language.
    history = [message.rewritten(partial(_any_footer().sub, "")) for message in sent]
    is_due = turn.words.lstrip().startswith("/") or not any(say(NOTICE) in message.text for message in sent)
    try:
        async with aclosing(start(replace(turn, history=turn.history and history))) as events:
            async for event in events:
                if isinstance(event, Done) and is_due and _is_prose(turn, event):
                    yield Text(footer)
                    event = replace(event, text=event.text + footer)
                yield event
    except Refused as refusal:
        raise type(refusal)(together(refusal.phrase, NOTICE), code=refusal.code) from None


@cache
def _any_footer() -> re.Pattern[str]:
    return re.compile("|".join(re.escape(f"\n\n{translator(language).text(NOTICE)}") for language in LANGUAGES))


def _is_prose(turn: Turn, done: Done) -> bool:
    text = done.text.strip()
    asked_for_json = turn.options.get("response_format", {}).get("type", "text") != "text"
    return not (done.calls or asked_for_json or text[:1] + text[-1:] in ("{}", "[]"))
