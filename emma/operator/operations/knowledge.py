"""Shared knowledge. What these return has passed the redactor; a proposal is shown because its author asked for it."""

from typing import Any

from emma.app.services import Services
from emma.features.knowledge import storage
from emma.features.knowledge.labels import Label
from emma.features.knowledge.publishing import Publisher, Submission
from emma.features.knowledge.tables import Allowance, Document
from emma.identity.authority import Operator
from emma.identity.tables import Principal


async def add(
    services: Services,
    operator: Operator,
    name: str,
    text: str,
    path: str | None = None,
    label: str = "public",
    file_hash: str | None = None,
    hold: bool = False,
) -> dict[str, Any]:
    """`text` comes from `read_document`. It replaces the document of the same path, or without one, of the same name.

    Returns the document with its `findings`, and `change`: added, replaced or unchanged. `hold` asks no model.
    A new text that is not published is stored as a rewrite, whose `replaces` names the document that stays in force.
    """
    submission = Submission(name, path or name, text, Label.named(label), file_hash)
    return await _curator(services, operator).add(submission, hold=hold)


async def unchanged(
    services: Services, operator: Operator, file_hashes: dict[str, str], label: str = "public"
) -> dict[str, dict[str, Any]]:
    """By path, the documents of those files that need not be read again."""
    return await _curator(services, operator).unchanged(file_hashes, Label.named(label))


async def listing(services: Services, operator: Operator) -> list[dict[str, Any]]:
    rows = await services.knowledge.database.read(lambda tx: [storage.summary(tx, row) for row in tx.find(Document)])
    return await _with_authors(services, rows)


async def review(services: Services, operator: Operator) -> list[dict[str, Any]]:
    """What waits for the operator, each with the beginning of its text."""
    return await _with_authors(services, await services.knowledge.database.read(storage.waiting))


async def show(services: Services, operator: Operator, id: str) -> dict[str, Any]:
    """One document, with its redacted `text` and its `findings`: the type, line and context of each."""
    (document,) = await _with_authors(
        services, [await services.knowledge.database.read(lambda tx: storage.full(tx, id))]
    )
    return document


async def approve(services: Services, operator: Operator, id: str) -> dict[str, Any]:
    """Publishes what is held. A proposal passes the model's stages now, and a clear verdict against it stands."""
    return await _curator(services, operator).approve(id)


async def remove(services: Services, operator: Operator, ids: list[str]) -> None:
    """All of them or none. Also how something that waits is turned down. A document's rewrite goes with it."""
    await _curator(services, operator).remove(ids)


async def allowed(services: Services, operator: Operator) -> list[str]:
    rows = await services.knowledge.database.read(lambda tx: tx.find(Allowance))
    return [row.value for row in rows]


async def allow(services: Services, operator: Operator, value: str) -> None:
    """Holds for what is added from now on: the value was never stored, so it cannot be put back."""
    await _curator(services, operator).allow(value)


async def disallow(services: Services, operator: Operator, value: str) -> int:
    """Redacts the value wherever it was let through. Returns how many documents held it."""
    return await _curator(services, operator).disallow(value)


def _curator(services: Services, operator: Operator) -> Publisher:
    return Publisher(services.knowledge, services.system, operator)


async def _with_authors(services: Services, documents: list[dict[str, Any]]) -> list[dict[str, Any]]:
    names = {row.id: row.name for row in await services.directory.read(lambda tx: tx.find(Principal))}
    return [{**document, "author": names.get(document["author"])} for document in documents]
