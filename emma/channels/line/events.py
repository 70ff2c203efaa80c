"""LINE's webhook events, and what Emma makes of each. Only `source.userId` says who is speaking."""

import time
from collections.abc import Container
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from emma.base.errors import Invalid, Refused
from emma.channels.files import cannot_read, is_document
from emma.channels.messages import Chat, Incoming, RemoteFile, calls_emma
from emma.identity.accounts import Account
from emma.identity.authority import Claim

NAME = "line"

UNREADABLE = {"sticker": "stickers", "audio": "voice notes", "video": "videos", "location": "locations"}

MessageId = Annotated[str, Meta(pattern=r"^[\w-]+\Z")]  # It becomes part of a URL.


class Source(Struct, rename="camel"):
    type: str
    user_id: str | None = None
    group_id: str | None = None
    room_id: str | None = None


class Mentionee(Struct, rename="camel"):
    index: int
    length: int
    is_self: bool = False


class Mention(Struct):
    mentionees: list[Mentionee] = []


class Provider(Struct):
    type: str = "line"


class LineMessage(Struct, rename="camel"):
    type: str
    id: MessageId
    text: str = ""
    mention: Mention | None = None
    quoted_message_id: str | None = None
    content_provider: Provider | None = None
    file_name: str = ""


class Unsend(Struct, rename="camel"):
    message_id: MessageId


class Event(Struct, rename="camel"):
    type: str
    webhook_event_id: str
    timestamp: int  # In milliseconds
    mode: str = "active"
    source: Source | None = None
    reply_token: str | None = None
    message: LineMessage | None = None
    unsend: Unsend | None = None


class ReplyToken(Struct, array_like=True):
    """What LINE needs to take a reply for free. It is stored as the chat's route."""

    token: str
    received_at: float
    said_at: float


class NoSender(Refused):
    code = "missing_identity"

    def __init__(self, tell: Chat | None = None) -> None:
        super().__init__("LINE did not tell me who sent that. Please write from the LINE app on your phone.")
        self.tell = tell


def read_event(event: Event, own_messages: Container[str]) -> Incoming | None:
    """Translates an event, or returns None if it is not meant for Emma. Raises `NoSender`."""
    if event.type == "unsend" and event.unsend:
        return Incoming(event.webhook_event_id, _chat(event), withdraws=event.unsend.message_id)
    # On standby another program has the conversation, and Emma must send nothing.
    if event.mode != "active" or event.type not in ("message", "follow"):
        return None
    chat, message = _chat(event), event.message
    if chat.is_group and not (message and _is_for_emma(message, own_messages)):
        return None
    if not chat.claim.account:
        raise NoSender(chat)
    if event.type == "follow" or not message:
        return Incoming(event.webhook_event_id, chat, "/help")
    files, answer = _files(message), None
    if message.type != "text" and not files:
        answer = cannot_read(UNREADABLE.get(message.type, "that kind of file"))
    return Incoming(event.webhook_event_id, chat, _words(message), files=files, answer=answer, handle=message.id)


def _chat(event: Event) -> Chat:
    source = event.source or Source("none")
    group = {"group": source.group_id, "room": source.room_id}.get(source.type)
    if not group and not (source.type == "user" and source.user_id):
        raise NoSender
    try:
        account = Account.parse(NAME, source.user_id) if source.user_id else None
    except Invalid:
        raise NoSender from None
    token = event.reply_token and ReplyToken(event.reply_token, time.time(), event.timestamp / 1000)
    return Chat(NAME, Claim(account, group=group), route=msgspec.json.encode(token).decode() if token else "")


def _is_for_emma(message: LineMessage, own_messages: Container[str]) -> bool:
    """Whether a message is meant for Emma. LINE sends the bot all that people in a group say to each other."""
    return bool(
        _mentions_of_emma(message)
        or message.text.lstrip().startswith("/")
        or calls_emma(message.text)
        or (message.quoted_message_id and message.quoted_message_id in own_messages)
    )


def _mentions_of_emma(message: LineMessage) -> list[Mentionee]:
    return [mention for mention in message.mention.mentionees if mention.is_self] if message.mention else []


def _words(message: LineMessage) -> str:
    """Returns a message's text without an opening mention, so that a command can follow one."""
    opening = next((mention.length for mention in _mentions_of_emma(message) if mention.index == 0), 0)
    return message.text.encode("utf-16-le")[2 * opening :].decode("utf-16-le").strip() or message.text


def _files(message: LineMessage) -> tuple[RemoteFile, ...]:
    # An external image is a URL of the sender's choosing, which Emma does not fetch.
    if message.type == "image" and (message.content_provider or Provider()).type == "line":
        return (RemoteFile(message.id, "photo", "image/jpeg"),)
    if message.type == "file" and is_document(message.file_name):
        return (RemoteFile(message.id, message.file_name),)
    return ()
