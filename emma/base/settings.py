"""Settings come from the environment, then from `emma.env` in the data folder."""

from pathlib import Path
from typing import Annotated, Literal, Self

import dotenv
from pydantic import AfterValidator, Field, HttpUrl, SecretStr, ValidationError, model_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from emma.base.decoding import UTF_8, encoding_of, read_text
from emma.base.errors import SetupError
from emma.base.ids import new_secret
from emma.base.paths import SETTINGS_FILE

Port = Annotated[int, Field(ge=1, le=65535)]
Url = Annotated[str, AfterValidator(lambda url: str(HttpUrl(url)).rstrip("/"))]

GENERATED = ("EMMA_OPENWEBUI_KEY", "EMMA_OPENWEBUI_JWT_SECRET", "EMMA_SIGNING_SECRET")


class SettingsGroup(BaseSettings):
    """A group of settings. A feature with several of its own declares a section with its own prefix."""

    model_config = SettingsConfigDict(env_prefix="EMMA_", env_ignore_empty=True, extra="ignore", frozen=True)

    @classmethod
    def load(cls, home: Path) -> Self:
        try:
            return cls(_env_file=home / SETTINGS_FILE, _env_file_encoding=_encoding(home / SETTINGS_FILE))
        except ValidationError as error:
            fault = error.errors()[0]
            name = f"{cls.model_config['env_prefix']}{fault['loc'][0]}: ".upper() if fault["loc"] else ""
            reason = fault["msg"].removeprefix("Value error, ")
            raise SetupError(f"{name}{reason}. Change it in the environment or in {home / SETTINGS_FILE}.") from None

    def secrets(self) -> list[str]:
        return [value.get_secret_value() for _, value in self if isinstance(value, SecretStr)]


class Settings(SettingsGroup):
    host: str = "127.0.0.1"
    public_host: str = "127.0.0.1"
    api_port: Port = 8642
    openwebui_port: Port = 8653
    public_port: Port = 8646
    console_port: Port = 8643
    public_url: Url | None = None
    retention_days: Annotated[float, Field(ge=1)] | None = None
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    language: str | None = None
    timezone: str | None = None
    names: str = ""

    openwebui_key: SecretStr
    openwebui_jwt_secret: SecretStr
    signing_secret: SecretStr

    @model_validator(mode="after")
    def _ports_differ(self) -> Self:
        if len({self.api_port, self.openwebui_port, self.public_port, self.console_port}) < 4:
            raise ValueError("EMMA_API_PORT, EMMA_OPENWEBUI_PORT, EMMA_PUBLIC_PORT and EMMA_CONSOLE_PORT must differ")
        return self

    @property
    def other_names(self) -> list[str]:
        """Returns the names that Emma answers to besides her own."""
        return [name.strip() for name in self.names.replace("、", ",").split(",") if name.strip()]

    @property
    def link_base(self) -> str:
        """Returns what the links that people are given start with."""
        return self.public_url or f"http://127.0.0.1:{self.public_port}"


class ModelSettings(SettingsGroup):
    model_config = SettingsConfigDict(env_prefix="EMMA_MODEL_")

    url: Url | None = None
    name: str | None = None
    key: SecretStr | None = None
    context: Annotated[int, Field(ge=2048)] = 8192
    timeout: Annotated[float, Field(gt=0)] = 180
    tools: bool = True
    local: bool | None = None

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if self.url and not self.url.endswith(("/v1", "/openai")):
            raise ValueError("EMMA_MODEL_URL must end in /v1, as in http://127.0.0.1:11434/v1")
        return self


def saved_settings(home: Path) -> dict[str, str | None]:
    """Returns what the settings file holds."""
    return dotenv.dotenv_values(home / SETTINGS_FILE, encoding=_encoding(home / SETTINGS_FILE))


def _encoding(file: Path) -> str:
    if not file.is_file():
        return UTF_8
    read_text(file)  # Refuses what is not text, by the file's name.
    return encoding_of(file.read_bytes())


def save_settings(home: Path, values: dict[str, str]) -> None:
    """Write to the settings file, which only its owner can read."""
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    (file := home / SETTINGS_FILE).touch(mode=0o600)
    if _encoding(file) != UTF_8:
        (copy := file.with_suffix(".new")).touch(mode=0o600)
        copy.write_text(read_text(file), "utf-8")
        copy.replace(file)
    for name, value in values.items():
        # The reader expands ${NAME} even in quotes. ${:-$} is its way to say a plain dollar sign.
        dotenv.set_key(file, name, value.replace("${", "${:-$}{"))


def load_settings(home: Path) -> Settings:
    """Loads the main settings, after generating the secrets that the file lacks. The environment overrides them."""
    saved = saved_settings(home)
    if missing := {name: new_secret() for name in GENERATED if not saved.get(name)}:
        save_settings(home, missing)
    return Settings.load(home)
