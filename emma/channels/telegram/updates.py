"""Telegram's updates, and what Emma makes of each. Only `from.id` says who is speaking."""

import re
from collections.abc import Sequence
from typing import Any

from msgspec import Struct, field
from msgspec.structs import replace

from emma.base.errors import Invalid, Refused
from emma.base.phrases import Phrase
from emma.channels import messages
from emma.channels.files import cannot_read
from emma.channels.messages import Incoming, RemoteFile, StoredPhrase
from emma.channels.telegram.content import Shown
from emma.identity.accounts import Account
from emma.identity.authority import Claim
from emma.models.messages import Attachment
from emma.text.languages import plain

NAME = "telegram"
KINDS = ("message", "callback_query", "my_chat_member")

BUTTON = re.compile(r"(confirm|reject):(\w{1,48})", re.ASCII)
COMMAND = re.compile(r"\s*[/／]\w+(?:@(\w+))?")
NOT_BY_HAND = Phrase("A scheduled or automatic message cannot approve anything.")
STAND_IN = Phrase("I can't tell who sent that. Please write as yourself, not anonymously or as a channel.")


class User(Struct):
    id: int
    is_bot: bool = False
    username: str = ""
    language_code: str = ""
    first_name: str = ""
    last_name: str = ""

    def name_in(self, group: str | None) -> str:
        return f"{self.first_name} {self.last_name}".strip() if group else ""


class TelegramChat(Struct):
    id: int
    type: str
    is_direct_messages: bool = False


class Named(Struct):
    """A user or a chat, for its name alone."""

    first_name: str = ""
    last_name: str = ""
    title: str = ""


class Origin(Struct):
    sender_user: Named | None = None
    sender_chat: Named | None = None
    chat: Named | None = None
    sender_user_name: str = ""

    @property
    def name(self) -> str:
        named = self.sender_user or self.sender_chat or self.chat or Named(self.sender_user_name)
        return named.title or f"{named.first_name} {named.last_name}".strip()


class Quote(Struct):
    text: str


class Keyboard(Struct):
    inline_keyboard: list[Any]


class TelegramMessage(Shown):
    chat: TelegramChat
    message_id: int = 0
    sender: User | None = field(name="from", default=None)
    date: int = 0
    media_group_id: str | None = None
    forward_origin: Origin | None = None
    external_reply: Shown | None = None
    is_topic_message: bool = False
    message_thread_id: int | None = None
    reply_to_message: "TelegramMessage | None" = None
    quote: Quote | None = None
    reply_markup: Keyboard | None = None
    is_from_offline: bool = False
    migrate_to_chat_id: int | None = None
    migrate_from_chat_id: int | None = None
    # Of the rest, only their presence matters.
    forum_topic_created: Any = None
    via_bot: Any = None
    sender_chat: Any = None
    is_automatic_forward: Any = None
    business_connection_id: Any = None
    sender_business_bot: Any = None
    guest_query_id: Any = None
    guest_bot_caller_user: Any = None
    guest_bot_caller_chat: Any = None

    @property
    def is_anothers(self) -> bool:
        return self.forward_origin is not None or self.via_bot is not None

    @property
    def offers_one_choice(self) -> bool:
        return self.reply_markup is not None and len(self.reply_markup.inline_keyboard) == 1

    @property
    def is_in_our_chat(self) -> bool:
        """Whether the chat is the bot's own. A business or guest chat is not, and its id may equal one of ours."""
        foreign = (
            self.business_connection_id,
            self.sender_business_bot,
            self.guest_query_id,
            self.guest_bot_caller_user,
            self.guest_bot_caller_chat,
        )
        ordinary = self.chat.type in ("private", "group", "supergroup") and not self.chat.is_direct_messages
        return ordinary and all(sign is None for sign in foreign)


class Press(Struct):
    id: str
    sender: User = field(name="from")
    message: TelegramMessage | None = None
    data: str = ""


class Update(Struct):
    update_id: int
    message: TelegramMessage | None = None
    callback_query: Press | None = None


class NotAPerson(Refused):
    code = "stand_in_sender"

    def __init__(self, tell: messages.Chat | None = None) -> None:
        super().__init__(STAND_IN)
        self.tell = tell


def read_message(update_id: str, message: TelegramMessage, bot: User, group: str | None) -> Incoming | None:
    """Translates a message, or returns None if it shows nothing, as a service message does. Raises `NotAPerson`."""
    words, attachments, files = message.words, message.cards, message.files(is_own=not message.is_anothers)
    if not (words or attachments or files or message.unreadable):
        return None
    if message.is_automatic_forward or not message.is_in_our_chat:
        raise NotAPerson
    if message.sender_chat is not None:
        raise NotAPerson(_chat(message, Claim(group=group)) if group else None)
    chat = _chat(message, _claim(message.sender, message, group))
    if bot.username:
        words = re.sub(rf"^\s*@{re.escape(bot.username)}\b[\s,:]*(?=\S)", "", words, flags=re.IGNORECASE)
    if message.is_anothers:
        author = message.forward_origin and message.forward_origin.name
        forwarded = f"From {author}:\n{words}" if author else words
        words, attachments = (
            "",
            (Attachment("forwarded message", forwarded), *attachments) if forwarded else attachments,
        )
    hint = message.sender.language_code if message.sender else ""
    if message.unreadable:  # Its caption may still be the question about an album.
        return Incoming(
            update_id,
            chat,
            words if message.media_group_id else "",
            answer=cannot_read(message.unreadable),
            language_hint=hint,
        )
    if message.is_from_offline and re.match(r"\s*/(confirm|link)\b", plain(words)):
        return Incoming(update_id, chat, answer=StoredPhrase.of(NOT_BY_HAND), language_hint=hint)
    quoted, quoted_files = _replied_to(message)
    if words.startswith("/"):  # A command reads no file.
        quoted_files = ()
    return Incoming(
        update_id,
        chat,
        words,
        quoted + attachments,
        files=quoted_files + files,
        language_hint=hint,
        speaker=message.sender.name_in(group) if message.sender else "",
        is_automatic=message.is_from_offline,
    )


def read_press(update_id: str, press: Press, group: str | None) -> Incoming | None:
    """Translates a button press into the presser's own command, so that it finds no proposal but theirs."""
    button = BUTTON.fullmatch(press.data)
    if not button or not press.message:
        return None
    if not press.message.is_in_our_chat:
        raise NotAPerson
    chat = _chat(press.message, _claim(press.sender, press.message, group))
    sender = {"language_hint": press.sender.language_code, "speaker": press.sender.name_in(group)}
    return replace(Incoming(update_id, chat, f"/{button[1]} {button[2]}"), **sender)


def is_for(bot: User, message: TelegramMessage, group: str | None, names: Sequence[str]) -> bool:
    """Whether a message is meant for the bot. As a group's admin, or with privacy mode off, it is sent all."""
    if group is None:
        return True
    words = message.text or message.caption
    if command := COMMAND.match(words):
        return command[1] is None or command[1].lower() == bot.username.lower()
    answered = message.reply_to_message
    # In a topic, every message counts as a reply to the one that opened it.
    if answered and answered.sender and answered.sender.id == bot.id and answered.forum_topic_created is None:
        return True
    return messages.calls_emma(words, names) or bool(
        re.search(rf"@{re.escape(bot.username)}(?![a-z0-9_])", words, re.I)
    )


def _claim(sender: User | None, message: TelegramMessage, group: str | None) -> Claim:
    if sender is None or sender.is_bot or (group is None and message.chat.id != sender.id):
        raise NotAPerson
    try:
        return Claim(Account.parse(NAME, str(sender.id)), group=group)
    except Invalid:
        raise NotAPerson from None


def _chat(message: TelegramMessage, claim: Claim) -> messages.Chat:
    # A plain chain of replies has a thread id too.
    topic = message.message_thread_id if message.is_topic_message else None
    # In a group, a reply points at its question.
    question = str(message.message_id) if claim.group else ""
    return messages.Chat(NAME, claim, str(topic or ""), question)


def _replied_to(message: TelegramMessage) -> tuple[tuple[Attachment, ...], tuple[RemoteFile, ...]]:
    """Returns what the message that is replied to shows, as data, whoever wrote it."""
    answered = message.reply_to_message or message.external_reply or Shown()
    lost = f"(You cannot read what came with it: {answered.unreadable}.)" if answered.unreadable else ""
    quoted = "\n".join(filter(None, [message.quote.text if message.quote else answered.words, lost]))
    attachments = (Attachment("quoted message", quoted), *answered.cards) if quoted else answered.cards
    return attachments, answered.files(is_own=False)
