"""What differs between the two ports that speak the API: how a caller is proved, and what their client expects."""

from typing import Protocol

from starlette.requests import Request

from emma.assistant.turn import ToolFinished, ToolStarted, Turn
from emma.errors import Refused
from emma.identity.authority import Caller, Claim


class Surface(Protocol):
    name: str

    def claim(self, request: Request) -> Claim:
        """Checks the request's proof, or raises `Refused`."""

    def situate(self, request: Request, caller: Caller, turn: Turn) -> Turn:
        """The turn, with what the request's headers say about its conversation."""

    def progress(self, event: ToolStarted | ToolFinished, chunk: dict[str, object]) -> bytes:
        """A tool's progress in a chat completion stream. `chunk` is an empty chunk of that stream."""


def sole_header(request: Request, name: str) -> str | None:
    """A header that bears on identity. A proxy and its client may each have set one, so they have to agree."""
    values = set(request.headers.getlist(name))
    if len(values) > 1:
        raise Refused(f"The {name} header was sent twice, with different values.", code="conflicting_identity")
    return values.pop() if values else None


def bearer(request: Request) -> str | None:
    scheme, _, key = (sole_header(request, "authorization") or "").partition(" ")
    return key.strip() or None if scheme.lower() == "bearer" else None
