"""Everything that opens this home."""

from dataclasses import dataclass
from typing import Any

from fastapi import Response

from emma.base.db import Database, Transaction
from emma.base.errors import Refused
from emma.base.levels import Level
from emma.base.phrases import Phrase
from emma.features.account.clearance import clearance_receipt, set_own_clearance
from emma.identity import people, sign_ins
from emma.identity.authority import Caller
from emma.identity.clearances import account_clearance, key_clearance
from emma.identity.directory import Directory
from emma.identity.passkeys import Passkey, Passkeys, claim_in
from emma.identity.resolver import clearance_behind
from emma.web.joining import origin_of
from emma.web.site import Section, Visit


@dataclass(frozen=True)
class AccessPage:
    system: Database
    directory: Directory
    passkeys: Passkeys

    def section(self) -> Section[Caller]:
        return Section(
            "access",
            Phrase("Access"),
            self.page,
            others=self.sign_others_out,
            clearance=self.set_clearance,
            passkey_options=self.passkey_options,
            passkey=self.add_passkey,
            remove_passkey=self.remove_passkey,
        )

    async def page(self, visit: Visit[Caller]) -> dict[str, Any]:
        principal_id = visit.who.principal_id

        def read(tx: Transaction) -> dict[str, Any]:
            passkeys = tx.find(Passkey, principal_id=principal_id)
            return {
                "bindings": [(row, account_clearance(tx, row)) for row in people.bindings_of(tx, principal_id)],
                "keys": [(row, key_clearance(tx, row)) for row in people.keys_of(tx, principal_id)],
                "browsers": [(row, sign_ins.claim_of(row)) for row in sign_ins.sessions_of(tx, principal_id)],
                "passkeys": [(row, claim_in(row), _clearance_of(tx, row)) for row in passkeys],
            }

        # Not a gateway's, whose last use would tell when other people talk to Emma
        records = await self.directory.key_records.by_id(principal_id=principal_id)
        return await self.directory.read(read) | {"records": records}

    async def set_clearance(self, visit: Visit[Caller]) -> str:
        level = Level.of_clearance(visit["level"])
        account = await set_own_clearance(self.directory, visit.who, visit["channel"], visit["subject"], level)
        return clearance_receipt(account, visit.say)

    async def sign_others_out(self, visit: Visit[Caller]) -> str:
        others = "DELETE FROM sign_ins WHERE principal_id = :id AND hash != :hash"
        await self.system.write(lambda tx: tx.rows(others, id=visit.who.principal_id, hash=visit.session.hash))
        return visit.say("Every other browser is signed out.")

    async def passkey_options(self, visit: Visit[Caller]) -> Response:
        options = await self.passkeys.options_to_add(visit.who, origin_of(visit.request))
        return Response(options, media_type="application/json")

    async def add_passkey(self, visit: Visit[Caller]) -> str:
        await self.passkeys.add(visit.who, origin_of(visit.request), visit["answer"])
        return visit.say("The passkey is added. Next time, choose it on the sign-in page.")

    async def remove_passkey(self, visit: Visit[Caller]) -> str:
        """A borrowed phone must not shut its owner out of what it cannot read."""

        def is_above(tx: Transaction) -> bool:
            passkey = tx.get(Passkey, id=visit["id"], principal_id=visit.who.principal_id)
            return passkey is not None and (_clearance_of(tx, passkey) or Level.OPEN) > visit.who.clearance

        if await self.directory.read(is_above):
            raise Refused(Phrase("That passkey opens more than this sign-in does, so it cannot be removed from here."))
        await self.passkeys.remove(visit.who, visit["id"])
        return visit.say("The passkey is removed.")


def _clearance_of(tx: Transaction, passkey: Passkey) -> Level | None:
    return clearance_behind(tx, claim_in(passkey), passkey.principal_id)
