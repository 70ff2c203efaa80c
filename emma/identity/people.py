"""Principals and their bindings."""

import re
import time

from emma.base.db import Transaction
from emma.base.errors import Conflict, Invalid, NotFound
from emma.base.levels import Level
from emma.base.phrases import Phrase
from emma.identity.accounts import Account
from emma.identity.tables import Binding, Key, Principal
from emma.text.scanner.normalizing import normalized

MAX_NAME_LENGTH = 100
DEFAULT_ROLE = "member"
WORD_BREAK = "\u200b"  # Unseen in Thai that has been copied from a page
# Persian and Indic names are spelt with joiners. They cannot be seen, so they tell no two people apart.
WITHOUT_JOINERS = str.maketrans("", "", f"\u200c\u200d{WORD_BREAK}")


def checked_name(name: str) -> str:
    name = " ".join(name.replace(WORD_BREAK, "").split())
    letters = name.translate(WITHOUT_JOINERS)
    if not (letters.strip() and letters.isprintable() and len(name) <= MAX_NAME_LENGTH):
        raise Invalid(f"A name is 1 to {MAX_NAME_LENGTH} printable characters.")
    return name


def checked_role(role: str) -> str:
    if not re.fullmatch(r"[a-z][a-z0-9-]{0,31}", role):
        raise Invalid("A role is one short word in lower case, such as adult or finance.")
    return role


def find(tx: Transaction, name_or_id: str) -> Principal | None:
    return tx.get(Principal, id=name_or_id) or tx.get(Principal, folded_name=folded(name_or_id))


def named(tx: Transaction, name_or_id: str) -> Principal:
    if person := find(tx, name_or_id):
        return person
    raise NotFound(f"Nobody is called {name_or_id!r}. `emma people list` shows who is here.")


def add(tx: Transaction, principal_id: str, name: str, role: str = DEFAULT_ROLE) -> None:
    """Adds a principal. Their home must exist already: one without could never be served."""
    name = checked_name(name)
    fields = {"role": role, "suspended": False, "created_at": time.time()}
    if not tx.insert_new(Principal, id=principal_id, name=name, folded_name=folded(name), **fields):
        raise Conflict(f"Someone is already called {name!r}.")


def rename(tx: Transaction, principal_id: str, name: str) -> None:
    name = checked_name(name)
    if (namesake := find(tx, name)) and namesake.id != principal_id:
        raise Conflict(f"Someone is already called {name!r}.")
    tx.update(Principal, {"id": principal_id}, name=name, folded_name=folded(name))


def bind(tx: Transaction, principal_id: str, account: Account, ceiling: Level | None = None) -> None:
    """Binds an account to a principal, or replaces its ceiling. It never takes one from someone else."""
    existing = tx.get(Binding, **account.columns())
    if existing and existing.principal_id != principal_id:
        raise Conflict(
            Phrase("That {channel} account is bound to someone else. Unbind it first.", channel=account.channel)
        )
    tx.put(Binding, **account.columns(), principal_id=principal_id, ceiling=ceiling, created_at=time.time())


def unbind(tx: Transaction, principal_id: str, account: Account) -> None:
    if not tx.delete(Binding, **account.columns(), principal_id=principal_id):
        raise NotFound(f"That {account.channel} account is not bound to this person.")


def bindings_of(tx: Transaction, principal_id: str) -> list[Binding]:
    return tx.find(Binding, principal_id=principal_id)


def keys_of(tx: Transaction, principal_id: str) -> list[Key]:
    """Returns every key that opens a person's home: their own, and gateways' for a channel that they use."""
    channels = {binding.channel for binding in bindings_of(tx, principal_id)}
    gateways = tx.select(Key, "principal_id IS NULL")
    return tx.find(Key, principal_id=principal_id) + [
        key for key in gateways if channels & {*(key.channels or "").split()}
    ]


def folded(name: str) -> str:
    return normalized("NFKC", " ".join(name.translate(WITHOUT_JOINERS).split())).casefold()
