"""A space's notes and documents, kept as they were written."""

import time
from collections.abc import Sequence
from functools import partial

from msgspec.structs import replace

from emma.base.errors import Invalid, NotFound, Refused
from emma.base.ids import digest
from emma.base.levels import Level
from emma.base.phrases import Phrase
from emma.features.knowledge.passages import passages_of
from emma.features.spaces.contents import OPERATOR, Contents, Edit, Entry, NewEntry, Ringing
from emma.features.spaces.door import Space
from emma.features.spaces.tables import SpaceRole
from emma.features.topics import id_numbered
from emma.text.scanner import Scanner
from emma.text.scanner.jobs import LIGHT
from emma.text.scanner.spans import IDENTIFIERS
from emma.text.search.index import analyse

LONGEST_NOTE = 4000
LONGEST_DOCUMENT = 5_000_000
LONGEST_TITLE = 200


def checked_text(text: str, most: int) -> str:
    text = text.strip().encode(errors="replace").decode()
    if not 0 < len(text) <= most:
        raise Invalid(Phrase("Say what to keep, in at most {most:,} characters.", most=most), param="text")
    return text


async def prepared(space: Space, entries: Sequence[Entry]) -> list[NewEntry]:
    """Returns entries with their labels, and with the terms that they are found by."""
    heavy = sum(len(entry.text) for entry in entries) > LIGHT
    return await space.jobs.run(_prepared, space.jobs.scanner, space.name, entries, heavy=heavy)


async def keep_note(space: Space, id: str, text: str, *, tells: bool = False, is_steered: bool = False) -> Entry:
    """Keeps a note, and if it `tells`, sends it to the other members. An id that is taken is left as it is."""
    ringing = Ringing(time.time()) if tells and space.name else None
    note = space.new_entry(id, "note", checked_text(text, LONGEST_NOTE), ringing=ringing, is_steered=is_steered)
    (new,) = await prepared(space, [note])
    await space.change(lambda contents: Edit([] if id in contents.entries else [new]), follows_up=bool(ringing))
    return new.entry


def document_id(space: Space, origin: str) -> str:
    return digest(space.id, space.author, origin)[:12]


async def keep_document(space: Space, name: str, text: str, origin: str = "") -> tuple[Entry, str]:
    """Keeps a document in place of its author's of the same origin or name. Says added, replaced or unchanged."""
    name, text = checked_text(name, LONGEST_TITLE), checked_text(text, LONGEST_DOCUMENT)
    id = document_id(space, origin or name)
    document = space.new_entry(id, "document", digest(name, text), title=name)
    await space.require(SpaceRole.MEMBER)
    if (old := (await space.contents()).entries.get(id)) and old.text == document.text:
        return old, "unchanged"
    passages = await space.jobs.run(_passages, space.jobs.scanner, space.name, document, text, heavy=len(text) > LIGHT)

    def replacing(contents: Contents) -> Edit:
        earlier = [contents.entries[id]] if id in contents.entries else []
        return Edit([NewEntry(document, whole=text), *passages], dropped=[*earlier, *contents.parts_of(earlier)])

    return document, "replaced" if (await space.change(replacing)).dropped else "added"


def may_remove(space: Space, entry: Entry) -> bool:
    """Anyone may remove their own, an owner any member's, and anyone in a group chat any of that chat's."""
    is_owners = space.seat.role == SpaceRole.OWNER and entry.author != OPERATOR and space.author != OPERATOR
    return entry.author == space.author or is_owners or not space.name


async def remove(space: Space, number_or_id: str) -> Entry:
    """Removes a note or a document, with what Emma has repeated of it."""

    def without(contents: Contents) -> Edit:
        kept = {entry.id: entry for entry in contents.of_kind("note", "document")}
        entry = kept.get(number_or_id) or kept.get(
            id_numbered(number_or_id.strip("#`"), kept, f"/spaces {space.title}")
        )
        if entry is None:
            raise NotFound(Phrase("{space} has no note or document with that number.", space=space.title))
        if not may_remove(space, entry):
            raise Refused(Phrase("Someone else wrote that, so you cannot remove it."))
        return Edit(dropped=[entry, *contents.parts_of([entry])], withdraws=True)

    return (await space.change(without, follows_up=True, as_reader=True)).dropped[0]


def _prepared(scanner: Scanner, space_name: str, entries: Sequence[Entry]) -> list[NewEntry]:
    return list(map(partial(_with_terms, scanner, space_name), entries))


def _with_terms(scanner: Scanner, space_name: str, entry: Entry) -> NewEntry:
    # A secret reaches a model only as a placeholder, so it calls for no label.
    labelled = replace(entry, label=Level.SENSITIVE) if scanner.scan(entry.text, IDENTIFIERS) else entry
    return NewEntry(labelled, analyse((entry.text, f"{entry.title} {space_name}", False)))


def _passages(scanner: Scanner, space_name: str, document: Entry, text: str) -> list[NewEntry]:
    passages = (
        replace(document, id=f"{document.id}{digest(passage)[:12]}", kind="passage", text=passage, part_of=document.id)
        for passage in dict.fromkeys(passages_of(text))
    )
    return _prepared(scanner, space_name, list(passages))
