"""LINE's webhook events, and what Emma makes of each. Only `source.userId` says who is speaking."""

import time
from collections.abc import Container, Sequence
from typing import Annotated

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from emma.base.errors import Invalid, Refused
from emma.base.phrases import Phrase
from emma.channels.files import cannot_read, is_document
from emma.channels.line.recent import Quotable, RecentMessages, quotable_text
from emma.channels.messages import Chat, Incoming, Piece, RemoteFile, calls_emma, place
from emma.identity.accounts import Account
from emma.identity.authority import Claim
from emma.models.messages import Attachment
from emma.models.transcription.audio import is_audio

NAME = "line"

UNREADABLE = {"sticker": Phrase("stickers"), "video": Phrase("videos")}
# A set's photos come as each is uploaded. An old app does not say how many there are.
NEXT_PHOTO_WITHIN, UNCOUNTED_PHOTO_WITHIN = 10, 2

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


class ImageSet(Struct):
    id: str
    index: int = 0
    total: int | None = None


class LineMessage(Struct, rename="camel"):
    type: str
    id: MessageId
    text: str = ""
    mention: Mention | None = None
    quoted_message_id: str | None = None
    content_provider: Provider | None = None
    file_name: str = ""
    image_set: ImageSet | None = None
    title: str = ""
    address: str = ""
    latitude: float = 0
    longitude: float = 0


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
        super().__init__(Phrase("LINE did not tell me who sent that. Please write from the LINE app on your phone."))
        self.tell = tell


def read_event(
    event: Event, own_messages: Container[str], recent: RecentMessages, names: Sequence[str]
) -> Incoming | None:
    """Translates an event, or returns None if it is not meant for Emma. Raises `NoSender`."""
    if event.type == "unsend" and event.unsend:
        recent.forget(_chat(event).address, event.unsend.message_id)
        return Incoming(event.webhook_event_id, _chat(event), withdraws=event.unsend.message_id)
    # On standby another program has the conversation, and Emma must send nothing.
    if event.mode != "active" or event.type not in ("message", "follow"):
        return None
    chat, message = _chat(event), event.message
    if message:
        recent.add(chat.address, message.id, _quotable(message))
    if chat.is_group and not (message and _is_for_emma(message, own_messages, names)):
        return None
    if not chat.claim.account:
        raise NoSender(chat)
    if event.type == "follow" or not message:
        return Incoming(event.webhook_event_id, chat, "/help")
    incoming = Incoming(event.webhook_event_id, chat, handle=message.id, piece=_piece(message.image_set))
    if unreadable := _unreadable(message):
        return replace(incoming, answer=cannot_read(unreadable))
    words, quoted = _words(message), recent.quoted(chat.address, message.quoted_message_id)
    files = _files(message) if words.startswith("/") else quoted.files + _files(message)  # A command reads no file.
    return replace(incoming, text=words, attachments=quoted.attachments + _places(message), files=files)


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


def _is_for_emma(message: LineMessage, own_messages: Container[str], names: Sequence[str]) -> bool:
    """Whether a message is meant for Emma. LINE sends the bot all that people in a group say to each other."""
    return bool(
        _mentions_of_emma(message)
        or message.text.lstrip().startswith(("/", "／"))
        or calls_emma(message.text, names)
        or (message.quoted_message_id and message.quoted_message_id in own_messages)
    )


def _mentions_of_emma(message: LineMessage) -> list[Mentionee]:
    return [mention for mention in message.mention.mentionees if mention.is_self] if message.mention else []


def _words(message: LineMessage) -> str:
    """Returns a message's text without an opening mention, so that a command can follow one."""
    opening = next((mention.length for mention in _mentions_of_emma(message) if mention.index == 0), 0)
    return message.text.encode("utf-16-le")[2 * opening :].decode("utf-16-le", "ignore").strip() or message.text


def _files(message: LineMessage) -> tuple[RemoteFile, ...]:
    # External content is a URL of the sender's choosing, which Emma does not fetch.
    if (message.content_provider or Provider()).type != "line":
        return ()
    match message.type:
        case "image":
            return (RemoteFile(message.id, "photo", "image/jpeg"),)
        case "audio":
            return (RemoteFile(message.id, "voice note.m4a", is_recording=True, is_own_voice=True),)
        case "file" if is_audio(message.file_name):
            return (RemoteFile(message.id, message.file_name, is_recording=True),)
        case "file" if is_document(message.file_name):
            return (RemoteFile(message.id, message.file_name),)
    return ()


def _places(message: LineMessage) -> tuple[Attachment, ...]:
    if message.type != "location":
        return ()
    return (place(message.latitude, message.longitude, message.title, message.address),)


def _unreadable(message: LineMessage) -> Phrase | None:
    is_readable = message.type in ("text", "location") or _files(message)
    return None if is_readable else UNREADABLE.get(message.type, Phrase("that kind of file"))


def _piece(photos: ImageSet | None) -> Piece | None:
    if photos is None:
        return None
    return Piece(photos.id, photos.index, NEXT_PHOTO_WITHIN if photos.total else UNCOUNTED_PHOTO_WITHIN, photos.total)


def _quotable(message: LineMessage) -> Quotable:
    """Returns a message as it is when it is quoted: as data, whoever wrote it."""
    if unreadable := _unreadable(message):
        return quotable_text(f"(You cannot read it: {unreadable}.)")
    if message.type == "text":
        return quotable_text(message.text)
    return Quotable(_places(message), tuple(replace(file, is_own_voice=False) for file in _files(message)))
