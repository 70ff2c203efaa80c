"""Open WebUI's port. Its key proves the connection and its signed token the person; neither is enough alone.

See docs/profile-isolation/technical-design.md for the design, and docs/profile-isolation/checklist.md for the checks.
"""

import hmac
import re
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

from starlette.requests import Request

from emma.api.bodies import BoundedRequest
from emma.api.long_chats import LongChats
from emma.api.shared_chats import SharedChats, with_notice
from emma.api.streaming import sse
from emma.api.surface import Start, bearer, sole_header
from emma.base.errors import Invalid, Refused, TooLarge, Unauthenticated
from emma.base.ids import digest
from emma.base.settings import Settings
from emma.features.conversations.threads import Place
from emma.features.turns import ToolFinished, ToolStarted, Turn, TurnEvents, shown_name
from emma.identity.accounts import Account
from emma.identity.authority import Caller, Claim
from emma.identity.chat_audiences import Audience
from emma.models.messages import Attachment, Message
from emma.text.install_locale import install_locale
from emma.text.languages import language_named
from emma.text.translations import translator

SETUP_HINT = "Whoever runs Emma should check Open WebUI's settings against `emma connect openwebui`."
CLOCK_SKEW = 30
TASK = "### Task:"
# Temporary chats share their ids, and a channel's thread is Open WebUI's to keep.
UNSAVED = ("temporary:", "local:", "channel:")
# With sign-in turned off, every visitor is this one account.
EVERYONE = "admin@localhost"
# A task quotes the chat, commands and their answers included. Those hold codes and sign-in links, and an answer that
# opens the quote may have lost its command.
QUOTED_COMMAND = re.compile(
    r"(?:^USER: \s*/[A-Za-z]|(?<=<chat_history>\n)ASSISTANT: ).*?(?=^USER: |</chat_history>|\Z)", re.M | re.S
)


class OpenWebUISurface:
    name = "openwebui"

    def __init__(self, settings: Settings, chats: SharedChats) -> None:
        self._chats = chats
        self._long_chats = LongChats()
        self._language = install_locale(settings).language
        self._key = settings.openwebui_key.get_secret_value().encode()
        self._secret = settings.openwebui_jwt_secret.get_secret_value()

    def check_connection(self, request: Request) -> None:
        if not hmac.compare_digest((bearer(request) or "").encode(), self._key):
            raise Unauthenticated(f"This is not the key for Open WebUI's connection. {SETUP_HINT}")

    def claim(self, request: Request) -> Claim:
        account, _ = self._signed_in(request)
        chat = _chat_id(request)
        return Claim(account, group=chat if chat.startswith("channel:") else None)

    async def with_audience(self, request: Request, claim: Claim) -> Claim:
        """Returns the claim, as a group's if the chat is shared.

        It precedes the resolver, since a stranger or a suspended person reads a chat like anyone else.
        """
        chat = _saved_chat_id(request)
        if not (chat and claim.account):
            return claim
        try:
            recent = await self._recent_part(request, (claim.account, chat))
            if_new = Audience.SHARED if recent else await _audience_if_new(request)
        except (Invalid, TooLarge):
            await self._chats.meet(claim.account, chat)
            raise
        audience = await self._chats.meet(claim.account, chat, if_new)
        if recent and audience == Audience.PERSONAL and isinstance(request, BoundedRequest):
            request.shorten_body(recent)
        return replace(claim, group=digest(chat)) if audience == Audience.SHARED else claim

    def check_may_join(self, request: Request) -> None:
        if self._signed_in(request)[1].get("email") == EVERYONE:
            raise Refused(
                "Sign-in is off in this Open WebUI, so everyone here is one account. Turn it on to use Emma.",
                code="shared_account",
            )

    async def place_turn(self, request: Request, caller: Caller, turn: Turn) -> Turn:
        if _is_task(request, await request.json()):
            said = [message.rewritten(partial(QUOTED_COMMAND.sub, "")) for message in turn.said]
            return replace(turn, said=said, is_client_task=True, store=False)
        turn = replace(turn, said=[_with_files_apart(message) for message in turn.said])
        chat = _chat_id(request)
        if chat.startswith(UNSAVED):
            return replace(turn, store=False)
        if not caller.is_direct:
            # Its history can hold personal replies from before, which must not be copied to a group's store.
            speaker = shown_name(str(self._signed_in(request)[1].get("name") or ""))
            return replace(turn, store=False, compact=True, speaker=speaker)
        if chat and not turn.place.is_named:
            is_cut = isinstance(request, BoundedRequest) and request.is_shortened
            place = Place(chat=f"openwebui:{chat}")
            return replace(turn, place=place, history=turn.history or (), is_history_cut=is_cut, compact=True)
        return turn

    def answer(self, request: Request, claim: Claim, turn: Turn, start: Start) -> TurnEvents:
        chat = _saved_chat_id(request)
        if turn.is_client_task or not (chat and claim.account):
            return start(turn)
        if claim.group is None:
            events = self._long_chats.noting((claim.account, chat), turn, start(turn))
            return self._chats.while_personal(claim.account, chat, events)
        return with_notice(turn, start, translator(language_named(turn.language_hint) or self._language))

    def progress(self, event: ToolStarted | ToolFinished, chunk: dict[str, object]) -> bytes:
        done = isinstance(event, ToolFinished)
        say, tool = translator(event.language), event.name.replace("_", " ")
        description = say("Used {tool}", tool=tool) if done else say("Using {tool}", tool=tool)
        return sse({**chunk, "event": {"type": "status", "data": {"description": description, "done": done}}})

    async def _recent_part(self, request: Request, chat: tuple[Account, str]) -> bytes | None:
        """A request that may be repeated is known again by its body, so it stays whole, as does a task."""
        headers = request.headers
        is_turn = request.scope["path"] == "/v1/chat/completions" and not headers.get("x-emma-task")
        if chat in self._long_chats and is_turn and "idempotency-key" not in headers:
            return self._long_chats.recent_part(chat, await request.body())
        return None

    def _signed_in(self, request: Request) -> tuple[Account, dict[str, Any]]:
        """Returns the account that the signed token names, and all that the token says."""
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
        return account, user


def _chat_id(request: Request) -> str:
    return sole_header(request, "x-openwebui-chat-id") or ""


def _saved_chat_id(request: Request) -> str:
    chat = _chat_id(request)
    return "" if chat.startswith(UNSAVED) else chat


async def _audience_if_new(request: Request) -> Audience:
    """Returns the audience of a chat that has had no turn here. Anyone could have written what came before."""
    if request.method != "POST" or not isinstance(body := await request.json(), dict) or _is_task(request, body):
        return Audience.UNKNOWN
    has_past = len(_first_spoken(body)) > 1 or body.get("previous_response_id")
    return Audience.SHARED if has_past else Audience.PERSONAL


def _is_task(request: Request, body: dict[str, Any]) -> bool:
    if (task := request.headers.get("x-emma-task")) is not None:
        return bool(task)
    match _first_spoken(body):
        case [str(text) | {"content": str(text) | [{"text": str(text)}, *_]}]:
            return text.startswith(TASK) and not body.get("stream")
    return False


def _first_spoken(body: dict[str, Any]) -> list[Any]:
    """Returns a body's first two messages in either API, less the instructions.

    It is unchecked: a refused turn counts too.
    """
    given = (body.get(name) or [] for name in ("conversation_history", "messages", "input"))
    items = (item for value in given for item in (value if isinstance(value, list) else [value]))
    spoken = (item for item in items if not (isinstance(item, dict) and item.get("role") in ("system", "developer")))
    return list(islice(spoken, 2))


def _with_files_apart(message: Message) -> Message:
    """Moves the text of files, which Open WebUI puts before what was typed, into an attachment."""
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
    return Message("user", message.text[end:].strip(), message.images, attachments=(*message.attachments, files))
