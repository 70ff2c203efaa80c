"""Every model that Emma can call, and which of them serves whom and what. See docs/running/models.md.

Nothing here gives out a model without its clearance: the highest label that it may be sent.
"""

import asyncio
from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager
from dataclasses import dataclass

from pydantic_settings import SettingsConfigDict

from emma.base.db import Database, Transaction
from emma.base.db.database import Work
from emma.base.levels import ClearanceName, Level
from emma.base.settings import ModelSettings, SettingsGroup
from emma.models.catalog import Catalog, ModelChoice, Purpose, model_settings, read_catalog
from emma.models.model import Model
from emma.text.scanner import Scanner

DEFAULT = "default"  # The name of the model in `EMMA_MODEL_*`
OWN_CHOICE = "emma"  # In the API, whichever model the caller has chosen


class DefaultModelSettings(SettingsGroup):
    model_config = SettingsConfigDict(env_prefix="EMMA_MODEL_")

    clearance: ClearanceName = "sensitive"


@dataclass(frozen=True, slots=True)
class ListedModel:
    name: str
    client: Model
    clearance: Level
    roles: frozenset[str] = frozenset()  # With none, everyone may use it.
    purposes: frozenset[Purpose] = frozenset()
    may_pass_on_pictures: bool = False  # Set for a turn that another model takes over if this one cannot see

    def admits(self, role: str) -> bool:
        return not self.roles or role in self.roles


class Models:
    def __init__(self, system: Database, scanner: Scanner, settings: ModelSettings, clearance: Level) -> None:
        self.default = ListedModel(DEFAULT, Model(settings, scanner), clearance) if settings.url else None
        self._system = system
        self._scanner = scanner
        self._catalog = Catalog({}, {})
        self._added: dict[str, ListedModel] = {}
        self._not_for_chat: set[str] = set()
        self._clients = [self.default.client] if self.default else []  # A removed one may still be answering.
        self._changing = asyncio.Lock()

    @property
    def all(self) -> list[ListedModel]:
        return [*([self.default] if self.default else ()), *self._added.values()]

    @property
    def calls(self) -> int:
        """How many there have been. Background work gives way to any, since two models may share one machine."""
        return sum(client.calls for client in self._clients)

    def named(self, name: str) -> ListedModel | None:
        return self.default if name == DEFAULT else self._added.get(name)

    def reserve(self, name: str) -> ListedModel | None:
        """Returns the added model that a setting names for embedding or transcribing. It then does nothing else."""
        self._not_for_chat.add(name)
        return self._added.get(name)

    def is_reserved(self, name: str) -> bool:
        return name in self._not_for_chat

    @property
    def offered(self) -> list[ListedModel]:
        """Those that somebody may choose. One that is kept for a purpose has to be granted to a role for that."""
        return [model for model in self.all if (model.roles or not model.purposes) and not self.is_reserved(model.name)]

    def offered_to(self, role: str) -> list[ListedModel]:
        return [model for model in self.offered if model.admits(role)]

    def for_chat(self, role: str, principal_id: str | None, asked: str | None = None) -> ListedModel | None:
        """Returns the model that a request names, else the person's choice, else the first that they are offered."""
        offered = {model.name: model for model in self.offered_to(role)}
        chosen = self._catalog.choices.get(principal_id or "", "")
        return offered.get(asked or "") or offered.get(chosen) or next(iter(offered.values()), None)

    def kept_for(self, purpose: Purpose, role: str | None = None) -> list[ListedModel]:
        """Returns the models that were added for a purpose. `role` leaves out those that it has not been granted."""
        return [
            model
            for model in self._added.values()
            if purpose in model.purposes and (role is None or model.admits(role)) and not self.is_reserved(model.name)
        ]

    def for_purpose(
        self, purpose: Purpose, label: Level, *, role: str | None = None, otherwise: ListedModel | None = None
    ) -> ListedModel | None:
        """Returns the model for work on text with this label, or None if none is cleared for it.

        Where none that is kept for the purpose will do, `otherwise` does it, which is usually the turn's own model.
        Without that, it is one that everyone may chat with.
        """
        others: Collection[ListedModel] = [otherwise] if otherwise else self.offered_to(role or "")
        return next((model for model in (*self.kept_for(purpose, role), *others) if model.clearance >= label), None)

    def for_background(self, role: str | None = None) -> list[ListedModel]:
        """Returns the models that can do work outside a turn, the preferred one first."""
        return [*self.kept_for(Purpose.BACKGROUND, role), *(self.offered if role is None else self.offered_to(role))]

    async def choose(self, principal_id: str, name: str) -> None:
        def save(tx: Transaction) -> None:
            tx.delete(ModelChoice, principal_id=principal_id)
            if name in self._added:
                tx.insert(ModelChoice, principal_id=principal_id, model=name)

        await self.change(save)

    @asynccontextmanager
    async def trying(self, settings: ModelSettings) -> AsyncIterator[Model]:
        """Lends a client for a model that is not saved yet."""
        self._scanner.add_own_secrets(settings.secrets())
        client = Model(settings, self._scanner)
        try:
            yield client
        finally:
            await client.close()

    async def load(self) -> None:
        self._adopt(await self._system.read(read_catalog))

    async def change(self, change: Work[None], *, scrub: bool = False) -> None:
        """Commits a change to the catalog, which holds from the next turn."""

        def change_and_read(tx: Transaction) -> Catalog:
            change(tx)
            return read_catalog(tx)

        async with self._changing:
            self._adopt(await self._system.write(change_and_read, scrub=scrub))

    async def close(self) -> None:
        for client in self._clients:
            await client.close()

    def _adopt(self, catalog: Catalog) -> None:
        added = {}
        for name, (definition, key) in catalog.models.items():
            if self._catalog.models.get(name) == (definition, key):
                added[name] = self._added[name]  # Its client keeps what it has learnt of the server.
                continue
            self._scanner.add_own_secrets([key] if key else [])
            self._clients.append(client := Model(model_settings(definition.settings, key), self._scanner))
            added[name] = ListedModel(name, client, definition.clearance, definition.roles, definition.purposes)
        self._catalog, self._added = catalog, added
