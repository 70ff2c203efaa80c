"""The system rules, and what each version changed."""

import difflib
from typing import Any

from emma.identity.authority import Operator
from emma.operator.operations import rules
from emma.turn.system_rules import GUARDRAIL, MAX_RULES_LENGTH
from emma.web.site import Section, Visit


async def page(visit: Visit[Operator]) -> dict[str, Any]:
    history = await rules.history(visit.services, visit.who)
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


async def replace(visit: Visit[Operator]) -> str:
    return f"Version {await rules.replace(visit.services, visit.who, visit['text'])} is in force."


async def revert(visit: Visit[Operator]) -> str:
    version = await rules.revert(visit.services, visit.who, visit.number("version"))
    return f"Version {version}, a copy of version {visit['version']}, is in force."


section = Section("rules", "Rules", page, save=replace, revert=revert)
