"""Brings what is due in a space to its members, each in their own zone and language, or to its group chat.

A member's copy is a finished reminder in their home, so it goes wherever their own reminders go. Nothing of how that
went comes back to the space.
"""

import logging
import time
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from functools import partial
from zoneinfo import ZoneInfo

import msgspec
from msgspec.structs import replace

from emma.base.db import Database, Transaction
from emma.base.errors import Refused, StorageError
from emma.base.ids import digest
from emma.features.account.profile import read_profile, time_zone
from emma.features.reminders.due_list import DueList
from emma.features.reminders.phones import PHONE
from emma.features.reminders.schedule import Schedule
from emma.features.reminders.scheduler import ReminderDelivery
from emma.features.spaces import roster
from emma.features.spaces.contents import Contents, Edit, Entry, Ringing, source_name
from emma.features.spaces.store import SpaceStore
from emma.features.spaces.tables import Mute, SpaceReader, StoredSpace
from emma.features.topics import short_number
from emma.homes.derived import Record, as_json
from emma.homes.homes import Homes
from emma.homes.sources import NoteRef, Sources
from emma.homes.tables.reminders import Notice, Reminder
from emma.homes.transaction import HomeTransaction
from emma.identity.authority import Claim, Operator
from emma.identity.resolver import Resolver
from emma.text.translations import Translator, translator

log = logging.getLogger(__name__)

FINISHED_KEPT = 200  # So that one can still be taken out of conversations
NAME_LENGTH = 60


@dataclass
class Announcer:
    system: Database
    homes: Homes
    resolver: Resolver
    due_list: DueList
    store: SpaceStore
    operator: Operator
    delivery: ReminderDelivery | None = None  # Only the daemon has one.

    async def announce_due(self, space: StoredSpace) -> float | None:
        """Returns when something is next due. A crash repeats nothing, since each announcement has one key."""
        now, changed = time.time(), dict[str, Ringing]()
        for entry in list((await self.store.contents(space.id)).ringing.values()):
            ringing = entry.ringing
            if ringing and ringing.next_at is not None and ringing.next_at <= now:
                # The time is in it, since a restore takes the count back.
                key = digest(space.id, entry.id, str(ringing.count), str(ringing.next_at))
                if ringing.claim:
                    is_sent = await self._to_the_group(entry, ringing, key)
                    changed[entry.id] = replace(_moved_on(ringing), waits_since=None if is_sent else ringing.next_at)
                else:
                    goes_on = await self._to_members(space, entry, ringing, key)
                    changed[entry.id] = _moved_on(ringing) if goes_on else replace(ringing, next_at=None)
        if changed:
            await self.store.change(space.id, partial(_after_ringing, changed))
        coming = (await self.store.contents(space.id)).ringing.values()
        return min((entry.ringing.next_at for entry in coming if entry.ringing and entry.ringing.next_at), default=None)

    async def _to_members(self, space: StoredSpace, entry: Entry, ringing: Ringing, key: str) -> bool:
        """Returns whether its author and its recipient are still in the space."""

        def audience(tx: Transaction) -> tuple[str | None, list[str]]:
            names = {fellow.id: fellow.name for fellow in roster.fellows(tx, space.id)}
            if entry.author not in names or (ringing.recipient and ringing.recipient not in names):
                return None, []
            spared = {*ringing.declined, *ringing.excused, *([entry.author] if entry.kind != "reminder" else ())}
            if entry.kind != "tie":  # Who can read the space is nothing that a member can opt out of hearing.
                spared.update(mute.principal_id for mute in tx.find(Mute, sender_id=entry.author))
            recipients = [id for id in ([ringing.recipient] if ringing.recipient else names) if id not in spared]
            for principal_id in recipients:
                tx.insert_new(SpaceReader, reader=principal_id, space_id=space.id, label=space.label)
            return names[entry.author], recipients

        sender, recipients = await self.system.write(audience)
        for principal_id in recipients:
            put = partial(_put_in_home, space, entry, sender or "", digest(key, principal_id), principal_id)
            try:
                async with self.due_list.lock(principal_id):
                    await self.due_list.bring_forward(principal_id)
                    await self.homes.whole(self.operator, principal_id).state.write(put)
                    self.due_list.look_again(principal_id)
            except StorageError as error:
                log.error("Something from a space did not reach %s: %s", principal_id, error)
        return sender is not None

    async def _to_the_group(self, entry: Entry, ringing: Ringing, key: str) -> bool:
        """Returns whether it is on its way. A gateway's or Open WebUI's chat cannot be written to unasked."""
        if self.delivery and ringing.next_at and ringing.claim and ringing.claim.key_hash is None:
            with suppress(Refused):
                caller = await self.resolver.resolve_again(ringing.claim, entry.author)
                text = said_in_group(translator(ringing.language), entry, ringing.next_at)
                return await self.delivery.push(caller, key[:32], text, Sources(exposed=True)) != "held"
        return False


def zone_called(name: str) -> tzinfo:
    return UTC if name == "UTC" else ZoneInfo(name)


def said_in_group(say: Translator, entry: Entry, due_at: float) -> str:
    assert entry.ringing
    when = say.moment(datetime.fromtimestamp(due_at, zone_called(entry.ringing.zone)))
    name = entry.shown_as or say("someone")
    return say("⏰ Reminder from {name} ({when}): {text}", name=name, when=when, text=entry.text)


def drop_announcements(tx: HomeTransaction, space_id: str, only: Collection[NoteRef] | None) -> None:
    """Deletes a home's copies of what a space has announced: all of them, or those of some entries."""
    for copy in tx.find(Reminder, surface=source_name(space_id)):
        if only is None or msgspec.json.decode(copy.quotes or '[""]')[0] in only:
            tx.delete(Reminder, id=copy.id)


def _moved_on(ringing: Ringing) -> Ringing:
    assert ringing.next_at is not None
    schedule, zone = ringing.schedule, zone_called(ringing.zone)
    next_at = schedule.following(ringing.next_at, time.time(), zone) if schedule else None
    return replace(ringing, next_at=next_at, count=ringing.count + 1, excused=())


def _after_ringing(changed: dict[str, Ringing], contents: Contents) -> Edit:
    entries = [
        replace(entry, ringing=_merged(ringing, entry.ringing))
        for id, ringing in changed.items()
        if (entry := contents.entries.get(id)) and entry.ringing
    ]
    return Edit(changed=entries, dropped=_long_finished(contents, changed))


def _merged(rung: Ringing, present: Ringing) -> Ringing:
    """Keeps what people did to a reminder while it was ringing: declining it, or moving it."""
    if present.schedule != rung.schedule:
        return replace(present, count=rung.count)
    return replace(rung, declined=present.declined)


def _long_finished(contents: Contents, spared: Collection[str]) -> Sequence[Entry]:
    finished = [
        entry
        for entry in contents.ringing.values()
        if entry.kind != "note" and entry.id not in spared and entry.ringing and entry.ringing.next_at is None
    ]
    return finished[:-FINISHED_KEPT]


def _put_in_home(space: StoredSpace, entry: Entry, sender: str, key: str, owner: str, tx: HomeTransaction) -> None:
    assert entry.ringing and entry.ringing.next_at
    profile, now, due_at = read_profile(tx), time.time(), entry.ringing.next_at
    say, due = translator(profile.language()), datetime.fromtimestamp(due_at, time_zone(profile))
    standing = {
        "label": space.label,
        "raised_to": space.label,
        "surface": source_name(space.id),
        "sources": msgspec.json.encode(Record(exposed=True)).decode(),
        "quotes": as_json([source_name(space.id, entry.id)]),
    }
    text = f"{entry.text} ({sender})"
    once = msgspec.json.encode(Schedule("once", due.isoformat(), say.moment(due))).decode()
    finished = {"schedule": once, "zone": str(due.tzinfo), "completed": 1, "last_run_at": now, "created_at": now}
    sent = {"claim": msgspec.json.encode(Claim()).decode(), "deliver": PHONE, "last_notice": key[:32]}
    copy = {"id": key[:12], "name": text[:NAME_LENGTH], "text": text, "is_prompt": False, "last_delivery": "pending"}
    if tx.insert_new(Reminder, **copy, **finished, **sent, **standing):
        said = _said_to_member(say, space.name, entry, sender, say.moment(due), is_own=owner == entry.author)
        tx.insert(Notice, key=key[:32], reminder_id=key[:12], text=said, due_at=due_at, check_at=now, **standing)


def _said_to_member(say: Translator, space: str, entry: Entry, name: str, when: str, *, is_own: bool) -> str:
    assert entry.ringing
    words = {"name": name, "space": space, "when": when, "text": entry.text}
    if entry.kind == "tie":
        return say("📣 {name} has tied a group chat on {text} to {space}. Everyone in that chat can read it.", **words)
    if entry.kind == "note":
        return say("📣 {name} tells {space}: {text}", **words)
    if not entry.ringing.schedule:
        return f"📣 {name}: {entry.text}"
    if entry.ringing.recipient:
        said = say("⏰ Reminder from {name} ({when}): {text}", **words)
    else:
        said = say("⏰ Reminder from {name} for {space} ({when}): {text}", **words)
    if is_own or entry.ringing.schedule.kind == "once":
        return said
    how = say("To stop it for yourself, send `/reminders decline {number}`.", number=short_number(entry.id))
    return f"{said}\n\n{how}"
