"""Whether Emma is up. Every port answers, and needs no key."""

from contextlib import suppress

from fastapi import APIRouter, Request
from pydantic import BaseModel

from emma import __version__
from emma.api.app import ApiApp
from emma.base.errors import EmmaError
from emma.identity.authority import Caller
from emma.turn.safety import SafetyFilter


class Health(BaseModel):
    status: str = "ok"
    platform: str = "emma"
    version: str = __version__


class HealthWithSafety(Health):
    safety_filter_enabled: bool
    safety_model: str | None


def routes(safety: SafetyFilter) -> APIRouter:
    router = APIRouter()

    @router.get("/health")
    @router.get("/v1/health")
    async def health() -> Health:
        return Health()

    @router.get("/healthz")
    async def health_with_settings(request: Request) -> HealthWithSafety | Health:
        """Says that Emma is up and, to a known caller, how the safety filter is set."""
        if "authorization" in request.headers and isinstance(request.app, ApiApp):
            with suppress(EmmaError):
                if isinstance(await request.app.identify(request), Caller):
                    return HealthWithSafety(safety_filter_enabled=safety.enabled, safety_model=safety.model_name)
        return Health()

    return router
