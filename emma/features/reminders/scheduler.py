"""Fires what is due, and sees each notice through until its owner has it."""

import asyncio
import logging
import time
from typing import Protocol

from emma.base.errors import EmmaError, Refused, cause_of
from emma.base.ids import digest
from emma.base.levels import Level
from emma.base.phrases import Phrase
from emma.features.account.profile import translator_in
from emma.features.reminders import records
from emma.features.reminders.due_list import RETRY, DueList
from emma.features.reminders.phones import PHONE, Phones
from emma.homes.home import Store
from emma.homes.homes import Homes
from emma.homes.sources import Sources
from emma.homes.space_files import FROM_A_SPACE
from emma.homes.tables.reminders import Notice, Reminder
from emma.homes.transaction import HomeTransaction
from emma.identity.authority import Caller, Operator
from emma.identity.resolver import Resolver

log = logging.getLogger(__name__)

ANSWERS_AT_ONCE = 4
FIRST_CHECK = 0.5
LONGEST_CHECK = 300
TOO_PRIVATE = Phrase("Its words are too private for this chat. Write to me where you set it, and you will get them.")

# A check that lies further ahead than any pause was planned before the clock went back.
TO_CHECK = f"check_at <= :now OR check_at > :now + {LONGEST_CHECK} OR text IS NULL"


class ReminderDelivery(Protocol):
    async def answer(self, caller: Caller, prompt: str, label: Level, is_exposed: bool) -> tuple[str, Sources]:
        """Returns the assistant's reply, and what it was made from."""

    async def push(self, caller: Caller, key: str, text: str, sources: Sources) -> str:
        """Send, once for each key, and say how it stands: `pending`, `delivered`, or why it will not arrive."""


class Scheduler:
    def __init__(
        self,
        due_list: DueList,
        homes: Homes,
        resolver: Resolver,
        phones: Phones,
        sender: ReminderDelivery,
        operator: Operator,
    ) -> None:
        self._phones = phones
        self._operator = operator
        self._due_list = due_list
        self._homes = homes
        self._resolver = resolver
        self._sender = sender
        self._answering: dict[str, asyncio.Task[None]] = {}  # One at a time for each person
        self._model = asyncio.Semaphore(ANSWERS_AT_ONCE)

    async def run(self) -> None:
        try:
            await self._due_list.keep_visiting(self._visit)
        finally:
            for task in self._answering.values():
                task.cancel()
            await asyncio.gather(*self._answering.values(), return_exceptions=True)

    async def _visit(self, principal_id: str) -> None:
        """Fires a person's due reminders, moves their notices on, and plans the next visit."""

        def fire(tx: HomeTransaction) -> list[tuple[Notice, Reminder]]:
            records.fire_due(tx, principal_id)
            notices = tx.select(Notice, TO_CHECK, now=time.time())
            return [(notice, tx.find(Reminder, id=notice.reminder_id)[0]) for notice in notices]

        store = self._homes.whole(self._operator, principal_id).state
        outcomes = [
            (notice, reminder, await self._advance(store, principal_id, notice, reminder))
            for notice, reminder in await store.write(fire)
        ]

        def record(tx: HomeTransaction) -> tuple[float | None, bool]:
            now = time.time()
            for notice, reminder, outcome in outcomes:
                if outcome == "delivered":
                    records.delivered(tx, [notice])
                elif outcome == "pending":
                    pause = min(max(FIRST_CHECK, (now - (reminder.last_run_at or now)) / 2), LONGEST_CHECK)
                    tx.update(Notice, {"key": notice.key}, check_at=now + (pause if notice.text else RETRY))
                else:
                    records.keep_for_next_turn(tx, notice, reminder, outcome)
            return records.next_look(tx)

        if outcomes:
            self._due_list.look_again(principal_id)  # A turn that starts now waits for this visit, and misses nothing.
        await self._due_list.settle(principal_id, *await store.write(record))

    async def _advance(self, store: Store, principal_id: str, notice: Notice, reminder: Reminder) -> str:
        """Moves a notice on, and returns how it stands.

        The outbox alone sends and retries. Its file cannot commit together with a home, so its state is read back.
        """
        if notice.text is None:
            if principal_id not in self._answering:
                self._answering[principal_id] = asyncio.create_task(self._answer(store, principal_id, notice, reminder))
            return "pending"
        if reminder.deliver == "local":
            return "waiting"
        if reminder.deliver == PHONE:
            return await self._ring_phone(store, principal_id, notice)
        try:
            caller = await self._recipient(principal_id, reminder)
        except Refused:
            return "held"
        return await self._push(caller, notice) or "held"

    async def _push(self, caller: Caller, notice: Notice) -> str | None:
        """Returns None if the notice is above what that chat is cleared for."""
        home = self._homes.of(caller)
        seen = await home.state.read(lambda tx: (row := tx.get(Notice, key=notice.key)) and records.translated(tx, row))
        if notice.surface.startswith(FROM_A_SPACE):  # If it is held up, it goes only while they are in that space.
            home.sources.spaces.add(notice.surface.split(":")[1])
        return await self._sender.push(caller, notice.key, seen.text, home.sources) if seen and seen.text else None

    async def _ring_phone(self, store: Store, principal_id: str, notice: Notice) -> str:
        """Sends a notice to the person's chosen account or, if it is too private for there, only word that it waits."""
        if (phone := await self._phones.of(principal_id, store)) is None:
            return "waiting"
        if state := await self._push(phone, notice):
            return state
        heading, say = await store.read(
            lambda tx: (records.heading(tx, records.REMINDER, notice.due_at), translator_in(tx))
        )
        await self._sender.push(phone, digest(notice.key, PHONE)[:32], f"{heading}\n{say(TOO_PRIVATE)}", Sources())
        return "waiting"

    async def _answer(self, store: Store, principal_id: str, notice: Notice, reminder: Reminder) -> None:
        """Has the assistant answer a scheduled prompt, and stores the answer as the notice's text."""
        try:
            name, fault = reminder.name, None
            try:
                async with self._model:
                    caller = await self._recipient(principal_id, reminder)
                    # The prompt is read as its chat would see it, so a lowered clearance holds here too.
                    home = self._homes.of(caller)
                    seen = await home.state.read(lambda tx: records.find(tx, reminder.id))
                    text, sources = await self._sender.answer(
                        caller, seen.text, Level(seen.label), home.sources.exposed
                    )
                    name, store = seen.name, self._homes.of(caller, sources=sources).state
            except EmmaError as error:
                say = await store.read(translator_in)
                text, fault = say("I could not answer this one. {cause}", cause=error.phrase), error.code

            def save(tx: HomeTransaction) -> None:
                heading = records.heading(tx, name, notice.due_at)
                tx.update(Notice, {"key": notice.key}, text=f"{heading}\n\n{text}", check_at=0)
                tx.update(Reminder, {"id": reminder.id}, last_error=fault)

            async with self._due_list.lock(principal_id):
                await self._due_list.bring_forward(principal_id)
                await store.write(save)
        except Exception as error:
            log.error("A scheduled prompt of %s will be tried again: %s", principal_id, cause_of(error))
            await asyncio.sleep(RETRY)  # Or a fault that lasts would have the model asked without a pause.
        finally:
            del self._answering[principal_id]

    async def _recipient(self, principal_id: str, reminder: Reminder) -> Caller:
        return await self._resolver.resolve_again(records.claim_of(reminder), principal_id)
