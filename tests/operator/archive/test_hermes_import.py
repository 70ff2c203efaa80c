"""`emma import hermes`, on a home made here in Hermes Agent's format."""

import json
import sqlite3
from contextlib import closing

import pytest

from tests.helpers import files_holding, transcript


@pytest.fixture
def hermes(tmp_path, alice, bob):
    sessions = [
        ("a", "line", alice.subjects["line"], "dm", "Clinic", None),
        ("b", "line", bob.subjects["line"], "dm", "About walruspox", None),
        ("b2", "line", bob.subjects["line"], "dm", None, "b"),
        ("family", "line", alice.subjects["line"], "group", None, None),
        ("unbound", "telegram", "55", "dm", None, None),
        ("api-1", "api_server", None, None, None, None),
    ]
    messages = [
        ("a", "user", '\0json:[{"type": "text", "text": "I have walruspox"}]', 1),
        ("a", "assistant", "Get well", 1),
        ("a", "user", "taken back", 0),
        ("b", "user", "lunch?", 1),
        ("b", "assistant", "Not mango: someone is allergic to mango", 1),
        ("b", "assistant", "Soup", 1),
        ("b", "tool", "found: I have walruspox", 1),
        ("b", "assistant", "Somebody has walruspox", 1),
        ("b", "user", "really?", 1),
        ("b2", "assistant", "Yes, walruspox", 1),
        ("family", "user", "group talk", 1),
        ("unbound", "user", "who am I", 1),
        ("api-1", "user", "ownerless talk", 1),
    ]
    (tmp_path / "memories").mkdir()
    (tmp_path / "memories" / "USER.md").write_text("allergic to mango\n§\nrides a tandem")
    with closing(sqlite3.connect(tmp_path / "state.db")) as db, db:
        db.execute("PRAGMA journal_mode = WAL")
        db.execute("CREATE TABLE sessions (id, source, user_id, chat_type, title, parent_session_id)")
        db.execute("CREATE TABLE messages (id INTEGER PRIMARY KEY, session_id, role, content, active, timestamp)")
        db.executemany("INSERT INTO sessions VALUES (?, ?, ?, ?, ?, ?)", sessions)
        db.executemany("INSERT INTO messages VALUES (NULL, ?, ?, ?, ?, 1700000000.0)", messages)
    return tmp_path


@pytest.fixture
def run_import(world, hermes, run_emma):
    def run(*options):
        report = json.loads(run_emma(world.folder, "import", "hermes", hermes, "--json", *options).stdout)
        return {line["item"]: line["added"] for line in report if line["added"]}

    return run


def test_sessions_go_to_their_senders_without_what_may_quote_others(world, alice, bob, hermes, run_import):
    source = {path: path.read_bytes() for path in hermes.rglob("*") if path.is_file()}
    assert run_import("--dry-run") == {"a": 2, "b": 3}
    assert files_holding(world.folder, "walruspox") == []
    assert run_import() == {"a": 2, "b": 3}
    assert run_import() == {}
    assert transcript(alice) == ["I have walruspox", "Get well"]
    assert transcript(bob) == ["lunch?", "Soup", "really?"]
    assert all(alice.id in path for path in files_holding(world.folder, "walruspox"))
    assert [
        text for text in ("mango", "group talk", "who am I", "ownerless") if files_holding(world.folder, text)
    ] == []
    assert {path: path.read_bytes() for path in hermes.rglob("*") if path.is_file()} == source


def test_a_deleted_session_stays_out(alice, bob, run_import):
    run_import()
    alice.request("DELETE", "/api/sessions/hermes_a").raise_for_status()
    assert run_import() == {}
    assert [len(person.request("GET", "/api/sessions").json()["data"]) for person in (alice, bob)] == [0, 1]


def test_the_operator_assigns_what_has_no_owner(world, alice, bob, hermes, run_import, run_emma):
    assignments = ("--assign", "api-1=Bob", "--assign", "USER.md=Alice")
    assert run_import(*assignments) == {"a": 2, "b": 3, "api-1": 1, "USER.md": 2}
    assert run_import(*assignments) == {}
    assert "tandem" in alice.say("/memories") and "tandem" not in bob.say("what do I ride, a tandem?").replace(
        "a tandem?", ""
    )
    assert transcript(bob, "hermes_api-1") == ["ownerless talk"]
    assert "is Alice's" in run_emma(world.folder, "import", "hermes", hermes, "--assign", "a=Bob", ok=False).stderr


def test_a_folder_that_is_not_a_hermes_home_is_named(world, run_emma, tmp_path):
    assert "no state.db" in run_emma(world.folder, "import", "hermes", tmp_path, ok=False).stderr
    (tmp_path / "state.db").write_text("junk" * 100)
    assert "cannot be read" in run_emma(world.folder, "import", "hermes", tmp_path, ok=False).stderr
