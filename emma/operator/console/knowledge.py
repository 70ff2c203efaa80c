"""Shared knowledge, and what waits for review."""

from dataclasses import dataclass
from typing import Any

from emma.base.errors import Invalid
from emma.features.knowledge.findings import mark_of
from emma.identity.authority import Operator
from emma.operator.operations.knowledge import KnowledgeOperations
from emma.web.site import Feedback, Section, Visit

MOST_SHOWN = 200_000  # Characters of one document


@dataclass(frozen=True)
class KnowledgePage:
    knowledge: KnowledgeOperations

    def section(self) -> Section[Operator]:
        return Section(
            "knowledge", "Knowledge", self.page, add=self.add, approve=self.approve, remove=self.remove, keep=self.keep
        )

    async def page(self, visit: Visit[Operator]) -> dict[str, Any]:
        operator = visit.who
        if visit["id"]:
            return {"document": await self.knowledge.show(operator, visit["id"]), "most_shown": MOST_SHOWN}
        waiting, query = await self.knowledge.review(operator), visit["q"].strip().casefold()
        unsettled = {document["id"] for document in waiting}
        settled = [
            document
            for document in reversed(await self.knowledge.listing(operator))
            if document["id"] not in unsettled and query in document["source"].casefold()
        ]
        return {"document": None, "waiting": waiting, "documents": visit.paging.cut(settled)}

    async def add(self, visit: Visit[Operator]) -> Feedback:
        name, text = visit["name"].strip(), visit["text"].strip()
        if not (name and text):
            raise Invalid("Give the document a name and some text.")
        return _outcome(await self.knowledge.add(visit.who, name, text))

    async def approve(self, visit: Visit[Operator]) -> Feedback:
        return _outcome(await self.knowledge.approve(visit.who, visit["id"]))

    async def keep(self, visit: Visit[Operator]) -> Feedback:
        value, findings = visit["value"].strip(), (await self.knowledge.show(visit.who, visit["id"]))["findings"]
        if all(finding.get("mark") != mark_of(value) for finding in findings):
            raise Invalid("That is not what was taken out here. Type it as the document had it.")
        restored = await self.knowledge.allow(visit.who, value)
        return Feedback(f"Kept. Documents in which it is back: {restored}.")

    async def remove(self, visit: Visit[Operator]) -> Feedback:
        await self.knowledge.remove(visit.who, [visit["id"]])
        return Feedback("Removed.", to="knowledge")


def _outcome(document: dict[str, Any]) -> Feedback:
    if document["status"] == "published":
        caveat = "" if document["checked_by"] else document.get("caveat") or document["reason"]
        return Feedback(f"Published. Emma can now use it for everyone. {caveat}".strip(), to="knowledge")
    why = f"Not published. It is {document['status']}: {document['reason']}"
    return Feedback(why, failed=True, to=f"knowledge?id={document['id']}")
