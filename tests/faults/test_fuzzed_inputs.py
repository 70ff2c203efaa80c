"""Inputs that scripts/faults/fuzz.py found."""

import sqlite3
from contextlib import closing

import pytest

from emma.base.errors import Invalid
from emma.channels.email.reading import read_mail
from emma.channels.email.sender import Head, Sender
from emma.identity.accounts import Account
from emma.operator.archive.hermes import read_sessions


@pytest.mark.parametrize("parameters", [b"filename*=utf\0-8''a.txt", b"filename*=a; filename*0=b"])
def test_a_mail_with_a_broken_parameter_is_answered(parameters):
    raw = b"Content-Disposition: attachment; %b\n\nHello" % parameters
    sender = Sender(Account.parse("email", "mei@example.com"), "id")
    assert "headers is malformed" in str(read_mail(raw, Head(raw), sender).answer)


@pytest.fixture
def read_hermes(tmp_path):
    """Changes a home whose second session continues the first, and returns what is kept of that second one."""

    def read(change):
        with closing(sqlite3.connect(tmp_path / "state.db")) as db:
            db.executescript(f"""
                CREATE TABLE sessions (id, source, title, parent_session_id, started_at);
                CREATE TABLE messages (id, session_id, role, content, timestamp);
                INSERT INTO sessions VALUES ('a', 'cli', NULL, NULL, 1), ('b', 'cli', NULL, 'a', 2);
                INSERT INTO messages VALUES (1, 'a', 'user', 'Hi', 1), (2, 'b', 'assistant', 'Hello', 2);
                UPDATE {change};""")
        sessions = {session.id: session for session in read_sessions(tmp_path, with_tool_answers=False)}
        return [(said.text, said.at) for said in sessions["b"].messages]

    return read


@pytest.mark.parametrize(
    ("change", "kept"),
    [
        ("messages SET content = 'a' || char(0) || 'b'", [("a\ufffdb", 2)]),
        ("messages SET timestamp = 1700000000000", [("Hello", 1_700_000_000)]),
        ("sessions SET started_at = 0 WHERE id = 'b'", [("Hello", 2)]),
        ("sessions SET started_at = 0 WHERE id = 'b'; UPDATE messages SET role = 'tool' WHERE id = 1", []),
    ],
)
def test_an_odd_hermes_home_is_read(read_hermes, change, kept):
    assert read_hermes(change) == kept


@pytest.mark.parametrize(
    "change", ["messages SET content = x'ff'", "messages SET timestamp = -1e300", "sessions SET started_at = 'May'"]
)
def test_a_hermes_home_with_a_wrong_value_is_refused_with_its_column(read_hermes, change):
    with pytest.raises(Invalid, match=change.split()[2]):
        read_hermes(change)
