"""The photos and documents that come with a message."""

import asyncio

from emma.base.background import backoff
from emma.base.errors import Invalid, TooLarge
from emma.base.phrases import Phrase
from emma.base.worker import Worker
from emma.channels.channel import AnyChannel, ChannelError, TryAgain
from emma.channels.messages import Incoming, RemoteFile, StoredPhrase
from emma.features.attachments.reading import MAX_DOCUMENT_CHARACTERS as MAX_DOCUMENT_CHARACTERS
from emma.features.attachments.reading import FileReader
from emma.models.messages import Message
from emma.text.documents import SUFFIXES
from emma.text.documents.pictures import PICTURE_SUFFIXES

MAX_FILE_BYTES = 20 << 20  # The most that Telegram gives a bot
FETCH_ATTEMPTS = 4
DOCUMENT_SUFFIXES = (*SUFFIXES, ".json", ".log", ".xml", ".yaml", ".yml", ".toml", ".ini", ".ics")


def cannot_read(what: Phrase) -> StoredPhrase:
    return StoredPhrase.of(Phrase("Sorry, I can't read {what}. I can read text, photos and documents.", what=what))


def is_document(name: str) -> bool:
    """Returns whether Emma reads a file of this name. A phone often sends a photo as a file of no known type."""
    return name.lower().endswith(DOCUMENT_SUFFIXES + PICTURE_SUFFIXES)


async def with_files_read(channel: AnyChannel, incoming: Incoming, worker: Worker, owner: str) -> Message:
    """Fetches and reads a message's files for the turn. Raises `Invalid` or `TooLarge`, worded for the sender."""
    reader, images, attachments = FileReader(worker, owner), incoming.images, incoming.attachments
    for file in incoming.files:
        content = await fetch_file(channel, file)
        if file.image_type or file.name.lower().endswith(PICTURE_SUFFIXES):
            images += (await reader.picture(content),)
        else:
            attachments += (await reader.document(file.name, content),)
    return Message("user", incoming.text, images, attachments=attachments)


async def fetch_file(channel: AnyChannel, file: RemoteFile) -> bytes:
    for attempt in range(1, FETCH_ATTEMPTS + 1):
        try:
            return await channel.fetch(file, MAX_FILE_BYTES)
        except TooLarge:
            raise TooLarge(
                Phrase("Sorry, that file is too large for me. I can read up to {most} MB.", most=MAX_FILE_BYTES >> 20)
            ) from None
        except ChannelError as error:
            if not isinstance(error, TryAgain) or attempt == FETCH_ATTEMPTS:
                break
            await asyncio.sleep(backoff(attempt))
    raise Invalid(Phrase("Sorry, I couldn't fetch that file. Please send it again."))
