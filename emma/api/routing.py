"""Routes that cannot be reached without a caller, and what they may ask for."""

from collections.abc import Awaitable, Callable, Coroutine
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any

import msgspec
import pydantic_core
from fastapi import APIRouter, Depends, Request, Response
from fastapi.responses import JSONResponse
from fastapi.routing import APIRoute

from emma.api.errors import ERROR_RESPONSES
from emma.api.idempotency import Replies
from emma.api.surface import Surface
from emma.app.services import Services
from emma.base.errors import Invalid, Refused, TooLarge
from emma.base.responsiveness import staying_responsive
from emma.features.turns import Done, Text, Turn, TurnEvents
from emma.homes.home import Home
from emma.identity.authority import Caller, Claim
from emma.identity.resolver import Stranger

MAX_BODY_BYTES = 16_000_000
MAX_JSON_VALUES = 1_000_000  # Once parsed, an empty object takes 25 times its bytes.
NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[{,'))
LARGE_BODY = 10_000

Handler = Callable[[Request], Coroutine[Any, Any, Response]]


@dataclass(frozen=True, slots=True)
class Newcomer:
    """A verified account that is bound to nobody, with the refusal that stands unless it sends a good code."""

    claim: Claim
    refusal: Stranger


Requester = Caller | Newcomer


class Json(JSONResponse):
    def render(self, content: Any) -> bytes:
        return msgspec.json.encode(content)


class BoundedRequest(Request):
    """Its body has a limit of size, and its JSON one of nesting (200 levels) and no NaN or lone surrogates."""

    limit = MAX_BODY_BYTES

    async def body(self) -> bytes:
        if not hasattr(self, "_body"):
            size, chunks = int(self.headers.get("content-length", 0)), []
            if size <= self.limit:
                size = 0
                async for chunk in self.stream():
                    chunks.append(chunk)
                    if (size := size + len(chunk)) > self.limit:
                        break
            if size > self.limit:
                raise TooLarge(f"The request's body is over the limit of {self.limit:,} bytes.")
            self._body = b"".join(chunks)
        return self._body

    async def json(self) -> Any:
        if not hasattr(self, "_json"):
            if _has_too_many_values(await self.body()):
                raise TooLarge(f"The request's body holds more than {MAX_JSON_VALUES:,} values.")
            try:
                self._json = pydantic_core.from_json(await self.body(), allow_inf_nan=False, cache_strings="keys")
            except ValueError as error:
                cause = "is nested too deeply" if "recursion" in str(error) else f"is not valid JSON: {error}"
                raise Invalid(f"The request's body {cause}.", code="invalid_json") from None
        return self._json


def _has_too_many_values(body: bytes) -> bool:
    """Counts, without parsing, the brackets and commas that stand outside strings."""
    if len(body) <= MAX_JSON_VALUES:
        return False
    marks = body.replace(b"\\\\", b"").replace(b'\\"', b"").translate(None, NOT_STRUCTURE).replace(b'""', b"")
    return sum(map(len, marks.split(b'"', 2 * MAX_JSON_VALUES)[::2])) > MAX_JSON_VALUES


class PrivateRoute(APIRoute):
    """Resolves the caller before a byte of the body is read."""

    admits_strangers = False

    def get_route_handler(self) -> Handler:
        handle = super().get_route_handler()

        async def handle_in_turn(request: Request) -> Response:
            """A chat route's turn takes its own place in the queue."""
            if self.admits_strangers:
                return await handle(request)
            async with services_of(request).meter.queues.admit(_known_caller(request).principal_id):
                with (
                    staying_responsive()
                    if self.body_field and len(await request.body()) > LARGE_BODY
                    else nullcontext()
                ):
                    return await handle(request)

        async def handle_for_caller(plain: Request) -> Response:
            request = BoundedRequest(plain.scope, plain.receive)
            request.state.sender = sender = await identify(request)
            if isinstance(sender, Newcomer) and not self.admits_strangers:
                raise sender.refusal
            if self.body_field and await request.body():
                await request.json()  # Here, because FastAPI would hide the cause of a failure.
            if request.method == "POST" and "idempotency-key" in request.headers and isinstance(sender, Caller):
                replies: Replies = request.app.state.replies
                return await replies.once(sender, request, handle_in_turn)
            return await handle_in_turn(request)

        return handle_for_caller


class ChatRoute(PrivateRoute):
    """A verified stranger gets as far as `start_turn`, in case their message is an invitation code."""

    admits_strangers = True


def private_router(route_class: type[PrivateRoute] = PrivateRoute, **options: Any) -> APIRouter:
    return APIRouter(route_class=route_class, responses=ERROR_RESPONSES, **options)


def services_of(request: Request) -> Services:
    services: Services = request.app.state.services
    return services


def surface_of(request: Request) -> Surface:
    surface: Surface = request.app.state.surface
    return surface


async def identify(request: Request) -> Requester:
    resolver, surface = services_of(request).resolver, surface_of(request)
    try:
        claim = await surface.with_audience(request, surface.claim(request))
    except Refused as refusal:
        raise resolver.refuse(surface.name, refusal) from None
    try:
        return await resolver.resolve(claim)
    except Stranger as stranger:
        return Newcomer(claim, stranger)


def sender_of(request: Request) -> Requester:
    sender: Requester = request.state.sender
    return sender


def caller_of(request: Request) -> Caller | None:
    """None only on a chat route, for a stranger."""
    sender = sender_of(request)
    return sender if isinstance(sender, Caller) else None


def _known_caller(request: Request) -> Caller:
    sender = sender_of(request)
    if isinstance(sender, Newcomer):
        raise sender.refusal
    return sender


async def placed(request: Request, turn: Turn) -> Turn:
    caller = caller_of(request)
    return await surface_of(request).place_turn(request, caller, turn) if caller else turn


def start_turn(request: Request, turn: Turn) -> TurnEvents:
    sender = sender_of(request)
    if isinstance(sender, Caller):
        start = partial(services_of(request).assistant.run, sender)
    else:
        start = partial(_join, request, sender)
    return surface_of(request).answer(request, sender.claim, turn, start)


async def _join(request: Request, newcomer: Newcomer, turn: Turn) -> TurnEvents:
    surface_of(request).check_may_join(request)
    welcome = await services_of(request).enrollment.join(newcomer.claim, turn.words, newcomer.refusal)
    yield Text(welcome)
    yield Done(welcome)


def _dependency(read: Callable[[Request], Any]) -> Callable[[Request], Awaitable[Any]]:
    """FastAPI would send a plain function to a thread."""

    async def dependency(request: Request) -> Any:
        return read(request)

    return dependency


TheServices = Annotated[Services, Depends(_dependency(services_of))]
TheCaller = Annotated[Caller, Depends(_dependency(_known_caller))]
TheHome = Annotated[Home, Depends(_dependency(lambda request: services_of(request).homes.of(_known_caller(request))))]
