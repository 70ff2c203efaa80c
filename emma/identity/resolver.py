"""From a claim to a caller, or a refusal. There is no third outcome and no default person.

See docs/profile-isolation/technical-design.md for the design, and docs/profile-isolation/checklist.md for the checks.
"""

from emma.base.audit.refusals import Refusals
from emma.base.db import Transaction
from emma.base.errors import Refused, Unauthenticated
from emma.base.levels import Level
from emma.base.phrases import Phrase
from emma.identity.accounts import Account
from emma.identity.authority import Caller, Claim
from emma.identity.clearances import account_clearance, key_clearance
from emma.identity.directory import Directory
from emma.identity.tables import Binding, Key, Principal

HOW_TO_JOIN = Phrase(
    "I don't know this account yet. Ask whoever runs Emma for an invitation code, and send it in a direct chat."
)
HOW_TO_GET_A_KEY = "Ask whoever runs Emma to invite you, or to make you a key with `emma keys add`."

MAX_REMEMBERED_CLAIMS = 20_000


class Stranger(Refused):
    """The account is verified, but it is bound to nobody."""

    code = "unknown_account"


class Resolver:
    def __init__(self, directory: Directory, refusals: Refusals) -> None:
        self._directory = directory
        self._refusals = refusals

    async def resolve(self, claim: Claim, *, may_join: bool = False) -> Caller:
        """Resolves a claim that has just been made. A stranger who `may_join` is not counted as refused yet."""
        caller = await self._resolve(claim, may_join)
        if claim.key_hash:
            self._directory.key_records.note_use(claim.key_hash)
        return caller

    async def _resolve(self, claim: Claim, may_join: bool) -> Caller:
        resolved = self._directory.resolved
        if caller := resolved.get(claim):
            return caller
        try:
            caller = await self._directory.read(lambda tx: _caller(tx, claim))
        except Refused as refusal:
            if may_join and isinstance(refusal, Stranger):
                raise
            raise self.refuse(claim.account.channel if claim.account else claim.key_channel, refusal) from None
        if len(resolved) >= MAX_REMEMBERED_CLAIMS:
            resolved.clear()
        resolved[claim] = caller
        return caller

    async def resolve_again(self, claim: Claim, principal_id: str) -> Caller:
        """Resolves a stored claim, which counts only while it still leads to the same person."""
        caller = await self._resolve(claim, may_join=False)
        if caller.principal_id != principal_id:
            raise self.refuse(
                caller.channel, Refused(Phrase("This account has changed hands."), code="binding_changed")
            )
        return caller

    async def confirm(self, caller: Caller) -> None:
        """Check again, before a tool acts and before anything is delivered: revocation holds at once."""
        if self._directory.resolved.get(caller.claim) is caller:
            return
        if (await self.resolve_again(caller.claim, caller.principal_id)).clearance < caller.clearance:
            raise self.refuse(
                caller.channel, Refused(Phrase("Your clearance has just changed."), code="clearance_lowered")
            )

    def refuse(self, channel: str, refusal: Refused) -> Refused:
        """Audit a refusal by its code. Surfaces use this too, when their own proof is missing or in doubt."""
        self._refusals.count(channel, refusal.code)
        return refusal


def clearance_behind(tx: Transaction, claim: Claim, principal_id: str) -> Level | None:
    """Returns the clearance that a stored claim would be given, or None if it no longer leads to that person."""
    try:
        caller = _caller(tx, claim)
    except Refused:
        return None
    return caller.clearance if caller.principal_id == principal_id else None


def _caller(tx: Transaction, claim: Claim) -> Caller:
    key = tx.get(Key, hash=claim.key_hash) if claim.key_hash else None
    if claim.key_hash and not key:
        raise Unauthenticated(f"This key is unknown or revoked. {HOW_TO_GET_A_KEY}")
    if claim.account:
        channel = claim.account.channel
        principal_id, clearance = _account_holder(tx, claim.account, key)
    elif key:
        channel = claim.key_channel
        principal_id, clearance = _key_holder(tx, channel, key)
    else:
        raise Unauthenticated(f"This request does not say who is calling. {HOW_TO_GET_A_KEY}")
    principal = tx.get(Principal, id=principal_id)
    if not principal or principal.suspended:
        raise Refused(Phrase("Your access is suspended. Ask whoever runs Emma."), code="suspended")
    return Caller(
        principal_id=principal_id,
        name=principal.name,
        role=principal.role,
        channel=channel,
        clearance=clearance if claim.group is None else Level.OPEN,
        vouched_by=f"key {key.id}" if key else channel,
        claim=claim,
    )


def _key_holder(tx: Transaction, channel: str, key: Key) -> tuple[str, Level]:
    if key.gateway:
        raise Refused(
            "A gateway key must say whom it forwards, in X-Emma-Channel and X-Emma-Subject.", code="missing_identity"
        )
    assert key.principal_id
    return key.principal_id, key_clearance(tx, key, channel)


def _account_holder(tx: Transaction, account: Account, gateway: Key | None) -> tuple[str, Level]:
    if gateway and not gateway.gateway:
        raise Refused("A personal key speaks for its owner alone: send no other identity.", code="conflicting_identity")
    if gateway and account.channel not in (gateway.channels or "").split():
        raise Refused(f"This gateway key may not vouch for {account.channel}.", code="channel_not_granted")
    binding = tx.get(Binding, **account.columns())
    if not binding:
        raise Stranger(HOW_TO_JOIN)
    return binding.principal_id, account_clearance(tx, binding, gateway)
