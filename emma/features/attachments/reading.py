"""Reads a message's pictures and files, in the same way for every surface."""

import binascii
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import chain

import msgspec

from emma.base.errors import EmmaError, Invalid, TooLarge
from emma.base.phrases import Phrase
from emma.base.worker import JobFailed, Limits, Worker
from emma.features.turns import Turn
from emma.models.messages import UNREAD_IMAGE, Attachment, Message
from emma.text.documents import SUFFIXES, pictures, read_file

MAX_DOCUMENT_CHARACTERS = 250_000
MAX_FILES = 500  # In one request, with its history
MAX_FETCHED_BYTES = 20_000_000
MOST_SCANS = 4  # Pages of one file. Each takes a tenth of a small context.
PICTURE_LIMITS = Limits(megabytes=1000)


class UnreadFile(Attachment, frozen=True):
    """A document as a client sent it. It has no text until `FileReader.with_documents` has read it."""

    data: str = ""  # Base64, or a `data:` URL


class PartlyReadFile(Attachment, frozen=True):
    """A document with more to it than its text. `emma.features.attachments.scans` makes a plain attachment of it."""

    scans: tuple[str, ...] = ()  # Pages, as `data:` URLs
    unread: str | Phrase = ""  # A sentence on what was passed over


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
            raise _unreadable_picture(error) from None

    async def document(self, name: str, content: bytes) -> Attachment:
        read_as, limits = (
            name if name.lower().endswith(SUFFIXES) else "plain.txt",
            (MAX_DOCUMENT_CHARACTERS, MOST_SCANS),
        )
        try:
            reading = await self.worker.run(read_file, read_as, content, *limits, owner=self.owner)
        except (Invalid, JobFailed) as error:
            raise Invalid(
                Phrase("Sorry, I can't read that file. {cause}", cause=error.phrase), code="invalid_file"
            ) from None
        if not (reading.scans or reading.unread):
            return Attachment(name, reading.text)
        scans = tuple([await self.picture(scan) for scan in reading.scans.values()])
        return PartlyReadFile(name, reading.text, scans, reading.passed_over or "")

    async def with_documents(self, turn: Turn) -> Turn:
        """Reads a client's files. It comes first, since their text decides which model may answer."""
        has_any = any(type(item) is UnreadFile for message in sent_in(turn) for item in message.attachments)
        return await with_files_changed(turn, self._with_documents) if has_any else turn

    async def with_pictures(self, turn: Turn) -> Turn:
        """Returns a turn with its pictures prepared, so that none is stored with its location either."""
        return (
            await with_files_changed(turn, self.prepared) if any(message.images for message in sent_in(turn)) else turn
        )

    async def prepared(self, message: Message, is_new: bool) -> Message:
        images, unreadable = [], list[Attachment]()
        for url in message.images:
            if url == UNREAD_IMAGE:
                raise TooLarge(Phrase("These pictures are too large for one message. Send fewer at a time."))
            with _named_if_old(is_new, unreadable):
                images.append(await self.picture(_decoded(url) if url.startswith("data:") else await _fetched(url)))
        return msgspec.structs.replace(message, images=tuple(images), attachments=(*message.attachments, *unreadable))

    async def _with_documents(self, message: Message, is_new: bool) -> Message:
        images, attachments = list(message.images), list[Attachment]()
        for file in message.attachments:
            if not isinstance(file, UnreadFile):
                attachments.append(file)
            elif file.data.startswith("data:image/") or file.name.lower().endswith(pictures.PICTURE_SUFFIXES):
                images.append(file.data if file.data.startswith("data:") else f"data:;base64,{file.data}")
            else:
                with _named_if_old(is_new, attachments):
                    attachments.append(await self.document(file.name, _decoded(file.data)))
        return msgspec.structs.replace(message, images=tuple(images), attachments=tuple(attachments))


async def with_files_changed(turn: Turn, change: Callable[[Message, bool], Awaitable[Message]]) -> Turn:
    """Applies a change to each message that has files. Its second argument says whether the message is new."""
    if sum(len(message.images) + len(message.attachments) for message in sent_in(turn)) > MAX_FILES:
        raise TooLarge(Phrase("A request can hold at most {most} pictures and files.", most=MAX_FILES))

    async def changed(messages: Sequence[Message], is_new: bool) -> list[Message]:
        return [await change(m, is_new) if m.images or m.attachments else m for m in messages]

    return replace(
        turn, said=await changed(turn.said, True), history=turn.history and await changed(turn.history, False)
    )


def sent_in(turn: Turn) -> Iterable[Message]:
    return chain(turn.history or (), turn.said)


@contextmanager
def _named_if_old(is_new: bool, attachments: list[Attachment]) -> Iterator[None]:
    """Names an earlier message's unreadable file to the model, since a refusal would end the conversation."""
    try:
        yield
    except Invalid as error:
        if is_new:
            raise
        attachments.append(Attachment("unreadable file", error.message))


async def _fetched(url: str) -> bytes:
    """Fetches a picture as a page is fetched. A model server would go to any address, on the private network too."""
    from emma.features.web.fetching import FetchFailed, fetch, require_success, web_address

    try:
        require_success(answer := await fetch(web_address(url), most_bytes=MAX_FETCHED_BYTES))
    except FetchFailed as error:
        raise _unreadable_picture(error) from None
    return answer.body


def _unreadable_picture(error: EmmaError) -> Invalid:
    return Invalid(Phrase("Sorry, I can't read that picture. {cause}", cause=error.phrase), code="invalid_image")


def _decoded(data: str) -> bytes:
    try:
        return binascii.a2b_base64(data[data.find(",") + 1 :] + "==")
    except ValueError:
        raise Invalid(
            Phrase("Sorry, I can't read that file. {cause}", cause=Phrase("Its data is not base64.")),
            code="invalid_file",
        ) from None
