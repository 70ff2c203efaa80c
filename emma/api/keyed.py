"""The API port, where a personal key speaks for its owner and a gateway's key vouches for an account.

See docs/profile-isolation/technical-design.md for the design, and docs/profile-isolation/checklist.md for the checks.
"""

from dataclasses import replace
from urllib.parse import unquote

from starlette.requests import Request

from emma.api.streaming import sse
from emma.api.surface import Start, bearer, sole_header
from emma.base.errors import Invalid, Refused, Unauthenticated
from emma.features.conversations.threads import Place
from emma.features.turns import ToolFinished, ToolStarted, Turn, TurnEvents, shown_name
from emma.identity.accounts import Account
from emma.identity.authority import UNNAMED_GROUP, Caller, Claim
from emma.identity.keys import key_hash
from emma.identity.resolver import HOW_TO_GET_A_KEY

MAX_NAME_LENGTH = 256


class KeyedSurface:
    name = "api"

    def claim(self, request: Request) -> Claim:
        key = bearer(request)
        if key is None:
            raise Unauthenticated(f"Send a key as `Authorization: Bearer KEY`. {HOW_TO_GET_A_KEY}")
        extras = {name for name, _ in request.scope["headers"] if name.startswith((b"x-emma-", b"x-openwebui-user-"))}
        if not extras:
            return Claim(key_hash=key_hash(key))
        if any(name.startswith(b"x-openwebui-") for name in extras):
            # Everyone on that Open WebUI would be taken for the key's owner.
            raise Refused(
                "Open WebUI must use its own port and key: see `emma connect openwebui`.", code="conflicting_identity"
            )
        account = _forwarded_account(request)
        audience, chat = sole_header(request, "x-emma-audience"), sole_header(request, "x-emma-chat")
        if audience not in (None, "direct", "group"):
            raise Refused("X-Emma-Audience is `direct` or `group`.", code="invalid_audience")
        is_group = audience == "group" or (account is not None and audience is None)
        return Claim(account, key_hash(key), (chat or UNNAMED_GROUP) if is_group else None)

    async def with_audience(self, request: Request, claim: Claim) -> Claim:
        return claim

    def check_may_join(self, request: Request) -> None:
        """Refuses nobody, since a gateway vouches that the account is one person's."""

    async def place_turn(self, request: Request, caller: Caller, turn: Turn) -> Turn:
        if not caller.is_direct:
            turn = replace(turn, speaker=shown_name(unquote(sole_header(request, "x-emma-speaker") or "")))
        if turn.place.is_named:
            return turn
        if session_id := sole_header(request, "x-hermes-session-id"):
            return replace(turn, place=Place(checked_session_id(session_id)), history=None, compact=True)
        if chat := sole_header(request, "x-emma-chat"):
            if len(chat) > MAX_NAME_LENGTH:
                raise Invalid(f"X-Emma-Chat can be at most {MAX_NAME_LENGTH} characters long.")
            # A gateway may send only the newest message, and leave the history to Emma.
            place = Place(chat=f"{caller.channel}:{chat}")
            return replace(turn, place=place, history=turn.history or None, compact=True)
        return turn

    def answer(self, request: Request, claim: Claim, turn: Turn, start: Start) -> TurnEvents:
        return start(turn)

    def progress(self, event: ToolStarted | ToolFinished, chunk: dict[str, object]) -> bytes:
        status = "running" if isinstance(event, ToolStarted) else "completed"
        # It is a chunk too, because OpenAI's SDK reads every event as one, whatever its name.
        fields = {"tool": event.name, "emoji": "🔧", "label": event.name, "toolCallId": event.call_id, "status": status}
        return sse({**chunk, **fields}, "hermes.tool.progress")


def checked_session_id(session_id: str) -> str:
    """Returns the id, if it fits in a URL's path and in a header. It never becomes a file's path."""
    fits = 0 < len(session_id) <= MAX_NAME_LENGTH and session_id.isascii() and session_id.isprintable()
    if not fits or session_id != session_id.strip(" .") or any(part in session_id for part in ("/", "\\", "..")):
        raise Invalid(
            f"A session id is 1 to {MAX_NAME_LENGTH} printable ASCII characters, and not like a path.",
            code="invalid_session_id",
        )
    return session_id


def _forwarded_account(request: Request) -> Account | None:
    channel, subject = sole_header(request, "x-emma-channel"), sole_header(request, "x-emma-subject")
    if channel is None and subject is None:
        return None
    if not channel or not subject:
        raise Refused("X-Emma-Channel and X-Emma-Subject go together.", code="missing_identity")
    try:
        return Account.parse(channel, subject)
    except Invalid as error:
        raise Refused(error.message, code="invalid_account") from None
