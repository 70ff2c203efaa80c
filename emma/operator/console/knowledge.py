"""Shared knowledge, and what waits for review."""

from typing import Any

from emma.base.errors import Invalid
from emma.identity.authority import Operator
from emma.operator.operations import knowledge
from emma.web.site import PAGE_SIZE, Feedback, Section, Visit

MOST_SHOWN = 200_000  # Characters of one document


async def page(visit: Visit[Operator]) -> dict[str, Any]:
    services, operator = visit.services, visit.who
    if visit["id"]:
        return {"document": await knowledge.show(services, operator, visit["id"]), "most_shown": MOST_SHOWN}
    waiting, query = await knowledge.review(services, operator), visit["q"].strip().casefold()
    unsettled = {document["id"] for document in waiting}
    settled = [
        document
        for document in reversed(await knowledge.listing(services, operator))
        if document["id"] not in unsettled and query in document["source"].casefold()
    ]
    return {"document": None, "waiting": waiting, "documents": settled[visit.offset :][: PAGE_SIZE + 1]}


async def add(visit: Visit[Operator]) -> Feedback:
    name, text = visit["name"].strip(), visit["text"].strip()
    if not (name and text):
        raise Invalid("Give the document a name and some text.")
    return _outcome(await knowledge.add(visit.services, visit.who, name, text))


async def approve(visit: Visit[Operator]) -> Feedback:
    return _outcome(await knowledge.approve(visit.services, visit.who, visit["id"]))


async def remove(visit: Visit[Operator]) -> Feedback:
    await knowledge.remove(visit.services, visit.who, [visit["id"]])
    return Feedback("Removed.", to="knowledge")


def _outcome(document: dict[str, Any]) -> Feedback:
    if document["status"] == "published":
        return Feedback("Published. Emma can now use it for everyone.", to="knowledge")
    return Feedback(f"It is {document['status']}: {document['reason']}", to=f"knowledge?id={document['id']}")


section = Section("knowledge", "Knowledge", page, add=add, approve=approve, remove=remove)
