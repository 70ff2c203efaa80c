"""`emma connect model`. Nothing is saved until the model has answered."""

import os
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer

from emma.base.errors import EmmaError, SetupError
from emma.base.levels import Level
from emma.base.paths import data_folder
from emma.cli.common import call, tell
from emma.cli.connecting import SAVED, ask_secret, save_and_tell
from emma.cli.models import Clearance, Context, Local
from emma.operator.client import operations

if TYPE_CHECKING:
    from emma.operator.model_trial import Trial

T = TypeVar("T")

OLLAMA_URL = "http://127.0.0.1:11434/v1"
KEY = "EMMA_MODEL_KEY"
TOOL_HABITS = {
    "used": "on. It calls one when it should, and none when it is greeted.",
    "unused": "on, though it did not call one when it should have. Commands work all the same.",
    "eager": "off, since it calls one even when it is greeted. Commands work all the same.",
    "refused": "off, since it cannot use them. Commands work all the same.",
}


class _ModelServer:
    """A server's address, with the key that is asked for once the server turns out to want one."""

    def __init__(self, url: str, key: str | None) -> None:
        self.url, self.key = url, key

    def ask(self, request: Callable[[], T], *, may_ask_for_key: bool = True) -> T:
        try:
            return request()
        except EmmaError as error:
            if error.code != "model_key" or not may_ask_for_key or (self.key and os.environ.get(KEY) == self.key):
                raise SetupError(f"{error.message}\nNothing was saved.") from None
            tell(error.message if self.key else "This server wants a key.")
        os.environ.pop(KEY, None)  # It is another server's, or it would have been tried.
        self.key = ask_secret("Key", KEY, None)
        return self.ask(request, may_ask_for_key=False)


def model(
    url: Annotated[str | None, typer.Argument(help="By default the saved server, or else Ollama here.")] = None,
    name: Annotated[str | None, typer.Option("--model", help="Which of its models, so as not to be asked.")] = None,
    clearance: Clearance = None,
    context: Context = None,
    local: Local = None,
) -> None:
    """Choose the default model from a server's list, test it and save it."""
    connect(url, name, clearance, context, local)


def connect(
    url: str | None,
    name: str | None = None,
    clearance: str | None = None,
    context: int | None = None,
    local: bool | None = None,
    *,
    saved_message: str = SAVED,
) -> None:
    from emma.base.settings import ModelSettings
    from emma.models.catalog import checked_settings
    from emma.models.registry import DefaultModelSettings

    if url and "://" not in url:  # Not guessed, since a key would go unencrypted after a wrong guess
        raise SetupError(f"An address starts with http:// or https://, as in {OLLAMA_URL}. Nothing was saved.")
    chosen_level = Level.of_clearance(clearance) if clearance else None
    saved, saved_level = ModelSettings.load(data_folder()), DefaultModelSettings.load(data_folder())
    url = str(checked_settings({"url": url or saved.url or OLLAMA_URL})[0]["url"])
    is_same_server = url == saved.url
    may_have_key = is_same_server or (KEY in os.environ and "EMMA_MODEL_URL" not in os.environ)
    server = _ModelServer(url, saved.key.get_secret_value() if saved.key and may_have_key else None)

    names = server.ask(lambda: call(operations.models.on_server, url=server.url, key=server.key))
    name = name or _chosen(names, saved.name if is_same_server else None)
    is_same_model = is_same_server and name == saved.name
    if context is None and is_same_model and "context" in saved.model_fields_set:
        context = saved.context
    local = saved.local if local is None and is_same_server else local

    tell(f"Testing {name}. A model that has to load first takes a while.")
    given = {"url": url, "name": name, "context": context, "local": local, "timeout": saved.timeout}
    trial = server.ask(lambda: call(operations.models.try_out, settings=given | {"key": server.key}))
    level = Level.SENSITIVE if trial["local"] else Level.PRIVATE
    if is_same_model:
        level = Level.of_clearance(saved_level.clearance)
    level = level if chosen_level is None else chosen_level
    _report(trial, level, ModelSettings.model_fields["context"].default)

    values = {
        "EMMA_MODEL_URL": url,
        "EMMA_MODEL_NAME": name,
        KEY: server.key or "",
        "EMMA_MODEL_CONTEXT": str(context or ""),  # What the server tells is asked anew, since it can change.
        "EMMA_MODEL_TOOLS": str(trial["tools"] in ("used", "unused")).lower(),
        "EMMA_MODEL_LOCAL": "" if local is None else str(local).lower(),
        "EMMA_MODEL_CLEARANCE": str(level),
    }
    outranking = [setting for setting, value in values.items() if os.environ.get(setting) not in (None, "", value)]
    then = f"Unset {', '.join(outranking)} first: the environment outranks it." if outranking else ""
    save_and_tell(values, then, saved_message)


def _chosen(names: list[str], saved: str | None) -> str:
    """Asks which model. With nobody to ask, it is the saved one, or else the first that looks made for chat."""
    if not names:
        raise SetupError("The server lists no model. Pull or load one, or name it with --model. Nothing was saved.")
    tell("The server has:")
    for number, name in enumerate(names, 1):
        tell(f"{number:4}  {''.join(filter(str.isprintable, name))}")
    usual = saved if saved in names else next((name for name in names if "embed" not in name.lower()), names[0])
    if len(names) == 1:
        return names[0]
    if sys.stdin.isatty():
        answer = str(typer.prompt("Which one", default=usual, err=True))
    else:
        answer = sys.stdin.readline().strip() or usual
    if answer.isdecimal() and 0 < int(answer) <= len(names):
        return names[int(answer) - 1]
    if answer not in names:
        raise SetupError("That is not one of them. Give its number or its name. Nothing was saved.")
    return answer


def _report(trial: "Trial", level: Level, assumed_context: int) -> None:
    context = f"{trial['context']:,} tokens. {trial['advice'] or ''}" if trial["context"] else None
    lines = {
        "Context": context or f"the server does not tell, so {assumed_context:,} tokens are assumed. See --context.",
        "Tools": TOOL_HABITS[trial["tools"]],
        "Pictures": "yes." if trial["vision"] else "no. `emma models add NAME --for pictures` adds a model for them.",
        "Thinking": "yes, which is kept apart from its answers." if trial["thinking"] else "none was seen.",
        "Clearance": f"{level}, the highest label that it is sent. It is {'' if trial['local'] else 'not '}local.",
    }
    for title, line in lines.items():
        tell(f"  {title + ':':11}{line}".rstrip())
