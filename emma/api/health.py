"""Whether Emma is up. Every port answers, and needs no key."""

from fastapi import APIRouter
from pydantic import BaseModel

from emma import __version__

router = APIRouter()


class Health(BaseModel):
    status: str = "ok"
    platform: str = "emma"
    version: str = __version__


@router.get("/health")
@router.get("/healthz")
@router.get("/v1/health")
async def health() -> Health:
    return Health()
