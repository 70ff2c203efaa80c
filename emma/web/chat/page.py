"""The chat's page, and its forms that start no turn."""

import base64
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from fastapi import Response

from emma.api.keyed import checked_session_id
from emma.base.errors import Invalid, NotFound
from emma.base.phrases import Phrase
from emma.features.account.profile import read_profile
from emma.features.conversations import browsing
from emma.features.conversations.threads import new_session_id
from emma.homes.homes import Homes
from emma.homes.paths import messages_at, path_through
from emma.homes.transaction import HomeTransaction
from emma.identity.authority import Caller
from emma.identity.channel_registry import BROWSER
from emma.identity.passkeys import Passkeys
from emma.models.messages import stored_message
from emma.models.registry import Models
from emma.web.chat.sending import ChatTurns
from emma.web.chat.showing import shown_messages
from emma.web.chat.uploads import speech_in
from emma.web.files import attachment_headers
from emma.web.forms import MAX_UPLOAD_MEGABYTES, MAX_UPLOADS, UNREADABLE
from emma.web.site import PAGE_SIZE, Section, Visit

RECENT = 12


@dataclass(frozen=True)
class ChatPage:
    homes: Homes
    models: Models
    turns: ChatTurns
    passkeys: Passkeys

    def section(self) -> Section[Caller]:
        turns = self.turns
        return Section(
            "chat",
            Phrase("Chat"),
            self.page,
            send=turns.send,
            retry=turns.retry,
            stop=turns.stop,
            follow=turns.follow,
            confirm=partial(turns.answer, "confirm"),
            reject=partial(turns.answer, "reject"),
            dictate=self.dictate,
            model=self.choose_model,
        )

    async def page(self, visit: Visit[Caller]) -> dict[str, Any] | Response:
        """Shows the end of a conversation. Someone else's id, like an unknown one, gives an empty one."""
        if visit["picture"]:
            return await self._picture(visit)
        caller, session_id = visit.who, checked_session_id(visit["id"]) if visit["id"] else new_session_id()

        def read(tx: HomeTransaction) -> dict[str, Any]:
            path = path_through(tx, session_id)
            return {
                "messages": shown_messages(tx, messages_at(tx, session_id, path[-PAGE_SIZE:])),
                "earlier": path[-PAGE_SIZE - 1] if len(path) > PAGE_SIZE else None,
                "overview": next(iter(browsing.overviews(tx, 1, id=session_id)), None),
                "recent": browsing.overviews(tx, RECENT),
                "name": read_profile(tx).get("display_name", caller.name),
            }

        live = next(iter(self.turns.under_way.of(caller, session_id)), None)
        values = await self.homes.of(caller).state.read(read)
        # Someone who has only a browser has no other way back. Whoever came by a key is told on their first visit.
        wants_way_back = caller.channel == BROWSER or not (caller.claim.account or values["recent"])
        return values | {
            "messages": await self.turns.typesetter.messages(visit, values["messages"]),
            "session_id": session_id,
            "live": live,
            "models": self.models.offered_to(caller.role),
            "model": self.models.for_chat(caller.role, caller.principal_id),
            "needs_passkey": wants_way_back and not await self.passkeys.of(caller.principal_id),
            "hears": self._hears(),
            "limits": {"files": MAX_UPLOADS, "megabytes": MAX_UPLOAD_MEGABYTES},
        }

    async def dictate(self, visit: Visit[Caller]) -> str:
        """Returns what the person said, for them to check before they send it."""
        if not visit.uploads:
            raise Invalid(UNREADABLE)
        return await speech_in(visit.uploads[0], self.turns.transcriber, visit.who)

    async def choose_model(self, visit: Visit[Caller]) -> Phrase:
        if visit["model"] not in [model.name for model in self.models.offered_to(visit.who.role)]:
            raise NotFound(Phrase("That model is no longer offered to you."))
        await self.models.choose(visit.who.principal_id, visit["model"])
        return Phrase("Saved.")

    def _hears(self) -> bool:
        with suppress(Invalid):
            self.turns.transcriber.require_on()
            return True
        return False

    async def _picture(self, visit: Visit[Caller]) -> Response:
        seq, number = visit.number("at"), visit.number("picture")
        for row in await self.homes.of(visit.who).state.read(lambda tx: messages_at(tx, visit["id"], [seq])):
            for url in stored_message(row.role, row.text, row.extra).images[number : number + 1]:
                kind, is_held, data = url.removeprefix("data:image/").partition(";base64,")
                if is_held and kind.isalpha():
                    return Response(base64.b64decode(data), headers=attachment_headers(f"picture.{kind}"))
        raise NotFound(Phrase("No file here"))
