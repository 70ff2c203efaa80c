"""Browser sign-in. A one-time ticket is exchanged for a session; of both, only hashes are kept.

A person's session holds the claim that asked for it and no authority of its own. The claim is resolved again on
every request, so the session has that surface's clearance and ends with its key or binding.
"""

import time
from typing import Literal

import msgspec
from sqlmodel import Field

from emma.base.db import Transaction
from emma.base.db.system import SystemTable
from emma.base.durations import DAY
from emma.base.ids import digest, new_id
from emma.identity.authority import Caller, Claim, Operator
from emma.identity.channel_registry import BROWSER
from emma.identity.resolver import Resolver

Site = Literal["me", "console"]

TICKET_LIFETIME = 600
SESSION_LIFETIMES: dict[Site, int] = {"me": 7 * DAY, "console": 12 * 3600}
# Someone who joined in a browser has no app to send /login from, so their session lasts this long after each visit.
LONGEST_ABSENCE = 30 * DAY
MAX_EACH = 20  # Tickets, and sessions, for one person or the operator


class SignIn(SystemTable, table=True):
    __tablename__ = "sign_ins"

    hash: str = Field(primary_key=True)
    files_hash: str | None = Field(index=True)  # Set once a ticket has become a session
    principal_id: str | None = Field(foreign_key="principals.id", ondelete="CASCADE", index=True)
    holder: str  # A person's claim as JSON, or the operator's name
    expires_at: float = Field(index=True)


def issue_ticket(tx: Transaction, holder: Caller | Operator) -> str:
    ticket = new_id(40)
    if isinstance(holder, Caller):
        _add(tx, digest("ticket", "me", ticket), holder.principal_id, msgspec.json.encode(holder.claim).decode())
    else:
        _add(tx, digest("ticket", "console", ticket), None, holder.name)
    return ticket


def ticket(tx: Transaction, site: Site, secret: str) -> SignIn | None:
    return _unexpired(tx, hash=digest("ticket", site, secret))


def redeem(tx: Transaction, site: Site, secret: str, replacing: str | None = None) -> str | None:
    """Spends the ticket, and returns the new session's secret. `replacing` is the lesser secret of one to end."""
    spent = ticket(tx, site, secret)
    if spent is None:
        return None
    tx.delete(SignIn, hash=spent.hash)
    if replacing:
        tx.delete(SignIn, files_hash=digest("files", site, replacing))
    secret = new_id(64)
    hashes = digest("session", site, secret), digest("files", site, files_secret(secret))
    _add(tx, hashes[0], spent.principal_id, spent.holder, SESSION_LIFETIMES[site], hashes[1])
    return secret


def session(tx: Transaction, site: Site, secret: str) -> SignIn | None:
    return _unexpired(tx, hash=digest("session", site, secret))


def needs_renewing(session: SignIn) -> bool:
    """Returns whether a visit should make the session last longer, which is done once a day."""
    account = claim_of(session).account if session.principal_id else None
    return bool(account and account.channel == BROWSER and session.expires_at < time.time() + LONGEST_ABSENCE - DAY)


def renew(tx: Transaction, session: SignIn) -> None:
    session.expires_at = time.time() + LONGEST_ABSENCE
    tx.update(SignIn, {"hash": session.hash}, expires_at=session.expires_at)


def files_secret(session_secret: str) -> str:
    """Returns a lesser secret, which opens private download links and nothing else."""
    return digest("files secret", session_secret)


def session_for_files(tx: Transaction, secret: str) -> SignIn | None:
    return _unexpired(tx, files_hash=digest("files", "me", secret))


def sessions_of(tx: Transaction, principal_id: str) -> list[SignIn]:
    rows = tx.find(SignIn, principal_id=principal_id)
    return [row for row in rows if row.files_hash and row.expires_at > time.time()]


def claim_of(sign_in: SignIn) -> Claim:
    return msgspec.json.decode(sign_in.holder, type=Claim)


async def signed_in(resolver: Resolver, session: SignIn) -> Caller:
    """Returns the caller who asked for a browser's session, if their account or key is still theirs."""
    assert session.principal_id, "The console's sessions stand for no caller"
    return await resolver.resolve_again(claim_of(session), session.principal_id)


def _unexpired(tx: Transaction, **where: str) -> SignIn | None:
    row = tx.get(SignIn, **where)
    return row if row and row.expires_at > time.time() else None


def _add(
    tx: Transaction,
    hashed: str,
    principal_id: str | None,
    holder: str,
    lifetime: int = TICKET_LIFETIME,
    files_hash: str | None = None,
) -> None:
    now = time.time()
    tx.insert(
        SignIn, hash=hashed, files_hash=files_hash, principal_id=principal_id, holder=holder, expires_at=now + lifetime
    )
    tx.execute(
        """DELETE FROM sign_ins WHERE expires_at <= :now OR rowid IN (
            SELECT rowid FROM sign_ins WHERE principal_id IS :id AND (files_hash IS NULL) = :is_ticket
            ORDER BY rowid DESC LIMIT -1 OFFSET :kept
        )""",
        now=now,
        id=principal_id,
        is_ticket=files_hash is None,
        kept=MAX_EACH,
    )
