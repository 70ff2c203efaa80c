"""Changes to one home's reminders. Each runs inside a transaction, and sees only what its caller is cleared for."""

import time
from collections.abc import Sequence
from datetime import tzinfo
from typing import Any

import msgspec

from emma.base.errors import Conflict, Invalid, NotFound
from emma.base.ids import digest
from emma.base.phrases import Phrase
from emma.features.account.profile import read_profile, time_zone, translator_in
from emma.features.reminders.schedule import Schedule, parse, shown
from emma.homes.derived import WITHDRAWN, standing_of
from emma.homes.home import Home
from emma.homes.tables.reminders import Notice, Reminder
from emma.homes.transaction import HomeTransaction
from emma.identity.authority import Caller, Claim
from emma.identity.channel_registry import CHAT_CHANNELS

REMINDER = Phrase("Reminder")
MAX_TEXT = 5000
MAX_ACTIVE = 1000
FINISHED_KEPT = 50
ANSWERS_KEPT = 7  # Of one recurring prompt, for a person who is away

OLD_NOTICES = "reminder_id = :id AND check_at IS NULL ORDER BY rowid DESC LIMIT -1 OFFSET :kept"
OLD_REMINDERS = """
    next_at IS NULL AND id NOT IN (SELECT reminder_id FROM notices) ORDER BY last_run_at DESC LIMIT -1 OFFSET :kept
"""
AT_THE_SAME_TIME = "next_at = :at AND paused_at IS NULL AND id != :id"
SET_IN_THE_FUTURE = "next_at > :now AND coalesce(last_run_at, created_at) > :now"
NEXT_LOOK = """
    SELECT min(at), EXISTS (SELECT 1 FROM notices WHERE check_at IS NULL) FROM (
        SELECT next_at AS at FROM reminders WHERE paused_at IS NULL UNION ALL SELECT check_at FROM notices
    )
"""


def zone_of(tx: HomeTransaction) -> tzinfo:
    return time_zone(read_profile(tx))


def schedule_of(reminder: Reminder) -> Schedule:
    return msgspec.json.decode(reminder.schedule, type=Schedule)


def claim_of(reminder: Reminder) -> Claim:
    return msgspec.json.decode(reminder.claim, type=Claim)


def timing(tx: HomeTransaction, when: str | Schedule) -> dict[str, Any]:
    """Returns the columns that say when a reminder fires."""
    now, zone = time.time(), zone_of(tx)
    schedule = parse(when, now, zone)
    return {"schedule": msgspec.json.encode(schedule).decode(), "zone": str(zone), "next_at": schedule.first(now, zone)}


def addressed(to: Caller, otherwise: str = "local") -> dict[str, str]:
    """Returns the columns that say where it goes. A key's or a gateway's chat cannot be written to unasked."""
    pushed = to.claim.key_hash is None and to.channel in CHAT_CHANNELS
    return {"claim": msgspec.json.encode(to.claim).decode(), "deliver": to.channel if pushed else otherwise}


def checked_text(text: str) -> str:
    if not 0 < len(text.strip()) <= MAX_TEXT:
        raise Invalid(
            Phrase("Say what to remind you of, in at most {most:,} characters.", most=MAX_TEXT), param="prompt"
        )
    return text.strip()


def add(tx: HomeTransaction, reminder_id: str, *, when: str | Schedule, text: str, **columns: Any) -> Reminder:
    """Adds a reminder. An id that is taken is left as it is, so a redone turn makes no second one."""
    if not tx.has(Reminder, id=reminder_id):
        if tx.rows("SELECT count(*) FROM reminders WHERE next_at IS NOT NULL")[0][0] >= MAX_ACTIVE:
            raise Conflict(
                Phrase("You have {most:,} reminders, which is the limit. Cancel some first.", most=MAX_ACTIVE)
            )
        fresh = {"completed": 0, "created_at": time.time()}
        tx.insert(Reminder, id=reminder_id, text=checked_text(text), **timing(tx, when), **fresh, **columns)
    return find(tx, reminder_id)


def add_unless_set(tx: HomeTransaction, reminder_id: str, **columns: Any) -> Reminder:
    """Adds a reminder, or returns the one that already says the same at the same times, as after `/retry`."""

    def ringing(one: Reminder) -> tuple[object, ...]:
        schedule = schedule_of(one)
        return one.text, one.is_prompt, one.claim, one.times, schedule.kind, schedule.kind == "once" or schedule.expr

    added = add(tx, reminder_id, **columns)
    for other in tx.select(Reminder, AT_THE_SAME_TIME, id=added.id, at=added.next_at):
        if ringing(other) == ringing(added):
            tx.delete(Reminder, id=added.id)
            return other
    return added


def find(tx: HomeTransaction, reminder_id: str) -> Reminder:
    if found := tx.get(Reminder, id=reminder_id.lower()):
        return found
    raise NotFound(Phrase("You have no such reminder."))


def unfinished(tx: HomeTransaction) -> list[Reminder]:
    return tx.select(Reminder, "next_at IS NOT NULL ORDER BY next_at")


def waiting(tx: HomeTransaction) -> list[Notice]:
    return [translated(tx, notice) for notice in tx.select(Notice, "check_at IS NULL ORDER BY due_at")]


async def cancel(home: Home, reminder_id: str) -> Reminder:
    def delete(tx: HomeTransaction) -> Reminder:
        reminder = find(tx, reminder_id)
        tx.delete(Reminder, id=reminder.id)
        return reminder

    return await home.state.write(delete, scrub=True)


def fire_due(tx: HomeTransaction, principal_id: str) -> None:
    """Fires the reminders that are due. Each moves on in the commit that makes its notice, so it fires once."""
    now, zone = time.time(), zone_of(tx)
    for reminder in tx.select(Reminder, "next_at IS NOT NULL AND zone != :zone", zone=str(zone)):
        schedule, next_at = schedule_of(reminder), reminder.next_at
        if schedule.follows_clock and next_at and next_at > now:
            next_at = schedule.first(now, zone)
        tx.update(Reminder, {"id": reminder.id}, zone=str(zone), next_at=next_at)
    for reminder in tx.select(Reminder, SET_IN_THE_FUTURE, now=now):
        # The clock has gone back. A step of less than one period changes nothing, or it would repeat a firing.
        schedule = schedule_of(reminder)
        first = schedule.following(now, now, zone)
        if first and reminder.next_at and reminder.next_at > (schedule.following(first, first, zone) or first):
            tx.update(Reminder, {"id": reminder.id}, next_at=first)
    for reminder in tx.select(Reminder, "next_at <= :now AND paused_at IS NULL", now=now):
        assert reminder.next_at is not None
        is_last = reminder.times is not None and reminder.completed + 1 >= reminder.times
        next_at = None if is_last else schedule_of(reminder).following(reminder.next_at, now, zone)
        tx.update(Reminder, {"id": reminder.id}, next_at=next_at)
        fire(tx, principal_id, reminder, reminder.next_at)
    tx.delete_where(Reminder, OLD_REMINDERS, kept=FINISHED_KEPT)


def fire(tx: HomeTransaction, principal_id: str, reminder: Reminder, due_at: float) -> None:
    """Makes the notice for one firing."""
    # While the model or the channel is stuck on one firing, more would only pile up behind it.
    if tx.rows("SELECT 1 FROM notices WHERE reminder_id = :id AND check_at IS NOT NULL", id=reminder.id):
        return
    now, count = time.time(), reminder.completed + 1
    # The count alone goes back with a restore, and the outbox would take the next firings for ones that it has had.
    key = digest(principal_id, reminder.id, str(count), str(due_at))[:32]
    text = None if reminder.is_prompt else f"{heading(tx, REMINDER, due_at)}: {reminder.text}"
    tx.insert(Notice, key=key, reminder_id=reminder.id, text=text, due_at=due_at, check_at=now, **standing_of(reminder))
    progress = {"last_notice": key, "last_run_at": now, "last_error": None, "last_delivery": "pending"}
    tx.update(Reminder, {"id": reminder.id}, completed=count, **progress)


def heading(tx: HomeTransaction, title: str | Phrase, due_at: float) -> str:
    """Returns a notice's first words. They name the time, since it may be read long after."""
    say = translator_in(tx)
    return f"⏰ {say.text(title)} ({shown(due_at, zone_of(tx), say)})"


def keep_for_next_turn(tx: HomeTransaction, notice: Notice, reminder: Reminder, why: str) -> None:
    tx.update(Notice, {"key": notice.key}, check_at=None)
    tx.delete_where(Notice, OLD_NOTICES, id=reminder.id, kept=ANSWERS_KEPT if reminder.is_prompt else 1)
    tx.update(Reminder, {"last_notice": notice.key}, last_delivery=why)


def delivered(tx: HomeTransaction, notices: Sequence[Notice]) -> None:
    for notice in notices:
        tx.delete(Notice, key=notice.key)
        tx.update(Reminder, {"last_notice": notice.key}, last_delivery="delivered")


def next_look(tx: HomeTransaction) -> tuple[float | None, bool]:
    """Returns when this home next needs the scheduler, and whether something waits for a turn."""
    at, waiting = tx.rows(NEXT_LOOK)[0]
    return at, bool(waiting)


def translated(tx: HomeTransaction, notice: Notice) -> Notice:
    """Returns a notice as its reader is to get it. The home withdraws one without knowing their language."""
    if notice.text == str(WITHDRAWN):
        notice.text = translator_in(tx).text(WITHDRAWN)
    return notice
