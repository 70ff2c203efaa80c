"""What comes in from a channel and what goes out through one: plain values, which are stored while they wait."""

import re
from collections.abc import Sequence
from typing import Self

from msgspec import Struct

from emma.base.ids import digest
from emma.base.levels import Level
from emma.base.phrases import Phrase
from emma.homes.dependencies import Dependencies
from emma.homes.sources import Sources
from emma.identity.authority import Caller, Claim
from emma.models.messages import Attachment
from emma.text.languages import plain

PREFIX_LENGTH = 16
OWN_NAMES = ("emma", "エマ", "艾瑪", "เอ็มม่า")
GREETING = r"(?:hey+|hi|hello|ok(?:ay)?|hei|hallo|kjære)\b|ねえ|ねぇ|嗨|嘿"


class Chat(Struct, frozen=True, omit_defaults=True):
    """Where a message was said, and so where its reply goes."""

    channel: str
    claim: Claim  # It lacks an account only in a group whose speaker the service did not name
    thread: str = ""  # A topic or a mail thread. Each is a conversation of its own.
    route: str = ""  # The channel's own data for the reply, such as a reply token or mail headers. Never a recipient.

    @property
    def address(self) -> str:
        """Returns whom a reply is sent to. It comes from the claim, so the binding that is checked is the one used."""
        if self.claim.group is not None:
            return self.claim.group
        assert self.claim.account
        return self.claim.account.subject

    @property
    def is_group(self) -> bool:
        return self.claim.group is not None

    @property
    def name(self) -> str:
        return f"{self.channel} {self.address} {self.thread}".rstrip()

    def key_prefix(self, handle: str) -> str:
        """Returns how the key of the message with this handle starts."""
        return digest(self.channel, self.address, handle)[:PREFIX_LENGTH]


class RemoteFile(Struct, frozen=True, omit_defaults=True):
    """A photo, document or recording that the service holds. It is fetched only once its sender is known."""

    id: str
    name: str
    image_type: str | None = None  # None for a document
    is_recording: bool = False
    is_own_voice: bool = False  # The sender spoke it, so its transcript is their own words.


class Piece(Struct, frozen=True, omit_defaults=True):
    """Marks a message as part of something that its sender sent at once, such as an album."""

    series: str
    index: int  # For their order
    next_within: float  # Seconds for which another piece is waited for
    total: int | None = None  # The most that there can be
    gap: str = "\n"  # Between its text and the next piece's


class OutgoingFile(Struct, frozen=True):
    name: str
    content: bytes


class StoredPhrase(Struct, frozen=True):
    """A phrase in a form that can wait in the inbox, until it is known who reads it."""

    template: str
    values: "dict[str, str | int | float | StoredPhrase]"

    @classmethod
    def of(cls, phrase: Phrase) -> "StoredPhrase":
        def stored(value: object) -> "str | float | StoredPhrase":
            return (
                cls.of(value) if isinstance(value, Phrase) else value if isinstance(value, int | float) else str(value)
            )

        return cls(phrase.template, {name: stored(value) for name, value in phrase.values.items()})

    @property
    def phrase(self) -> Phrase:
        values = {name: each.phrase if isinstance(each, StoredPhrase) else each for name, each in self.values.items()}
        return Phrase(self.template, **values)

    def __str__(self) -> str:
        return str(self.phrase)


def unstored(words: StoredPhrase | str) -> Phrase | str:
    return words.phrase if isinstance(words, StoredPhrase) else words


class Incoming(Struct, frozen=True, omit_defaults=True):
    """A message that has arrived, in the same shape from every channel."""

    id: str  # The same for every delivery of this message, and for no other at its address
    chat: Chat
    text: str = ""  # The sender's own words. Only these can be a command or a code.
    attachments: tuple[Attachment, ...] = ()  # Other people's words: a quote, a forward, a document
    images: tuple[str, ...] = ()  # As `data:` URLs
    files: tuple[RemoteFile, ...] = ()
    # Said to a known sender in place of a turn, when Emma cannot read the message. An earlier Emma stored text.
    answer: StoredPhrase | str | None = None
    handle: str = ""  # The service's name for the message, where its sender can take it back
    withdraws: str | None = None  # This is no message, but the taking back of the one with that handle
    piece: Piece | None = None
    language_hint: str = ""  # The language of the sender's app
    speaker: str = ""  # The name that the sender shows in a group
    is_automatic: bool = False  # Their app sent it by itself, as an away message is
    is_read_only: bool = False  # It may not have been meant for Emma, so it is answered but changes nothing.
    remark: StoredPhrase | str = ""  # Emma's own words about the message, which follow the reply

    @property
    def key(self) -> str:
        return self.chat.key_prefix(self.handle) + digest(self.id)[:16]


class Outgoing(Struct, frozen=True, omit_defaults=True):
    """A message to be sent, with what has to be checked again before it goes."""

    key: str  # Names the delivery: the outbox takes each key once. The operator sees it, so it holds no content.
    chat: Chat
    text: str  # Markdown
    principal_id: str | None  # Whom the chat's claim must still lead to. None for a note that holds nothing personal.
    level: Level = Level.OPEN  # The clearance that the chat must still have
    proposals: tuple[str, ...] = ()  # Ids, for which to show confirm buttons
    dependencies: Dependencies = Dependencies()
    files: tuple[str, ...] = ()  # Ids of files in the person's home, to attach
    intact_links: tuple[str, ...] | None = ()  # Those that a service may fetch by itself. None allows all.
    is_receipt: bool = False  # It may promise that something is gone.
    spaces: tuple[str, ...] = ()  # The ids of those that it drew on, which the chat must still have
    language: str = ""  # Of its buttons and subject. Without those it may be just the sender's hint.

    @classmethod
    def to(cls, caller: Caller, key: str, text: str, sources: Sources, route: str = "", language: str = "") -> Self:
        """Makes a message that nothing prompted, such as a reminder."""
        chat, dependencies = Chat(caller.channel, caller.claim, route=route), Dependencies.of(text, sources)
        return cls(
            key,
            chat,
            text,
            caller.principal_id,
            caller.clearance,
            dependencies=dependencies,
            intact_links=intact_links(text, sources),
            spaces=tuple(sorted(sources.spaces)),
            language=language,
        )


def place(latitude: float, longitude: float, title: str, address: str) -> Attachment:
    lines = (title, address, f"Latitude {latitude}, longitude {longitude}")
    return Attachment("location", "\n".join(filter(None, lines)))


def intact_links(text: str, sources: Sources) -> tuple[str, ...] | None:
    """Returns which of a text's links cannot carry anything out, or None if nobody could have steered its writer."""
    return tuple(sorted(sources.copied_addresses(text))) if sources.exposed else None


def calls_emma(words: str, names: Sequence[str] = ()) -> bool:
    """Whether a message in a group opens with one of Emma's names, or with a greeting and one."""
    any_name = "|".join(re.escape(plain(name)) for name in (*OWN_NAMES, *names))
    # エマージェンシー does not call エマ, any more than Emmanuel calls Emma.
    called = rf"@?(?:{any_name})(?![a-z0-9_'])(?!(?<=[ァ-ヺ])[ァ-ー])"
    return bool(re.match(rf"\s*(?:(?:{GREETING})[\s,、!]*)?{called}", plain(words[:200])))
