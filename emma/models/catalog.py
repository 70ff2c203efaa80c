"""The models that the operator has added, and the one that each person has chosen, as `system.db` holds them."""

from enum import StrEnum
from typing import Any

import msgspec
from msgspec import Struct
from pydantic import SecretStr
from sqlmodel import Field

from emma.base.db import Transaction
from emma.base.db.system import SystemTable
from emma.base.levels import Level
from emma.base.settings import ModelSettings


class Purpose(StrEnum):
    """What a model can be kept for, besides being chosen for chat."""

    FALLBACK = "fallback"
    PICTURES = "pictures"
    BACKGROUND = "background"
    JUDGE = "judge"


class StoredModel(SystemTable, table=True):
    __tablename__ = "models"

    name: str = Field(primary_key=True)
    definition: str
    key: str | None  # Apart from the definition, which may be shown


class ModelChoice(SystemTable, table=True):
    __tablename__ = "model_choices"

    principal_id: str = Field(primary_key=True, foreign_key="principals.id", ondelete="CASCADE")
    model: str = Field(foreign_key="models.name", ondelete="CASCADE")


class ModelDefinition(Struct, frozen=True):
    settings: dict[str, Any]  # The fields of `ModelSettings` that were given, but for the key
    clearance: Level
    roles: frozenset[str] = frozenset()
    purposes: frozenset[Purpose] = frozenset()

    def model_settings(self, key: str | None) -> ModelSettings:
        """Reads nothing from the environment, or the default model's key would go to another server."""
        return ModelSettings.model_construct(None, **self.settings, key=SecretStr(key) if key else None)


class Catalog(Struct, frozen=True):
    models: dict[str, tuple[ModelDefinition, str | None]]  # With their keys, oldest first
    choices: dict[str, str]


def read_catalog(tx: Transaction) -> Catalog:
    models = {
        row.name: (msgspec.json.decode(row.definition, type=ModelDefinition), row.key) for row in tx.find(StoredModel)
    }
    return Catalog(models, {row.principal_id: row.model for row in tx.find(ModelChoice)})
