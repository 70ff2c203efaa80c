"""The system rules."""

from dataclasses import dataclass
from typing import Any

from emma.identity.authority import Operator
from emma.turn.system_rules import SystemRules


@dataclass(frozen=True)
class RulesOperations:
    """Changes the system rules, and lists their versions."""

    rules: SystemRules

    async def history(self, operator: Operator) -> list[dict[str, Any]]:
        """Lists every version, oldest first, so the last is in force."""
        return await self.rules.history()

    async def replace(self, operator: Operator, text: str) -> int:
        return await self.rules.set(operator, text)

    async def revert(self, operator: Operator, version: int) -> int:
        return await self.rules.revert(operator, version)
