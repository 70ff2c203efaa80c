"""The language of each person's LINE app, which only their profile tells."""

import asyncio
from contextlib import suppress

from cachetools import TTLCache
from msgspec.structs import replace

from emma.channels.channel import ChannelError, Rejected
from emma.channels.line.api import MessagingApi
from emma.channels.messages import Incoming
from emma.identity.invitations import code_in

MOST_KEPT, LIFETIME = 10_000, 24 * 3600
MOST_AT_ONCE = 20
PATIENCE = 1  # LINE waits two seconds for a webhook's answer.


class AppLanguages:
    def __init__(self, api: MessagingApi) -> None:
        self._api = api
        self._known: TTLCache[str, str] = TTLCache(MOST_KEPT, LIFETIME)
        self._asking: dict[str, asyncio.Task[None]] = {}

    async def with_hints(self, messages: list[Incoming]) -> list[Incoming]:
        """Returns messages with the languages that are known, and asks for the others.

        Only a newcomer's waits for the answer, since nothing else tells what language to greet them in.
        """
        greeted = []
        for message in messages:
            user = _sender(message)
            if user and user not in self._known and user not in self._asking and len(self._asking) < MOST_AT_ONCE:
                self._asking[user] = asyncio.create_task(self._ask(user))
            if user in self._asking and (message.text == "/help" or code_in(message.text)):
                greeted.append(self._asking[user])
        if greeted:
            await asyncio.wait(greeted, timeout=PATIENCE)
        return [replace(message, language_hint=self._known.get(_sender(message), "")) for message in messages]

    async def close(self) -> None:
        for task in self._asking.values():
            task.cancel()
        await asyncio.gather(*self._asking.values(), return_exceptions=True)

    async def _ask(self, user: str) -> None:
        try:
            with suppress(ChannelError):  # It is asked again with their next message.
                self._known[user] = await self._language_of(user)
        finally:
            del self._asking[user]

    async def _language_of(self, user: str) -> str:
        try:
            return str((await self._api.call("GET", f"profile/{user}")).get("language", ""))
        except Rejected:  # Someone in a group who has not added Emma as a friend
            return ""


def _sender(message: Incoming) -> str:
    return message.chat.claim.account.subject if message.chat.claim.account else ""
