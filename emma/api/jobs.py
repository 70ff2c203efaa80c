"""`/api/jobs`: the caller's own reminders, in the shapes that Hermes Agent's clients expect."""

import time
from datetime import datetime, tzinfo
from typing import TYPE_CHECKING, Annotated, Any, Literal

from fastapi import APIRouter, Path
from pydantic import BaseModel, Field, StringConstraints

from emma.api.routing import TheHome, private_router
from emma.base.errors import Conflict, Invalid
from emma.base.ids import new_id
from emma.features.reminders import records
from emma.features.reminders.due_list import DueList
from emma.features.reminders.phones import PHONE
from emma.homes.tables.reminders import Reminder
from emma.homes.transaction import HomeTransaction
from emma.identity import people
from emma.identity.accounts import Account
from emma.identity.authority import Caller, Claim
from emma.identity.channel_registry import CHAT_CHANNELS
from emma.identity.directory import Directory
from emma.identity.resolver import Resolver

JobId = Annotated[str, Path(pattern="^[0-9a-f]{12}$")]
Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]
Prompt = Annotated[str, StringConstraints(strip_whitespace=True, max_length=records.MAX_TEXT)]
if TYPE_CHECKING:
    Deliver = str
else:
    Deliver = Literal["local", "origin", PHONE, *CHAT_CHANNELS]

# Emma has no scripts or skills, and one model.
ABSENT = dict.fromkeys(
    "skill model provider provider_snapshot model_snapshot base_url script context_from paused_reason origin "  # noqa: SIM905
    "enabled_toolsets workdir".split()
)
UNDELIVERED = {
    "held": "The chat is no longer linked, set up or cleared for it. It waits for your next turn.",
    "failed": "The channel did not take it. It waits for your next turn.",
    "discarded": "The operator gave up sending it. It waits for your next turn.",
}


class JobChanges(BaseModel):
    name: Name | None = None
    schedule: str | None = None
    prompt: Prompt | None = None
    deliver: Deliver | None = None
    repeat: Annotated[int, Field(ge=1, le=10**9)] | None = None
    enabled: bool | None = None
    no_agent: bool | None = Field(None, description="Send the prompt as it is, and ask no model.")
    skills: Annotated[list[str], Field(max_length=0)] | None = None
    skill: Literal[""] | None = None


class NewJob(JobChanges):
    name: Name
    schedule: str


def routes(due_list: DueList, directory: Directory, resolver: Resolver) -> APIRouter:
    router = private_router(prefix="/api/jobs")

    @router.get("")
    async def list_jobs(home: TheHome, include_disabled: bool = False) -> dict[str, Any]:
        listed, zone = await home.state.read(lambda tx: (tx.find(Reminder), records.zone_of(tx)))
        return {"jobs": [_job(row, zone) for row in listed if include_disabled or _state(row) == "scheduled"]}

    @router.post("")
    async def create_job(body: NewJob, home: TheHome) -> dict[str, Any]:
        to = await _recipient(directory, resolver, home.caller, body.deliver)
        fields: dict[str, Any] = {
            "when": body.schedule,
            "text": body.prompt or body.name,
            "name": body.name,
            "is_prompt": bool(body.prompt) and not body.no_agent,
            "times": body.repeat,
            "paused_at": time.time() if body.enabled is False else None,
            "label": min(home.caller.default_label, to.default_label),  # Whoever names a channel has chosen its level.
            **_addressed(to, body.deliver),
        }
        return await due_list.change(home, lambda tx: _deliverable(tx, records.add(tx, new_id(12), **fields), to, body))

    @router.get("/{job_id}")
    async def get_job(job_id: JobId, home: TheHome) -> dict[str, Any]:
        return await home.state.read(lambda tx: _shown(tx, job_id))

    @router.patch("/{job_id}")
    async def update_job(job_id: JobId, body: JobChanges, home: TheHome) -> dict[str, Any]:
        to = await _recipient(directory, resolver, home.caller, body.deliver)
        reworded = body.name is not None or body.prompt is not None

        def update(tx: HomeTransaction) -> dict[str, Any]:
            job = records.find(tx, job_id)
            changes: dict[str, Any] = {"name": body.name} if body.name else {}
            if body.prompt is not None:
                changes["text"] = body.prompt or body.name or job.name
            if body.no_agent is not None:
                changes["is_prompt"] = not body.no_agent
            if body.deliver:
                changes |= _addressed(to, body.deliver)
            if reworded and changes.get("deliver", job.deliver) in CHAT_CHANNELS:
                changes["label"] = job.label  # New words for a job on a channel are meant for that channel.
            if "repeat" in body.model_fields_set:
                changes["times"] = body.repeat
            if body.enabled is not None:
                changes |= _resumed(tx, job) if body.enabled else {"paused_at": job.paused_at or time.time()}
            if body.schedule is not None:
                changes |= records.timing(tx, body.schedule)
            if changes:
                tx.update(Reminder, {"id": job_id}, **changes)
            return _deliverable(tx, records.find(tx, job_id), to, body)

        return await due_list.change(home, update, scrub=reworded)

    @router.delete("/{job_id}")
    async def delete_job(job_id: JobId, home: TheHome) -> dict[str, bool]:
        await records.cancel(home, job_id)
        return {"ok": True}

    @router.post("/{job_id}/pause")
    async def pause_job(job_id: JobId, home: TheHome) -> dict[str, Any]:
        return await update_job(job_id, JobChanges(enabled=False), home)

    @router.post("/{job_id}/resume")
    async def resume_job(job_id: JobId, home: TheHome) -> dict[str, Any]:
        return await update_job(job_id, JobChanges(enabled=True), home)

    @router.post("/{job_id}/run")
    async def run_job(job_id: JobId, home: TheHome) -> dict[str, Any]:
        """Fires the job now. It goes on from there."""

        def hasten(tx: HomeTransaction) -> dict[str, Any]:
            records.find(tx, job_id)
            tx.update(Reminder, {"id": job_id}, next_at=time.time(), paused_at=None)
            return _shown(tx, job_id)

        return await due_list.change(home, hasten)

    return router


async def _recipient(directory: Directory, resolver: Resolver, caller: Caller, deliver: Deliver | None) -> Caller:
    """Returns the owner as a caller on the job's channel. A job names no address, so it reaches nobody else."""
    if deliver in (None, "local", "origin", PHONE):
        return caller
    bindings = await directory.read(lambda tx: people.bindings_of(tx, caller.principal_id))
    accounts = [Account(bound.channel, bound.subject) for bound in bindings if bound.channel == deliver]
    if not accounts:
        raise Invalid(f"You have no {deliver} account linked. Add one with /link.", param="deliver")
    if len(accounts) > 1:
        raise Conflict(f"You have several {deliver} accounts. Use /reminders in the one that you mean.")
    return await resolver.resolve_again(Claim(accounts[0]), caller.principal_id)


def _addressed(to: Caller, deliver: Deliver | None) -> dict[str, str]:
    return records.addressed(to, otherwise=PHONE if deliver == PHONE else "local")


def _deliverable(tx: HomeTransaction, job: Reminder, to: Caller, asked: JobChanges) -> dict[str, Any]:
    """Returns the job, or undoes the change if the channel that was asked for is not cleared for it."""
    if asked.deliver == to.channel and job.label > to.clearance:
        raise Invalid(f"This job is {job.label}, and {to.channel} is cleared only for {to.clearance}.", param="deliver")
    return {"job": _job(job, records.zone_of(tx))}


def _resumed(tx: HomeTransaction, job: Reminder) -> dict[str, Any]:
    """Returns the changes that resume a job. A repeating one skips what it missed, and a single one still fires."""
    now, next_at = time.time(), job.next_at
    if job.paused_at and next_at and next_at <= now:
        next_at = records.schedule_of(job).following(next_at, now, records.zone_of(tx)) or next_at
    return {"paused_at": None, "next_at": next_at}


def _shown(tx: HomeTransaction, job_id: str) -> dict[str, Any]:
    return {"job": _job(records.find(tx, job_id), records.zone_of(tx))}


def _state(row: Reminder) -> str:
    return "completed" if row.next_at is None else "paused" if row.paused_at else "scheduled"


def _job(row: Reminder, zone: tzinfo) -> dict[str, Any]:
    def iso(moment: float | None) -> str | None:
        return None if moment is None else datetime.fromtimestamp(moment, zone).isoformat(timespec="seconds")

    schedule, delivery = records.schedule_of(row), row.last_delivery
    return {
        "id": row.id,
        "name": row.name,
        "prompt": row.text,
        "no_agent": not row.is_prompt,
        "schedule": {"kind": schedule.kind, "expr": schedule.expr, "display": schedule.display},
        "schedule_display": schedule.display,
        "repeat": {"times": 1 if schedule.kind == "once" else row.times, "completed": row.completed},
        "enabled": _state(row) == "scheduled",
        "state": _state(row),
        "paused_at": iso(row.paused_at),
        "created_at": iso(row.created_at),
        "next_run_at": iso(row.next_at),
        "last_run_at": iso(row.last_run_at),
        "last_status": "error" if row.last_error else "ok" if delivery == "delivered" else delivery,
        "last_error": row.last_error,
        "last_delivery_error": UNDELIVERED.get(delivery or ""),
        "deliver": row.deliver,
        "skills": [],
        **ABSENT,
    }
