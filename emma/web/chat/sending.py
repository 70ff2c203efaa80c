"""Starts a turn from the chat, and sends the page its reply."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any
from urllib.parse import urlencode

from fastapi import Response
from fastapi.responses import RedirectResponse

from emma.api.bodies import Json
from emma.api.keyed import checked_session_id
from emma.api.streaming import sse
from emma.base.errors import EmmaError, Invalid
from emma.base.ids import digest, new_id
from emma.base.phrases import Phrase
from emma.features.conversations.threads import Place
from emma.features.proposals import pending
from emma.features.turns import Done, Turn, TurnEvents
from emma.homes.homes import Homes
from emma.homes.tables.conversations import StoredMessage
from emma.homes.transaction import HomeTransaction
from emma.identity.authority import Caller
from emma.models.transcription.transcriber import Transcriber
from emma.turn.assistant import Assistant
from emma.web.chat.live import LastingStream, LiveReplies, LiveReply
from emma.web.chat.showing import ShownMessage, Typesetter, shown_message, with_proposals
from emma.web.chat.uploads import message_with
from emma.web.forms import is_from_script
from emma.web.locales import language_hint
from emma.web.me.proposals import Verdict, settling
from emma.web.site import Feedback, Visit


@dataclass(frozen=True)
class ChatTurns:
    homes: Homes
    assistant: Assistant
    transcriber: Transcriber
    typesetter: Typesetter
    under_way: LiveReplies = field(default_factory=LiveReplies)

    async def send(self, visit: Visit[Caller]) -> Response | Feedback:
        text = visit["text"].strip()
        if not (text or visit.uploads):
            raise Invalid(Phrase("Write a message, or attach something."))
        if self.assistant.commands.name_in(text) == "new":
            return Json({"go": "chat"}) if is_from_script(visit.request) else RedirectResponse(f"{visit.root}chat", 303)
        return await self._ask(visit, text)

    async def retry(self, visit: Visit[Caller]) -> Response | Feedback:
        return await self._ask(visit, "/retry")

    async def answer(self, verdict: Verdict, visit: Visit[Caller]) -> Response | Feedback:
        """Confirms or rejects a proposal. The model may go on from a call that is approved."""
        return await self._ask(visit, f"/{verdict} {visit['proposal']}", settles=visit["proposal"])

    async def stop(self, visit: Visit[Caller]) -> Phrase:
        for live in self.under_way.of(visit.who, visit["id"]):
            self.assistant.commands.brakes.pull(live.key)
        return Phrase("Stopped.")

    async def follow(self, visit: Visit[Caller]) -> Response | Feedback:
        """Sends the rest of a reply to a page that was opened while it was being written."""
        for live in self.under_way.of(visit.who, visit["id"]):
            return await self._reply(visit, live, None)
        here = _address_of(checked_session_id(visit["id"]))
        return Json({"go": here}) if is_from_script(visit.request) else RedirectResponse(visit.root + here, 303)

    async def _ask(self, visit: Visit[Caller], text: str, settles: str | None = None) -> Response | Feedback:
        """A message that is sent again, after a double tap or a lost connection, has the same key and one reply."""
        caller, session_id = visit.who, checked_session_id(visit["id"])
        key = digest("browser", visit.session.hash, visit["once"] or new_id(), text)[:32]
        for live in self.under_way.of(caller, session_id):
            if live.key == key:
                return await self._reply(visit, live, None)

        async def events() -> TurnEvents:
            said = [await message_with(text, visit.uploads, self.transcriber, caller)]
            turn = Turn(said, place=Place(session_id), stream=True, language_hint=language_hint(visit.request), key=key)
            async with aclosing(self.assistant.run(caller, turn)) as of_turn:
                async for event in of_turn:
                    yield event

        checked = events() if settles is None else settling(self.homes.of(caller), settles, events())
        live, release = LiveReply(key, session_id, visit["text"]), partial(self.assistant.commands.brakes.release, key)
        return await self._reply(visit, live, self.under_way.start(caller, live, checked, release))

    async def _reply(
        self, visit: Visit[Caller], live: LiveReply, turn: asyncio.Task[None] | None
    ) -> Response | Feedback:
        if is_from_script(visit.request):
            stream = LastingStream(
                self._frames(visit, live), lambda error: sse({"failed": visit.say.text(error.phrase)})
            )
            stream.turn = turn
            return stream
        async for _ in live.progress():
            pass
        done, here = _done(live), _address_of(live.session_id)
        if done.is_receipt and not done.stored:
            return Feedback(done.text, to=here)
        return RedirectResponse(f"{visit.root}{here}#end", 303)

    async def _frames(self, visit: Visit[Caller], live: LiveReply) -> AsyncGenerator[bytes, None]:
        sent = ""
        yield sse({})  # From here on, a failure is told in the stream.
        async for text in live.progress():
            frame: dict[str, Any] = {"activity": visit.say(live.activity) if live.activity else ""}
            if text != sent and (html := await self.typesetter.html(visit, text)):
                frame["partial"], sent = str(html), text
            yield sse(frame)
        yield sse(await self._ending(visit, _done(live), live.key))

    async def _ending(self, visit: Visit[Caller], done: Done, key: str) -> dict[str, Any]:
        """Returns the finished exchange. If it was stored, `after` is the message that it follows."""

        def read(tx: HomeTransaction) -> tuple[list[ShownMessage], int | None]:
            row = tx.get(StoredMessage, turn_key=key)
            reply = shown_message(tx, row) if row else ShownMessage("assistant", "")
            # What was said may be more than is kept, as with the receipt for a forgotten note.
            reply = with_proposals(replace(reply, text=done.text), pending(tx))
            asked = tx.find(StoredMessage, session_id=row.session_id, seq=row.parent) if row else []
            return [*(shown_message(tx, each) for each in asked), reply], asked[0].parent if asked else None

        messages, after = await self.homes.of(visit.who).state.read(read)
        shown = await self.typesetter.messages(visit, messages)
        values = {"messages": shown, "session_id": visit["id"], "may_retry": not done.is_receipt}
        model = self.assistant.models.for_chat(visit.who.role, visit.who.principal_id)
        return {"done": visit.fragment("me/exchange.html", **values), "after": after, "model": model and model.name}


def _done(live: LiveReply) -> Done:
    if isinstance(live.outcome, EmmaError):
        raise live.outcome
    assert live.outcome
    return live.outcome


def _address_of(session_id: str) -> str:
    return f"chat?{urlencode({'id': session_id})}"
