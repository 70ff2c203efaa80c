"""Reads a message's pictures and files, in the same way for every surface."""

import binascii
from collections.abc import Sequence
from dataclasses import dataclass, replace

import msgspec

from emma.base.errors import Invalid, TooLarge
from emma.base.worker import JobFailed, Limits, Worker
from emma.features.turns import Turn
from emma.models.messages import UNREAD_IMAGE, Attachment, Message
from emma.text.documents import SUFFIXES, pictures, read_document

MAX_DOCUMENT_CHARACTERS = 250_000
MAX_FILES = 500  # In one request, with its history
PICTURE_LIMITS = Limits(megabytes=1000)


class UnreadFile(Attachment, frozen=True):
    """A document as a client sent it. It has no text until its turn has been admitted."""

    data: str = ""  # Base64, or a `data:` URL


@dataclass(frozen=True, slots=True)
class FileReader:
    """Its errors are worded for the sender."""

    worker: Worker
    owner: str

    async def picture(self, content: bytes) -> str:
        """Returns the `data:` URL that a model may be shown."""
        try:
            return pictures.if_ready(content) or await self.worker.run(
                pictures.prepared, content, owner=self.owner, limits=PICTURE_LIMITS
            )
        except (Invalid, JobFailed) as error:
            raise Invalid(f"Sorry, I can't read that picture. {error.message}", code="invalid_image") from None

    async def document(self, name: str, content: bytes) -> Attachment:
        read_as = name if name.lower().endswith(SUFFIXES) else "plain.txt"
        try:
            text = await self.worker.run(read_document, read_as, content, MAX_DOCUMENT_CHARACTERS, owner=self.owner)
        except (Invalid, JobFailed) as error:
            raise Invalid(f"Sorry, I can't read that file. {error.message}", code="invalid_file") from None
        return Attachment(name, text)

    async def turn(self, turn: Turn) -> Turn:
        """Returns a turn with its files read, so that no picture is stored with its location either."""
        if not (count := sum(len(m.images) + len(m.attachments) for m in (*turn.said, *(turn.history or ())))):
            return turn
        if count > MAX_FILES:
            raise TooLarge(f"A request can hold at most {MAX_FILES} pictures and files.")
        said = [await self._message(message, is_new=True) for message in turn.said]
        return replace(turn, said=said, history=turn.history and await self.earlier(turn.history))

    async def earlier(self, messages: Sequence[Message]) -> list[Message]:
        """Reads the files of earlier messages. One that is unreadable is named, or it would end the conversation."""
        return [await self._message(m, is_new=False) if m.images or m.attachments else m for m in messages]

    async def _message(self, message: Message, *, is_new: bool) -> Message:
        images, attachments = [], []
        for file in (*message.attachments, *message.images):
            if file == UNREAD_IMAGE:
                raise TooLarge("These pictures are too large for one message. Send fewer at a time.")
            try:
                if isinstance(file, str):  # A link is the model server's to fetch.
                    images.append(await self.picture(_decoded(file)) if file.startswith("data:") else file)
                elif not isinstance(file, UnreadFile):
                    attachments.append(file)
                elif file.name.lower().endswith(pictures.PICTURE_SUFFIXES) or file.data.startswith("data:image/"):
                    images.append(await self.picture(_decoded(file.data)))
                else:
                    attachments.append(await self.document(file.name, _decoded(file.data)))
            except Invalid as error:
                if is_new:
                    raise
                attachments.append(Attachment("unreadable file", error.message))
        return msgspec.structs.replace(message, images=tuple(images), attachments=tuple(attachments))


def _decoded(data: str) -> bytes:
    try:
        return binascii.a2b_base64(data[data.find(",") + 1 :] + "==")
    except ValueError:
        raise Invalid("Sorry, I can't read that file. Its data is not base64.", code="invalid_file") from None
