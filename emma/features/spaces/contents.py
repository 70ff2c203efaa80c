"""What a space holds, and its copy in memory.

A turn searches all of its caller's spaces. A visit to each one's file would cost more than the rest of the turn.
"""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Literal

from msgspec import Struct, json

from emma.base.levels import Level
from emma.features.reminders.schedule import Schedule
from emma.homes.space_files import FROM_A_SPACE
from emma.identity.authority import Claim
from emma.text.search.vectors import code_of

EntryKind = Literal["note", "item", "document", "passage", "reminder", "tie"]

OPERATOR = ""  # As an author
FORMER_MEMBER = "former"  # As the author of what an erased person has left behind
BYTES_AN_ENTRY = 500  # Beside its text, terms and vector


class Ringing(Struct, frozen=True, omit_defaults=True):
    """When, and to whom, an entry is announced."""

    next_at: float | None
    schedule: Schedule | None = None  # Without one it is announced once.
    zone: str = "UTC"  # Its author's
    recipient: str = ""  # One fellow member, rather than all. Nobody else sees it.
    declined: tuple[str, ...] = ()
    excused: tuple[str, ...] = ()  # From the next firing alone, having marked it done
    claim: Claim | None = None  # Of the group chat where it is said
    language: str = "en"  # Of that chat
    count: int = 0
    waits_since: float | None = None  # For the next turn in a group that cannot be written to


class Entry(Struct, frozen=True, omit_defaults=True):
    id: str
    kind: EntryKind
    text: str  # A document's is in its passages. Its own is a digest, by which an unchanged one is known.
    author: str
    at: float
    title: str = ""  # Of its list or document
    part_of: str = ""  # The key of its list, or the id of its document
    shown_as: str = ""  # Its author's name in the group chat that owns the space
    label: Level = Level.OPEN  # From the detectors. It holds for models: the space's own label holds for surfaces.
    is_steered: bool = False  # A model wrote it after reading somebody else's text.
    done_at: float | None = None
    ringing: Ringing | None = None

    @property
    def embedded(self) -> str:
        return f"{self.title}: {self.text}" if self.kind == "item" else self.text


decode_entry = json.Decoder(Entry).decode


@dataclass(frozen=True, slots=True)
class NewEntry:
    entry: Entry
    terms: bytes = b""  # Without any, no search finds it.
    vector: bytes | None = None
    whole: str | None = None


@dataclass(frozen=True, slots=True)
class Edit:
    """One commit's changes to a space."""

    added: Sequence[NewEntry] = ()
    changed: Sequence[Entry] = ()  # With the same text as before
    dropped: Sequence[Entry] = ()
    withdraws: bool = False  # What is dropped goes from its readers' conversations too.


class Contents:
    def __init__(self, space_id: str) -> None:
        self.entries: dict[str, Entry] = {}  # Oldest first
        self.lists: dict[str, dict[str, Entry]] = {}  # The items again, by their list's key
        self.ringing: dict[str, Entry] = {}
        self.settings: dict[str, str] = {}
        self.size = 0  # About how many bytes of memory it takes
        # For searching. A number is not used again, so a dropped entry's postings can stay until the next load.
        self.postings: dict[int, array[int]] = defaultdict(partial(array, "Q"))  # A number and an impact, in turn
        self.dropped: list[int] = []
        self.ids: dict[int, str] = {}
        self.vectors: dict[int, bytes] = {}
        self._codes: dict[int, bytes] = {}
        self._numbers: dict[str, int] = {}
        self._sizes: dict[str, int] = {}
        self.prefix = int(space_id[:7], 16)  # Of its numbers, so that several spaces can be searched as one
        self._last_number = self.prefix << 32

    def of_kind(self, *kinds: EntryKind) -> list[Entry]:
        return [entry for entry in self.entries.values() if entry.kind in kinds]

    def parts_of(self, entries: Iterable[Entry]) -> list[Entry]:
        """Returns the passages of any documents among some entries."""
        ids = {entry.id for entry in entries if entry.kind == "document"}
        return [entry for entry in self.of_kind("passage") if entry.part_of in ids] if ids else []

    def without_vectors(self) -> list[Entry]:
        return [self.entries[id] for number, id in self.ids.items() if number not in self.vectors]

    @cached_property
    def codes(self) -> tuple["array[int]", bytes]:
        """The numbers of the entries that have vectors, and those vectors' signs."""
        return array("Q", self._codes), b"".join(self._codes.values())

    def size_after(self, edit: Edit) -> int:
        return self.size + sum(map(size_of, edit.added)) - sum(self._sizes[entry.id] for entry in edit.dropped)

    def apply(self, edit: Edit) -> None:
        for entry in edit.dropped:
            self._drop(entry)
        for entry in edit.changed:
            self._put(entry)
        for new in edit.added:
            self.add(new)

    def add(self, new: NewEntry) -> None:
        entry = new.entry
        self._put(entry)
        self._sizes[entry.id] = size_of(new)
        self.size += self._sizes[entry.id]
        if new.terms:
            self._last_number = number = self._last_number + 1
            self.ids[number], self._numbers[entry.id] = entry.id, number
            pairs = iter(array("Q", new.terms))
            for term, impact in zip(pairs, pairs, strict=True):
                self.postings[term].extend((number, impact))
            if new.vector:
                self.put_vector(entry.id, new.vector)

    def put_vector(self, entry_id: str, vector: bytes) -> None:
        number = self._numbers[entry_id]
        self.vectors[number], self._codes[number] = vector, code_of(vector)
        vars(self).pop("codes", None)

    def _put(self, entry: Entry) -> None:
        self.entries[entry.id] = entry
        if entry.kind == "item":
            self.lists.setdefault(entry.part_of, {})[entry.id] = entry
        if entry.ringing:
            self.ringing[entry.id] = entry

    def _drop(self, entry: Entry) -> None:
        del self.entries[entry.id]
        self.size -= self._sizes.pop(entry.id)
        self.ringing.pop(entry.id, None)
        if entry.kind == "item":
            del self.lists[entry.part_of][entry.id]
            if not self.lists[entry.part_of]:
                del self.lists[entry.part_of]
        number = self._numbers.pop(entry.id, 0)
        self.dropped.append(number)
        for by_number in (self.ids, self.vectors, self._codes):
            by_number.pop(number, None)
        vars(self).pop("codes", None)


def size_of(new: NewEntry) -> int:
    return BYTES_AN_ENTRY + len(new.entry.text) + len(new.terms)


def source_name(space_id: str, entry_id: str = "") -> str:
    """Returns the name under which a home records an entry as a source. With no entry, how all of a space's start."""
    return f"{FROM_A_SPACE}{space_id}:{entry_id}"
