"""Telegram as a channel: it receives updates, by polling or by webhook, and then sends the replies."""

import asyncio
import hmac
import logging
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import msgspec
from msgspec import Raw, Struct
from msgspec.structs import replace

from emma.base.background import Tasks
from emma.base.errors import Invalid, Refused
from emma.base.ids import new_id
from emma.channels.channel import Attempt, Channel, ChannelContext, ChannelError, Inbox, Progress, TryAgain
from emma.channels.messages import Chat, Incoming, Outgoing, OutgoingFile, RemoteFile
from emma.channels.telegram.api import POLL_SECONDS, BadRequest, BotApi, WebhookIsSet
from emma.channels.telegram.rendering import MAX_TEXT_UNITS, TelegramPart, draft, render
from emma.channels.telegram.series import Series
from emma.channels.telegram.settings import BOT_NAME, WEBHOOK_PATH, TelegramSettings
from emma.channels.telegram.updates import (
    KINDS,
    NAME,
    NotAPerson,
    Press,
    TelegramMessage,
    Update,
    User,
    is_for,
    read_message,
    read_press,
)
from emma.text.install_locale import install_locale
from emma.text.languages import BY_CODE
from emma.text.translations import translator

log = logging.getLogger(__name__)

PAUSE_AFTER_EMPTY_POLL = 0.1
MAX_PRESSES_IN_HAND = 100
DRAFT_INTERVAL = 1
DRAFT_LASTS = 25
TYPING_LASTS = 4
NO_PREVIEW = {"is_disabled": True}  # Telegram's servers would fetch the link.


class Envelope(Struct):
    """As much of an update as can be read whatever it holds."""

    update_id: int


Part = TelegramPart | OutgoingFile


class Telegram(Channel[Part]):
    name = NAME

    def __init__(self, settings: TelegramSettings, context: ChannelContext) -> None:
        assert settings.token
        self.render = render
        self._secret = settings.webhook_secret and settings.webhook_secret.get_secret_value()
        self._names = context.settings.other_names
        self._public_url = context.settings.public_url
        self._api = BotApi(settings)
        self._bot_id = settings.token.get_secret_value().partition(":")[0]
        self._bot: User | None = None
        self._moved: dict[str, str] = {}  # A group's first id, and the one that it has had since its upgrade
        self._presses = Tasks()
        self._menus = Tasks()
        self._series = Series()
        self._language = install_locale(context.settings).language

    async def listen(self, inbox: Inbox) -> None:
        """Sets the bot up, and then polls for updates unless they come by webhook."""
        await inbox.accept([], (BOT_NAME, (await self._own_user()).username))
        await self._set_menu(inbox, self._language)
        self._menus.start(self._set_other_menus(inbox))
        if self._secret:
            return await self._set_webhook()
        # The first poll does not wait, so that a fault that has ended stops being reported at once.
        offset = await self._poll(inbox, None, seconds=0)
        self.report(None)
        while True:
            offset = await self._poll(inbox, offset)

    async def receive(self, inbox: Inbox, secret: str, body: bytes) -> None:
        """Takes a webhook request. Its body is unsigned, so the secret in its header is all the proof there is."""
        if not self._secret or not hmac.compare_digest(secret.encode(), self._secret.encode()):
            refusal = Refused("The webhook's secret is missing or wrong.", code="bad_webhook_secret")
            await inbox.turn_away(NAME, refusal)
            raise refusal
        try:
            await self._accept_updates(inbox, [body])
        except (ValueError, RecursionError):
            raise Invalid("The body is not a Telegram update.") from None

    async def _poll(self, inbox: Inbox, offset: int | None, seconds: int = POLL_SECONDS) -> int | None:
        """Fetches and stores updates, and returns the offset that confirms them. Telegram keeps unconfirmed ones."""
        try:
            updates = await self._api.get(
                list[Raw], "getUpdates", offset=offset, timeout=seconds, allowed_updates=KINDS
            )
        except WebhookIsSet:
            await self._api.call("deleteWebhook")
            return offset
        if updates:
            return await self._accept_updates(inbox, updates) + 1
        await asyncio.sleep(PAUSE_AFTER_EMPTY_POLL)
        # After an idle week the next id is random, and an old offset above it would confirm it unread.
        return None

    async def _accept_updates(self, inbox: Inbox, updates: Sequence[Raw | bytes]) -> int:
        """Hands updates to the intake, and returns the last one's id. Raises `ValueError` for what is no update."""
        messages: list[Incoming] = []
        for raw in updates:
            envelope = msgspec.json.decode(raw, type=Envelope)
            try:
                messages += await self._read(inbox, msgspec.json.decode(raw, type=Update))
            except NotAPerson as refusal:
                await inbox.turn_away(NAME, refusal, refusal.tell)
            except ValueError:
                log.warning("telegram: update %d is malformed, and was passed over", envelope.update_id)
        await inbox.accept(messages)
        return envelope.update_id

    async def _read(self, inbox: Inbox, update: Update) -> list[Incoming]:
        update_id = f"{self._bot_id} {update.update_id}"
        if message := update.message:
            group = await self._group(inbox, message)
            bot = await self._own_user() if group else self._bot or User(0)
            return [
                replace(incoming, piece=self._series.piece_of(each))
                for each_id, each in self._series.meant_for_emma(
                    update_id, message, is_for(bot, message, group, self._names)
                )
                if (incoming := read_message(each_id, each, bot, group))
            ]
        if press := update.callback_query:
            incoming = read_press(update_id, press, await self._group(inbox, press.message) if press.message else None)
            if len(self._presses) < MAX_PRESSES_IN_HAND:
                self._presses.start(self._acknowledge(press, incoming))
            return [incoming] if incoming else []
        return []

    async def _group(self, inbox: Inbox, message: TelegramMessage) -> str | None:
        """Returns a group's first id, or None in a private chat. An upgrade changes the id, but not the history."""
        if message.chat.type == "private":
            return None
        current = str(message.chat.id)
        if (message.migrate_to_chat_id or message.migrate_from_chat_id) and message.is_in_our_chat:
            old, new = message.migrate_from_chat_id or current, message.migrate_to_chat_id or current
            await inbox.accept([], (f"telegram group {new}", str(old)))
        if first := await inbox.cursor(f"telegram group {current}"):
            self._moved[first] = current
        return first or current

    async def _acknowledge(self, press: Press, incoming: Incoming | None) -> None:
        """Stops the button's spinner, and takes the buttons away where the presser is the only one to see them."""
        with suppress(ChannelError):
            await self._api.call("answerCallbackQuery", callback_query_id=press.id)
            if incoming and press.message and not incoming.chat.is_group and press.message.offers_one_choice:
                where = {"chat_id": press.message.chat.id, "message_id": press.message.message_id}
                await self._api.call("editMessageReplyMarkup", **where)

    async def _set_menu(self, inbox: Inbox, language: str, code: str | None = None) -> None:
        """Sets the commands that apps in one language show or, without a code, those that all others do."""
        say = await asyncio.to_thread(translator, language)  # The first use reads its catalogues.
        menu = [{"command": each.name, "description": say.text(each.description)} for each in inbox.commands]
        with suppress(ChannelError):
            await self._api.call("setMyCommands", commands=menu, language_code=code)

    async def _set_other_menus(self, inbox: Inbox) -> None:
        for code, language in BY_CODE.items():
            await self._set_menu(inbox, language, code)

    async def _own_user(self) -> User:
        self._bot = self._bot or await self._api.get(User, "getMe")
        return self._bot

    async def _set_webhook(self) -> None:
        """Tells Telegram where to post. Without a public URL, whoever runs the proxy in front has done so."""
        if self._public_url:
            url = self._public_url + WEBHOOK_PATH
            try:
                await self._api.call("setWebhook", url=url, secret_token=self._secret, allowed_updates=KINDS)
            except BadRequest:
                raise TryAgain("Telegram refuses EMMA_PUBLIC_URL: it needs HTTPS on port 443, 80, 88 or 8443") from None
        self.report(None)

    async def send(self, attempt: Attempt[Part]) -> None:
        chat, part = attempt.message.chat, attempt.part
        if isinstance(part, OutgoingFile):
            return await self._api.send_document(part, **self._where(chat))
        fields = {"text": part.text, "link_preview_options": NO_PREVIEW, "reply_markup": part.buttons}
        if chat.route and attempt.number == 0:
            fields["reply_parameters"] = {"message_id": int(chat.route), "allow_sending_without_reply": True}
        try:
            await self._api.call("sendMessage", **self._where(chat), **fields, entities=part.entities or None)
        except BadRequest as error:
            if error.moved_to and self._moved.get(chat.address) != str(error.moved_to):
                self._moved[chat.address] = str(error.moved_to)
                raise TryAgain("The group has a new id", after=0, route="") from None
            if not part.entities:
                raise
            # Without its entity a link would lose its address.
            await self._api.call("sendMessage", **self._where(chat), **{**fields, "text": _with_addresses(part)})

    def with_files(self, message: Outgoing, parts: Sequence[Part], files: Sequence[OutgoingFile]) -> Sequence[Part]:
        return [*parts, *files]

    async def fetch(self, file: RemoteFile, limit: int) -> bytes:
        return await self._api.download(file.id, limit)

    def streams(self, chat: Chat) -> bool:
        return not chat.is_group  # Drafts exist only in private chats.

    async def show_progress(self, chat: Chat, progress: Progress) -> None:
        draft_id, shown, fades_at, wait = 1 + int(new_id(7), 16), 0, 0.0, 0.0
        while await progress.continues(wait):
            written = len(progress.pieces) if self.streams(chat) else 0
            if written and (written > shown or time.time() > fades_at):
                shown, fades_at = written, time.time() + DRAFT_LASTS
                text = draft("".join(progress.pieces))
                await self._api.call("sendMessageDraft", **self._where(chat), draft_id=draft_id, text=text)
            elif time.time() > fades_at:
                fades_at = time.time() + TYPING_LASTS
                await self._api.call("sendChatAction", **self._where(chat), action="typing")
            wait = DRAFT_INTERVAL if shown else DRAFT_INTERVAL / 4

    async def close(self) -> None:
        await self._presses.close()
        await self._menus.close()
        await self._api.close()

    def _where(self, chat: Chat) -> dict[str, Any]:
        chat_id = int(self._moved.get(chat.address, chat.address))
        return {"chat_id": chat_id, "message_thread_id": int(chat.thread) if chat.thread else None}


def _with_addresses(part: TelegramPart) -> str:
    text = "\n".join([part.text, *(entity["url"] for entity in part.entities if "url" in entity)])
    return text if len(text) <= MAX_TEXT_UNITS else part.text
