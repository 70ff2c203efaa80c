"""How each channel is doing, and the messages that have not been delivered. No message's content is read here."""

from dataclasses import dataclass
from typing import Any

from emma.base.audit import log as audit
from emma.base.db import Database, Transaction
from emma.base.errors import NotFound
from emma.channels import message_store
from emma.channels.manager import ChannelManager
from emma.channels.message_store import Cursor, Delivery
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
    SELECT key AS id, channel, principal_id, state, reason, failures, queued_at FROM outbox
    WHERE principal_id IS NOT NULL ORDER BY queued_at
"""


@dataclass(frozen=True)
class ChannelOperations:
    """Reports on the channels, and retries or discards deliveries."""

    system: Database
    directory: Directory
    channel_manager: ChannelManager

    async def health(self, operator: Operator) -> list[dict[str, Any]]:
        """Reports on each channel: `off` (not set up), `stopped` (no daemon), `down` (see `problem`) or `up`."""
        channel_manager = self.channel_manager
        counts = await channel_manager.store.database.read(lambda tx: tx.rows(COUNTS))

        def report(name: str) -> dict[str, Any]:
            own = [row for row in counts if row[0] == name]
            numbers = {"waiting": 0, "pending": 0, "held": 0, "failed": 0} | {row[1]: row[2] for row in own}
            channel, problem = channel_manager.channels.get(name), None
            if channel and channel_manager.is_running:
                problem = channel.receiving_problem or next((row[3] for row in own if row[1] == "pending"), None)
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
        """Tries held or failed messages again. Each still goes only to the account and person it was written for."""
        await self._audit(operator, "retry", ids)
        for key in ids:
            await self.channel_manager.outbox.retry(key)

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

    async def name_bot(self, operator: Operator, name: str) -> None:
        """Stores the bot's name, so that invitation links work before the daemon has first reached Telegram."""
        await self.channel_manager.store.database.write(lambda tx: tx.put(Cursor, name=BOT_NAME, value=name))

    async def _audit(self, operator: Operator, verb: str, ids: list[str]) -> None:
        """Records a change before it is made. It is in another file, and a crash in between must not hide it."""
        rows = await self.channel_manager.store.database.read(lambda tx: [tx.get(Delivery, key=key) for key in ids])
        if None in rows:
            raise NotFound(f"No delivery has the id {ids[rows.index(None)]!r}. `emma channels deliveries` lists them.")
        await self.system.write(lambda tx: audit.record(tx, operator.name, f"channels.{verb}", deliveries=ids))
