"""The system rules."""

from typing import Any

from emma.app.services import Services
from emma.identity.authority import Operator


async def history(services: Services, operator: Operator) -> list[dict[str, Any]]:
    """Oldest first, so the last is in force."""
    return await services.rules.history()


async def replace(services: Services, operator: Operator, text: str) -> int:
    return await services.rules.set(operator, text)


async def revert(services: Services, operator: Operator, version: int) -> int:
    return await services.rules.revert(operator, version)
