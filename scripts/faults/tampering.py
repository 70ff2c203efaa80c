"""Changes to Emma's process that are made before its command runs."""

import ctypes
import resource

from emma.app.system_schema import SYSTEM
from emma.base.db import Transaction
from emma.homes.schemas import RESPONSES, STATE

CAP = 600_000_000  # Of heap and stacks


def drop_capabilities() -> None:
    """Without them, file modes bind root as they bind any user."""
    version_3, none = (ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)()
    assert ctypes.CDLL(None).capset(version_3, none) == 0


def cap_memory() -> None:
    resource.setrlimit(resource.RLIMIT_DATA, (CAP, CAP))


def add_migrations() -> None:
    """Emma has none yet. Running one of these twice, or half of one, shows in the `migrated` table."""

    def first(tx: Transaction) -> None:
        tx.execute("CREATE TABLE migrated (step INTEGER)")
        tx.execute("INSERT INTO migrated VALUES (1)")

    def second(tx: Transaction) -> None:
        tx.execute("ALTER TABLE migrated ADD COLUMN filler BLOB")
        # Larger than the page cache, so that uncommitted pages reach the WAL.
        tx.execute("INSERT INTO migrated VALUES (2, zeroblob(2000000))")

    for schema in (SYSTEM, STATE, RESPONSES):
        object.__setattr__(schema, "migrations", (*schema.migrations, first, second))
