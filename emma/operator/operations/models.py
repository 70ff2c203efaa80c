"""The models that the operator adds. A key goes in and never comes out."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import msgspec

from emma.base.audit import log as audit
from emma.base.db import Transaction
from emma.base.errors import Conflict, Invalid, NotFound
from emma.base.interruption import unless_interrupted
from emma.base.levels import Level
from emma.base.settings import ModelSettings
from emma.identity.authority import Operator
from emma.models.catalog import ModelDefinition, Purpose, StoredModel, checked_settings, model_settings
from emma.models.registry import DEFAULT, OWN_CHOICE, ListedModel, Models
from emma.operator.model_trial import Trial, models_on, try_out
from emma.operator.operations.tools import WORD
from emma.turn.assistant import Assistant

NAME = r"[a-z0-9][a-z0-9._:-]{0,63}"
ADD = """
    INSERT INTO models (name, definition, key) VALUES (:name, :definition, :key)
    ON CONFLICT DO UPDATE SET definition = :definition, key = :key
"""  # A replacement leaves the row in place, and with it people's choices.


@dataclass(frozen=True)
class ModelOperations:
    """Adds, lists, removes and tries out models."""

    models: Models
    assistant: Assistant

    async def add(
        self,
        operator: Operator,
        /,
        name: str,
        url: str | None = None,
        model: str | None = None,
        key: str | None = None,
        clearance: str | None = None,
        roles: Sequence[str] = (),
        purposes: Sequence[str] = (),
        replace: bool = False,
        **settings: Any,
    ) -> dict[str, Any]:
        """Adds a model, and returns it as it is listed. `settings` are further fields of `ModelSettings`."""
        if not re.fullmatch(NAME, name) or name in (DEFAULT, OWN_CHOICE):
            raise Invalid(f"A model's name is one word in lower case, such as big, but not {DEFAULT} or {OWN_CHOICE}.")
        if not all(re.fullmatch(WORD, role) for role in roles):
            raise Invalid("A role is one short word in lower case, such as adult or finance.")
        if not set(purposes) <= set(Purpose):
            raise Invalid(f"A model can be kept for {', '.join(Purpose)}.")
        given = {"url": url, "name": model or name, "key": key, **settings}
        if not url:
            given = self._on_default_server(given)
        fields, key = checked_settings(given)
        level = Level.of_clearance(clearance) if clearance else await self._usual_clearance(model_settings(fields, key))
        definition = ModelDefinition(fields, level, frozenset(roles), frozenset(map(Purpose, purposes)))

        def change(tx: Transaction) -> None:
            if tx.get(StoredModel, name=name) and not replace:
                raise Conflict(f"There is a model called {name} already. Add --replace to replace it.")
            tx.execute(ADD, name=name, definition=msgspec.json.encode(definition).decode(), key=key)
            granted = {"roles": sorted(definition.roles), "purposes": sorted(definition.purposes)}
            audit.record(tx, operator.name, "models.add", model=name, clearance=str(level), **granted)

        await self.models.change(change, scrub=replace)
        return next(row for row in await self.listing(operator) if row["name"] == name)

    async def remove(self, operator: Operator, name: str) -> None:
        """Removes a model with its key. Whoever had chosen it gets the default one."""

        def change(tx: Transaction) -> None:
            if not tx.delete(StoredModel, name=name):
                raise NotFound(f"No model called {name!r} has been added. `emma models list` shows them.")
            if self.models.is_reserved(name):
                raise Conflict(f"EMMA_EMBEDDING or EMMA_TRANSCRIPTION names {name}. Change that setting first.")
            audit.record(tx, operator.name, "models.remove", model=name)

        await self.models.change(change, scrub=True)

    async def listing(self, operator: Operator) -> list[dict[str, Any]]:
        return [
            {
                "name": model.name,
                "model": model.client.settings.name,
                "url": without_credentials(str(model.client.settings.url)),
                "local": model.client.is_local,
                "has_key": model.client.settings.key is not None,
                "clearance": str(model.clearance),
                "roles": sorted(model.roles),
                "for": self._uses(model),
            }
            for model in self.models.all
        ]

    async def on_server(self, operator: Operator, url: str, key: str | None) -> list[str]:
        """Returns the names of a server's models."""
        return await unless_interrupted(models_on(model_settings(*checked_settings({"url": url, "key": key}))))

    async def try_out(self, operator: Operator, settings: dict[str, Any]) -> Trial:
        """Tests a model, given by the fields of `ModelSettings`, and saves nothing."""
        tools = [tool.definition for ability in self.assistant.abilities for tool in ability.tools]
        async with self.models.trying(model_settings(*checked_settings(settings))) as client:
            return await unless_interrupted(try_out(client, self.assistant.rules.text, tools))

    def _uses(self, model: ListedModel) -> list[str]:
        if self.models.is_reserved(model.name):
            return ["embedding or transcription"]
        return ["chat"] * (model in self.models.offered) + sorted(model.purposes)

    def _on_default_server(self, given: dict[str, Any]) -> dict[str, Any]:
        if self.models.default is None:
            raise Invalid("Give the server's address with --url, as in http://127.0.0.1:11434/v1.")
        server = self.models.default.client.settings
        inherited = {"url": server.url, "key": server.key and server.key.get_secret_value(), "local": server.local}
        return inherited | {field: value for field, value in given.items() if value is not None}

    async def _usual_clearance(self, settings: ModelSettings) -> Level:
        """What is sensitive stays on this machine, unless the operator says otherwise."""
        async with self.models.trying(settings) as client:
            if client.is_local:
                await unless_interrupted(client.learn())  # Its server may hand the work on.
            return Level.SENSITIVE if client.is_local else Level.PRIVATE


def without_credentials(url: str) -> str:
    return re.sub(r"(?<=//)[^/]*@", "", url, count=1)
