"""Spaces: who is in each, and how large it is. What is in them is never shown here."""

from dataclasses import dataclass
from typing import Any

from emma.identity.authority import Operator
from emma.operator.operations.spaces import SpaceOperations
from emma.web.site import Section, Visit


@dataclass(frozen=True)
class SpaceListPage:
    spaces: SpaceOperations

    def section(self) -> Section[Operator]:
        actions = {"add": self.add, "join": self.join, "leave": self.leave, "label": self.label, "erase": self.erase}
        return Section("spaces", "Spaces", self.page, **actions)

    async def page(self, visit: Visit[Operator]) -> dict[str, Any]:
        return {"spaces": visit.paging.cut(await self.spaces.listing(visit.who))}

    async def add(self, visit: Visit[Operator]) -> str:
        follows, read_only = visit["follows"].strip() or None, bool(visit["read_only"])
        await self.spaces.add(visit.who, visit["name"], _names(visit["members"]), visit["level"], follows, read_only)
        return "The space is ready."

    async def join(self, visit: Visit[Operator]) -> str:
        await self.spaces.join(visit.who, visit["id"], _names(visit["members"]), visit["role"])
        return "Saved."

    async def leave(self, visit: Visit[Operator]) -> str:
        await self.spaces.leave(visit.who, visit["id"], [visit["name"]])
        return f"{visit['name']} is no longer in it."

    async def label(self, visit: Visit[Operator]) -> str:
        await self.spaces.change(visit.who, visit["id"], label=visit["level"])
        return "Saved."

    async def erase(self, visit: Visit[Operator]) -> str:
        await self.spaces.erase(visit.who, visit["id"])
        return "Erased."


def _names(text: str) -> list[str]:
    return [name for each in text.split(",") if (name := each.strip())]
