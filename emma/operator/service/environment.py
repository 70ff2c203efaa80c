"""What the daemon sees when a service manager starts it: the definition's variables and `emma.env`, never a shell's."""

import os
import re
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import emma
from emma.base.errors import SetupError
from emma.base.paths import SETTINGS_FILE, data_folder
from emma.base.settings import ModelSettings, Settings, saved_settings
from emma.operator.archive.schedule import BackupSettings
from emma.operator.service.manager import Definition

NOT_SETTINGS = ("EMMA_HOME", "EMMA_KEY")  # Where the file is, and one person's own key
SYSTEM_PATH = ("/usr/bin", "/bin", "/usr/sbin", "/sbin")
SETTING = re.compile("(EMMA|SAFETY)_.+", re.IGNORECASE)
SECRET = re.compile(".+_(KEY|SECRET|TOKEN|PASSWORD)", re.IGNORECASE)


def default_definition(home: Path) -> Definition:
    """Runs the Emma that is running now. `-P` keeps a folder named `emma` where it starts from standing in for it."""
    environment = {"EMMA_HOME": str(home), "PATH": lasting_path()}
    source = Path(emma.__file__).resolve().parents[1]
    if source != Path(sysconfig.get_path("purelib")).resolve():
        environment["PYTHONPATH"] = str(source)
    for path in (sys.executable, *environment.values()):
        if not path.isprintable():
            raise SetupError(f"A service definition cannot hold the path {path!r}. Rename it.")
    return Definition([sys.executable, "-P", "-m", "emma", "serve"], environment)


def lasting_path() -> str:
    """Returns this shell's PATH for the service, whose manager gives it one too short to find `npx` or `uvx`.

    A relative folder would mean another there, so it is left out.
    """
    folders = (*os.get_exec_path(), *SYSTEM_PATH)
    return os.pathsep.join(dict.fromkeys(path for path in folders if path.startswith("/") and path.isprintable()))


def check_definition(definition: Definition) -> None:
    if not definition.arguments or not Path(definition.arguments[0]).is_absolute():
        raise SetupError("The arguments must start with the absolute path of a program.")
    for name in definition.environment:
        if SETTING.fullmatch(name) and SECRET.fullmatch(name):
            raise SetupError(f"{name} is a secret, and the service manager would show it. Move it to {SETTINGS_FILE}.")


def unsaved_settings(home: Path) -> dict[str, str]:
    """Returns the settings of this shell that a service would miss."""
    saved = saved_settings(home)
    given = {name.upper(): value for name, value in os.environ.items() if SETTING.fullmatch(name) and value}
    return {
        name: value for name, value in sorted(given.items()) if name not in NOT_SETTINGS and saved.get(name) != value
    }


def home_of(definition: Definition) -> Path:
    with _only(definition.environment):
        return data_folder()


def settings_of(definition: Definition) -> Settings:
    home = home_of(definition)
    if not (home / SETTINGS_FILE).is_file():
        raise SetupError(f"{home / SETTINGS_FILE} is missing. Restore it, or run `emma service install` again.")
    with _only(definition.environment):
        ModelSettings.load(home)
        BackupSettings.load(home)
        return Settings.load(home)


@contextmanager
def _only(environment: Mapping[str, str]) -> Iterator[None]:
    shell = dict(os.environ)
    os.environ.clear()
    os.environ.update(service_environment(environment, shell))
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(shell)


def service_environment(environment: Mapping[str, str], shell: Mapping[str, str]) -> dict[str, str]:
    return {name: shell[name] for name in ("HOME", "PATH") if name in shell} | dict(environment)
