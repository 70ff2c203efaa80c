"""A request's way to its route: who sent it is settled first, then its body is read, and then it is handled."""

from collections.abc import Callable, Coroutine
from contextlib import aclosing, nullcontext
from dataclasses import replace
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request, Response
from fastapi.routing import APIRoute

from emma.api.app import ApiApp, Newcomer, Requester
from emma.api.bodies import FILE_ALLOWANCE, BoundedRequest
from emma.api.errors import ERROR_RESPONSES
from emma.base.errors import EmmaError, Refused
from emma.base.levels import Level
from emma.base.responsiveness import staying_responsive
from emma.features.account.profile import translator_for
from emma.features.turns import Done, Text, Turn, TurnEvents
from emma.homes.home import Home
from emma.identity.authority import Caller
from emma.identity.invitations import code_in
from emma.text.languages import likely_language
from emma.text.translations import Translator, translator

LARGE_BODY = 10_000

Handler = Callable[[Request], Coroutine[Any, Any, Response]]


class PrivateRoute(APIRoute):
    """Resolves the caller before a byte of the body is read, and hands the route an `ApiRequest`."""

    admits_strangers = False

    def get_route_handler(self) -> Handler:
        handle = super().get_route_handler()

        async def handle_in_language(plain: Request) -> Response:
            request = ApiRequest(plain.scope, plain.receive)
            try:
                return await handle_for_caller(request)
            except EmmaError as error:
                await request.translate(error, Turn([], language_hint=request.headers.get("accept-language", "")))
                raise

        async def handle_for_caller(request: ApiRequest) -> Response:
            request.sender = sender = await request.app.identify(request, may_join=self.admits_strangers)
            if isinstance(sender, Newcomer) and not self.admits_strangers:
                raise sender.refusal
            try:
                if self.body_field and await request.body():
                    await request.json()  # Here, because FastAPI would hide the cause of a failure.
                if request.method == "POST" and "idempotency-key" in request.headers and isinstance(sender, Caller):
                    return await request.app.replies.once(sender, request, handle_in_queue)
                return await handle_in_queue(request)
            finally:
                if isinstance(sender, Newcomer) and not request.brings_code:  # A code is counted by what comes of it.
                    request.app.count_refusal(sender, sender.refusal)

        async def handle_in_queue(request: ApiRequest) -> Response:
            if self.admits_strangers:  # A chat route's turn takes its own place in the queue.
                return await handle(request)
            async with request.app.queues.admit(request.caller.principal_id):
                is_large = self.body_field and len(await request.body()) > LARGE_BODY
                with staying_responsive() if is_large else nullcontext():
                    return await handle(request)

        return handle_in_language


class ChatRoute(PrivateRoute):
    """Lets a verified stranger as far as `start_turn`, in case their message is an invitation code."""

    admits_strangers = True


def private_router(route_class: type[PrivateRoute] = PrivateRoute, **options: Any) -> APIRouter:
    """Returns a router whose routes cannot be reached without a caller."""
    return APIRouter(route_class=route_class, responses=ERROR_RESPONSES, **options)


class ApiRequest(BoundedRequest):
    """A request whose sender has been verified."""

    file_allowance = FILE_ALLOWANCE
    brings_code = False
    app: ApiApp
    sender: Requester  # It has no default, so nothing passes for verified by omission.

    @property
    def caller(self) -> Caller:
        """The person who sent it. A stranger is refused."""
        if isinstance(self.sender, Newcomer):
            raise self.sender.refusal
        return self.sender

    def home(self, ceiling: Level = Level.SENSITIVE) -> Home:
        """Returns the caller's home, at the lower of their clearance and `ceiling`."""
        return self.app.homes.of(self.caller, ceiling)

    async def place_turn(self, turn: Turn) -> Turn:
        """Returns the turn, with what the headers say about its conversation."""
        return await self.app.surface.place_turn(self, self.sender, turn) if isinstance(self.sender, Caller) else turn

    def start_turn(self, turn: Turn) -> TurnEvents:
        """Returns the events of the assistant's answer or, to a stranger, those of their joining."""
        app, sender = self.app, self.sender
        self.brings_code = isinstance(sender, Newcomer) and code_in(turn.words) is not None
        start = partial(app.assistant.run, sender) if isinstance(sender, Caller) else partial(self._join, sender)
        turn = replace(turn, language_hint=self.headers.get("accept-language", ""))
        events = app.surface.answer(self, sender.claim, turn, start)
        return self._with_errors_translated(turn, events) if app.surface.name == "openwebui" else events

    async def translate(self, error: EmmaError, turn: Turn) -> None:
        """Open WebUI shows an error's message in the chat. Elsewhere a program reads it."""
        if self.app.surface.name == "openwebui" and not isinstance(error.phrase, str):
            error.phrase = error.message = (await self._translator(turn)).text(error.phrase)

    async def _with_errors_translated(self, turn: Turn, events: TurnEvents) -> TurnEvents:
        try:
            async with aclosing(events):
                async for event in events:
                    yield event
        except EmmaError as error:
            await self.translate(error, turn)
            raise

    async def _translator(self, turn: Turn) -> Translator:
        if isinstance(sender := getattr(self, "sender", None), Caller):  # One who is refused has none.
            return await translator_for(self.app.homes, sender, turn.language_hint)
        return translator(likely_language(turn.language_hint, turn.words, self.app.homes.locale.language))

    async def _join(self, newcomer: Newcomer, turn: Turn) -> TurnEvents:
        try:
            self.app.surface.check_may_join(self)
        except Refused as refusal:
            raise self.app.count_refusal(newcomer, refusal) if self.brings_code else refusal from None
        reply = await self.app.enrollment.join(newcomer.claim, turn.words, newcomer.refusal, turn.language_hint)
        welcome = (await self._translator(turn)).text(reply)
        yield Text(welcome)
        yield Done(welcome)


# Coroutines, since FastAPI would send a plain function to a thread.
async def _caller(request: ApiRequest) -> Caller:
    return request.caller


async def _home(request: ApiRequest) -> Home:
    return request.home()


TheCaller = Annotated[Caller, Depends(_caller)]
TheHome = Annotated[Home, Depends(_home)]
