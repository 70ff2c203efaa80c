"""Moves, snoozes and finishes a reminder. Each change returns the reminder as it now is, and what would undo it."""

import time
from typing import Any

from emma.base.errors import Invalid
from emma.base.phrases import Phrase
from emma.features.reminders import records
from emma.features.reminders.schedule import Schedule
from emma.homes.tables.reminders import Notice, Reminder
from emma.homes.transaction import HomeTransaction

RINGS_FOR = 24 * 3600  # How long after firing a reminder can be snoozed or marked done
TIMING = ("schedule", "zone", "next_at", "paused_at")

Change = tuple[Reminder, dict[str, Any]]


def last_rung(tx: HomeTransaction, since: float = 0) -> Reminder | None:
    since = max(since, time.time() - RINGS_FOR)
    return next(iter(tx.select(Reminder, "last_run_at > :since ORDER BY last_run_at DESC LIMIT 1", since=since)), None)


def move(tx: HomeTransaction, reminder_id: str, when: str | Schedule) -> Change:
    return _retimed(tx, records.find(tx, reminder_id), **records.timing(tx, when), paused_at=None)


def snooze(tx: HomeTransaction, reminder_id: str, when: str | Schedule, spare_id: str) -> Change:
    """Has a reminder fire again. One that repeats keeps its schedule, and gets a single copy under `spare_id`."""
    reminder = records.find(tx, reminder_id)
    if records.schedule_of(reminder).kind == "once":
        return move(tx, reminder.id, when)
    copied = {name: getattr(reminder, name) for name in ("name", "text", "is_prompt", "claim", "deliver", "label")}
    return records.add(tx, spare_id, when=when, **copied), {"id": spare_id}


def finish(tx: HomeTransaction, reminder_id: str, *, has_rung: bool) -> Change:
    """Marks a reminder done. One that repeats goes on, less its next firing unless this is about the last."""
    reminder = records.find(tx, reminder_id)
    next_at = reminder.next_at
    if next_at and not (has_rung and records.schedule_of(reminder).kind != "once"):
        next_at = records.schedule_of(reminder).following(next_at, next_at, records.zone_of(tx))
    return _retimed(tx, reminder, next_at=next_at)


def restore(tx: HomeTransaction, was: dict[str, Any]) -> Reminder | None:
    """Undoes a change, or the setting of a reminder, which is then gone."""
    reminder = records.find(tx, was["id"])
    if "schedule" not in was:
        tx.delete(Reminder, id=reminder.id)
        return None
    if was["next_at"] and was["next_at"] <= time.time():
        raise Invalid(Phrase("Its earlier time has passed, so I have left it as it is."))
    tx.update(Reminder, {"id": reminder.id}, **{name: was[name] for name in TIMING})
    return records.find(tx, reminder.id)


def _retimed(tx: HomeTransaction, reminder: Reminder, **columns: Any) -> Change:
    tx.delete_where(Notice, "reminder_id = :id AND check_at IS NULL", id=reminder.id)
    tx.update(Reminder, {"id": reminder.id}, **columns)
    return records.find(tx, reminder.id), {name: getattr(reminder, name) for name in ("id", *TIMING)}
