"""Brings updates to the intake, whether Emma polls for them or Telegram posts them."""

import asyncio
import logging
from collections.abc import Sequence
from contextlib import suppress

import msgspec
from msgspec import Raw, Struct

from emma.channels.channel import ChannelError, Inbox
from emma.channels.messages import Incoming
from emma.channels.telegram.api import POLL_SECONDS, BotApi, WebhookIsSet
from emma.channels.telegram.updates import (
    KINDS,
    NAME,
    NotAPerson,
    Press,
    TelegramMessage,
    Update,
    User,
    read_message,
    read_press,
)

log = logging.getLogger(__name__)

PAUSE_AFTER_EMPTY_POLL = 0.1
MAX_PRESSES_IN_HAND = 100


class Envelope(Struct):
    """As much of an update as can be read whatever it holds."""

    update_id: int
    message: dict[str, Raw] = {}


class Receiver:
    def __init__(self, api: BotApi, bot_id: str) -> None:
        self.moved: dict[str, str] = {}  # A group's first id, and the one that it has had since its upgrade
        self._api = api
        self._bot_id = bot_id
        self._bot: User | None = None
        self._presses: set[asyncio.Task[None]] = set()

    async def bot(self) -> User:
        self._bot = self._bot or await self._api.get(User, "getMe")
        return self._bot

    async def poll(self, inbox: Inbox, offset: int | None, seconds: int = POLL_SECONDS) -> int | None:
        """Returns the offset that confirms what was stored. Telegram keeps whatever is not yet confirmed."""
        try:
            updates = await self._api.get(
                list[Raw], "getUpdates", offset=offset, timeout=seconds, allowed_updates=KINDS
            )
        except WebhookIsSet:
            await self._api.call("deleteWebhook")
            return offset
        if updates:
            return await self.receive(inbox, updates) + 1
        await asyncio.sleep(PAUSE_AFTER_EMPTY_POLL)
        # After an idle week the next id is random, and an old offset above it would confirm it unread.
        return None

    async def receive(self, inbox: Inbox, updates: Sequence[Raw | bytes]) -> int:
        """Returns the last update's id. Raises `ValueError` for what is no update at all."""
        messages: list[Incoming] = []
        for raw in updates:
            envelope = msgspec.json.decode(raw, type=Envelope)
            try:
                if message := await self._read(inbox, msgspec.json.decode(raw, type=Update), set(envelope.message)):
                    messages.append(message)
            except NotAPerson as refusal:
                await inbox.turn_away(NAME, refusal, refusal.tell)
            except ValueError:
                log.warning("telegram: update %d is malformed, and was passed over", envelope.update_id)
        await inbox.accept(messages)
        return envelope.update_id

    async def close(self) -> None:
        for task in self._presses:
            task.cancel()

    async def _read(self, inbox: Inbox, update: Update, kinds: set[str]) -> Incoming | None:
        update_id = f"{self._bot_id} {update.update_id}"
        if message := update.message:
            group = await self._group(inbox, message)
            bot = await self.bot() if group else self._bot or User(0)
            return read_message(update_id, message, kinds, bot, group)
        if press := update.callback_query:
            incoming = read_press(update_id, press, await self._group(inbox, press.message) if press.message else None)
            if len(self._presses) < MAX_PRESSES_IN_HAND:
                task = asyncio.create_task(self._acknowledge(press, incoming))
                self._presses.add(task)
                task.add_done_callback(self._presses.discard)
            return incoming
        return None

    async def _group(self, inbox: Inbox, message: TelegramMessage) -> str | None:
        """An upgrade changes a group's id. Emma goes on knowing it by its first, so that it keeps its history."""
        if message.chat.type == "private":
            return None
        current = str(message.chat.id)
        if (message.migrate_to_chat_id or message.migrate_from_chat_id) and message.is_in_our_chat:
            old, new = message.migrate_from_chat_id or current, message.migrate_to_chat_id or current
            await inbox.accept([], (f"telegram group {new}", str(old)))
        if first := await inbox.cursor(f"telegram group {current}"):
            self.moved[first] = current
        return first or current

    async def _acknowledge(self, press: Press, incoming: Incoming | None) -> None:
        """Stops the button's spinner, and takes the buttons away where the presser is the only one to see them."""
        with suppress(ChannelError):
            await self._api.call("answerCallbackQuery", callback_query_id=press.id)
            if incoming and press.message and not incoming.chat.is_group and press.message.offers_one_choice:
                where = {"chat_id": press.message.chat.id, "message_id": press.message.message_id}
                await self._api.call("editMessageReplyMarkup", **where)
