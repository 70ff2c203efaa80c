"""What a released Emma stored has to keep opening, so a file's tables change only together with a migration."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from emma.app.system_schema import SYSTEM
from emma.channels.message_store import MESSAGE_STORE
from emma.features.knowledge.tables import KNOWLEDGE
from emma.homes.schemas import RESPONSES, STATE

FIRST_FORMATS = Path(__file__).parent / "first_formats"


def layout(connection):
    names = connection.execute("SELECT type, name FROM sqlite_master ORDER BY name").fetchall()
    described = {name: (kind, connection.execute(f"PRAGMA {kind}_info({name})").fetchall()) for kind, name in names}
    # A migration adds its columns last, so their positions are left out.
    return {
        name: {row[1:] for row in rows} if kind == "table" else [row[2] for row in rows]
        for name, (kind, rows) in described.items()
    }


@pytest.mark.parametrize("schema", [SYSTEM, STATE, RESPONSES, KNOWLEDGE, MESSAGE_STORE], ids=lambda schema: schema.kind)
def test_a_file_of_the_first_format_migrates_to_todays(schema, tmp_path):
    schema.create(tmp_path / "new.db", "owner")
    with (
        closing(sqlite3.connect(":memory:", isolation_level=None)) as old,
        closing(sqlite3.connect(tmp_path / "new.db")) as new,
    ):
        old.executescript((FIRST_FORMATS / f"{schema.kind}.sql").read_text())
        old.execute("INSERT INTO stamp VALUES (?, 'owner', 1)", [schema.kind])
        schema.admit(old, "owner")
        assert layout(old) == layout(new)
