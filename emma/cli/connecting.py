"""The steps that every `emma connect` for a channel takes: ask, test, save."""

import os
import sys
from collections.abc import Coroutine
from typing import TYPE_CHECKING, Any, TypeVar

import typer

from emma.base.errors import SetupError
from emma.base.paths import data_folder
from emma.cli.common import tell

if TYPE_CHECKING:
    from emma.base.settings import SettingsGroup

T = TypeVar("T")
S = TypeVar("S", bound="SettingsGroup")

SAVED = "Saved. Start Emma, or restart it, to use it."


def ask_secret(label: str, setting: str, current: Any) -> str:
    """Reads a secret that is typed or piped in. An argument would show in the process list and the history."""
    if os.environ.get(setting):
        tell(f"Using {setting} from the environment.")
        return os.environ[setting]
    if sys.stdin.isatty():
        label += " (Enter keeps the saved one)" if current else ""
        typed = typer.prompt(label, hide_input=True, default="" if current else None, show_default=False, err=True)
    else:
        typed = sys.stdin.readline()
    if not (typed.strip() or current):
        raise SetupError(f"No {label.lower()} was given. Type it, pipe it in, or set {setting}.")
    return str(typed.strip() or current.get_secret_value())


def settings_with(section: type[S], values: dict[str, str]) -> S:
    os.environ.update(values)
    return section.load(data_folder())


def check_credentials(check: Coroutine[Any, Any, T]) -> T:
    import asyncio

    from emma.channels.channel import ChannelError

    try:
        return asyncio.run(check)
    except ChannelError as error:
        raise SetupError(f"{str(error).partition('. Run')[0]}. Nothing was saved.") from None


def save_and_tell(values: dict[str, str], then: str, saved_message: str = SAVED) -> None:
    from emma.base.settings import save_settings

    save_settings(data_folder(), values)
    tell(f"\n{saved_message} {then}".rstrip())
