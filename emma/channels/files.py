"""The photos and text documents that come with a message."""

import asyncio
import base64

import httpx

from emma.channels.channel import AnyChannel, ChannelError, TryAgain
from emma.channels.lanes import backoff
from emma.channels.messages import File, Incoming
from emma.errors import Invalid, TooLarge
from emma.upstream.messages import Attachment, Message

MAX_IMAGE_BYTES = 5 << 20
MAX_DOCUMENT_BYTES = 256 << 10
FETCH_ATTEMPTS = 4
TEXT_SUFFIXES = (".txt", ".md", ".csv", ".tsv", ".json", ".log", ".xml", ".yaml", ".yml", ".toml", ".ini", ".ics")


def cannot_read(what: str) -> str:
    return f"Sorry, I can't read {what}. I can read text, photos and text files."


def is_text_name(name: str) -> bool:
    return name.lower().endswith(TEXT_SUFFIXES)


async def as_said(channel: AnyChannel, incoming: Incoming) -> Message:
    """Raises `Invalid` or `TooLarge`, with what to tell the sender."""
    images, attachments = incoming.images, incoming.attachments
    for file in incoming.files:
        content = await _fetch(channel, file)
        if file.image_type:
            images += (f"data:{file.image_type};base64,{base64.b64encode(content).decode()}",)
        else:
            attachments += (Attachment(file.name, _text(content)),)
    return Message("user", incoming.text, images, attachments=attachments)


async def read_limited(response: httpx.Response, limit: int) -> bytes:
    content = bytearray()
    async for chunk in response.aiter_bytes():
        content += chunk
        if len(content) > limit:
            raise TooLarge("The file is too large.")
    return bytes(content)


async def _fetch(channel: AnyChannel, file: File) -> bytes:
    for attempt in range(1, FETCH_ATTEMPTS + 1):
        try:
            return await channel.fetch(file, MAX_IMAGE_BYTES if file.image_type else MAX_DOCUMENT_BYTES)
        except TooLarge:
            limits = f"photos up to {MAX_IMAGE_BYTES >> 20} MB and text files up to {MAX_DOCUMENT_BYTES >> 10} KB"
            raise TooLarge(f"Sorry, that file is too large for me. I can read {limits}.") from None
        except ChannelError as error:
            if not isinstance(error, TryAgain) or attempt == FETCH_ATTEMPTS:
                break
            await asyncio.sleep(backoff(attempt))
    raise Invalid("Sorry, I couldn't fetch that file. Please send it again.")


def _text(content: bytes) -> str:
    try:
        if b"\0" not in content:
            return content.decode("utf-8-sig")
    except UnicodeDecodeError:
        pass
    raise Invalid(cannot_read("that file, because it is not UTF-8 text"))
