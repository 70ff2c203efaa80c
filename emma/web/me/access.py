"""Everything that opens this home."""

from typing import Any

from emma.base.db import Transaction
from emma.identity import people, sign_ins
from emma.identity.authority import Caller
from emma.identity.clearances import account_clearance, key_clearance
from emma.web.site import Section, Visit


async def page(visit: Visit[Caller]) -> dict[str, Any]:
    principal_id = visit.who.principal_id

    def read(tx: Transaction) -> dict[str, Any]:
        return {
            "bindings": [(row, account_clearance(tx, row)) for row in people.bindings_of(tx, principal_id)],
            "keys": [(row, key_clearance(tx, row)) for row in people.keys_of(tx, principal_id)],
            "browsers": [(row, sign_ins.claim_of(row)) for row in sign_ins.sessions_of(tx, principal_id)],
        }

    return await visit.services.directory.read(read)


async def sign_others_out(visit: Visit[Caller]) -> str:
    others = "DELETE FROM sign_ins WHERE principal_id = :id AND hash != :hash"
    await visit.services.system.write(lambda tx: tx.rows(others, id=visit.who.principal_id, hash=visit.session.hash))
    return "Every other browser is signed out."


section = Section("access", "Access", page, others=sign_others_out)
