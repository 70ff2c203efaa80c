"""Whether Emma is up. Every port answers, and needs no key."""

from contextlib import suppress

from fastapi import APIRouter, Request
from pydantic import BaseModel

from emma import __version__
from emma.api.routing import identify, services_of
from emma.base.errors import EmmaError
from emma.identity.authority import Caller

router = APIRouter()


class Health(BaseModel):
    status: str = "ok"
    platform: str = "emma"
    version: str = __version__


class HealthWithSafety(Health):
    safety_filter_enabled: bool
    safety_model: str | None


@router.get("/health")
@router.get("/v1/health")
async def health() -> Health:
    return Health()


@router.get("/healthz")
async def health_with_settings(request: Request) -> HealthWithSafety | Health:
    """A known caller also learns how the safety filter is set."""
    if "authorization" in request.headers and hasattr(request.app.state, "surface"):
        with suppress(EmmaError):
            if isinstance(await identify(request), Caller):
                safety = services_of(request).safety
                return HealthWithSafety(safety_filter_enabled=safety.enabled, safety_model=safety.model_name)
    return Health()
