"""Takes messages in: each is on disk before it is acknowledged, is taken once, and is answered in its chat's order.

A message leaves the inbox in the commit that queues its reply. Until then a crash redoes its turn, under the same key.
A message that is under way in too many crashes is taken for their cause, and is answered without a turn.
"""

import asyncio
from collections import Counter
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from emma.base.background import Once
from emma.base.db import Transaction
from emma.base.errors import Refused, StorageError
from emma.base.ids import new_id
from emma.base.phrases import Phrase
from emma.base.rate_limit import RateLimit
from emma.channels.message_store import Cursor, MessageStore, Seen, Waiting
from emma.channels.messages import Chat, Incoming, Outgoing, StoredPhrase
from emma.channels.outbox import Outbox, PendingDelivery
from emma.channels.per_chat_queue import PerChatQueue
from emma.channels.pieces import are_of_one_whole, join_in_inbox, wait_for_rest, withdrawing_whole
from emma.channels.responder import Responder
from emma.channels.stops import Stops
from emma.channels.withdrawal import drop_from_queues, is_withdrawn, with_author
from emma.features.ability import Command
from emma.identity.authority import Claim
from emma.identity.invitations import code_in
from emma.identity.resolver import Resolver, Stranger

MAX_WAITING_FROM_STRANGER = 100
PAUSE_BETWEEN_NOTES = 3600
MAX_NOTES_A_MINUTE = 30
CLOSING_GRACE = 2
RESTARTS_TOGETHER = 2  # After these, messages are redone one at a time, so that one's crash is not laid on another.
MAX_RESTARTS = 8
GAVE_UP = Phrase(
    "Sorry, I crashed each time I worked on that message, so I have given it up. Try a shorter or simpler one."
)

Mark = tuple[str, Claim | str]  # A chat, with a sender or with the handle of a message that is taken back

_decode = msgspec.json.Decoder(Incoming).decode


class Arrival(NamedTuple):
    key: str
    message: Incoming
    principal_id: str | None
    restarts: int | None = None  # None if it arrived in this run


class Intake:
    def __init__(self, store: MessageStore, resolver: Resolver, responder: Responder, outbox: Outbox) -> None:
        self.commands: Sequence[Command] = responder.assistant.commands.all
        self._store = store
        self._resolver = resolver
        self._responder = responder
        self._outbox = outbox
        self._notes_to_each = RateLimit(1, PAUSE_BETWEEN_NOTES)
        self._notes_on_channel = RateLimit(MAX_NOTES_A_MINUTE, 60)
        self._chats = PerChatQueue(self._handle)
        self._queued: Counter[Mark] = Counter()  # Of what is in the queues
        self._stops = Stops(responder.assistant.commands)
        self._one_at_a_time = asyncio.Lock()
        self.resume = Once(self._resume)  # Comes before anything new, to keep each chat's order.

    async def accept(self, messages: Sequence[Incoming], cursor: tuple[str, str] | None = None) -> None:
        """Stores messages and queues them to be answered. The cursor, a name and a value, commits with them."""
        await self.resume()
        arrivals: list[Arrival] = []
        earlier: Counter[Claim] = Counter()
        for message in messages:
            if arrival := await self._identify_sender(message, earlier):
                arrivals.append(arrival)
                earlier[arrival.message.chat.claim] += 1
        if not arrivals and not cursor:
            return

        def store(tx: Transaction) -> list[Arrival]:
            if cursor:
                tx.put(Cursor, name=cursor[0], value=cursor[1])
            whole = (arrival._replace(message=withdrawing_whole(tx, arrival.message)) for arrival in arrivals)
            return [arrival for arrival in whole if _insert_if_new(tx, arrival)]

        for arrival in await self._store.database.write(store):
            self._enqueue(arrival)

    async def _identify_sender(self, message: Incoming, earlier: Counter[Claim]) -> Arrival | None:
        """Decides whose a message is. What a stranger says is not stored, unless they are in the middle of joining."""
        chat = message.chat
        if message.withdraws and not chat.claim.account:
            message = await self._store.database.read(lambda tx: with_author(tx, message))
            if not message.chat.claim.account:
                return None
        try:
            caller = await self._resolver.resolve(message.chat.claim, may_join=True)
            return Arrival(message.key, message, caller.principal_id)
        except Refused as refusal:
            ahead = earlier[chat.claim] + self._queued[chat.name, chat.claim]
            joining = isinstance(refusal, Stranger) and (ahead or code_in(message.text))
            if joining and ahead < MAX_WAITING_FROM_STRANGER:
                return Arrival(message.key, message, None)
            if isinstance(refusal, Stranger):
                self._resolver.refuse(chat.channel, refusal)
            if not message.withdraws:
                await self._send_note(message, refusal)
            return None

    def _enqueue(self, arrival: Arrival) -> None:
        self._queued.update(_marks(arrival.message))
        self._stops.heed(arrival, self._chats.items(arrival.message.chat.name))
        self._chats.add(arrival.message.chat.name, arrival)

    async def _handle(self, arrival: Arrival) -> None:
        """Answers the message at the head of its chat's queue, with more care if restarts have cut it off."""
        queued = arrival.message
        try:
            if queued.piece:
                arrival = await self._with_other_pieces(arrival)
            key, message, principal_id, restarts = arrival
            if restarts is None:
                await self._answer(key, message, principal_id)
            elif restarts >= MAX_RESTARTS:
                await self._answer(key, replace(message, answer=StoredPhrase.of(GAVE_UP)), principal_id)
            else:
                async with self._one_at_a_time if restarts >= RESTARTS_TOGETHER else nullcontext():
                    await self._answer_again(arrival, restarts)
        finally:
            self._count_out(queued)

    def _count_out(self, message: Incoming) -> None:
        self._stops.release(message.key)
        for mark in _marks(message):
            self._queued[mark] -= 1
            if not self._queued[mark]:
                del self._queued[mark]

    async def _with_other_pieces(self, first: Arrival) -> Arrival:
        """Waits for the rest of an album or a long text, takes it out of the queue, and returns the whole."""
        queue = self._chats.items(first.message.chat.name)

        def pieces() -> list[Arrival]:
            same_person = (each for each in queue if each.principal_id == first.principal_id)
            return [each for each in same_person if are_of_one_whole(first.message, each.message)]

        await wait_for_rest(lambda: [each.message for each in pieces()])
        found = pieces()
        whole = await self._store.record(lambda tx: join_in_inbox(tx, [each.message for each in found]))
        if whole is None:
            return first
        for other in found[1:]:
            queue.remove(other)
            self._count_out(other.message)
        return first._replace(message=whole)

    async def _answer(self, key: str, message: Incoming, principal_id: str | None) -> None:
        """Has the responder make the reply, and hands it to the outbox."""
        may_be_withdrawn = self._queued[message.chat.name, message.handle]
        if may_be_withdrawn and not await self._store.record(lambda tx: tx.get(Waiting, key=key)):
            return
        refused = False
        try:
            reply = None if self._stops.was_heeded(key) else await self._responder.respond(key, message, principal_id)
        except Refused as refusal:
            refused, reply = True, None if message.withdraws else self._note_for(message, refusal)

        def finish(tx: Transaction) -> PendingDelivery | None:
            if refused and principal_id is None:
                tx.execute("DELETE FROM seen WHERE key = :key", key=key)  # Or strangers could fill the disk.
            # The row is gone if its sender took it back, or was erased, during the turn.
            waited = tx.execute("DELETE FROM inbox WHERE key = :key", key=key).rowcount
            return self._outbox.stage(tx, reply) if reply and waited else None

        # A command may have deleted something, and its receipt promises that every copy is gone.
        if delivery := await self._store.record(finish, scrub=_may_delete(message, reply)):
            self._outbox.dispatch(delivery)

    async def _answer_again(self, arrival: Arrival, restarts: int) -> None:
        """Redoes a turn that a restart cut off. The try is counted beforehand, since a crash leaves no time to."""
        where = {"key": arrival.key}
        try:
            await self._store.record(lambda tx: tx.update(Waiting, where, restarts=restarts + 1))
            await self._answer(arrival.key, arrival.message, arrival.principal_id)
        except asyncio.CancelledError:
            with suppress(StorageError):
                await self._store.database.write(lambda tx: tx.update(Waiting, where, restarts=restarts))
            raise

    async def cursor(self, name: str) -> str | None:
        row = await self._store.database.read(lambda tx: tx.get(Cursor, name=name))
        return row.value if row else None

    async def turn_away(self, channel: str, refusal: Refused, chat: Chat | None = None) -> None:
        """Audit a sender whose proof is missing or in doubt. With a chat, also tell them, now and then."""
        self._resolver.refuse(channel, refusal)
        if chat:
            await self._send_note(Incoming("", chat), refusal)

    async def close(self) -> None:
        await self._chats.close(CLOSING_GRACE)

    async def _resume(self) -> None:
        """Takes up the messages that the last run left unanswered."""
        await self._outbox.resume()
        for row in await self._store.database.read(lambda tx: tx.find(Waiting)):
            self._enqueue(Arrival(row.key, _decode(row.body), row.principal_id, row.restarts))

    async def _send_note(self, message: Incoming, refusal: Refused) -> None:
        if note := self._note_for(message, refusal):
            await self.resume()
            self._outbox.dispatch(await self._store.database.write(lambda tx: self._outbox.stage(tx, note)))

    def _note_for(self, message: Incoming, refusal: Refused) -> Outgoing | None:
        """Returns what to tell a refused sender, or None if it is not the time to."""
        chat = message.chat
        channel, subject = self._outbox.channels.get(chat.channel), (chat.channel, chat.address, refusal.code)
        if not channel or not channel.answers_strangers:
            return None
        if self._notes_to_each.is_reached(subject) or not self._notes_on_channel.take(chat.channel):
            return None
        # Someone who mistypes a code needs an answer each time, and the enrollment limits their guesses.
        if refusal.code != "invalid_code":
            self._notes_to_each.take(subject)
        return Outgoing(new_id(32), chat, self._responder.to_stranger(message, refusal.phrase), None)


def _marks(message: Incoming) -> list[Mark]:
    """Returns the keys under which a queued message is counted."""
    return [(message.chat.name, mark) for mark in (message.chat.claim, message.withdraws) if mark]


def _insert_if_new(tx: Transaction, arrival: Arrival) -> bool:
    """Puts a message in the inbox, unless it has been seen or taken back before. Returns whether it did."""
    key, message, principal_id, _ = arrival
    chat = message.chat
    author = msgspec.json.encode(chat.claim).decode() if message.handle and chat.is_group and principal_id else None
    if not tx.insert_new(Seen, key=key, principal_id=principal_id, note=author):
        return False
    if message.withdraws:
        drop_from_queues(tx, chat, message.withdraws)
    elif message.handle and is_withdrawn(tx, key):
        return False
    tx.insert(
        Waiting, key=key, channel=chat.channel, principal_id=principal_id, restarts=0, body=msgspec.json.encode(message)
    )
    return True


def _may_delete(message: Incoming, reply: Outgoing | None) -> bool:
    return bool(message.withdraws or (reply and reply.is_receipt))
