"""Builds the apps of the two ports that speak the API, each router with the parts that it uses.

Neither is given an operator or an admin operation.
"""

from fastapi import APIRouter

from emma.api import (
    account,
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
    spaces,
    tools,
    transcriptions,
    usage,
)
from emma.api.app import ApiApp
from emma.api.keyed import KeyedSurface
from emma.api.openwebui import OpenWebUISurface
from emma.api.shared_chats import SharedChats
from emma.api.surface import Surface
from emma.app.services import Services


def api_app(services: Services) -> ApiApp:
    routers = [
        chat.router,
        responses.router,
        responses.stored_router,
        sessions.routes(services.runs, services.conversation_search),
        session_chat.router,
        runs.routes(services.runs, services.resolver),
        models.routes(services.models),
        capabilities.router,
        account.routes(services.directory),
        profile.routes(services.due_list),
        downloads.routes(services.downloads),
        jobs.routes(services.due_list, services.directory, services.resolver),
        spaces.routes(services.spaces, services.space_chat.memberships),
        tools.routes(services.toolbox),
        transcriptions.routes(services.transcriber),
        usage.routes(services.meter),
        memories.routes(services.memory),
        entities.routes(services.memory),
        segments.routes(services.memory),
        context.search_routes(services.memory),
        context.router,
        simple_chat.routes(services.models, services.safety),
        mcp.routes(services.resolver, services.meter.queues, services.homes, services.memory, services.space_chat),
    ]
    return _app(services, routers, KeyedSurface(), "/openapi.json")


def openwebui_app(services: Services) -> ApiApp:
    surface = OpenWebUISurface(services.settings, SharedChats(services.directory, services.list_earlier_chats))
    speech = transcriptions.routes(services.transcriber)
    model_list = models.connection_routes(surface.check_connection, services.resolver, services.models)
    return _app(services, [chat.router, responses.router, responses.stored_router, model_list, speech], surface)


def _app(services: Services, routers: list[APIRouter], surface: Surface, openapi_url: str | None = None) -> ApiApp:
    return ApiApp(
        [*routers, health.routes(services.safety)],
        surface=surface,
        resolver=services.resolver,
        enrollment=services.enrollment,
        queues=services.meter.queues,
        homes=services.homes,
        assistant=services.assistant,
        openapi_url=openapi_url,
    )
