"""The values that carry authority. Each is passed as an argument: nothing holds one ambiently or by default."""

import getpass
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from emma.base.levels import Level
from emma.base.ownership import FolderLock
from emma.identity.accounts import Account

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


class Operator:
    """Local admin authority. It takes the data folder's lock to make one, and no turn or API route is handed that."""

    def __init__(self, lock: FolderLock, name: str | None = None) -> None:
        self._lock = lock
        self.name = name or f"operator:{getpass.getuser()}"  # For the audit log
        self.require_owns(getattr(lock, "folder", None))

    def acting_for(self, name: str) -> "Operator":
        """Returns the same authority under another name."""
        return Operator(self._lock, name)

    def require_owns(self, folder: Path | None) -> None:
        if not (isinstance(self._lock, FolderLock) and self._lock.is_held and self._lock.folder == folder):
            raise PermissionError("An operator has to hold the data folder's lock.")
