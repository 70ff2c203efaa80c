"""What differs between the two ports that speak the API: how a caller is proved, and what their client expects."""

from collections.abc import Callable
from typing import Protocol

from starlette.requests import Request

from emma.base.errors import Refused
from emma.features.turns import ToolFinished, ToolStarted, Turn, TurnEvents
from emma.identity.authority import Caller, Claim

Start = Callable[[Turn], TurnEvents]


class Surface(Protocol):
    name: str

    def claim(self, request: Request) -> Claim:
        """Checks the request's proof, or raises `Refused`."""

    async def with_audience(self, request: Request, claim: Claim) -> Claim:
        """Returns the claim, with what earlier requests have shown about who else reads the reply."""

    def check_may_join(self, request: Request) -> None:
        """Raises `Refused` if this stranger's account must not be bound by a code."""

    async def place_turn(self, request: Request, caller: Caller, turn: Turn) -> Turn:
        """Returns the turn, with what the request's headers say about its conversation."""

    def answer(self, request: Request, claim: Claim, turn: Turn, start: Start) -> TurnEvents:
        """Starts the turn, and adds what this surface has to check or say along the way."""

    def progress(self, event: ToolStarted | ToolFinished, chunk: dict[str, object]) -> bytes:
        """Renders a tool's progress in a chat completion stream. `chunk` is an empty chunk of that stream."""


def sole_header(request: Request, name: str) -> str | None:
    """Returns a header that bears on identity. A proxy and its client may each have set it, and must agree."""
    values = set(request.headers.getlist(name))
    if len(values) > 1:
        raise Refused(f"The {name} header was sent twice, with different values.", code="conflicting_identity")
    return values.pop() if values else None


def bearer(request: Request) -> str | None:
    scheme, _, key = (sole_header(request, "authorization") or "").partition(" ")
    return key.strip() or None if scheme.lower() == "bearer" else None
