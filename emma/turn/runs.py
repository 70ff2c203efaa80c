"""Starting, finding and steering runs, each inside its requester's principal."""

import asyncio
import logging
import time
from contextlib import aclosing, suppress
from dataclasses import replace
from functools import partial
from typing import Any

import msgspec

from emma.base.errors import Conflict, EmmaError, NotFound, RateLimited
from emma.base.ids import new_id
from emma.base.levels import Level
from emma.features.conversations import sessions
from emma.features.conversations.threads import Place, new_session_id
from emma.features.turns import Done, Proposed, Text, ToolFinished, ToolStarted, Turn, whole
from emma.homes.dependencies import Dependencies
from emma.homes.home import Home
from emma.homes.homes import Homes
from emma.homes.messages import is_answered
from emma.homes.tables.conversations import StoredMessage, StoredRun
from emma.homes.transaction import HomeTransaction
from emma.identity.authority import Caller
from emma.models.messages import Message, Usage
from emma.turn.assistant import Assistant
from emma.turn.run import Run, Status

log = logging.getLogger(__name__)

MOST_IN_MEMORY = 200  # For each person. Past it, finished runs are read from the home and new ones are refused.
EVENTS_KEPT_FOR = 300
APPROVAL_PATIENCE = 3600  # After it the run completes, and the proposal still waits for /confirm
CLOSING_GRACE = 3
CUT_OFF = "Emma was restarted before this run finished."


class Runs:
    def __init__(self, assistant: Assistant, homes: Homes) -> None:
        self._assistant = assistant
        self._homes = homes
        self._by_principal: dict[str, dict[str, Run]] = {}

    async def start(self, caller: Caller, turn: Turn) -> Run:
        store, own = self._homes.of(caller).state, self._by_principal.get(caller.principal_id, {})
        if len(own) >= MOST_IN_MEMORY:
            oldest = next((run for run in own.values() if run.is_over), None)
            if oldest is None:
                raise RateLimited(f"You have {MOST_IN_MEMORY} runs under way. Wait for one, or stop one.")
            del own[oldest.id]
        session_id = turn.place.session_id or new_session_id()
        run = Run(f"run_{new_id(32)}", session_id, caller.surface, time.time())
        row = {"id": run.id, "session_id": session_id, "created_at": run.created_at}
        await store.write(lambda tx: tx.insert(StoredRun, **row))
        self._by_principal.setdefault(caller.principal_id, {})[run.id] = run
        turn = replace(turn, place=replace(turn.place, session_id=session_id), key=run.id)
        run.task = asyncio.create_task(self._drive(caller, turn, run))
        return run

    async def find(self, caller: Caller, run_id: str) -> Run:
        store, run = self._homes.of(caller).state, self._by_principal.get(caller.principal_id, {}).get(run_id)
        if run and run.surface == caller.surface:
            if await store.read(partial(_stands, run)):
                return run
            self._drop(caller.principal_id, run)
        # Until it is over, a run's label is unknown, so only the surface that started it can follow it.
        if (run is None or run.is_over) and (stored := await store.read(lambda tx: _recalled(tx, run_id))):
            return stored
        raise _missing()

    async def stop(self, caller: Caller, run_id: str) -> None:
        run = await self.find(caller, run_id)
        if run.is_over or run.task is None:
            raise _missing()
        if run.status != "stopping":
            run.status = "stopping"
            run.task.cancel()

    async def decide(self, caller: Caller, run_id: str, choice: str, *, everything: bool) -> int:
        """Returns how many proposals that settled."""
        run = await self.find(caller, run_id)
        if not run.awaited:
            code = "approval_not_active" if run.is_over else "approval_not_pending"
            raise Conflict("This run is not waiting for an approval.", code=code)
        settled = len(run.awaited) if everything else 1
        for _ in range(settled):
            run.decisions.put_nowait((run.awaited.pop(0), choice != "deny"))
        run.status = "waiting_for_approval" if run.awaited else "running"
        run.emit("approval.responded", choice=choice, resolved=settled)
        return settled

    async def delete_session(self, home: Home, session_id: str) -> None:
        """Deletes a conversation, and ends the runs in it that the caller is cleared for."""
        await home.state.read(lambda tx: sessions.require(tx, session_id))
        await sessions.remove(home.state, home.responses, [session_id])
        for run in list(self._by_principal.get(home.caller.principal_id, {}).values()):
            is_cleared = run.surface == home.caller.surface or home.clearance is Level.SENSITIVE
            if run.session_id == session_id and is_cleared:
                self._drop(home.caller.principal_id, run)

    async def close(self) -> None:
        if tasks := [run.task for own in self._by_principal.values() for run in own.values() if run.task]:
            await asyncio.wait(tasks, timeout=CLOSING_GRACE)
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)

    async def _drive(self, caller: Caller, turn: Turn, run: Run) -> None:
        status: Status = "failed"
        outcome: dict[str, Any] = {"error": CUT_OFF}
        told_by_messages = False
        try:
            done = await self._relay(caller, turn, run)
            receipts = await self._settle(caller, done, run)
            status, outcome = "completed", {"output": done.text + receipts, "usage": done.usage.in_and_out()}
            told_by_messages = done.stored is not None and not receipts
        except asyncio.CancelledError:
            if run.status == "stopping":
                status, outcome = "cancelled", {}
        except EmmaError as error:
            outcome = {"error": error.message}
        except Exception:
            log.exception("A run failed")
            outcome = {"error": "The run failed through a fault in Emma."}
        if not told_by_messages:
            # A command's answer is stored nowhere, so this keeps only that the run completed.
            kept = outcome | {"output": ""} if status == "completed" and done.stored is None else outcome
            encoded, store = (
                msgspec.json.encode([status, kept]).decode(),
                self._homes.of(caller, sources=run.sources).state,
            )
            with suppress(EmmaError, asyncio.CancelledError):
                await store.write(lambda tx: tx.update(StoredRun, {"id": run.id}, outcome=encoded))
        run.end(status, **outcome)
        asyncio.get_running_loop().call_later(EVENTS_KEPT_FOR, self._forget, caller.principal_id, run.id)

    async def _relay(self, caller: Caller, turn: Turn, run: Run) -> Done:
        tool_started = 0.0
        async with aclosing(self._assistant.run(caller, turn)) as events:
            async for event in events:
                match event:
                    case Text(delta):
                        run.emit("message.delta", delta=delta)
                    case ToolStarted(name=name):
                        tool_started = time.time()
                        run.emit("tool.started", tool=name, preview=None)
                    case ToolFinished(name=name, failed=failed):
                        run.emit("tool.completed", tool=name, duration=time.time() - tool_started, error=failed)
                    case Done():
                        done = event
        run.sources, run.reply_is_stored = done.sources, done.stored is not None
        run.dependencies = Dependencies.of(done.text, done.sources)
        return done

    async def _settle(self, caller: Caller, done: Done, run: Run) -> str:
        """Waits for approvals, each carried out as the requester's own `/confirm`. Returns the receipts."""
        receipts = ""
        waiting = _ask_approvals(run, done)
        while waiting:
            try:
                async with asyncio.timeout(APPROVAL_PATIENCE):
                    proposed, approved = await run.decisions.get()
            except TimeoutError:
                break
            answer = await whole(self._assistant.run(caller, _decision(proposed, approved, run.session_id)))
            run.sources.add_all(answer.sources)
            run.emit("message.delta", delta=f"\n\n{answer.text}")
            receipts += f"\n\n{answer.text}"
            waiting += _ask_approvals(run, answer) - 1  # The model may have gone on to another step.
        return receipts

    def _drop(self, principal_id: str, run: Run) -> None:
        if run.task:
            run.task.cancel()
        self._forget(principal_id, run.id)

    def _forget(self, principal_id: str, run_id: str) -> None:
        own = self._by_principal.get(principal_id, {})
        own.pop(run_id, None)
        if not own:
            self._by_principal.pop(principal_id, None)


def _ask_approvals(run: Run, done: Done) -> int:
    needed = [proposed for proposed in done.proposals if not proposed.is_aside]
    for proposed in needed:
        run.status = "waiting_for_approval"
        run.awaited.append(proposed)
        run.emit("approval.request", command=proposed.summary, proposal_id=proposed.id, choices=["once", "deny"])
    return len(needed)


def _decision(proposed: Proposed, approved: bool, session_id: str) -> Turn:
    return Turn([Message("user", f"/{'confirm' if approved else 'reject'} {proposed.id}")], place=Place(session_id))


def _stands(run: Run, tx: HomeTransaction) -> bool:
    """Whether the events in memory hold nothing that has been deleted, forgotten or raised since."""
    has_reply = not run.reply_is_stored or tx.has(StoredMessage, turn_key=run.id)
    return has_reply and tx.has(StoredRun, id=run.id) and run.dependencies.hold(tx)


def _recalled(tx: HomeTransaction, run_id: str) -> Run | None:
    """Reads a run that is no longer in memory. Its reply comes back as one delta."""
    row, reply = tx.get(StoredRun, id=run_id), tx.get(StoredMessage, turn_key=run_id)
    if row is None or (reply is None and is_answered(tx, run_id)):
        return None
    run = Run(run_id, row.session_id, row.surface, row.created_at)
    status: Status = "failed"
    outcome: dict[str, Any] = {"error": CUT_OFF}
    if row.outcome:
        status, outcome = msgspec.json.decode(row.outcome)
    elif reply:
        usage = Usage(reply.prompt_tokens, reply.completion_tokens)
        status, outcome = "completed", {"output": reply.text, "usage": usage.in_and_out()}
    ended_at = (reply or row).created_at
    if outcome.get("output"):
        run.emit("message.delta", ended_at, delta=outcome["output"])
    run.end(status, ended_at, **outcome)
    return run


def _missing() -> NotFound:
    return NotFound("There is no such run.", code="run_not_found")
