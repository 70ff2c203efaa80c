"""Emma's built-in ways outside. Each is on for everyone until the operator says otherwise."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, get_args

from sqlmodel import Field

from emma.base.db import Transaction
from emma.base.db.system import SystemTable
from emma.base.errors import Refused
from emma.base.phrases import Phrase
from emma.identity.authority import Caller

BuiltIn = Literal["web_search", "read_page", "weather", "calendar", "briefing", "allowing"]
BUILT_IN: tuple[BuiltIn, ...] = get_args(BuiltIn)
PERSONAL = Phrase("That is personal, and others can read this chat. Ask me directly.")


class StoredSwitch(SystemTable, table=True):
    __tablename__ = "tool_switches"

    name: str = Field(primary_key=True)
    roles: str  # Those that have it, with spaces between them. With none, it is off.


@dataclass(frozen=True)
class Switches:
    roles: Mapping[str, list[str]]  # For those that not everyone has

    @classmethod
    def read(cls, tx: Transaction) -> "Switches":
        return cls({row.name: row.roles.split() for row in tx.find(StoredSwitch)})

    def admit(self, caller: Caller, name: BuiltIn) -> bool:
        return caller.is_direct and (name not in self.roles or caller.role in self.roles[name])

    def require(self, caller: Caller, name: BuiltIn) -> None:
        if not caller.is_direct:
            raise Refused(PERSONAL)
        if not self.admit(caller, name):
            raise Refused(Phrase("Whoever runs Emma has turned that off for you."))
