"""What an Emma has stored has to keep opening, so a file's tables change only together with a migration."""

import re
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from emma.app.system_schema import SYSTEM
from emma.channels.message_store import MESSAGE_STORE
from emma.features.knowledge.tables import KNOWLEDGE
from emma.features.spaces.tables import SPACE
from emma.homes.schemas import RESPONSES, STATE

HERE = Path(__file__).parent
SCHEMAS = [SYSTEM, STATE, RESPONSES, KNOWLEDGE, MESSAGE_STORE, SPACE]  # A group's file is a `STATE`.


def frozen_format(kind, version):
    return HERE / (f"first_formats/{kind}.sql" if version == 1 else f"later_formats/{kind}.{version}.sql")


FROZEN = [
    pytest.param(schema, version, id=f"{schema.kind}-{version}")
    for schema in SCHEMAS
    for version in range(1, 1000)
    if frozen_format(schema.kind, version).exists()
]


def layout(connection):
    def described(kind, name, sql):
        if kind != "table":
            keys = [row[2] for row in connection.execute(f"PRAGMA index_info({name})")]
            return keys, re.sub(r'[\s"]', "", sql or "").lower()
        # A migration adds its columns last, so their positions are left out.
        columns = {row[1:] for row in connection.execute(f"PRAGMA table_xinfo({name})")}
        return columns, {row[2:] for row in connection.execute(f"PRAGMA foreign_key_list({name})")}

    rows = connection.execute("SELECT type, name, sql FROM sqlite_master").fetchall()
    return {row[1]: described(*row) for row in rows}


@pytest.mark.parametrize(("schema", "version"), FROZEN)
def test_a_file_of_each_frozen_format_migrates_to_todays(schema, version, tmp_path):
    schema.create(tmp_path / "new.db", "owner")
    with (
        closing(sqlite3.connect(":memory:", isolation_level=None)) as old,
        closing(sqlite3.connect(tmp_path / "new.db")) as new,
    ):
        old.executescript(frozen_format(schema.kind, version).read_text())
        old.execute("INSERT INTO stamp VALUES (?, 'owner', ?)", [schema.kind, version])
        schema.admit(old, "owner")
        assert layout(old) == layout(new)


def test_todays_format_of_every_kind_of_file_is_frozen():
    source = "".join(path.read_text() for path in (HERE.parents[1] / "emma").rglob("*.py"))
    assert sorted(re.findall(r'= Schema\(\s*"(\w+)"', source)) == sorted(schema.kind for schema in SCHEMAS)
    unfrozen = [schema.kind for schema in SCHEMAS if not frozen_format(schema.kind, schema.version).exists()]
    assert unfrozen == [], "Run python -m scripts.released_data"
