"""Keeps a restore from giving back access that has been taken away since the backup."""

import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from emma.base.paths import PUBLIC_COPIES
from emma.operator.archive.backup import is_readable

# Each table that gives access: what its rows are called, and the columns that tell one from another
ACCESS = {
    "keys": ("keys", ("hash",)),
    "bindings": ("accounts", ("channel", "subject", "principal_id")),
    "passkeys": ("passkeys", ("id",)),
    "sign_ins": ("browser sign-ins", ("hash",)),
    "invitations": ("invitations", ("hash",)),
    "tool_grants": ("tool grants", ("server", "principal_id", "role")),
    "public_copies": ("public links", ("id",)),
    "space_members": ("memberships of spaces", ("space_id", "principal_id")),
    "space_codes": ("invitations to spaces", ("hash",)),
    "space_ties": ("groups' ties to spaces", ("group_id", "space_id")),
}
# An erased space, person or tool server comes back with the restore, and would be of no use without these.
ONLY_WHERE = {
    "space_members": "space_id IN (SELECT id FROM live.spaces WHERE NOT is_closed)"
    " AND principal_id IN (SELECT id FROM live.principals)",
    "tool_grants": "server IN (SELECT name FROM live.tool_servers)",
}
TABLES_IN_BOTH = "SELECT name FROM main.sqlite_master INTERSECT SELECT name FROM live.sqlite_master"
FOLLOWS_THE_BACKUP = """
    SELECT 1 FROM live.audit WHERE (number, hash) = (SELECT number, hash FROM main.audit ORDER BY number DESC LIMIT 1)
"""
SUSPEND = """
    UPDATE main.principals SET suspended = 1
    WHERE NOT suspended AND id IN (SELECT id FROM live.principals WHERE suspended)
"""


def keep_revocations(folder: Path, unpacked: Path) -> dict[str, int] | None:
    """Takes out of an unpacked backup the access that the data folder no longer gives, and counts it by kind.

    Returns None if the folder cannot tell: it is new or damaged, or its audit log does not go on from the backup's.
    """
    if not is_readable(live := folder / "system.db"):
        return None
    with closing(sqlite3.connect(unpacked / "system.db")) as system, suppress(sqlite3.DatabaseError), system:
        system.execute("ATTACH ? AS live", [str(live)])
        if system.execute(FOLLOWS_THE_BACKUP).fetchall():
            counts = _take_away(system)
            _remove_unlisted_copies(system, unpacked / PUBLIC_COPIES)
            return {kind: count for kind, count in counts.items() if count}
    return None


def _take_away(system: sqlite3.Connection) -> dict[str, int]:
    in_both = {name for (name,) in system.execute(TABLES_IN_BOTH)}  # Version 0.1 had fewer.
    counts = {"suspended people": system.execute(SUSPEND).rowcount}
    for table, (kind, columns) in ACCESS.items():
        if table in in_both:
            same = " AND ".join(f"now.{column} IS earlier.{column}" for column in columns)
            is_gone = f"NOT EXISTS (SELECT 1 FROM live.{table} AS now WHERE {same})"
            statement = f"DELETE FROM main.{table} AS earlier WHERE {is_gone} AND {ONLY_WHERE.get(table, 'true')}"
            counts[kind] = system.execute(statement).rowcount
    return counts


def _remove_unlisted_copies(system: sqlite3.Connection, copies: Path) -> None:
    listed = {copy_id for (copy_id,) in system.execute("SELECT id FROM main.public_copies")}
    for copy in copies.glob("*"):
        if copy.name not in listed:
            copy.unlink()
