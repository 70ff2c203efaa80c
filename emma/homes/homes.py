"""Where homes are made, found and removed. A path is built from Emma's own ids, never from a caller's string.

See docs/profile-isolation/technical-design.md for the design, and docs/profile-isolation/checklist.md for the checks.
"""

import asyncio
import shutil
from collections.abc import Iterable
from contextlib import AbstractContextManager
from functools import lru_cache
from pathlib import Path

from emma.base.errors import Refused
from emma.base.levels import Level
from emma.base.phrases import Phrase
from emma.base.worker import Worker
from emma.homes.creation import create_homes, create_stores
from emma.homes.home import Home, HomeFiles, Store
from emma.homes.pool import Pool
from emma.homes.schemas import RESPONSES, STATE
from emma.homes.sources import Sources
from emma.homes.space_files import SpaceFiles, group_id_of
from emma.homes.statements import LOWER
from emma.homes.transaction import Scope
from emma.identity.authority import Caller, Operator
from emma.text.install_locale import InstallLocale
from emma.text.scanner import Scanner


class Homes:
    def __init__(self, data_folder: Path, scanner: Scanner, worker: Worker, locale: InstallLocale) -> None:
        self.locale = locale
        self._worker = worker
        self._scanner = scanner
        self._data_folder = data_folder
        self._profiles = data_folder / "profiles"
        self._groups = data_folder / "groups"
        self._pool = Pool()
        self.spaces = SpaceFiles(self._pool, data_folder)
        self._creating_group = asyncio.Lock()
        # Building paths takes longer than most queries.
        self._paths = lru_cache(maxsize=256)(self._make_paths)

    def of(
        self,
        caller: Caller,
        ceiling: Level = Level.SENSITIVE,
        sources: Sources | None = None,
        *,
        for_model: Level = Level.SENSITIVE,
    ) -> Home:
        """Returns the caller's own home. `ceiling` can only lower their clearance.

        `sources` is what their request has read so far, if it has used the home before. `for_model` is the
        clearance of the model that is sent what they read: it lowers what comes out, but no label of what goes in.
        """
        if not caller.is_direct:
            raise Refused(
                Phrase("That is personal, and others can read this chat. Ask me directly."), code="shared_audience"
            )
        clearance, surface = (ceiling, "") if ceiling < caller.clearance else (caller.clearance, caller.surface)
        return Home(*self._open(caller.principal_id, self._scope(clearance, surface, sources, for_model)), caller)

    async def transcripts_of(
        self, caller: Caller, sources: Sources | None = None, for_model: Level = Level.SENSITIVE
    ) -> Store | None:
        """Returns where the conversation is kept: at home, in the group's own store, or nowhere if it has no id."""
        if caller.is_direct:
            return self.of(caller, sources=sources, for_model=for_model).state
        if not (group_id := group_id_of(caller)):
            return None
        store = self._group(group_id, Level.OPEN, sources, for_model)
        async with self._creating_group:
            if not store.path.exists():
                await asyncio.to_thread(create_stores, store)
        return store

    def whole(self, operator: Operator, principal_id: str) -> HomeFiles:
        """Returns a home with nothing hidden, for upkeep, backup and the audited export."""
        operator.require_owns(self._data_folder)
        return HomeFiles(*self._open(principal_id, self._scope(Level.FORBIDDEN, "", None)))

    def groups(self, operator: Operator) -> list[Store]:
        operator.require_owns(self._data_folder)
        return [
            self._group(path.parent.name, Level.FORBIDDEN, None) for path in sorted(self._groups.glob("*/state.db"))
        ]

    async def create(self, operator: Operator, principal_ids: Iterable[str]) -> None:
        """Makes an empty home for each new id."""
        await asyncio.to_thread(create_homes, [self.whole(operator, principal_id) for principal_id in principal_ids])

    def keeping_closed(self, operator: Operator, paths: Iterable[Path]) -> AbstractContextManager[set[Path]]:
        """Yields those of the files that are not open. They stay closed meanwhile, so they can be read as bytes."""
        operator.require_owns(self._data_folder)
        return self._pool.keeping_closed(paths)

    def exists(self, operator: Operator, principal_id: str) -> bool:
        return (self._profiles / principal_id).exists()

    async def close_home(self, operator: Operator, principal_id: str) -> None:
        """Closes a home's files. They stay closed until the caller next awaits something."""
        await self._pool.close(self._profiles / principal_id)

    async def remove(self, operator: Operator, principal_id: str) -> None:
        await self.close_home(operator, principal_id)
        if self.exists(operator, principal_id):
            await asyncio.to_thread(shutil.rmtree, self._profiles / principal_id)

    async def close(self) -> None:
        await self._pool.close(self._data_folder)

    def _scope(
        self, clearance: Level, surface: str, sources: Sources | None, for_model: Level = Level.SENSITIVE
    ) -> Scope:
        if for_model >= Level.SENSITIVE:
            return Scope(clearance, surface, sources or Sources(), self._scanner, locale=self.locale)
        surface += LOWER * (Level.SENSITIVE - for_model) if surface else ""
        return Scope(min(clearance, for_model), surface, sources or Sources(), self._scanner, clearance, self.locale)

    def _open(self, principal_id: str, scope: Scope) -> tuple[Store, Store, Path]:
        state_path, responses_path, files = self._paths(principal_id)
        state = Store(self._pool, self._worker, state_path, STATE, principal_id, scope)
        return state, Store(self._pool, self._worker, responses_path, RESPONSES, principal_id, scope, state), files

    def _make_paths(self, principal_id: str) -> tuple[Path, Path, Path]:
        folder = self._profiles / principal_id
        return folder / "state.db", folder / "response_store.db", folder / "files"

    def _group(
        self, group_id: str, clearance: Level, sources: Sources | None, for_model: Level = Level.SENSITIVE
    ) -> Store:
        scope = self._scope(clearance, "group", sources, for_model)
        return Store(self._pool, self._worker, self._groups / group_id / "state.db", STATE, group_id, scope)
