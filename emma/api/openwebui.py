"""Open WebUI's port. Its key proves the connection and its signed token the person; neither is enough alone.

See docs/profile-isolation/technical-design.md for the design, and docs/profile-isolation/checklist.md for the checks.
"""

import hmac
import re
from dataclasses import replace
from functools import partial

from starlette.requests import Request

from emma.api.streaming import sse
from emma.api.surface import bearer, sole_header
from emma.assistant.turn import ToolFinished, ToolStarted, Turn
from emma.conversations.threads import Place
from emma.errors import Invalid, Refused, Unauthenticated
from emma.identity.accounts import Account
from emma.identity.authority import Caller, Claim
from emma.settings import Settings
from emma.upstream.messages import Attachment, Message

SETUP_HINT = "Whoever runs Emma should check Open WebUI's settings against `emma connect openwebui`."
CLOCK_SKEW = 30
TASK = "### Task:"
# With sign-in turned off, every visitor is this one account.
EVERYONE = "admin@localhost"
# A task quotes the chat, commands and their answers included. Those hold codes and sign-in links, and an answer that
# opens the quote may have lost its command.
QUOTED_COMMAND = re.compile(
    r"(?:^USER: \s*/[A-Za-z]|(?<=<chat_history>\n)ASSISTANT: ).*?(?=^USER: |</chat_history>|\Z)", re.M | re.S
)


class OpenWebUISurface:
    name = "openwebui"

    def __init__(self, settings: Settings) -> None:
        self._key = settings.openwebui_key.get_secret_value().encode()
        self._secret = settings.openwebui_jwt_secret.get_secret_value()

    def check_connection(self, request: Request) -> None:
        if not hmac.compare_digest((bearer(request) or "").encode(), self._key):
            raise Unauthenticated(f"This is not the key for Open WebUI's connection. {SETUP_HINT}")

    def claim(self, request: Request) -> Claim:
        import jwt  # It loads 10 MB of public-key cryptography, which an install without Open WebUI can spare.

        self.check_connection(request)
        token = sole_header(request, "x-openwebui-user-jwt")
        if not token:
            raise Refused(
                f"Open WebUI did not send a signed token to say who you are. {SETUP_HINT}", code="missing_identity"
            )
        try:
            required = {"require": ["sub", "iat", "exp"]}
            user = jwt.decode(token, self._secret, ["HS256"], required, issuer="open-webui", leeway=CLOCK_SKEW)  # type: ignore[arg-type]
            account = Account.parse("openwebui", user["sub"])
        except (jwt.InvalidTokenError, Invalid):
            raise Refused(f"Your Open WebUI token is not valid. {SETUP_HINT}", code="unverified_identity") from None
        if {sole_header(request, "x-openwebui-user-id"), sole_header(request, "x-emma-subject")} - {None, user["sub"]}:
            raise Refused("This request names two different people.", code="conflicting_identity")
        request.state.may_join = user.get("email") != EVERYONE
        chat = _chat_id(request)
        return Claim(account, group=chat if chat.startswith("channel:") else None)

    def situate(self, request: Request, caller: Caller, turn: Turn) -> Turn:
        task = request.headers.get("x-emma-task")
        looks_like_task = not turn.stream and not turn.history and turn.words.startswith(TASK)
        if task or (task is None and looks_like_task):
            said = [message.rewritten(partial(QUOTED_COMMAND.sub, "")) for message in turn.said]
            return replace(turn, said=said, errand=True, store=False)
        turn = replace(turn, said=[_with_files_apart(message) for message in turn.said])
        chat = _chat_id(request)
        # Temporary chats share their ids, and a channel's thread is Open WebUI's to keep.
        if chat.startswith(("temporary:", "local:", "channel:")):
            return replace(turn, store=False)
        if chat and not turn.place.is_named:
            return replace(turn, place=Place(chat=f"openwebui:{chat}"), history=turn.history or (), compact=True)
        return turn

    def progress(self, event: ToolStarted | ToolFinished, chunk: dict[str, object]) -> bytes:
        done = isinstance(event, ToolFinished)
        description = f"{'Used' if done else 'Using'} {event.name.replace('_', ' ')}"
        return sse({**chunk, "event": {"type": "status", "data": {"description": description, "done": done}}})


def _chat_id(request: Request) -> str:
    return sole_header(request, "x-openwebui-chat-id") or ""


def _with_files_apart(message: Message) -> Message:
    """Open WebUI puts a file's text in front of what was typed. It is not the person's own statement."""
    end = max(
        (at + len(tag) for tag in ("</context>", "</attached_files>") if (at := message.text.rfind(tag)) > 0), default=0
    )
    if (
        message.role != "user"
        or not end
        or not message.text.lstrip().startswith((TASK, "<context>", "<attached_files>"))
    ):
        return message
    files = Attachment("attached files", message.text[:end].removeprefix(TASK))
    return Message("user", message.text[end:].strip(), message.images, attachments=(files,))
