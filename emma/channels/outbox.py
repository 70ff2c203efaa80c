"""Sends messages out. Each is on disk until its service has accepted it, and goes only to whom it was written for."""

import asyncio
import logging
import time
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import msgspec
from msgspec.structs import replace

from emma.base.background import LONGEST_BACKOFF, Once, backoff, log_fault, until_set
from emma.base.db import Transaction
from emma.base.errors import Refused, StorageError
from emma.base.phrases import Phrase
from emma.base.worker import JobFailed, Worker
from emma.channels.channel import AnyChannel, Attempt, Rejected, TryAgain
from emma.channels.made_files import MadeFiles
from emma.channels.markdown import is_light
from emma.channels.message_store import Delivery, MessageStore, Seen, State
from emma.channels.messages import Outgoing
from emma.channels.per_chat_queue import PerChatQueue
from emma.features.account.profile import translator_for
from emma.features.spaces.door import Spaces
from emma.homes.dependencies import Dependencies
from emma.homes.homes import Homes
from emma.identity.authority import Caller
from emma.identity.resolver import Resolver
from emma.text.languages import language_named
from emma.text.translations import translator

log = logging.getLogger(__name__)

RETRIED_FOR = 23 * 3600  # LINE forgets a retry key after 24 hours.
NOTE_RETRIED_FOR = 600
CLOSING_GRACE = 5
WITHDRAWN = Phrase(
    "A message for you was held up, and drew on a note that you have withdrawn since, so I have dropped it."
)
SPACE_LOST = Phrase("A message was held up, and drew on a space that this chat no longer has, so I have dropped it.")

_decode = msgspec.json.Decoder(Outgoing).decode


def held_for(refusal_code: str) -> str:
    return f"The recipient's binding has changed ({refusal_code})"


@dataclass(slots=True)
class PendingDelivery:
    """A pending row of the outbox."""

    message: Outgoing
    queued_at: float
    parts_sent: int = 0
    failures: int = 0
    not_before: float = 0
    unsure: bool = False
    has_waited: bool = False  # If so, its row or its sources may have gone meanwhile

    @classmethod
    def of(cls, row: Delivery) -> "PendingDelivery":
        progress = row.parts_sent, row.failures, row.not_before
        return cls(_decode(row.body), row.queued_at, *progress, has_waited=True)


class Outbox:
    def __init__(
        self,
        store: MessageStore,
        resolver: Resolver,
        homes: Homes,
        worker: Worker,
        made_files: MadeFiles,
        spaces: Spaces,
        channels: dict[str, AnyChannel],
    ) -> None:
        self.channels = channels
        self._store = store
        self._resolver = resolver
        self._homes = homes
        self._worker = worker
        self._made_files = made_files
        self._spaces = spaces
        self._chats = PerChatQueue(self._deliver)
        self._closing = asyncio.Event()
        self._pauses: dict[str, asyncio.Event] = {}  # By chat. Setting one ends the pause before its next try.
        self.sending_problems: dict[str, str] = {}  # By channel: its last setback, until it accepts a message
        self.resume = Once(self._resume)  # Comes before anything new, to keep each chat's order.

    async def send(self, message: Outgoing) -> None:
        """Queue a message, which is on disk when this returns. A key that was queued before is passed over."""

        def queue(tx: Transaction) -> PendingDelivery | None:
            fresh = tx.insert_new(Seen, key=message.key, principal_id=message.principal_id)
            return self.stage(tx, message) if fresh else None

        await self.resume()
        if delivery := await self._store.database.write(queue):
            self.dispatch(delivery)

    def stage(self, tx: Transaction, message: Outgoing) -> PendingDelivery:
        """Queue a message as part of a larger transaction. Once that has committed, `dispatch` the result."""
        now = time.time()
        owner = {"key": message.key, "channel": message.chat.channel, "principal_id": message.principal_id}
        fresh = {"state": "pending", "parts_sent": 0, "failures": 0, "not_before": 0, "queued_at": now}
        tx.put(Delivery, **owner, **fresh, body=msgspec.json.encode(message))
        return PendingDelivery(message, now)

    def dispatch(self, delivery: PendingDelivery) -> None:
        """Starts sending a stored message, after those ahead of it in its chat."""
        chat = delivery.message.chat.name
        delivery.has_waited |= bool(self._chats.items(chat))
        self._chats.add(chat, delivery)

    async def _deliver(self, delivery: PendingDelivery) -> None:
        """Tries a message until it is sent, held or given up."""
        while await self._wait_until_due(delivery):
            try:
                return await self._attempt(delivery)
            except Refused as refusal:
                return await self._stop(delivery, "held", held_for(refusal.code))
            except Rejected as rejection:
                return await self._stop(delivery, "failed", str(rejection))
            except JobFailed as failure:
                await self._stop(delivery, "failed", f"It could not be rendered. {failure.message}")
                return await self._apologise(delivery.message, failure)
            except TryAgain as error:
                setback = error
                self.sending_problems[delivery.message.chat.channel] = str(error)
            except StorageError as error:
                setback = TryAgain(error.message, unsure=delivery.unsure)
            except Exception as error:
                log_fault("A message could not be sent", error)
                return await self._stop(delivery, "failed", f"A fault in Emma ({type(error).__name__})")
            if time.time() - delivery.queued_at > (RETRIED_FOR if delivery.message.principal_id else NOTE_RETRIED_FOR):
                return await self._stop(delivery, "failed", str(setback))
            await self._postpone(delivery, setback)
        return None

    async def _wait_until_due(self, delivery: PendingDelivery) -> bool:
        """Waits out any pause, and returns whether the message is still to be sent."""
        # The clock may have gone back since. A service that still wants a longer pause will say so again.
        if (wait := min(delivery.not_before - time.time(), LONGEST_BACKOFF)) > 0:
            delivery.has_waited, chat = True, delivery.message.chat.name
            self._pauses[chat] = asyncio.Event()
            await until_set(self._pauses[chat], 0 if self._closing.is_set() else wait)
            del self._pauses[chat]
        if self._closing.is_set():
            return False
        return not delivery.has_waited or await self._is_queued(delivery.message)

    async def _is_queued(self, message: Outgoing) -> bool:
        return bool(await self._store.record(lambda tx: tx.get(Delivery, key=message.key)))

    async def _attempt(self, delivery: PendingDelivery) -> None:
        """Renders a message, and sends the parts that have not gone yet."""
        message = delivery.message
        channel = self.channels.get(message.chat.channel)
        if channel is None:
            raise Rejected("This channel is not set up")
        if delivery.has_waited and not await self._sources_stand(message):
            return await self._withdraw(message)
        if message.spaces and not await self._has_its_spaces(message):
            return await self._withdraw(message, SPACE_LOST)
        if is_light(message.text):
            parts = channel.render(message)
        else:
            parts = await self._worker.run(channel.render, message, owner=message.principal_id or "")
            if not await self._is_queued(message):
                return None
        if message.files and (caller := await self._check_recipient(message)):
            parts = channel.with_files(message, parts, await self._made_files.read(message.files, caller))
        for number in range(delivery.parts_sent, len(parts)):
            await self._check_recipient(message)
            await channel.send(Attempt(message, parts[number], number, delivery.unsure))
            self.sending_problems.pop(channel.name, None)
            delivery.parts_sent, delivery.failures, delivery.unsure = number + 1, 0, False
            if delivery.parts_sent < len(parts):
                await self._record(message, parts_sent=delivery.parts_sent, failures=0, reason=None)
        return await self._remove(message)

    async def _sources_stand(self, message: Outgoing) -> bool:
        """Whether the notes behind a message are neither forgotten nor above its chat's clearance."""
        if not message.principal_id or message.dependencies == Dependencies():
            return True
        caller = await self._check_recipient(message)
        return caller is None or await self._homes.of(caller).state.read(message.dependencies.hold)

    async def _has_its_spaces(self, message: Outgoing) -> bool:
        caller = await self._check_recipient(message)
        return caller is None or {space.id for space in await self._spaces.open_to(caller)} >= set(message.spaces)

    async def _withdraw(self, message: Outgoing, why: Phrase = WITHDRAWN) -> None:
        await self._send_instead(message, why)
        await self._remove(message)

    async def _check_recipient(self, message: Outgoing) -> Caller | None:
        """Raises `Refused` unless the chat still leads to the same person, with enough clearance."""
        if not message.principal_id:
            return None
        caller = await self._resolver.resolve_again(message.chat.claim, message.principal_id)
        if caller.clearance < message.level:
            raise Refused("The chat's clearance has been lowered.", code="clearance_lowered")
        return caller

    async def _postpone(self, delivery: PendingDelivery, setback: TryAgain) -> None:
        delivery.failures += 1
        delivery.unsure = setback.unsure
        delivery.not_before = time.time() + (backoff(delivery.failures) if setback.after is None else setback.after)
        if setback.route is not None:
            delivery.message = replace(delivery.message, chat=replace(delivery.message.chat, route=setback.route))
        log.info("%s: a message will be tried again: %s", delivery.message.chat.channel, setback)
        progress = {"failures": delivery.failures, "not_before": delivery.not_before, "reason": str(setback)}
        await self._record(delivery.message, **progress, body=msgspec.json.encode(delivery.message))

    async def _stop(self, delivery: PendingDelivery, state: State, reason: str) -> None:
        message = delivery.message
        log.warning("%s: delivery %s is %s: %s", message.chat.channel, message.key, state, reason)
        if message.principal_id:
            await self._record(message, state=state, reason=reason)
        else:
            await self._remove(message)  # Or strangers could fill the list.

    async def _apologise(self, message: Outgoing, failure: JobFailed) -> None:
        text = Phrase("Sorry, I can't send my reply. {cause}", cause=failure.phrase)
        if await self._is_queued(message):
            await self._send_instead(message, text)

    async def _send_instead(self, message: Outgoing, text: Phrase) -> None:
        say = translator(language_named(message.language) or self._homes.locale.language)
        with suppress(Refused):  # Sending it finds that again, and holds it.
            if caller := await self._check_recipient(message):
                say = await translator_for(self._homes, caller, message.language)
        await self.send(
            Outgoing(f"{message.key}0", message.chat, say(text), message.principal_id, language=say.language)
        )

    async def state(self, key: str) -> State | None:
        """Returns what became of a message that was given to `send`."""

        def read(tx: Transaction) -> Any:
            if delivery := tx.get(Delivery, key=key):
                return delivery.state
            seen = tx.row("SELECT note FROM seen WHERE key = :key", key=key)
            return seen and (seen["note"] or "delivered")

        state: State | None = await self._store.database.read(read)
        return state

    async def retry(self, key: str) -> None:
        """Makes a held or failed message pending again, and has its chat's next try come at once."""

        def revive(tx: Transaction) -> Delivery | None:
            """Returns the row as it was."""
            if (row := tx.get(Delivery, key=key)) and row.state != "pending":
                tx.update(Delivery, {"key": key}, state="pending", reason=None, failures=0, queued_at=time.time())
            tx.update(Delivery, {"key": key}, not_before=0)
            return row

        async with self.resume.lock:
            # With the daemon down nothing is sent, and the next start takes it up.
            if (row := await self._store.database.write(revive)) and self.resume.is_done:
                delivery = PendingDelivery(_decode(row.body), time.time(), row.parts_sent, has_waited=True)
                if row.state != "pending":
                    self.dispatch(delivery)
                self._end_pause(delivery.message.chat.name)

    def _end_pause(self, chat: str) -> None:
        if pause := self._pauses.get(chat):
            pause.set()

    async def _resume(self) -> None:
        """Takes up the messages that the last run left unsent."""
        for row in await self._store.database.read(lambda tx: tx.find(Delivery, state="pending")):
            delivery = PendingDelivery.of(row)
            delivery.unsure = not delivery.failures and not self._chats.items(delivery.message.chat.name)
            self.dispatch(delivery)

    async def close(self) -> None:
        self._closing.set()
        for chat in self._pauses:
            self._end_pause(chat)
        await self._chats.close(CLOSING_GRACE)

    async def _record(self, message: Outgoing, **columns: Any) -> None:
        await self._store.record(lambda tx: tx.update(Delivery, {"key": message.key}, **columns))

    async def _remove(self, message: Outgoing) -> None:
        await self._store.record(lambda tx: tx.execute("DELETE FROM outbox WHERE key = :key", key=message.key).close())
