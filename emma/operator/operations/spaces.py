"""Spaces. Nothing here returns what members wrote: only who they are, sizes, and the operator's own documents."""

import re
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from emma.base.audit import log as audit
from emma.base.db import Transaction
from emma.base.errors import Conflict, Invalid, NotFound, StorageError
from emma.base.ids import new_id
from emma.base.levels import Level
from emma.features.spaces import notes, roster
from emma.features.spaces.contents import OPERATOR, Entry
from emma.features.spaces.door import Space, Spaces
from emma.features.spaces.tables import EVERYONE, SpaceMember, SpaceRole, SpaceTie, StoredEntry, StoredSpace
from emma.identity import people
from emma.identity.authority import Operator


@dataclass(frozen=True)
class SpaceOperations:
    """Makes spaces, says who is in them, and gives them documents. A space goes by its name or its id."""

    spaces: Spaces

    async def add(
        self,
        operator: Operator,
        name: str,
        members: list[str],
        label: str = "open",
        follows: str | None = None,
        read_only: bool = False,
    ) -> str:
        """Makes a space and returns its id. The first member owns it. `follows` is a role, or `everyone`."""
        name, space_id, role = roster.checked_name(name), new_id(), _role(read_only)
        columns = {"label": Level.of_clearance(label), "follows": _followed(follows), "followers_role": role}

        def admit(tx: Transaction) -> None:
            if _called(tx, name):
                raise Conflict(f"A space is already called {name!r}.")
            ids = list(dict.fromkeys(people.named(tx, member).id for member in members))
            for at, principal_id in enumerate(ids):
                roster.put_member(tx, space_id, principal_id, role if at else SpaceRole.OWNER)
            audit.record(tx, operator.name, "spaces.add", space=space_id, principals=ids, follows=follows, label=label)

        await self.spaces.upkeep.create(space_id, admit, name=name, **columns)
        return space_id

    async def join(self, operator: Operator, name: str, members: list[str], role: str | None = None) -> None:
        """Adds all of these people or none. Those who are in it already change only if a `role` is given."""
        if role not in (None, *SpaceRole):
            raise Invalid(f"A role in a space is one of {', '.join(SpaceRole)}.")

        def join(tx: Transaction, space_id: str) -> None:
            for person in (people.named(tx, member) for member in members):
                if role or not tx.get(SpaceMember, space_id=space_id, principal_id=person.id):
                    roster.put_member(tx, space_id, person.id, SpaceRole(role or SpaceRole.MEMBER))
                    audit.record(tx, operator.name, "spaces.join", space=space_id, principal=person.id, role=role)

        await self._rearrange(name, join)

    async def leave(self, operator: Operator, name: str, members: list[str]) -> None:
        def leave(tx: Transaction, space_id: str) -> None:
            for person in (people.named(tx, member) for member in dict.fromkeys(members)):
                was_in = tx.delete(SpaceMember, space_id=space_id, principal_id=person.id)
                if any(seat.id == space_id for seat in roster.seats_of(tx, person.id)):
                    raise Conflict(f"{person.name} is in it by their role. Change that, or `emma spaces set --follow`.")
                if not was_in:
                    raise NotFound(f"{person.name} is not in that space.")
                audit.record(tx, operator.name, "spaces.leave", space=space_id, principal=person.id)

        await self._rearrange(name, leave)

    async def change(
        self,
        operator: Operator,
        name: str,
        label: str | None = None,
        follows: str | None = None,
        read_only: bool = False,
    ) -> None:
        """Sets a space's label, or whom it follows: a role, `everyone` or `nobody`."""
        columns: dict[str, Any] = {"label": Level.of_clearance(label)} if label else {}
        columns |= {"follows": _followed(follows), "followers_role": _role(read_only)} if follows else {}
        if not columns:
            raise Invalid("Give a label, or whom the space is to follow.")

        def change(tx: Transaction, space_id: str) -> None:
            if tx.find(StoredSpace, id=space_id)[0].made_by:
                raise Conflict("A person made that space, so its owners decide on its label and its members.")
            tx.update(StoredSpace, {"id": space_id}, **columns)
            audit.record(tx, operator.name, "spaces.set", space=space_id, label=label, follows=follows)

        await self._rearrange(name, change)

    async def erase(self, operator: Operator, name: str) -> None:
        def erase(tx: Transaction, space_id: str) -> None:
            roster.close(tx, space_id)
            audit.record(tx, operator.name, "spaces.erase", space=space_id)

        await self._rearrange(name, erase, even_a_chats=True)

    async def listing(self, operator: Operator) -> list[dict[str, Any]]:
        """Lists every space with its members and sizes. A group chat's own has no name."""

        def read(tx: Transaction) -> list[dict[str, Any]]:
            return [
                {
                    "id": row.id,
                    "name": row.name,
                    "label": str(Level(row.label)),
                    "follows": "everyone" if row.follows == EVERYONE else row.follows,
                    "made_by_operator": not row.made_by,
                    "members": [{"name": each.name, "role": each.role} for each in roster.fellows(tx, row.id)],
                    "groups": len(tx.find(SpaceTie, space_id=row.id)),
                }
                for row in tx.find(StoredSpace, is_closed=False)
            ]

        return [row | await self._sizes(row["id"]) for row in await self.spaces.directory.read(read)]

    async def add_document(
        self, operator: Operator, space: str, name: str, text: str, path: str | None = None
    ) -> dict[str, Any]:
        """Keeps a document as it is written, in place of the one of the same path or, with none, the same name."""
        opened = await self._open(operator, space)
        await self._audit(operator, "add", opened)
        document, change = await notes.keep_document(opened, name, text, path or "")
        sensitive = sum(part.label == Level.SENSITIVE for part in (await opened.contents()).parts_of([document]))
        return _listed(document) | {"change": change, "sensitive_passages": sensitive}

    async def ids_at(self, operator: Operator, space: str, paths: list[str]) -> list[str]:
        """Returns the ids of the documents that were added from these paths."""
        opened = await self._open(operator, space)
        return list({notes.document_id(opened, path) for path in paths} & (await opened.contents()).entries.keys())

    async def documents(self, operator: Operator, space: str) -> list[dict[str, Any]]:
        return list(map(_listed, await _own_documents(await self._open(operator, space))))

    async def document_text(self, operator: Operator, space: str, id: str) -> str:
        opened = await self._open(operator, space)
        await _require_own(opened, [id])
        return (await self.spaces.store.read(opened.id, lambda tx: tx.find(StoredEntry, id=id)))[0].whole or ""

    async def remove_documents(self, operator: Operator, space: str, ids: list[str]) -> None:
        opened = await self._open(operator, space)
        await _require_own(opened, ids)
        await self._audit(operator, "remove", opened, documents=ids)
        for document_id in dict.fromkeys(ids):
            await notes.remove(opened, document_id)

    async def _sizes(self, space_id: str) -> dict[str, Any]:
        count = "SELECT json_extract(body, '$.kind'), count(*) FROM entries GROUP BY 1"
        kinds, size = Counter[str](), None  # No size means that its file is missing or damaged.
        with suppress(StorageError):
            kinds.update(dict(await self.spaces.store.read(space_id, lambda tx: list(map(tuple, tx.rows(count))))))
            size = sum(path.stat().st_size for path in self.spaces.store.files.path(space_id).parent.glob("*.db*"))
        return {f"{kind}s": kinds[kind] for kind in ("note", "item", "document", "reminder")} | {"bytes": size}

    async def _open(self, operator: Operator, name: str) -> Space:
        return self.spaces.for_operator(operator, await self.spaces.directory.read(lambda tx: _named(tx, name)))

    async def _rearrange(
        self, name: str, work: Callable[[Transaction, str], None], *, even_a_chats: bool = False
    ) -> None:
        space = await self.spaces.directory.read(lambda tx: _named(tx, name, even_a_chats=even_a_chats))
        await self.spaces.upkeep.rearrange(space.id, lambda tx: work(tx, space.id))

    async def _audit(self, operator: Operator, verb: str, space: Space, **details: Any) -> None:
        await self.spaces.directory.note(
            lambda tx: audit.record(tx, operator.name, f"knowledge.{verb}", space=space.id, **details)
        )


def _called(tx: Transaction, name: str) -> list[StoredSpace]:
    spaces = tx.find(StoredSpace, is_closed=False)
    return [row for row in spaces if row.id == name or (row.name and people.folded(row.name) == people.folded(name))]


def _named(tx: Transaction, name: str, *, even_a_chats: bool = False) -> StoredSpace:
    """Never guesses between namesakes: anyone can make a space called "managers"."""
    found = [row for row in _called(tx, name) if row.name or even_a_chats]
    if len(found) > 1:
        ids = ", ".join(row.id + " (yours)" * (not row.made_by) for row in found)
        raise Conflict(f"Several spaces are called {name!r}. Give one of their ids: {ids}.")
    if not found:
        raise NotFound(f"No space is called {name!r}. `emma spaces list` shows them.")
    return found[0]


def _followed(follows: str | None) -> str | None:
    if follows and not re.fullmatch(r"[a-z][a-z0-9-]{0,31}", follows):
        raise Invalid("A space follows a role, such as adult or finance, or `everyone`.")
    return {"everyone": EVERYONE, "nobody": None}.get(follows or "nobody", follows)


def _role(read_only: bool) -> SpaceRole:
    return SpaceRole.READER if read_only else SpaceRole.MEMBER


async def _own_documents(space: Space) -> list[Entry]:
    return [entry for entry in (await space.contents()).of_kind("document") if entry.author == OPERATOR]


async def _require_own(space: Space, ids: list[str]) -> None:
    if unknown := set(ids) - {entry.id for entry in await _own_documents(space)}:
        raise NotFound(f"You added no document with the id {min(unknown)!r} there.")


def _listed(document: Entry) -> dict[str, Any]:
    return {"id": document.id, "source": document.title, "added_at": document.at}
