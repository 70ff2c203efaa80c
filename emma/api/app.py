"""What every port's app has alike, and what the two ports that speak the API add to it."""

from dataclasses import dataclass
from typing import Any

from fastapi import APIRouter, FastAPI, Request

from emma import __version__
from emma.api.errors import translate_errors
from emma.api.idempotency import Replies
from emma.api.surface import Surface
from emma.base.errors import Refused
from emma.features.usage.queues import Queues
from emma.homes.homes import Homes
from emma.identity.authority import Caller, Claim
from emma.identity.enrollment import Enrollment
from emma.identity.resolver import Resolver, Stranger
from emma.turn.assistant import Assistant


@dataclass(frozen=True, slots=True)
class Newcomer:
    """A verified account that is bound to nobody, with the refusal that stands unless it sends a good code."""

    claim: Claim
    refusal: Stranger


Requester = Caller | Newcomer


class BaseApp(FastAPI):
    """Serves some routers, with errors in OpenAI's shape."""

    def __init__(self, routers: list[APIRouter], openapi_url: str | None = None) -> None:
        super().__init__(
            title="Emma",
            version=__version__,
            openapi_url=openapi_url,
            # The interactive docs load scripts from elsewhere, and traces would carry paths, queries and inputs away.
            docs_url=None,
            redoc_url=None,
            telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        )
        for router in routers:
            self.include_router(router)
        translate_errors(self)


class ApiApp(BaseApp):
    """Holds what it takes to verify a request's sender, open their home and start their turn."""

    def __init__(
        self,
        routers: list[APIRouter],
        *,
        surface: Surface,
        resolver: Resolver,
        enrollment: Enrollment,
        queues: Queues,
        homes: Homes,
        assistant: Assistant,
        openapi_url: str | None,
    ) -> None:
        super().__init__(routers, openapi_url)
        self.surface = surface
        self.enrollment = enrollment
        self.queues = queues
        self.homes = homes
        self.assistant = assistant
        self.replies = Replies()
        self._resolver = resolver

    async def identify(self, request: Request, *, may_join: bool = False) -> Requester:
        """Returns who sent a request, or raises `Refused`. A stranger who `may_join` is not counted as refused yet."""
        try:
            claim = await self.surface.with_audience(request, self.surface.claim(request))
        except Refused as refusal:
            raise self._resolver.refuse(self.surface.name, refusal) from None
        try:
            return await self._resolver.resolve(claim, may_join=may_join)
        except Stranger as stranger:
            return Newcomer(claim, stranger)

    def count_refusal(self, newcomer: Newcomer, refusal: Refused) -> Refused:
        assert newcomer.claim.account
        return self._resolver.refuse(newcomer.claim.account.channel, refusal)

    def openapi(self) -> dict[str, Any]:
        """Returns the document, with the need for a key. FastAPI cannot see it, as it precedes any dependency."""
        document = super().openapi()
        document["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
        for operations in document["paths"].values():
            for operation in operations.values():
                operation["security"] = [{"key": []}] if "4XX" in operation["responses"] else []
        return document
