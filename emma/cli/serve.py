"""`emma init` and `emma serve`."""

import getpass
import os
import sys
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from emma.app.admin import open_admin
from emma.base.errors import EmmaError
from emma.base.paths import SETTINGS_FILE, TERMINAL_KEY_FILE, data_folder
from emma.cli import connect_model
from emma.cli.common import call, tell
from emma.operator.client import operations

if TYPE_CHECKING:
    from emma.base.settings import Settings

NEXT_STEPS = """
Next, in another terminal:
  emma chat                  talk to Emma
  emma people add NAME       add someone, then invite them: emma people invite NAME
  emma connect --help        Open WebUI, Telegram, LINE or email
  emma backups --help        keep it all safe
  emma console               manage all of it in a browser
"""


def init(
    person: Annotated[
        str | None, typer.Option(help="Have `emma chat` speak as this person. The first is added.")
    ] = None,
    ask: Annotated[bool, typer.Option("--ask", help="In a terminal, offer to connect a model if none is.")] = False,
) -> None:
    """Create the data folder and a first person for you, or mend `emma chat` once that person is gone."""
    folder = data_folder()
    if person:
        key = call(operations.people.add_first, name=person) or call(operations.keys.add, names=[person])[0]
        (folder / TERMINAL_KEY_FILE).write_text(key)
        tell(f"`emma chat` now speaks as {person}.")
    else:
        add_first_person(folder)
    if ask and _someone_is_watching() and not call(operations.models.listing):
        _offer_a_model()


def add_first_person(folder: Path) -> None:
    """Adds the operator if nobody is here, or if the person whose key they had is gone."""
    name, old_key = getpass.getuser(), own_key(folder)
    with open_admin(folder) as admin:
        key = admin.call(operations.people.add_first, name=name)
        if not key and old_key is not None:
            found = admin.call(operations.first_run.own_key, key=old_key, name=name)
            if found["works"]:
                return
            if found["name_is_taken"]:  # A name proves nothing, and the key may have been revoked on purpose.
                tell("The key for `emma chat` no longer works. Say who you are: `emma init --person NAME`.")
                return
            (key,) = admin.call(operations.keys.add, names=admin.call(operations.people.add, names=[name]))
        if not key:
            return
        (folder / TERMINAL_KEY_FILE).write_text(key)
    tell(f"Added you as {name}, with a key for `emma chat`.")


def serve() -> None:
    """Run Emma until stopped. In a terminal, print a link that opens your chat."""
    from emma.app.serve import run
    from emma.operator.archive.schedule import BackupSettings

    folder, link = data_folder(), None
    BackupSettings.load(folder)  # Like any other wrong setting, one of these stops the start.
    # Whoever opens the link is the person, so it must not reach a log.
    if _someone_is_watching() and (key := own_key(folder)):
        with suppress(EmmaError):
            link = call(operations.first_run.chat_link, key=key)
    run(folder, partial(_announce, link))


def own_key(folder: Path) -> str | None:
    file = folder / TERMINAL_KEY_FILE
    return file.read_text(errors="replace").strip() if file.exists() else None


def _someone_is_watching() -> bool:
    """Returns whether this runs in a terminal's foreground. A job in the background would be stopped by asking."""
    with suppress(OSError):
        return os.isatty(sys.stderr.fileno()) and os.tcgetpgrp(0) == os.getpgrp()
    return False


def _offer_a_model() -> None:
    tell("Emma needs a model to chat: Ollama, or any other server that speaks OpenAI's API.")
    question = "Connect one now?"
    while typer.confirm(question, default=True, err=True):
        url = typer.prompt("The server's address", default=connect_model.OLLAMA_URL, err=True)
        try:
            connect_model.connect(url.strip(), saved_message="Saved.")
            return
        except EmmaError as error:
            tell(error.message)
        question = "Try again?"


def _announce(link: str | None, settings: "Settings", has_model: bool) -> None:
    folder = data_folder()
    # Beside the link, a second address would only be something wrong to click on.
    api = f"port {settings.api_port}" if link else f"http://{settings.host}:{settings.api_port}/v1"
    tell(f"Emma is running. API: {api}  Data: {folder}")
    if not has_model:
        tell(
            "No model is set, so Emma only keeps and finds notes. "
            f"Run `emma connect model`, or put EMMA_MODEL_URL in {folder / SETTINGS_FILE}, and restart."
        )
    tell(NEXT_STEPS)
    if link:
        tell(f"Open your chat:\n\n  {link}\n\nIt works once, within 10 minutes. `emma chat /login` gives another.")
