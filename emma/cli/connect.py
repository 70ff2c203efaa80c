"""`emma connect openwebui`."""

import json
import shlex

import typer

from emma.base.paths import data_folder
from emma.cli.common import group, tell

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
