"""The steps that bring an older `state.db` up to date."""

import msgspec

from emma.base.db import Transaction
from emma.base.levels import Level
from emma.homes.derived import encode_quotes
from emma.homes.messages import reply_digest
from emma.homes.notes import Note
from emma.homes.sources import NoteRef
from emma.homes.tables import message_vectors
from emma.homes.tables.memory import VECTORS
from emma.models.messages import stored_message
from emma.text.search.restatements import Restatements

FORMAT_2 = """
    ALTER TABLE messages ADD COLUMN digest INTEGER;
    CREATE INDEX messages_by_digest ON messages (digest) WHERE digest IS NOT NULL;
    CREATE INDEX messages_quoting ON messages (quotes) WHERE quotes IS NOT NULL;
    CREATE INDEX summaries_quoting ON summaries (quotes) WHERE quotes IS NOT NULL;
    CREATE INDEX runs_quoting ON runs (quotes) WHERE quotes IS NOT NULL;
    CREATE TABLE last_note_key (key INTEGER NOT NULL);
    ALTER TABLE titles RENAME TO old_titles;
    CREATE TABLE titles (
        label INTEGER NOT NULL, surface VARCHAR NOT NULL, session_id VARCHAR NOT NULL, title VARCHAR NOT NULL,
        PRIMARY KEY (session_id, surface)
    );
    INSERT INTO titles SELECT label, surface, session_id, title FROM old_titles;
    DROP TABLE old_titles;
    UPDATE messages SET sources = json_object('sessions', json_object('', parent)) WHERE role = 'assistant';
    UPDATE summaries SET sources = json_object('sessions', json_object('', seq));
    UPDATE proposals SET sources = '{}';
    UPDATE runs SET sources = '{}' WHERE outcome IS NOT NULL;
    UPDATE notices SET sources = '{}' WHERE reminder_id IN (SELECT id FROM reminders WHERE is_prompt)
"""
# Each gives a row, its text, the question that it answered, and when it was written.
WRITTEN_BY_A_MODEL = {
    "messages": """
        SELECT reply.rowid, reply.text, coalesce(question.text, ''), reply.created_at FROM messages AS reply
        LEFT JOIN messages AS question ON question.session_id = reply.session_id AND question.seq = reply.parent
        WHERE reply.role = 'assistant'
    """,
    "summaries": "SELECT rowid, text, '', NULL FROM summaries",
    "proposals": "SELECT rowid, summary, '', NULL FROM proposals",
    "runs": "SELECT rowid, coalesce(outcome ->> '$[1].output', ''), '', created_at FROM runs",
    "notices": "SELECT rowid, coalesce(text, ''), '', NULL FROM notices WHERE sources IS NOT NULL",
}


def record_sources(tx: Transaction) -> None:
    """Makes format 2, which says what each derived row was made from. For old rows, clear restatements stand in."""
    for table in ("messages", "summaries", "runs", "proposals", "reminders", "notices", "downloads"):
        for column in ("sources VARCHAR", "quotes VARCHAR", "raised_to INTEGER DEFAULT '0' NOT NULL"):
            tx.execute(f"ALTER TABLE {table} ADD COLUMN {column}")
    tx.execute_all(FORMAT_2)
    replies = tx.execute("SELECT rowid, text, extra FROM messages WHERE role = 'assistant'")
    digests = [(reply_digest(stored_message("assistant", text, extra)), rowid) for rowid, text, extra in replies]
    tx.connection.executemany("UPDATE messages SET digest = ? WHERE rowid = ?", digests)
    _record_clear_restatements(tx)


def add_vectors(tx: Transaction) -> None:
    """Makes format 3, with vectors for the indexer to fill in, and notes that are pinned or replace another."""
    statements = (
        "ALTER TABLE notes ADD COLUMN standing BOOLEAN DEFAULT '0' NOT NULL",
        "ALTER TABLE notes ADD COLUMN replaces INTEGER",
        "CREATE INDEX notes_standing ON notes (key) WHERE standing",
        "CREATE INDEX notes_replacing ON notes (replaces) WHERE replaces IS NOT NULL",
        *VECTORS.ddl,
        "INSERT INTO note_vectors (id, tier) SELECT key, 2 * label + (kind = 'segment') FROM notes WHERE label < 3",
    )
    for statement in statements:
        tx.execute(statement)


def add_learning(tx: Transaction) -> None:
    """Adds preferences, the messages that are still to be read for facts, offers, and what `/undo` would do."""
    statements = (
        "CREATE TABLE preferences (name VARCHAR NOT NULL PRIMARY KEY, value VARCHAR NOT NULL)",
        """CREATE TABLE unread_messages (
            label INTEGER NOT NULL, surface VARCHAR NOT NULL, session_id VARCHAR NOT NULL, seq INTEGER NOT NULL,
            PRIMARY KEY (session_id, seq)
        )""",
        """CREATE TABLE last_acts (
            chat VARCHAR NOT NULL PRIMARY KEY, action VARCHAR NOT NULL, arguments VARCHAR NOT NULL,
            created_at FLOAT NOT NULL
        )""",
        "ALTER TABLE proposals ADD COLUMN is_offer BOOLEAN DEFAULT '0' NOT NULL",
        "ALTER TABLE proposals ADD COLUMN shown_at FLOAT",
    )
    for statement in statements:
        tx.execute(statement)


def add_message_vectors(tx: Transaction) -> None:
    """Messages have vectors too. The indexer fills in the person's, and a document's come with its next question."""
    for statement in (*message_vectors.DDL, message_vectors.EXPECT_ALL):
        tx.execute(statement)


def add_calendars(tx: Transaction) -> None:
    """Adds a person's calendars, and the tools that they let run without asking."""
    tx.execute("CREATE TABLE allowed_tools (key VARCHAR NOT NULL PRIMARY KEY)")
    tx.execute(
        """CREATE TABLE calendars (
            label INTEGER NOT NULL, surface VARCHAR NOT NULL, id VARCHAR NOT NULL PRIMARY KEY, name VARCHAR NOT NULL,
            account VARCHAR NOT NULL
        )"""
    )


def add_kept_out(tx: Transaction) -> None:
    """Adds the conversations that an import passes over."""
    tx.execute("CREATE TABLE kept_out (digest INTEGER NOT NULL PRIMARY KEY)")


def _record_clear_restatements(tx: Transaction) -> None:
    notes: dict[NoteRef, tuple[str, float, int]] = {
        key: (text, time, min(label, Level.SENSITIVE))
        for key, text, time, label in tx.rows(
            "SELECT key, text, time, label FROM notes WHERE kind IN ('memory', 'promise')"
        )
    }
    for (arguments,) in tx.rows("SELECT arguments FROM proposals WHERE action = 'remember' AND arguments != ''"):
        proposed = Note("memory", msgspec.json.decode(arguments)["text"], Level.OPEN)
        notes[proposed.identity] = (proposed.text, float("inf"), Level.OPEN)
    restatements = Restatements({name: text for name, (text, _, _) in notes.items()}, recorded=False)
    for table, query in WRITTEN_BY_A_MODEL.items() if notes else ():
        found = []
        for rowid, text, question, written_at in tx.execute(query):
            restated = restatements.sources_in(text, question)
            read = {name for name in restated if written_at is None or notes[name][1] <= written_at}
            # A proposal comes before its note, and from the person's words rather than from the note.
            if quoted := restated if "Remember this? " in text else read:
                found.append((encode_quotes(quoted), max((notes[name][2] for name in read), default=0), rowid))
        update = f"UPDATE {table} SET quotes = ?1, raised_to = ?2, label = max(label, ?2) WHERE rowid = ?3"
        tx.connection.executemany(update, found)
