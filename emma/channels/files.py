"""The photos and documents that come with a message."""

import asyncio
import base64

from emma.base.background import backoff
from emma.base.errors import Invalid, TooLarge
from emma.base.worker import JobFailed, Worker
from emma.channels.channel import AnyChannel, ChannelError, TryAgain
from emma.channels.messages import Incoming, RemoteFile
from emma.models.messages import Attachment, Message
from emma.text.documents import SUFFIXES, read_document

MAX_FILE_BYTES = 5 << 20
MAX_DOCUMENT_CHARACTERS = 250_000
FETCH_ATTEMPTS = 4
DOCUMENT_SUFFIXES = (*SUFFIXES, ".json", ".log", ".xml", ".yaml", ".yml", ".toml", ".ini", ".ics")


def cannot_read(what: str) -> str:
    return f"Sorry, I can't read {what}. I can read text, photos and documents."


def is_document(name: str) -> bool:
    return name.lower().endswith(DOCUMENT_SUFFIXES)


async def with_files_read(channel: AnyChannel, incoming: Incoming, worker: Worker, owner: str) -> Message:
    """Fetches and reads a message's files for the turn. Raises `Invalid` or `TooLarge`, worded for the sender."""
    images, attachments = incoming.images, incoming.attachments
    for file in incoming.files:
        content = await _fetch(channel, file)
        if file.image_type:
            images += (f"data:{file.image_type};base64,{base64.b64encode(content).decode()}",)
        else:
            attachments += (Attachment(file.name, await _text(file.name, content, worker, owner)),)
    return Message("user", incoming.text, images, attachments=attachments)


async def _fetch(channel: AnyChannel, file: RemoteFile) -> bytes:
    for attempt in range(1, FETCH_ATTEMPTS + 1):
        try:
            return await channel.fetch(file, MAX_FILE_BYTES)
        except TooLarge:
            raise TooLarge(
                f"Sorry, that file is too large for me. I can read up to {MAX_FILE_BYTES >> 20} MB."
            ) from None
        except ChannelError as error:
            if not isinstance(error, TryAgain) or attempt == FETCH_ATTEMPTS:
                break
            await asyncio.sleep(backoff(attempt))
    raise Invalid("Sorry, I couldn't fetch that file. Please send it again.")


async def _text(name: str, content: bytes, worker: Worker, owner: str) -> str:
    name = name if name.lower().endswith(SUFFIXES) else "plain.txt"
    try:
        return await worker.run(read_document, name, content, MAX_DOCUMENT_CHARACTERS, owner=owner)
    except (Invalid, JobFailed) as error:
        raise Invalid(f"Sorry, I can't read that file. {error.message}") from None
