"""LINE as a channel: checking its webhook's signature, and sending by reply token or by push."""

import asyncio
import base64
import hmac
import logging
import time
import uuid
from collections import deque
from contextlib import suppress
from functools import partial
from typing import Any

import msgspec
from cachetools import TTLCache
from msgspec import Raw, Struct

from emma.base.errors import Invalid, Refused
from emma.base.ids import digest
from emma.channels.channel import Attempt, Channel, ChannelContext, ChannelError, Inbox, Progress, Rejected, TryAgain
from emma.channels.line.api import InvalidReplyToken, MessagingApi
from emma.channels.line.events import NAME, Event, NoSender, ReplyToken, read_event
from emma.channels.line.languages import AppLanguages
from emma.channels.line.recent import RecentMessages, quotable_text
from emma.channels.line.rendering import Part, render
from emma.channels.line.settings import LineSettings
from emma.channels.messages import Chat, Incoming, RemoteFile

log = logging.getLogger(__name__)

REPLY_WINDOW = 50  # LINE allows a minute.
LOADING_SECONDS = 60
OWN_MESSAGES_REMEMBERED = 1000
NAMES_KEPT, NAME_LIFETIME, NAME_PATIENCE = 10_000, 3600, 2


class Webhook(Struct):
    events: list[Raw]


class Line(Channel[Part]):
    name = NAME

    def __init__(self, settings: LineSettings, context: ChannelContext) -> None:
        assert settings.secret
        self._secret = settings.secret.get_secret_value().encode()
        self._names = context.settings.other_names
        self.render = partial(render, link_base=context.settings.link_base)
        self._api = MessagingApi(settings)
        self._own_messages: deque[str] = deque(maxlen=OWN_MESSAGES_REMEMBERED)  # In groups, to know a quote of one
        self._recent = RecentMessages()
        self._speakers: TTLCache[str, str] = TTLCache(NAMES_KEPT, NAME_LIFETIME)
        self._languages = AppLanguages(self._api)

    async def listen(self, inbox: Inbox) -> None:
        """Finds out early whether the token works. Messages come by webhook."""
        with suppress(Rejected):
            await self._api.call("GET", "info")
        self.report(None)

    async def receive(self, inbox: Inbox, signature: str, body: bytes) -> None:
        """Takes a webhook request, which can hold several people's events, and after a redelivery in any order."""
        if not hmac.compare_digest(signature.encode(), base64.b64encode(hmac.digest(self._secret, body, "sha256"))):
            refusal = Refused("The webhook's signature is missing or wrong.", code="bad_signature")
            await inbox.turn_away(NAME, refusal)
            raise refusal
        try:
            events = msgspec.json.decode(body, type=Webhook).events
        except (ValueError, RecursionError):
            raise Invalid("The body is not a LINE webhook.") from None
        messages: list[tuple[int, Incoming]] = []
        for raw in events:
            try:
                event = msgspec.json.decode(raw, type=Event)
                if message := read_event(event, self._own_messages, self._recent, self._names):
                    messages.append((event.timestamp, message))
            except NoSender as refusal:
                await inbox.turn_away(NAME, refusal, refusal.tell)
            except ValueError:
                log.warning("line: an event is malformed, and was passed over")
        in_order = [message for _, message in sorted(messages, key=lambda timed: timed[0])]
        await inbox.accept(await self._languages.with_hints(in_order))

    async def send(self, attempt: Attempt[Part]) -> None:
        chat = attempt.message.chat
        token = msgspec.json.decode(chat.route, type=ReplyToken) if chat.route and attempt.number == 0 else None
        if token and time.time() - token.received_at < REPLY_WINDOW:
            sent = await self._reply(token, attempt)
        else:
            sent = await self._push(attempt)
        for receipt, bubble in zip(sent.get("sentMessages", ()), attempt.part, strict=False):
            self._recent.add(chat.address, receipt["id"], quotable_text(bubble["text"]))
            if chat.is_group:
                self._own_messages.append(receipt["id"])

    async def fetch(self, file: RemoteFile, limit: int) -> bytes:
        return await self._api.download(file.id, limit)

    async def speaker_of(self, message: Incoming) -> str:
        """LINE's events carry no name, so it is asked for."""
        chat, account = message.chat.address, message.chat.claim.account
        path = f"{'room' if chat.startswith('R') else 'group'}/{chat}/member/{account and account.subject}"
        if path not in self._speakers:
            with suppress(ChannelError, TimeoutError):
                async with asyncio.timeout(NAME_PATIENCE):
                    self._speakers[path] = str((await self._api.call("GET", path)).get("displayName", ""))
        return self._speakers.get(path, "")

    async def show_progress(self, chat: Chat, progress: Progress) -> None:
        wait = 0
        while not chat.is_group and await progress.continues(wait):
            loading = {"chatId": chat.address, "loadingSeconds": LOADING_SECONDS}
            await self._api.call("POST", "chat/loading/start", loading)
            wait = LOADING_SECONDS

    async def close(self) -> None:
        await self._languages.close()
        await self._api.close()

    async def _reply(self, token: ReplyToken, attempt: Attempt[Part]) -> dict[str, Any]:
        try:
            return await self._api.call("POST", "message/reply", {"replyToken": token.token, "messages": attempt.part})
        except InvalidReplyToken:
            # A token too young to have expired was used up, and only by the attempt whose answer was lost.
            if attempt.unsure and time.time() - token.said_at < REPLY_WINDOW:
                return {}
            raise TryAgain("The reply token has expired", after=0, route="") from None

    async def _push(self, attempt: Attempt[Part]) -> dict[str, Any]:
        message = attempt.message
        if message.principal_id is None:
            raise Rejected("The push quota is not spent on strangers")
        retry_key = uuid.UUID(digest(message.key, str(attempt.number))[:32], version=4)
        body = {"to": message.chat.address, "messages": attempt.part}
        return await self._api.call("POST", "message/push", body, str(retry_key))
