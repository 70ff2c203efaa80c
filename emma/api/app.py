"""What each port serves. No admin operation has a route on the API, Open WebUI or public port."""

from fastapi import APIRouter, FastAPI

from emma import __version__
from emma.api import chat, health, models, profile
from emma.api.errors import translate_errors
from emma.api.keyed import KeyedSurface
from emma.api.openwebui import OpenWebUISurface
from emma.services import Services


def api_app(services: Services) -> FastAPI:
    routers = [
        chat.router,
        models.router,
        profile.router,
    ]
    app = new_app(services, routers, openapi_url="/openapi.json")
    app.state.surface = KeyedSurface()
    return app


def openwebui_app(services: Services) -> FastAPI:
    app = new_app(services, [chat.router, models.openwebui_router])
    app.state.surface = OpenWebUISurface(services.settings)
    return app


def new_app(services: Services, routers: list[APIRouter], openapi_url: str | None = None) -> FastAPI:
    # The interactive docs are off because they load their scripts from elsewhere.
    app = FastAPI(title="Emma", version=__version__, openapi_url=openapi_url, docs_url=None, redoc_url=None)
    app.state.services = services
    for router in (*routers, health.router):
        app.include_router(router)
    translate_errors(app)
    return app
