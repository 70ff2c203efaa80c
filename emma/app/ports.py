"""The four ports."""

import errno
import socket
from contextlib import ExitStack

from fastapi import FastAPI

from emma.app.api_apps import api_app, openwebui_app
from emma.app.browser_apps import console_app, public_app
from emma.app.operations import build_operations
from emma.app.services import Services
from emma.base.errors import SetupError
from emma.base.settings import Settings
from emma.identity.authority import Operator
from emma.web.me import tool_sign_in

BACKLOG = 2048


def apps_by_port(services: Services, operator: Operator) -> dict[int, FastAPI]:
    settings, operations = services.settings, build_operations(services)
    public = public_app(services, operations, operator)
    public.include_router(tool_sign_in.routes(services.toolbox, services.resolver))
    return {
        settings.api_port: api_app(services),
        settings.openwebui_port: openwebui_app(services),
        settings.public_port: public,
        settings.console_port: console_app(services, operations, operator),
    }


def listen(settings: Settings, stack: ExitStack) -> list[socket.socket]:
    addresses = [
        ("EMMA_API_PORT", settings.host, settings.api_port),
        ("EMMA_OPENWEBUI_PORT", settings.host, settings.openwebui_port),
        ("EMMA_PUBLIC_PORT", settings.public_host, settings.public_port),
        ("EMMA_CONSOLE_PORT", "127.0.0.1", settings.console_port),
    ]
    # For `localhost` a browser tries ::1 first, where another user's program would be handed its sign-in link.
    twin = ("EMMA_PUBLIC_PORT", "::1", settings.public_port)
    has_twin = not settings.public_url and ":" not in settings.public_host
    sockets = []
    for setting, host, port in [*addresses, twin] if has_twin else addresses:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        try:
            sockets.append(stack.enter_context(socket.create_server((host, port), family=family, backlog=BACKLOG)))
        except OSError as error:
            if has_twin and (setting, host, port) == twin and error.errno != errno.EADDRINUSE:
                continue  # The machine has no IPv6.
            reason = str(error.strerror).partition(" (")[0].lower()
            host_setting = "EMMA_PUBLIC_HOST" if setting == "EMMA_PUBLIC_PORT" else "EMMA_HOST"
            change = setting if "in use" in reason or "denied" in reason else host_setting
            raise SetupError(f"Cannot listen on {host}:{port}: {reason}. Change {change}.") from None
    return sockets
