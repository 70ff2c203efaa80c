"""The system rules, and what each version changed."""

import difflib
from dataclasses import dataclass
from typing import Any

from emma.identity.authority import Operator
from emma.operator.operations.rules import RulesOperations
from emma.turn.system_rules import GUARDRAIL, MAX_RULES_LENGTH
from emma.web.site import Section, Visit


@dataclass(frozen=True)
class RulesPage:
    operations: RulesOperations

    def section(self) -> Section[Operator]:
        return Section("rules", "Rules", self.page, save=self.replace, revert=self.revert)

    async def page(self, visit: Visit[Operator]) -> dict[str, Any]:
        history = await self.operations.history(visit.who)
        number = min(max(visit.number("version", len(history)), 1), len(history))
        before = history[number - 2]["text"] if number > 1 else ""
        diff = difflib.unified_diff(before.splitlines(), history[number - 1]["text"].splitlines(), lineterm="")
        return {
            "history": history[::-1],
            "shown": history[number - 1],
            "diff": list(diff)[3:],  # Less the files' names and the first hunk's position
            "guardrail": GUARDRAIL,
            "max_length": MAX_RULES_LENGTH,
        }

    async def replace(self, visit: Visit[Operator]) -> str:
        operator, text = visit.who, visit["text"]
        visit.require_unchanged({"text": (await self.operations.history(operator))[-1]["text"]})
        return f"Version {await self.operations.replace(operator, text)} is in force."

    async def revert(self, visit: Visit[Operator]) -> str:
        version = await self.operations.revert(visit.who, visit.number("version"))
        return f"Version {version}, a copy of version {visit['version']}, is in force."
