"""Personal and gateway keys. A key is shown once; only its hash is kept."""

import time
from typing import Any

from emma.base.db import Transaction
from emma.base.ids import digest, new_id, new_secret
from emma.identity.key_records import add_record
from emma.identity.tables import Key


def issue(tx: Transaction, name: str | None, **columns: Any) -> tuple[str, str]:
    """Returns the new key's id and the key itself."""
    key_id, key = new_id(12), f"emma_{new_secret()}"
    tx.insert(Key, id=key_id, hash=key_hash(key), created_at=time.time(), **columns)
    add_record(tx, key_id, columns.get("principal_id"), name)
    return key_id, key


def key_hash(key: str) -> str:
    # 256 random bits need no slow hash.
    return digest("key", key)
