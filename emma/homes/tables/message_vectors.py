"""The vectors of what a person asked, and of the passages of the documents that came with it.

They have no label of their own: only `emma.homes.message_vectors` reads them, and only through their message.
Triggers tie them to it, so that no way of deleting or rewording a message can leave one behind.
"""

HAS_ATTACHMENTS = """instr(extra, '"attachments":')"""

_OF_OLD = "WHERE session_id = old.session_id AND seq = old.seq"
DDL = (
    "CREATE TABLE question_vectors (id INTEGER PRIMARY KEY, session_id TEXT NOT NULL, seq INT NOT NULL, vector BLOB)",
    "CREATE UNIQUE INDEX question_vectors_by_message ON question_vectors (session_id, seq)",
    "CREATE INDEX question_vectors_waiting ON question_vectors (id) WHERE vector IS NULL",
    # A digest covers the model and the passage's text.
    "CREATE TABLE passage_vectors (session_id TEXT NOT NULL, seq INT NOT NULL, digest TEXT NOT NULL, vector BLOB)",
    "CREATE UNIQUE INDEX passage_vectors_by_message ON passage_vectors (session_id, seq, digest)",
    "CREATE INDEX passage_vectors_by_digest ON passage_vectors (digest)",
    f"CREATE INDEX messages_with_attachments ON messages (session_id, seq) WHERE {HAS_ATTACHMENTS}",
    """CREATE TRIGGER message_added AFTER INSERT ON messages WHEN new.role = 'user' AND new.text != '' BEGIN
        INSERT INTO question_vectors (session_id, seq) VALUES (new.session_id, new.seq);
    END""",
    f"""CREATE TRIGGER message_reworded AFTER UPDATE OF text, extra ON messages BEGIN
        UPDATE question_vectors SET vector = NULL {_OF_OLD};
        DELETE FROM passage_vectors {_OF_OLD};
    END""",
    f"""CREATE TRIGGER message_deleted AFTER DELETE ON messages BEGIN
        DELETE FROM question_vectors {_OF_OLD};
        DELETE FROM passage_vectors {_OF_OLD};
    END""",
)
EXPECT_ALL = """
    INSERT INTO question_vectors (session_id, seq)
    SELECT session_id, seq FROM messages WHERE role = 'user' AND text != '' ORDER BY rowid
"""
