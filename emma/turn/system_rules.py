"""The system rules and their history. Version 1 is what ships in `profiles/`; the guardrail follows every version.

See docs/profile-isolation/technical-design.md for the design, and docs/profile-isolation/checklist.md for the checks.
"""

import time
from typing import Any, Self

from sqlmodel import Field

from emma.base.audit import log as audit
from emma.base.db import Database, Transaction
from emma.base.db.system import SystemTable
from emma.base.errors import Invalid, NotFound
from emma.base.ids import digest
from emma.base.paths import shipped
from emma.identity.authority import Operator

MAX_RULES_LENGTH = 20_000

SHIPPED_RULES = (shipped("profiles") / "system.md").read_text().strip()
GUARDRAIL = (shipped("profiles") / "guardrail.md").read_text().strip()


class RulesVersion(SystemTable, table=True):
    __tablename__ = "rules"

    version: int = Field(primary_key=True)
    text: str
    author: str
    created_at: float


class SystemRules:
    def __init__(self, system: Database, text: str) -> None:
        self._system = system
        self.text = text

    @classmethod
    async def load(cls, system: Database) -> Self:
        return cls(system, (await system.read(_versions))[-1]["text"])

    async def history(self) -> list[dict[str, Any]]:
        return await self._system.read(_versions)

    async def set(self, operator: Operator, text: str) -> int:
        """Returns the new version's number."""
        text = "\n".join(text.strip().splitlines())
        if not 0 < len(text) <= MAX_RULES_LENGTH:
            raise Invalid(f"The rules must be 1 to {MAX_RULES_LENGTH:,} characters long.")
        return await self._add(operator, "rules.set", text)

    async def revert(self, operator: Operator, version: int) -> int:
        """Adds the old text as a new version: history is never rewritten."""
        for old in await self.history():
            if old["version"] == version:
                return await self._add(operator, "rules.revert", old["text"], reverted_to=version)
        raise NotFound(f"There is no version {version}. `emma rules history` lists them.")

    async def _add(self, operator: Operator, action: str, text: str, **details: int) -> int:
        def add(tx: Transaction) -> int:
            version: int = _versions(tx)[-1]["version"] + 1
            tx.insert(RulesVersion, version=version, text=text, author=operator.name, created_at=time.time())
            audit.record(tx, operator.name, action, version=version, digest=digest(text), **details)
            return version

        version = await self._system.write(add)
        self.text = text
        return version


def _versions(tx: Transaction) -> list[dict[str, Any]]:
    first = {"version": 1, "text": SHIPPED_RULES, "author": "shipped", "created_at": None}
    return [first, *map(dict, tx.find(RulesVersion))]
