"""What each port serves. No admin operation has a route on the API, Open WebUI or public port."""

from functools import cache, partial
from typing import Any

from fastapi import APIRouter, FastAPI

from emma import __version__
from emma.api import (
    capabilities,
    chat,
    context,
    downloads,
    entities,
    health,
    jobs,
    mcp,
    memories,
    models,
    profile,
    responses,
    runs,
    segments,
    session_chat,
    sessions,
    simple_chat,
    tools,
    usage,
)
from emma.api.errors import translate_errors
from emma.api.idempotency import Replies
from emma.api.keyed import KeyedSurface
from emma.api.openwebui import OpenWebUISurface
from emma.api.shared_chats import SharedChats
from emma.app.services import Services


def api_app(services: Services) -> FastAPI:
    routers = [
        chat.router,
        responses.router,
        responses.stored_router,
        sessions.router,
        session_chat.router,
        runs.router,
        models.router,
        capabilities.router,
        profile.router,
        downloads.router,
        jobs.router,
        tools.router,
        usage.router,
        memories.router,
        entities.router,
        segments.router,
        context.router,
        simple_chat.router,
        mcp.router,
    ]
    app = new_app(services, routers, openapi_url="/openapi.json")
    app.state.surface = KeyedSurface()
    app.openapi = cache(partial(_document, app))  # type: ignore[method-assign]
    return app


def openwebui_app(services: Services) -> FastAPI:
    app = new_app(services, [chat.router, responses.router, responses.stored_router, models.openwebui_router])
    app.state.surface = OpenWebUISurface(services.settings, SharedChats(services))
    return app


def new_app(services: Services, routers: list[APIRouter], openapi_url: str | None = None) -> FastAPI:
    app = FastAPI(
        title="Emma",
        version=__version__,
        openapi_url=openapi_url,
        # The interactive docs load scripts from elsewhere, and traces would carry paths, queries and inputs away.
        docs_url=None,
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.state.services = services
    app.state.replies = Replies()
    for router in (*routers, health.router):
        app.include_router(router)
    translate_errors(app)
    return app


def _document(app: FastAPI) -> dict[str, Any]:
    """FastAPI cannot see that a key is needed, since the check comes before its dependencies."""
    document = FastAPI.openapi(app)
    document["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    for operations in document["paths"].values():
        for operation in operations.values():
            operation["security"] = [{"key": []}] if "4XX" in operation["responses"] else []
    return document
