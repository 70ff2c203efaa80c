"""Where homes are made, found and removed. A path is built from Emma's own ids, never from a caller's string.

See docs/profile-isolation/technical-design.md for the design, and docs/profile-isolation/checklist.md for the checks.
"""

import asyncio
import shutil
from functools import lru_cache
from pathlib import Path

from emma.db.schema import sync_folder
from emma.errors import Refused
from emma.homes.home import Home, Store
from emma.homes.pool import Pool
from emma.homes.tables import RESPONSES, STATE
from emma.identity.authority import Caller, Operator
from emma.ids import digest, new_id
from emma.levels import Level


class Homes:
    def __init__(self, data_folder: Path) -> None:
        self._data_folder = data_folder
        self._profiles = data_folder / "profiles"
        self._groups = data_folder / "groups"
        self._pool = Pool()
        self._creating_group = asyncio.Lock()
        # Building paths takes longer than most queries.
        self._home = lru_cache(maxsize=256)(self._make_handle)

    def of(self, caller: Caller, ceiling: Level = Level.SENSITIVE) -> Home:
        """The caller's own home. `ceiling` can only lower their clearance."""
        if not caller.is_direct:
            raise Refused("That is personal, and others can read this chat. Ask me directly.", code="shared_audience")
        if ceiling < caller.clearance:
            return self._home(caller.principal_id, ceiling, "")
        return self._home(caller.principal_id, caller.clearance, caller.surface)

    async def transcripts_of(self, caller: Caller) -> Store | None:
        """Where the conversation is kept: at home, in the group's own store, or nowhere if the group has no id."""
        if caller.is_direct:
            return self.of(caller).state
        if not (caller.claim.group and caller.claim.account):
            return None
        # A gateway names its chats as it likes, so the same name through another gateway is another group.
        store = self._group(digest(caller.channel, caller.vouched_by, caller.claim.group)[:32])
        async with self._creating_group:
            if not store.path.exists():
                await asyncio.to_thread(_create_files, store)
        return store

    def whole(self, operator: Operator, principal_id: str) -> Home:
        """A home with nothing hidden, for upkeep, backup and the audited export."""
        return self._home(principal_id, Level.FORBIDDEN, "")

    def groups(self, operator: Operator) -> list[Store]:
        return [self._group(path.parent.name) for path in sorted(self._groups.glob("*/state.db"))]

    async def create(self, operator: Operator) -> str:
        """Make an empty home, and return the principal id that it belongs to."""
        principal_id = new_id()
        home = self.whole(operator, principal_id)
        await asyncio.to_thread(_create_files, home.state, home.responses)
        home.files.mkdir(mode=0o700)
        return principal_id

    def exists(self, operator: Operator, principal_id: str) -> bool:
        return (self._profiles / principal_id).exists()

    async def close_home(self, operator: Operator, principal_id: str) -> None:
        """Its files stay closed until the caller next awaits something."""
        await self._pool.close(self._profiles / principal_id)

    async def remove(self, operator: Operator, principal_id: str) -> None:
        await self.close_home(operator, principal_id)
        if self.exists(operator, principal_id):
            await asyncio.to_thread(shutil.rmtree, self._profiles / principal_id)

    async def close(self) -> None:
        await self._pool.close(self._data_folder)

    def _make_handle(self, principal_id: str, clearance: Level, surface: str) -> Home:
        folder = self._profiles / principal_id
        return Home(
            state=Store(self._pool, folder / "state.db", STATE, principal_id, clearance, surface),
            responses=Store(self._pool, folder / "response_store.db", RESPONSES, principal_id, clearance, surface),
            files=folder / "files",
        )

    def _group(self, group_id: str) -> Store:
        return Store(self._pool, self._groups / group_id / "state.db", STATE, group_id, Level.OPEN, "group")


def _create_files(*stores: Store) -> None:
    folder = stores[0].path.parent
    folder.parent.mkdir(mode=0o700, exist_ok=True)
    folder.mkdir(mode=0o700, exist_ok=True)
    for store in stores:
        store.schema.create(store.path, store.owner)
    sync_folder(folder.parent)
