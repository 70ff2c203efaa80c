"""One-time codes: the operator's invitations, and `/link`, by which a known person adds an account."""

import re
import string
import time

from emma.base.audit import log as audit
from emma.base.db import Row, Transaction
from emma.base.errors import Invalid, NotFound, Refused
from emma.base.ids import digest, new_code
from emma.base.phrases import Phrase
from emma.identity import people
from emma.identity.accounts import STORED_ISSUER, Account
from emma.identity.authority import Caller, Operator
from emma.identity.tables import Invitation, Principal

ALPHABET = "ABCDEFGHJKLMNPQRSTUVWXYZ23456789"  # Nothing that reads as something else; 12 of them are 60 bits
CODE = re.compile(r"(?<![\w-])[A-HJ-NP-Z2-9]{4}(?:-[A-HJ-NP-Z2-9]{4}){2}(?![\w-])", re.I | re.ASCII)
SEARCHED_LENGTH = 500
LINK_LIFETIME = 600
BAD_CODE = Phrase("That code is wrong, used or expired. Ask for a new one.")

END = "DELETE FROM invitations WHERE principal_id = :id AND asked_on IS :asked_on RETURNING expires_at"
OPEN = """
    SELECT id, name, expires_at FROM invitations JOIN principals ON id = principal_id
    WHERE asked_on IS NULL AND expires_at >= :now ORDER BY invitations.rowid
"""
INVITED_AND_JOINED = """
    SELECT iif(action = 'people.invite', json_extract(details, '$.principal'), actor), action FROM audit
    WHERE action IN ('people.invite', 'invitation.redeem') ORDER BY number
"""


def code_in(text: str) -> str | None:
    """Finds a code near the start of a stranger's message, whatever greeting or command comes with it."""
    match = CODE.search(text[:SEARCHED_LENGTH])
    return match[0].upper() if match else None


def invite(tx: Transaction, principal_id: str, lifetime: float, asked_on: str | None = None) -> str:
    """Returns a new code, which ends the person's earlier one from the same place."""
    tx.rows(END, id=principal_id, asked_on=asked_on)
    tx.execute("DELETE FROM invitations WHERE expires_at < :now", now=time.time())
    code = "-".join(new_code(ALPHABET, 4) for _ in range(3))
    tx.insert(
        Invitation, hash=digest(code), principal_id=principal_id, expires_at=time.time() + lifetime, asked_on=asked_on
    )
    return code


def still_open(tx: Transaction) -> list[Row]:
    """Returns the operator's open invitations, oldest first."""
    return tx.rows(OPEN, now=time.time())


def is_open_invitation(tx: Transaction, code: str) -> bool:
    """Returns whether a code is one of the operator's that can still be used."""
    invitation = tx.get(Invitation, hash=digest(code))
    return invitation is not None and not invitation.asked_on and invitation.expires_at >= time.time()


def cancel(tx: Transaction, principal_id: str) -> None:
    if not any(row["expires_at"] >= time.time() for row in tx.rows(END, id=principal_id, asked_on=None)):
        raise NotFound("That person has no open invitation. `emma people invitations` shows who has.")


def outdated(tx: Transaction) -> list[Row]:
    """Returns the invitations that Emma 0.1 left open although a newer one was made, or their person has joined."""
    rows = tx.rows("SELECT hash, principal_id FROM invitations WHERE asked_on IS NULL ORDER BY rowid")
    newest = {row["principal_id"]: row for row in rows}
    last_action = dict(map(tuple, tx.rows(INVITED_AND_JOINED))) if rows else {}
    return [
        row
        for row in rows
        if row is not newest[row["principal_id"]] or last_action.get(row["principal_id"]) == "invitation.redeem"
    ]


def end_outdated(tx: Transaction, operator: Operator) -> None:
    for row in outdated(tx):
        tx.delete(Invitation, hash=row["hash"])
        audit.record(tx, operator.name, "people.uninvite", principal=row["principal_id"], what="outdated")


def start_link(tx: Transaction, caller: Caller) -> str:
    return invite(tx, caller.principal_id, LINK_LIFETIME, _asker(caller))


def redeem(tx: Transaction, code: str, account: Account) -> Phrase:
    """Spends a code on an account, and returns what to tell that account."""
    invitation = tx.get(Invitation, hash=digest(code))
    person = invitation and tx.get(Principal, id=invitation.principal_id, suspended=False)
    if not invitation or not person or invitation.expires_at < time.time() or invitation.confirmation:
        raise Refused(BAD_CODE, code="invalid_code")
    if invitation.asked_on:
        # Whoever saw the code could have sent it, so the person must bring this number back from the new account.
        number = new_code(string.digits, 6)
        tx.update(Invitation, {"hash": invitation.hash}, **account.columns(), confirmation=number)
        return Phrase(
            "Nearly there. In the chat where you asked for the code, send: /link confirm {number}", number=number
        )
    tx.delete(Invitation, hash=invitation.hash)
    people.bind(tx, person.id, account)
    audit.record(tx, person.id, "invitation.redeem", channel=account.channel)
    return Phrase(
        "Welcome, {name}! This account is now yours with Emma. Send /help to see what I can do.", name=person.name
    )


def confirm_link(tx: Transaction, caller: Caller, number: str) -> Account:
    link = tx.get(Invitation, principal_id=caller.principal_id, asked_on=_asker(caller), confirmation=number)
    if not link or link.expires_at < time.time():
        raise Invalid(Phrase("No account is waiting here with that number. Send /link to start again."))
    assert link.channel and link.subject
    account = Account(link.channel, link.subject)
    tx.delete(Invitation, hash=link.hash)
    # Linking must not be a way up: the new account reaches no higher than the one that vouched for it.
    people.bind(tx, caller.principal_id, account, ceiling=caller.clearance)
    audit.record(tx, caller.principal_id, "link.confirm", channel=account.channel, asked_on=caller.channel)
    return account


def _asker(caller: Caller) -> str:
    """Returns a digest of where a link was asked for. It is stored, so its spelling must not follow the classes'."""
    claim, account = caller.claim, caller.claim.account
    who = account and f"Account(channel={account.channel!r}, subject={account.subject!r}, issuer={STORED_ISSUER!r})"
    rest = f"key_hash={claim.key_hash!r}, group={claim.group!r}, key_channel={claim.key_channel!r}"
    return digest(f"Claim(account={who}, {rest})")
