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
    for statement in statements.split(";"):
        tx.execute(statement)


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


MIGRATIONS = [
    _record_who_uses_chats,
    _record_the_embedding_model,
    _record_added_models,
    _record_own_clearances_and_unread_homes,
]
