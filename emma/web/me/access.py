"""Everything that opens this home."""

from dataclasses import dataclass
from typing import Any

from emma.base.db import Database, Transaction
from emma.base.levels import Level
from emma.base.phrases import Phrase
from emma.features.account.clearance import clearance_receipt, set_own_clearance
from emma.identity import people, sign_ins
from emma.identity.authority import Caller
from emma.identity.clearances import account_clearance, key_clearance
from emma.identity.directory import Directory
from emma.web.site import Section, Visit


@dataclass(frozen=True)
class AccessPage:
    system: Database
    directory: Directory

    def section(self) -> Section[Caller]:
        return Section("access", Phrase("Access"), self.page, others=self.sign_others_out, clearance=self.set_clearance)

    async def page(self, visit: Visit[Caller]) -> dict[str, Any]:
        principal_id = visit.who.principal_id

        def read(tx: Transaction) -> dict[str, Any]:
            return {
                "bindings": [(row, account_clearance(tx, row)) for row in people.bindings_of(tx, principal_id)],
                "keys": [(row, key_clearance(tx, row)) for row in people.keys_of(tx, principal_id)],
                "browsers": [(row, sign_ins.claim_of(row)) for row in sign_ins.sessions_of(tx, principal_id)],
            }

        return await self.directory.read(read)

    async def set_clearance(self, visit: Visit[Caller]) -> str:
        level = Level.of_clearance(visit["level"])
        account = await set_own_clearance(self.directory, visit.who, visit["channel"], visit["subject"], level)
        return clearance_receipt(account, visit.say)

    async def sign_others_out(self, visit: Visit[Caller]) -> str:
        others = "DELETE FROM sign_ins WHERE principal_id = :id AND hash != :hash"
        await self.system.write(lambda tx: tx.rows(others, id=visit.who.principal_id, hash=visit.session.hash))
        return visit.say("Every other browser is signed out.")
