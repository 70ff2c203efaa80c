"""Everything that a home stores."""

from emma.db import Schema
from emma.homes.tables import conversations, downloads, memory, profile, proposals, reminders, responses, tools
from emma.homes.tables.base import ResponseTable, StateTable

__all__ = [
    "RESPONSES",
    "STATE",
    "conversations",
    "downloads",
    "memory",
    "profile",
    "proposals",
    "reminders",
    "responses",
    "tools",
]

STATE = Schema("state", StateTable.metadata, extra_ddl=memory.EXTRA_DDL)
RESPONSES = Schema("response_store", ResponseTable.metadata)
