"""How each channel is doing, and the messages that have not been delivered. No message's content is read here."""

from typing import Any

from emma.app.services import Services
from emma.base.audit import log as audit
from emma.base.db import Transaction
from emma.base.errors import NotFound
from emma.channels import message_store
from emma.channels.message_store import Cursor, Delivery
from emma.channels.telegram.settings import BOT_NAME
from emma.identity.authority import Operator
from emma.identity.tables import Principal

CHANNELS = ("telegram", "line", "email")

COUNTS = """
    SELECT channel, 'waiting', count(*), NULL FROM inbox GROUP BY 1
    UNION ALL SELECT channel, state, count(*), max(reason) FROM outbox GROUP BY 1, 2
"""
UNDELIVERED = """
    SELECT key AS id, channel, principal_id, state, reason, failures, queued_at FROM outbox
    WHERE principal_id IS NOT NULL ORDER BY queued_at
"""


async def health(services: Services, operator: Operator) -> list[dict[str, Any]]:
    """`status` is `off` (not set up), `stopped` (the daemon is down), `down` (see `problem`) or `up`."""
    channel_manager = services.channel_manager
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

    return [report(name) for name in CHANNELS]


async def deliveries(services: Services, operator: Operator) -> list[dict[str, Any]]:
    """What is `pending`, `held` or `failed`, oldest first."""
    rows = await services.channel_manager.store.database.read(lambda tx: tx.rows(UNDELIVERED))
    names = {row.id: row.name for row in await services.directory.read(lambda tx: tx.find(Principal))}
    return [{**row, "person": names.get(row["principal_id"])} for row in map(dict, rows)]


async def retry(services: Services, operator: Operator, ids: list[str]) -> None:
    """Try held or failed messages again. Each still goes only to the account and person that it was written for."""
    await _audit(services, operator, "retry", ids)
    for key in ids:
        await services.channel_manager.outbox.retry(key)


async def discard(services: Services, operator: Operator, ids: list[str]) -> None:
    def give_up(tx: Transaction) -> None:
        for key in ids:
            message_store.discard(tx, key)

    await _audit(services, operator, "discard", ids)
    await services.channel_manager.store.database.write(give_up, scrub=True)


async def invitation_link(services: Services, operator: Operator, code: str) -> str | None:
    """A link that sends the Telegram bot an invitation code, once the bot's name is known."""
    channel_manager = services.channel_manager
    name = await channel_manager.intake.cursor(BOT_NAME) if "telegram" in channel_manager.channels else None
    return name and f"https://t.me/{name}?start={code}"


async def name_bot(services: Services, operator: Operator, name: str) -> None:
    """For `emma connect telegram`, so that invitation links work before the daemon has first reached Telegram."""
    await services.channel_manager.store.database.write(lambda tx: tx.put(Cursor, name=BOT_NAME, value=name))


async def _audit(services: Services, operator: Operator, verb: str, ids: list[str]) -> None:
    """Comes before the change, which is in another file: a crash in between must not hide it."""
    rows = await services.channel_manager.store.database.read(lambda tx: [tx.get(Delivery, key=key) for key in ids])
    if None in rows:
        raise NotFound(f"No delivery has the id {ids[rows.index(None)]!r}. `emma channels deliveries` lists them.")
    await services.system.write(lambda tx: audit.record(tx, operator.name, f"channels.{verb}", deliveries=ids))
