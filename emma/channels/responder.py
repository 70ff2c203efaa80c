"""From a message to its reply: admit the sender, run the turn, and show that it is under way."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Mapping
from contextlib import aclosing, asynccontextmanager
from dataclasses import dataclass, replace

from emma.base.background import log_fault
from emma.base.errors import EmmaError, Refused
from emma.base.phrases import Phrase
from emma.base.worker import Worker
from emma.channels.channel import AnyChannel, ChannelError, Progress
from emma.channels.files import with_files_read
from emma.channels.made_files import MadeFiles
from emma.channels.messages import Chat, Incoming, Outgoing, intact_links, unstored
from emma.channels.voice import with_speech_heard
from emma.channels.withdrawal import drop_from_conversation
from emma.features.account.profile import translator_for
from emma.features.conversations.threads import Place
from emma.features.turns import Done, Text, Turn, shown_name
from emma.homes.dependencies import Dependencies
from emma.identity.authority import Caller
from emma.identity.enrollment import Enrollment
from emma.models.transcription.transcriber import Transcriber
from emma.text.languages import language_named, likely_language
from emma.text.translations import Translator, translator
from emma.turn.assistant import Assistant

log = logging.getLogger(__name__)

PROGRESS_DELAY = 0.3  # A reply that is ready by then needs no typing sign, and saves the call.
PROGRESS_GRACE = 2
FAULT = Phrase("Sorry, something went wrong on my side. Please send that again.")
READ_ONLY = "You cannot save, schedule or change anything for this message. The user is told how to go ahead."
CUT_SHORT = Phrase("(The reply was cut short at the model's length limit.)")


@dataclass(frozen=True)
class Responder:
    enrollment: Enrollment
    assistant: Assistant
    worker: Worker
    transcriber: Transcriber
    made_files: MadeFiles
    channels: Mapping[str, AnyChannel]

    async def respond(self, key: str, message: Incoming, principal_id: str | None) -> Outgoing | None:
        """Returns the reply, if any, or raises `Refused`. `principal_id` is whose the account was on arrival."""
        chat, began = message.chat, time.time()
        heard: list[str] = []
        caller: Caller | None = None
        try:
            if principal_id:
                admitted: Caller | str | Phrase = await self.assistant.resolver.resolve_again(chat.claim, principal_id)
            else:
                admitted = await self.enrollment.admit(chat.claim, message.text, message.language_hint)
            if not isinstance(admitted, Caller):
                return Outgoing(key, chat, self.to_stranger(message, admitted), None)
            caller, principal_id = admitted, admitted.principal_id
            if message.withdraws:
                await self._withdraw(admitted, chat, message.withdraws)
                return None
            if chat.is_group and self.assistant.commands.is_anothers(message.text):
                return None
            done = Done("") if message.answer else await self._run_turn(admitted, key, message, heard)
            files = await self.made_files.linked_in(done.text, admitted, began)
        except Refused:
            raise
        except EmmaError as error:
            log.log(logging.WARNING if error.status >= 500 else logging.DEBUG, "A turn failed: %s", error.code)
            say = await self._translator(caller, message)
            return Outgoing(key, chat, "\n\n".join([*heard, say.text(error.phrase)]), principal_id)
        except Exception as error:
            log_fault("A turn failed", error)
            say = await self._translator(caller, message)
            return Outgoing(key, chat, say(FAULT), principal_id)
        added = [unstored(each) for each in (message.answer, message.remark) if each]
        added[:0] = [CUT_SHORT] * done.cut_short
        parts, language = [*heard, done.text], message.language_hint
        if added or done.proposals:  # An ordinary reply needs no second look at the profile.
            say = await self._translator(caller, message)
            parts, language = [*parts, *map(say.text, added)], say.language
        text = "\n\n".join(filter(None, parts))
        proposals, dependencies = tuple(item.id for item in done.proposals), Dependencies.of(text, done.sources)
        links = intact_links(text, done.sources)
        return Outgoing(
            key,
            chat,
            text,
            principal_id,
            admitted.clearance,
            proposals,
            dependencies,
            files,
            links,
            is_receipt=done.is_receipt,
            spaces=tuple(sorted(done.sources.spaces)),
            language=language,
        )

    def to_stranger(self, message: Incoming, text: str | Phrase) -> str:
        """Says something to a sender who has no home to ask for their language."""
        usual = self.assistant.homes.locale.language
        return translator(likely_language(message.language_hint, message.text, usual)).text(text)

    async def _translator(self, caller: Caller | None, message: Incoming) -> Translator:
        if caller is None:
            return translator(language_named(message.language_hint) or self.assistant.homes.locale.language)
        return await translator_for(self.assistant.homes, caller, message.language_hint)

    async def _run_turn(self, caller: Caller, key: str, message: Incoming, heard: list[str]) -> Done:
        """Adds the transcripts of the message's recordings to `heard`, which are shown even if the turn fails."""
        chat = message.chat
        channel = self.channels.get(chat.channel)
        if channel is None:
            raise EmmaError(Phrase("This channel was switched off before I could answer. Please send that again."))
        async with self._showing_progress(channel, chat, caller) as progress:
            if any(file.is_recording for file in message.files):
                say = await self._translator(caller, message)
                message, heard[:] = await with_speech_heard(channel, message, self.transcriber, caller, say)
            said = [await with_files_read(channel, message, self.worker, caller.principal_id)]
            turn = Turn(said, place=Place(chat=chat.name), stream=channel.streams(chat), key=key)
            turn = replace(turn, language_hint=message.language_hint, is_automatic=message.is_automatic)
            if chat.is_group:
                turn = replace(turn, speaker=shown_name(await channel.speaker_of(message)))
            if message.is_read_only:
                if self.assistant.commands.match(said[0]):
                    return Done("")
                turn = replace(turn, store=False, instructions=READ_ONLY)
            async with aclosing(self.assistant.run(caller, turn)) as events:
                async for event in events:
                    if isinstance(event, Text):
                        progress.pieces.append(event.delta)
        assert isinstance(event, Done)
        return event

    async def _withdraw(self, caller: Caller, chat: Chat, handle: str) -> None:
        if store := await self.assistant.homes.transcripts_of(caller):
            await store.write(lambda tx: drop_from_conversation(tx, chat, handle), scrub=True)

    @asynccontextmanager
    async def _showing_progress(self, channel: AnyChannel, chat: Chat, caller: Caller) -> AsyncIterator[Progress]:
        progress = Progress(lambda: self.assistant.resolver.confirm(caller))
        showing: list[asyncio.Task[None]] = []
        timer = asyncio.get_running_loop().call_later(
            PROGRESS_DELAY, lambda: showing.append(asyncio.create_task(_show(channel, chat, progress)))
        )
        try:
            yield progress
        finally:
            timer.cancel()
            progress.finished.set()
            for task in showing:
                # A draft that is still on its way would otherwise appear after the reply, and linger.
                await asyncio.wait([task], timeout=PROGRESS_GRACE)
                task.cancel()


async def _show(channel: AnyChannel, chat: Chat, progress: Progress) -> None:
    try:
        await channel.show_progress(chat, progress)
    except (ChannelError, EmmaError) as error:
        log.debug("%s: progress is no longer shown: %s", channel.name, error)
