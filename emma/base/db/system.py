"""`system.db`: who people are, the rules and the audit log. It holds nobody's content."""

from sqlalchemy.orm import registry
from sqlmodel import SQLModel

from emma.base.db.transaction import Transaction


class SystemTable(SQLModel, registry=registry()):
    """A table of `system.db`. List each one in `app/system_schema.py`."""


def _record_who_uses_chats(tx: Transaction) -> None:
    statements = """
        CREATE TABLE chat_writers (
            id VARCHAR NOT NULL PRIMARY KEY, principal_id VARCHAR REFERENCES principals (id) ON DELETE CASCADE
        );
        CREATE TABLE chat_uses (
            id INTEGER NOT NULL PRIMARY KEY, chat VARCHAR NOT NULL,
            writer VARCHAR REFERENCES chat_writers (id) ON DELETE SET NULL, audience VARCHAR NOT NULL
        );
        CREATE TABLE listed_homes (
            principal_id VARCHAR NOT NULL PRIMARY KEY REFERENCES principals (id) ON DELETE CASCADE
        );
        CREATE INDEX ix_chat_writers_principal_id ON chat_writers (principal_id);
        CREATE INDEX ix_chat_uses_chat ON chat_uses (chat);
        CREATE INDEX ix_chat_uses_writer ON chat_uses (writer)
    """
    tx.execute_all(statements)


def _record_the_embedding_model(tx: Transaction) -> None:
    tx.execute("CREATE TABLE indexed_with (model VARCHAR NOT NULL PRIMARY KEY)")


def _record_added_models(tx: Transaction) -> None:
    tx.execute("CREATE TABLE models (name VARCHAR NOT NULL PRIMARY KEY, definition VARCHAR NOT NULL, key VARCHAR)")
    tx.execute(
        """CREATE TABLE model_choices (
            principal_id VARCHAR NOT NULL PRIMARY KEY REFERENCES principals (id) ON DELETE CASCADE,
            model VARCHAR NOT NULL REFERENCES models (name) ON DELETE CASCADE
        )"""
    )


def _record_own_clearances_and_unread_homes(tx: Transaction) -> None:
    tx.execute("ALTER TABLE bindings ADD COLUMN chosen INTEGER")
    tx.execute(
        """CREATE TABLE unread_homes (
            principal_id VARCHAR NOT NULL REFERENCES principals (id) ON DELETE CASCADE, surface VARCHAR NOT NULL,
            claim VARCHAR NOT NULL, PRIMARY KEY (principal_id, surface)
        )"""
    )


def _add_spaces(tx: Transaction) -> None:
    space, person = (
        f"VARCHAR NOT NULL REFERENCES {table} (id) ON DELETE CASCADE" for table in ("spaces", "principals")
    )
    statements = f"""
        CREATE TABLE spaces (
            id VARCHAR NOT NULL PRIMARY KEY, name VARCHAR NOT NULL, label INTEGER NOT NULL, made_by VARCHAR,
            follows VARCHAR, followers_role VARCHAR NOT NULL, is_closed BOOLEAN NOT NULL, due_at FLOAT,
            created_at FLOAT NOT NULL
        );
        CREATE TABLE space_members (
            space_id {space}, principal_id {person}, role VARCHAR NOT NULL, joined_at FLOAT NOT NULL,
            PRIMARY KEY (space_id, principal_id)
        );
        CREATE TABLE space_codes (
            hash VARCHAR NOT NULL PRIMARY KEY, space_id {space}, made_by {person}, role VARCHAR NOT NULL,
            expires_at FLOAT NOT NULL
        );
        CREATE TABLE space_ties (group_id VARCHAR NOT NULL PRIMARY KEY, space_id {space}, made_by {person});
        CREATE TABLE space_readers (
            reader VARCHAR NOT NULL, space_id {space}, label INTEGER NOT NULL, PRIMARY KEY (reader, space_id)
        );
        CREATE TABLE mutes (principal_id {person}, sender_id {person}, PRIMARY KEY (principal_id, sender_id));
        CREATE INDEX ix_spaces_due_at ON spaces (due_at);
        CREATE INDEX ix_spaces_follows ON spaces (follows);
        CREATE INDEX ix_space_members_principal_id ON space_members (principal_id)
    """
    tx.execute_all(statements)


def _record_tool_switches(tx: Transaction) -> None:
    tx.execute("CREATE TABLE tool_switches (name VARCHAR NOT NULL PRIMARY KEY, roles VARCHAR NOT NULL)")


def _add_passkeys_key_records_and_totals(tx: Transaction) -> None:
    person = "REFERENCES principals (id) ON DELETE CASCADE"
    statements = f"""
        CREATE TABLE passkeys (
            id VARCHAR NOT NULL PRIMARY KEY, principal_id VARCHAR NOT NULL {person}, holder VARCHAR NOT NULL,
            public_key BLOB NOT NULL, sign_count INTEGER NOT NULL, created_at FLOAT NOT NULL, used_at FLOAT
        );
        CREATE INDEX ix_passkeys_principal_id ON passkeys (principal_id);
        CREATE TABLE key_records (
            key_id VARCHAR NOT NULL PRIMARY KEY, principal_id VARCHAR {person}, number INTEGER NOT NULL,
            name VARCHAR, used_at FLOAT
        );
        CREATE INDEX ix_key_records_principal_id ON key_records (principal_id);
        INSERT INTO key_records
            SELECT id, principal_id, row_number() OVER (PARTITION BY principal_id ORDER BY rowid), gateway, NULL
            FROM keys;
        CREATE TABLE usage_totals (day INTEGER NOT NULL PRIMARY KEY, turns INTEGER NOT NULL, tokens INTEGER NOT NULL);
        INSERT INTO usage_totals SELECT day, sum(turns), sum(tokens) FROM usage GROUP BY day;
        ALTER TABLE refusals ADD COLUMN last_at FLOAT
    """
    tx.execute_all(statements)


MIGRATIONS = [
    _record_who_uses_chats,
    _record_the_embedding_model,
    _record_added_models,
    _record_own_clearances_and_unread_homes,
    _add_spaces,
    _record_tool_switches,
    _add_passkeys_key_records_and_totals,
]
