"""Telegram as a channel: setting the bot up, and sending."""

import hmac
import time
from contextlib import suppress
from typing import Any

from emma.base.errors import Invalid, Refused
from emma.base.ids import new_id
from emma.channels.channel import Attempt, Channel, ChannelContext, ChannelError, Inbox, Progress, TryAgain
from emma.channels.messages import Chat, RemoteFile
from emma.channels.telegram.api import BadRequest, BotApi
from emma.channels.telegram.receiver import Receiver
from emma.channels.telegram.rendering import MAX_TEXT_UNITS, TelegramPart, draft, render
from emma.channels.telegram.settings import BOT_NAME, WEBHOOK_PATH, TelegramSettings
from emma.channels.telegram.updates import KINDS, NAME

DRAFT_INTERVAL = 1
DRAFT_LASTS = 25
TYPING_LASTS = 4
NO_PREVIEW = {"is_disabled": True}  # Telegram's servers would fetch the link.


class Telegram(Channel[TelegramPart]):
    name = NAME

    def __init__(self, settings: TelegramSettings, context: ChannelContext) -> None:
        assert settings.token
        self.render = render
        self._secret = settings.webhook_secret and settings.webhook_secret.get_secret_value()
        self._public_url = context.settings.public_url
        self._api = BotApi(settings)
        self._receiver = Receiver(self._api, settings.token.get_secret_value().partition(":")[0])

    async def listen(self, inbox: Inbox) -> None:
        await inbox.accept([], (BOT_NAME, (await self._receiver.bot()).username))
        menu = [{"command": command.name, "description": command.description} for command in inbox.commands]
        with suppress(ChannelError):
            await self._api.call("setMyCommands", commands=menu)
        if self._secret:
            return await self._set_webhook()
        # The first poll does not wait, so that a fault that has ended stops being reported at once.
        offset = await self._receiver.poll(inbox, None, seconds=0)
        self.report(None)
        while True:
            offset = await self._receiver.poll(inbox, offset)

    async def receive(self, inbox: Inbox, secret: str, body: bytes) -> None:
        """A webhook request. Its body is unsigned, so the secret in its header is all the proof there is."""
        if not self._secret or not hmac.compare_digest(secret.encode(), self._secret.encode()):
            refusal = Refused("The webhook's secret is missing or wrong.", code="bad_webhook_secret")
            await inbox.turn_away(NAME, refusal)
            raise refusal
        try:
            await self._receiver.receive(inbox, [body])
        except (ValueError, RecursionError):
            raise Invalid("The body is not a Telegram update.") from None

    async def send(self, attempt: Attempt[TelegramPart]) -> None:
        chat, part = attempt.message.chat, attempt.part
        fields = {"text": part.text, "link_preview_options": NO_PREVIEW, "reply_markup": part.buttons}
        if chat.route and attempt.number == 0:
            fields["reply_parameters"] = {"message_id": int(chat.route), "allow_sending_without_reply": True}
        try:
            await self._api.call("sendMessage", **self._where(chat), **fields, entities=part.entities or None)
        except BadRequest as error:
            if error.moved_to and self._receiver.moved.get(chat.address) != str(error.moved_to):
                self._receiver.moved[chat.address] = str(error.moved_to)
                raise TryAgain("The group has a new id", after=0, route="") from None
            if not part.entities:
                raise
            # Without its entity a link would lose its address.
            await self._api.call("sendMessage", **self._where(chat), **{**fields, "text": _with_addresses(part)})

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
        await self._receiver.close()
        await self._api.close()

    async def _set_webhook(self) -> None:
        """Without a public URL, whoever runs the proxy in front has set the webhook."""
        if self._public_url:
            url = self._public_url + WEBHOOK_PATH
            try:
                await self._api.call("setWebhook", url=url, secret_token=self._secret, allowed_updates=KINDS)
            except BadRequest:
                raise TryAgain("Telegram refuses EMMA_PUBLIC_URL: it needs HTTPS on port 443, 80, 88 or 8443") from None
        self.report(None)

    def _where(self, chat: Chat) -> dict[str, Any]:
        chat_id = int(self._receiver.moved.get(chat.address, chat.address))
        return {"chat_id": chat_id, "message_thread_id": int(chat.thread) if chat.thread else None}


def _with_addresses(part: TelegramPart) -> str:
    text = "\n".join([part.text, *(entity["url"] for entity in part.entities if "url" in entity)])
    return text if len(text) <= MAX_TEXT_UNITS else part.text
