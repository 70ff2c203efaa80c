"""What a Telegram message shows besides its sender: text, files, places, contacts and polls."""

from typing import Any

from msgspec import Struct

from emma.base.phrases import Phrase
from emma.channels.files import is_document
from emma.channels.messages import RemoteFile, place
from emma.models.messages import Attachment
from emma.models.transcription.audio import is_audio

IMAGE_TYPES = ("image/jpeg", "image/png", "image/webp", "image/gif")
UNREADABLE = {
    "sticker": Phrase("stickers"),
    "animation": Phrase("animations"),
    "video": Phrase("videos"),
    "video_note": Phrase("videos"),
    "dice": Phrase("dice"),
    "game": Phrase("games"),
    "story": Phrase("stories"),
    "paid_media": Phrase("paid media"),
    "rich_message": Phrase("rich messages"),
}


class TelegramDocument(Struct):
    file_id: str
    file_name: str = "document"
    mime_type: str = ""


class TelegramEntity(Struct):
    offset: int  # In UTF-16 units, as the length is
    length: int
    url: str = ""


class Location(Struct):
    latitude: float
    longitude: float


class Venue(Struct):
    location: Location
    title: str = ""
    address: str = ""


class Contact(Struct):
    phone_number: str
    first_name: str = ""
    last_name: str = ""
    vcard: str = ""


class ListItem(Struct):
    text: str
    completion_date: int = 0


class Poll(Struct):
    question: str
    options: list[ListItem]


class Checklist(Struct):
    title: str
    tasks: list[ListItem]


class Shown(Struct, kw_only=True):
    """The fields that a message shares with one in another chat that is replied to."""

    text: str = ""
    entities: list[TelegramEntity] = []
    caption: str = ""
    caption_entities: list[TelegramEntity] = []
    photo: list[TelegramDocument] = []
    document: TelegramDocument | None = None
    voice: TelegramDocument | None = None
    audio: TelegramDocument | None = None
    location: Location | None = None
    venue: Venue | None = None
    contact: Contact | None = None
    poll: Poll | None = None
    checklist: Checklist | None = None
    # Of the rest, only their presence matters.
    sticker: Any = None
    animation: Any = None
    video: Any = None
    video_note: Any = None
    dice: Any = None
    game: Any = None
    story: Any = None
    paid_media: Any = None
    rich_message: Any = None

    @property
    def words(self) -> str:
        """Its text or caption, with the address after each link that hides one."""
        units, pieces, done = (self.text or self.caption).encode("utf-16-le"), [], 0
        links = ((2 * (link.offset + link.length), link.url) for link in self.entities or self.caption_entities)
        for end, url in sorted(link for link in links if link[1]):
            pieces += [units[done:end].decode("utf-16-le", "replace"), f" ({url})"]
            done = end
        return "".join([*pieces, units[done:].decode("utf-16-le", "replace")])

    @property
    def unreadable(self) -> Phrase | None:
        """What it holds that Emma cannot read, as the sender is told."""
        kind = next((what for name, what in UNREADABLE.items() if getattr(self, name) is not None), None)
        return kind or (Phrase("that kind of file") if self.document and not self.files(is_own=False) else None)

    def files(self, *, is_own: bool) -> tuple[RemoteFile, ...]:
        """Returns what there is to fetch. Only a voice note is recorded on the spot: an audio file is anyone's."""
        if self.photo:
            return (RemoteFile(self.photo[-1].file_id, "photo", "image/jpeg"),)  # Sizes come smallest first.
        if self.voice:
            return (RemoteFile(self.voice.file_id, "voice note.ogg", is_recording=True, is_own_voice=is_own),)
        if not (file := self.audio or self.document):
            return ()
        if self.audio or is_audio(file.file_name, file.mime_type):
            return (RemoteFile(file.file_id, file.file_name, is_recording=True),)
        if file.mime_type in IMAGE_TYPES:
            return (RemoteFile(file.file_id, file.file_name, file.mime_type),)
        if file.mime_type.startswith("text/") or is_document(file.file_name):
            return (RemoteFile(file.file_id, file.file_name),)
        return ()

    @property
    def cards(self) -> tuple[Attachment, ...]:
        """Its place, contact, poll or checklist, as text."""
        if venue := self.venue or (self.location and Venue(self.location)):
            return (place(venue.location.latitude, venue.location.longitude, venue.title, venue.address),)
        if contact := self.contact:
            name = f"{contact.first_name} {contact.last_name}".strip()
            return (Attachment("contact", f"{name}\n{contact.phone_number}\n{contact.vcard}".strip()),)
        if self.poll:
            return (_listed("poll", self.poll.question, self.poll.options),)
        return (_listed("checklist", self.checklist.title, self.checklist.tasks),) if self.checklist else ()


def _listed(kind: str, title: str, items: list[ListItem]) -> Attachment:
    lines = (f"- {item.text}{' (done)' if item.completion_date else ''}" for item in items)
    return Attachment(kind, "\n".join([title, *lines]))
