"""Shared knowledge. What these return has passed the redactor; a proposal is shown because its author asked for it."""

from dataclasses import dataclass
from typing import Any

from emma.base.db import Database
from emma.base.ids import digest
from emma.features.knowledge import storage
from emma.features.knowledge.labels import Label
from emma.features.knowledge.library import Knowledge
from emma.features.knowledge.publishing import Publisher, Submission
from emma.features.knowledge.tables import Allowance, Document
from emma.identity.authority import Operator
from emma.identity.directory import Directory
from emma.identity.tables import Principal


@dataclass(frozen=True)
class KnowledgeOperations:
    """Adds, reviews and removes shared documents."""

    system: Database
    directory: Directory
    knowledge: Knowledge

    async def add(
        self,
        operator: Operator,
        name: str,
        text: str,
        path: str | None = None,
        label: str = "public",
        file_hash: str | None = None,
        hold: bool = False,
    ) -> dict[str, Any]:
        """Adds a text from `read_document`, in place of the document of the same path or, with none, the same name.

        Returns the document with its `findings`, and `change`: added, replaced or unchanged. `hold` asks no model.
        A new text that is not published is stored as a rewrite, whose `replaces` names the document still in force.
        """
        submission = Submission(name, path or name, text, Label.named(label), file_hash)
        (document,) = await self._publisher(operator).add([submission], hold=hold)
        return document

    async def add_some(
        self, operator: Operator, files: list[dict[str, str]], label: str, hold: bool, is_last: bool
    ) -> list[dict[str, Any]]:
        """Does as `add` for the first of several files, and for as many more as take little time."""
        submissions = [Submission(**file, label=Label.named(label)) for file in files]
        return await self._publisher(operator).add(submissions, hold=hold, is_last=is_last)

    async def unchanged(
        self, operator: Operator, file_hashes: dict[str, str], label: str = "public"
    ) -> dict[str, dict[str, Any]]:
        """Returns, by path, the documents of those files that need not be read again."""
        return await self._publisher(operator).unchanged(file_hashes, Label.named(label))

    async def ids_at(self, operator: Operator, paths: list[str]) -> list[str]:
        """Returns the ids of the documents that were added from these paths."""
        origins = set(map(digest, paths))
        return [
            row.id for row in await self.knowledge.database.read(lambda tx: tx.find(Document)) if row.origin in origins
        ]

    async def listing(self, operator: Operator) -> list[dict[str, Any]]:
        rows = await self.knowledge.database.read(lambda tx: [storage.summary(tx, row) for row in tx.find(Document)])
        return await self._with_authors(rows)

    async def review(self, operator: Operator) -> list[dict[str, Any]]:
        """Lists what waits for the operator, each with the beginning of its text."""
        return await self._with_authors(await self.knowledge.database.read(storage.waiting))

    async def show(self, operator: Operator, id: str) -> dict[str, Any]:
        """Returns one document, with its redacted `text` and its `findings`: the type, line and context of each."""
        (document,) = await self._with_authors([await self.knowledge.database.read(lambda tx: storage.full(tx, id))])
        return document

    async def approve(self, operator: Operator, id: str) -> dict[str, Any]:
        """Publishes what is held. A proposal passes the model's stages now, and a clear verdict against it stands.

        `caveat` says so if they could not run.
        """
        return await self._publisher(operator).approve(id)

    async def remove(self, operator: Operator, ids: list[str]) -> None:
        """Removes all of these documents or none, each with its rewrite. It also turns down what waits."""
        await self._publisher(operator).remove(ids)

    async def allowed(self, operator: Operator) -> list[str]:
        rows = await self.knowledge.database.read(lambda tx: tx.find(Allowance))
        return [row.value for row in rows]

    async def allow(self, operator: Operator, value: str) -> int:
        """Lets a value through from now on. Returns in how many documents it has been put back."""
        return await self._publisher(operator).allow(value)

    async def disallow(self, operator: Operator, value: str) -> int:
        """Redacts the value wherever it was let through. Returns how many documents held it."""
        return await self._publisher(operator).disallow(value)

    def _publisher(self, operator: Operator) -> Publisher:
        return Publisher(self.knowledge, self.system, operator)

    async def _with_authors(self, documents: list[dict[str, Any]]) -> list[dict[str, Any]]:
        names = {row.id: row.name for row in await self.directory.read(lambda tx: tx.find(Principal))}
        return [{**document, "author": names.get(document["author"])} for document in documents]
