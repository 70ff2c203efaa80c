"""`emma init` and `emma serve`."""

import getpass
from pathlib import Path
from typing import TYPE_CHECKING

from emma.app.admin import open_admin
from emma.base.paths import SETTINGS_FILE, TERMINAL_KEY_FILE, data_folder
from emma.cli.common import tell
from emma.operator.client import operations

if TYPE_CHECKING:
    from emma.base.settings import Settings

NEXT_STEPS = """
Next, in another terminal:
  emma chat                  talk to Emma
  emma people add NAME       add someone, then invite them: emma people invite NAME
  emma connect --help        Open WebUI, Telegram, LINE or email
  emma console               manage all of it in a browser
"""


def init() -> None:
    """Create the data folder and, if nobody is here yet, a first person for you."""
    add_first_person(data_folder())


def add_first_person(folder: Path) -> None:
    name = getpass.getuser()
    with open_admin(folder) as admin:
        if not (key := admin.call(operations.people.add_first, name=name)):
            return
        (folder / TERMINAL_KEY_FILE).write_text(key)
    tell(f"Added you as {name}, with a key for `emma chat`.")


def serve() -> None:
    """Run Emma until stopped."""
    from emma.app.serve import run

    run(data_folder(), _announce)


def _announce(settings: "Settings", has_model: bool) -> None:
    folder = data_folder()
    tell(f"Emma is running. API: http://{settings.host}:{settings.api_port}/v1  Data: {folder}")
    if not has_model:
        tell(
            "No model is set, so Emma only keeps and finds notes. "
            f"Run `emma connect model`, or put EMMA_MODEL_URL in {folder / SETTINGS_FILE}, and restart."
        )
    tell(NEXT_STEPS)
