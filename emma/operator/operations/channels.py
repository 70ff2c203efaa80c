"""Connecting channels, their health, and what has not been delivered. No message's content is read here."""

from dataclasses import dataclass
from typing import Any

from emma.base.audit import log as audit
from emma.base.db import Database, Transaction
from emma.base.errors import NotFound
from emma.channels import connecting, message_store
from emma.channels.channel import ChannelContext
from emma.channels.loading import settings_class
from emma.channels.manager import ChannelManager
from emma.channels.message_store import Cursor, Delivery
from emma.channels.outbox import held_for
from emma.channels.telegram.settings import BOT_NAME
from emma.identity.authority import Operator
from emma.identity.channel_registry import CHAT_CHANNELS
from emma.identity.directory import Directory
from emma.identity.tables import Principal

COUNTS = """
    SELECT channel, 'waiting', count(*), NULL FROM inbox GROUP BY 1
    UNION ALL SELECT channel, state, count(*), max(reason) FROM outbox GROUP BY 1, 2
"""
UNDELIVERED = """
    SELECT key AS id, channel, principal_id, state, reason, failures, queued_at,
        iif(state = 'pending' AND failures, not_before, NULL) AS next_try_at FROM outbox
    WHERE principal_id IS NOT NULL ORDER BY queued_at
"""


@dataclass(frozen=True)
class ChannelOperations:
    """Connects and reports on the channels, and retries or discards deliveries."""

    system: Database
    directory: Directory
    channel_manager: ChannelManager
    context: ChannelContext

    async def health(self, operator: Operator) -> list[dict[str, Any]]:
        """Reports on each channel: `off` (not set up), `stopped` (no daemon), `down` (see `problem`) or `up`."""
        channel_manager = self.channel_manager
        counts = await channel_manager.store.database.read(lambda tx: tx.rows(COUNTS))

        def report(name: str) -> dict[str, Any]:
            own = [row for row in counts if row[0] == name]
            numbers = {"waiting": 0, "pending": 0, "held": 0, "failed": 0} | {row[1]: row[2] for row in own}
            setback = next((row[3] for row in own if row[1] == "pending"), None)
            # What is merely on its way does not count.
            numbers["undelivered"] = numbers["held"] + numbers["failed"] + (numbers["pending"] if setback else 0)
            channel, problem = channel_manager.channels.get(name), None
            if channel and channel_manager.is_running:
                problem = channel.receiving_problem or setback or channel_manager.outbox.sending_problems.get(name)
                status = "down" if problem else "up"
            else:
                status = "stopped" if channel else "off"
            return {"channel": name, "status": status, **numbers, "problem": problem}

        return [report(name) for name in CHAT_CHANNELS]

    async def deliveries(self, operator: Operator) -> list[dict[str, Any]]:
        """Lists what is `pending`, `held` or `failed`, oldest first."""
        rows = await self.channel_manager.store.database.read(lambda tx: tx.rows(UNDELIVERED))
        names = {row.id: row.name for row in await self.directory.read(lambda tx: tx.find(Principal))}
        return [{**row, "person": names.get(row["principal_id"])} for row in map(dict, rows)]

    async def retry(self, operator: Operator, ids: list[str]) -> None:
        """Tries messages again at once. Each still goes only to the account and person it was written for."""
        await self._audit(operator, "retry", ids)
        for key in ids:
            await self.channel_manager.outbox.retry(key)

    async def release(self, operator: Operator, principal_id: str) -> None:
        """Sends what a suspension has held."""
        where = {"principal_id": principal_id, "state": "held", "reason": held_for("suspended")}
        if held := await self.channel_manager.store.database.read(lambda tx: tx.find(Delivery, **where)):
            await self.retry(operator, [row.key for row in sorted(held, key=lambda row: row.queued_at)])

    async def connect(self, operator: Operator, channel: str, values: dict[str, str]) -> str:
        """Tests a channel's settings, saves them and starts it. Returns what its service said."""
        said = await connecting.connect(_known(channel), values, self.context, self.channel_manager)
        await self.system.write(lambda tx: audit.record(tx, operator.name, "channels.connect", channel=channel))
        return said

    async def test(self, operator: Operator, channel: str) -> str:
        if channel not in self.channel_manager.channels:
            raise NotFound("That channel is not set up.")
        return await connecting.check(channel, settings_class(channel).load(self.context.folder), self.context)

    async def discard(self, operator: Operator, ids: list[str]) -> None:
        def give_up(tx: Transaction) -> None:
            for key in ids:
                message_store.discard(tx, key)

        await self._audit(operator, "discard", ids)
        await self.channel_manager.store.database.write(give_up, scrub=True)

    async def invitation_link(self, operator: Operator, code: str) -> str | None:
        """Returns a link that sends the Telegram bot an invitation code, once the bot's name is known."""
        channel_manager = self.channel_manager
        name = await channel_manager.intake.cursor(BOT_NAME) if "telegram" in channel_manager.channels else None
        return name and f"https://t.me/{name}?start={code}"

    async def browser_link(self, operator: Operator, code: str) -> str:
        """Returns a link that spends an invitation code in a browser. Passkeys need a name, not an IP address."""
        settings = self.context.settings
        return f"{settings.public_url or f'http://localhost:{settings.public_port}'}/join/{code}"

    async def name_bot(self, operator: Operator, name: str) -> None:
        """Stores the bot's name, so that invitation links work before the daemon has first reached Telegram."""
        await self.channel_manager.store.database.write(lambda tx: tx.put(Cursor, name=BOT_NAME, value=name))

    async def _audit(self, operator: Operator, verb: str, ids: list[str]) -> None:
        """Records a change before it is made. It is in another file, and a crash in between must not hide it."""
        rows = await self.channel_manager.store.database.read(lambda tx: [tx.get(Delivery, key=key) for key in ids])
        if None in rows:
            raise NotFound(f"No delivery has the id {ids[rows.index(None)]!r}. `emma channels deliveries` lists them.")
        await self.system.write(lambda tx: audit.record(tx, operator.name, f"channels.{verb}", deliveries=ids))


def _known(channel: str) -> str:
    if channel not in CHAT_CHANNELS:
        raise NotFound(f"A channel to connect is one of {', '.join(CHAT_CHANNELS)}.")
    return channel
