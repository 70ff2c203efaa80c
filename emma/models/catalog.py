"""The models that the operator has added, and the one that each person has chosen, as `system.db` holds them."""

import re
from collections.abc import Mapping
from enum import StrEnum
from typing import Any

import msgspec
from msgspec import Struct
from pydantic import SecretStr, ValidationError
from pydantic_settings import PydanticBaseSettingsSource
from sqlmodel import Field

from emma.base.db import Transaction
from emma.base.db.system import SystemTable
from emma.base.errors import Invalid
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


class _GivenSettings(ModelSettings):
    """Reads nothing from the environment, or the default model's key would go to another server."""

    @classmethod
    def settings_customise_sources(cls, *_: Any, **sources: Any) -> tuple[PydanticBaseSettingsSource, ...]:
        return (sources["init_settings"],)


class ModelDefinition(Struct, frozen=True):
    settings: dict[str, Any]  # The fields of `ModelSettings` that were given, but for the key
    clearance: Level
    roles: frozenset[str] = frozenset()
    purposes: frozenset[Purpose] = frozenset()


class Catalog(Struct, frozen=True):
    models: dict[str, tuple[ModelDefinition, str | None]]  # With their keys, oldest first
    choices: dict[str, str]


def read_catalog(tx: Transaction) -> Catalog:
    models = {
        row.name: (msgspec.json.decode(row.definition, type=ModelDefinition), row.key) for row in tx.find(StoredModel)
    }
    return Catalog(models, {row.principal_id: row.model for row in tx.find(ModelChoice)})


def model_settings(fields: Mapping[str, Any], key: str | None) -> ModelSettings:
    return _GivenSettings(**fields, key=SecretStr(key) if key else None)


def api_url(address: str) -> str:
    """Returns a server's address with its `/v1`, which people often leave out."""
    address = address.strip().rstrip("/").removesuffix("/chat/completions")
    return address if address.endswith(("/v1", "/openai")) else f"{address}/v1"


def checked_settings(given: Mapping[str, Any]) -> tuple[dict[str, Any], str | None]:
    """Returns the fields of `ModelSettings` that were given, and apart from them the key."""
    fields = {name: value for name, value in given.items() if value is not None and name != "key"}
    fields["url"], key = api_url(fields["url"]), given.get("key") or None
    if re.search(r"//[^/]*@|[?#]", fields["url"]):
        raise Invalid("A model's URL is shown in listings, so it holds no password or query. Give its key apart.")
    if key and not re.fullmatch(r"[ -~]+", key):
        raise Invalid("A key is one line of plain ASCII.")
    try:
        checked = _GivenSettings(**fields)
    except ValidationError as error:
        fault = error.errors()[0]
        raise Invalid(f"{''.join(map(str, fault['loc']))}: {fault['msg'].removeprefix('Value error, ')}.") from None
    return checked.model_dump(exclude_unset=True), key
