"""Reminders, and what they have to say once they are due."""

from sqlmodel import Field

from emma.homes.tables.base import DerivedRow, Labelled, StateTable, plain_text


class Reminder(StateTable, DerivedRow, table=True):
    __tablename__ = "reminders"
    access = Labelled({"name": plain_text, "text": plain_text})

    id: str = Field(primary_key=True)
    name: str
    text: str
    is_prompt: bool  # The model answers the text, and its answer is what the person gets.
    schedule: str
    zone: str  # The one that `next_at` was worked out in
    next_at: float | None  # Empty once it has run its course
    paused_at: float | None
    times: int | None  # How often to run at most
    completed: int
    claim: str  # Of the chat where it goes. It is resolved again each time.
    deliver: str  # That chat's channel, or `local`
    last_notice: str | None
    last_run_at: float | None
    last_error: str | None
    last_delivery: str | None
    created_at: float


class Notice(StateTable, DerivedRow, table=True):
    """One firing of a reminder, from when it falls due until the person has it."""

    __tablename__ = "notices"
    access = Labelled({"text": plain_text})

    key: str = Field(primary_key=True)
    reminder_id: str = Field(foreign_key="reminders.id", ondelete="CASCADE")
    text: str | None  # Empty until the model has answered
    due_at: float
    check_at: float | None  # When to look at it again. Empty if it waits for the person's next turn.
