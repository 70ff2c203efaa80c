"""Authority is one of these values, passed as an argument. Nothing holds it ambiently, and it has no default."""

from dataclasses import dataclass
from typing import Literal

from emma.identity.accounts import Account
from emma.levels import Level

UNNAMED_GROUP = ""


@dataclass(frozen=True, slots=True)
class Claim:
    """Evidence that a surface has verified. It holds no secret, so it can be stored and resolved again later."""

    account: Account | None = None
    key_hash: str | None = None  # A personal key's alone, or a gateway's with the account that it vouches for
    group: str | None = None  # The chat's id when others can read the reply
    key_channel: Literal["api", "mcp"] = "api"


@dataclass(frozen=True, slots=True)
class Caller:
    """A resolved person on one surface. Only the resolver makes one."""

    principal_id: str
    name: str
    role: str
    channel: str
    clearance: Level
    vouched_by: str
    claim: Claim

    @property
    def is_direct(self) -> bool:
        """Whether the person alone reads the reply."""
        return self.claim.group is None

    @property
    def surface(self) -> str:
        return f"{self.channel}/{self.clearance}"

    @property
    def default_label(self) -> Level:
        """What is said on an open surface starts as open; elsewhere, as private."""
        return min(self.clearance, Level.PRIVATE)


@dataclass(frozen=True, slots=True)
class Operator:
    """Local admin authority. No caller ever has it."""

    name: str
