"""`emma connect openwebui` and `emma connect search`."""

import json
import shlex
from typing import Annotated

import typer

from emma.base.errors import EmmaError, SetupError
from emma.base.paths import data_folder
from emma.cli.common import group, tell
from emma.cli.connecting import ask_secret, save_and_tell, settings_with

app = group("Connect Emma to the places where people talk to it.")


@app.command()
def openwebui() -> None:
    """Print the settings to paste into Open WebUI's environment."""
    from emma.base.settings import load_settings

    settings = load_settings(data_folder())
    host = "127.0.0.1" if settings.host in ("0.0.0.0", "::") else settings.host
    environment = {
        "OPENAI_API_BASE_URL": f"http://{host}:{settings.openwebui_port}/v1",
        "OPENAI_API_KEY": settings.openwebui_key.get_secret_value(),
        "OPENAI_API_CONFIGS": json.dumps({"0": {"headers": {"X-Emma-Task": "{{TASK}}"}}}, separators=(",", ":")),
        "ENABLE_FORWARD_USER_INFO_HEADERS": "true",
        "FORWARD_USER_INFO_HEADER_JWT_SECRET": settings.openwebui_jwt_secret.get_secret_value(),
        "ENABLE_PERSISTENT_CONFIG": "false",
        "BYPASS_MODEL_ACCESS_CONTROL": "true",
        "ENABLE_MEMORIES": "false",
        "DEFAULT_MODEL_METADATA": json.dumps({"capabilities": {"builtin_tools": False}}, separators=(",", ":")),
        "CONTENT_SECURITY_POLICY": "img-src 'self' data: blob:",
    }
    tell("Put these in Open WebUI's environment and restart it. Two of them are secrets.\n")
    for name, value in environment.items():
        typer.echo(f'{name}="{value}"' if "'" in value else f"{name}={shlex.quote(value)}")
    tell("\nThen give each person a code from `emma people invite NAME`, to send as their first message.")


@app.command()
def search(
    url: Annotated[str | None, typer.Argument(help="A SearXNG's address.")] = None,
    brave: Annotated[bool, typer.Option("--brave", help="Use the Brave Search API, and ask for its key.")] = False,
) -> None:
    """Set up web search and test it."""
    import asyncio

    from emma.features.web.search import search_web
    from emma.features.web.settings import WebSettings

    current = WebSettings.load(data_folder())
    if url and brave:
        raise SetupError("Give either a SearXNG's address or --brave.")
    if url:
        values = {"EMMA_SEARCH_URL": url.rstrip("/").removesuffix("/search"), "EMMA_BRAVE_KEY": ""}
    elif brave:
        values = {"EMMA_SEARCH_URL": "", "EMMA_BRAVE_KEY": ask_secret("Key", "EMMA_BRAVE_KEY", current.brave_key)}
    elif current.can_search:
        values = {}
    else:
        raise SetupError("Give a SearXNG's address, as in `emma connect search http://127.0.0.1:8888`, or --brave.")
    settings = settings_with(WebSettings, values)
    if brave:  # An empty variable does not hide what the file holds.
        settings = settings.model_copy(update={"search_url": None})
    try:
        results = asyncio.run(search_web(settings, "wikipedia"))
    except EmmaError as error:
        raise SetupError(f"{error.message} Nothing was saved.") from None
    if not results:
        raise SetupError("It answers, but finds nothing for “wikipedia”. Nothing was saved.")
    tell(f"Search works: the first result for “wikipedia” is {results[0].url}")
    if values:
        save_and_tell(values, "`emma tools on web_search --role ROLE` keeps it to some people.")
