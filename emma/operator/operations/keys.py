"""Personal keys, gateway keys and clearances."""

from dataclasses import dataclass
from typing import Any

from emma.base.audit import log as audit
from emma.base.db import Transaction
from emma.base.errors import Invalid, NotFound
from emma.base.levels import Level
from emma.identity import keys, people
from emma.identity.accounts import parse_channel
from emma.identity.authority import Operator
from emma.identity.clearances import DEFAULT_CLEARANCES, channel_clearance
from emma.identity.directory import Directory
from emma.identity.key_records import key_title
from emma.identity.tables import ChannelClearance, Key


@dataclass(frozen=True)
class KeyOperations:
    """Issues and revokes keys, and sets clearances."""

    directory: Directory

    async def add(
        self, operator: Operator, names: list[str], clearance: str | None = None, key_name: str | None = None
    ) -> list[str]:
        """Returns a new personal key for each of these people."""
        key_name = people.checked_name(key_name) if key_name else None
        level = None if clearance is None else Level.of_clearance(clearance)

        def issue(tx: Transaction, name: str) -> str:
            principal_id = people.named(tx, name).id
            key_id, key = keys.issue(tx, key_name, principal_id=principal_id, clearance=level)
            audit.record(tx, operator.name, "keys.add", key=key_id, principal=principal_id, clearance=clearance)
            return key

        return await self.directory.change(lambda tx: [issue(tx, name) for name in names])

    async def add_gateway(self, operator: Operator, name: str, channels: list[str]) -> str:
        name, granted = people.checked_name(name), sorted({parse_channel(channel) for channel in channels})
        if not granted:
            raise Invalid("A gateway needs at least one channel to vouch for.")

        def issue(tx: Transaction) -> str:
            key_id, key = keys.issue(tx, name, gateway=name, channels=" ".join(granted))
            audit.record(tx, operator.name, "gateways.add", key=key_id, channels=granted)
            return key

        return await self.directory.change(issue)

    async def listing(self, operator: Operator) -> list[dict[str, Any]]:
        query = "SELECT keys.*, name FROM keys LEFT JOIN principals ON principals.id = principal_id ORDER BY keys.rowid"
        rows, records = await self.directory.read(lambda tx: tx.rows(query)), await self.directory.key_records.by_id()
        return [
            {
                "id": row["id"],
                "kind": "gateway" if row["gateway"] else "personal",
                "name": row["gateway"] or row["name"],
                "channels": (row["channels"] or "").split(),
                "clearance": None if row["clearance"] is None else str(Level(row["clearance"])),
                "created_at": row["created_at"],
                "key_name": key_title(records[row["id"]]),
                "used_at": records[row["id"]].used_at,
            }
            for row in rows
            if row["id"] in records  # Its person may just have been erased.
        ]

    async def revoke(self, operator: Operator, key_id: str) -> None:
        def change(tx: Transaction) -> None:
            if not tx.delete(Key, id=key_id):
                raise NotFound("There is no key with that id. `emma keys list` shows them.")
            audit.record(tx, operator.name, "keys.revoke", key=key_id)

        await self.directory.key_records.write()  # Its last use is known by its hash, which is about to go.
        await self.directory.change(change)

    async def clearances(self, operator: Operator) -> list[dict[str, str]]:
        return await self.directory.read(
            lambda tx: [{"channel": name, "clearance": str(channel_clearance(tx, name))} for name in DEFAULT_CLEARANCES]
        )

    async def capped_channels(self, operator: Operator) -> list[str]:
        """Lists the channels whose clearance the operator has set."""
        return [row.channel for row in await self.directory.read(lambda tx: tx.find(ChannelClearance))]

    async def set_clearance(self, operator: Operator, target: str, clearance: str) -> None:
        """Sets the clearance of `target`, which is a channel's name or a key's id. `default` takes it away again."""
        level = None if clearance == "default" else Level.of_clearance(clearance)

        def change(tx: Transaction) -> None:
            if target in DEFAULT_CLEARANCES and level is None:
                tx.delete(ChannelClearance, channel=target)
            elif target in DEFAULT_CLEARANCES:
                tx.put(ChannelClearance, channel=target, clearance=level)
            elif not tx.update(Key, {"id": target}, clearance=level):
                raise NotFound(f"That is neither a key's id nor one of {', '.join(DEFAULT_CLEARANCES)}.")
            audit.record(tx, operator.name, "clearance.set", target=target, clearance=clearance.strip().lower())

        await self.directory.change(change)
