"""The home holds feature code to the caller's clearance, whatever that code tries."""

import sqlite3

import pytest
from sqlalchemy.orm import registry
from sqlmodel import Field

from emma.base.ownership import FolderLock
from emma.homes.statements import NotAuthorized, tables_in
from emma.homes.tables.base import Exempt, HomeTable
from emma.homes.tables.conversations import StoredMessage
from emma.homes.tables.memory import StoredNote
from emma.identity.accounts import Account
from emma.identity.authority import Claim, Operator


@pytest.fixture
def home(world, alice):
    """Alice's home as her Telegram account has it, with an open note, a forbidden one and a private conversation."""
    for text, label in (("the bike is blue", "open"), ("the quince", "forbidden")):
        alice.request("POST", "/v1/memories", {"text": text, "sensitivity": label})
    alice.say("about the quince")
    caller = world.run(world.services.resolver.resolve(Claim(Account("telegram", alice.subjects["telegram"]))))
    return world.services.homes.of(caller)


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT text FROM Notes",
        "SELECT key FROM main.notes",
        'SELECT count(*) FROM "MAIN".messages',
        "SELECT id FROM notes WHERE text LIKE '%quince%'",
        "SELECT * FROM note_words",
        "SELECT sql FROM sqlite_master",
        "DELETE FROM notes",
        "UPDATE notes SET label = 0",
        "ATTACH ':memory:' AS other",
        "PRAGMA table_info(notes)",
    ],
)
def test_a_statement_that_goes_round_is_refused(world, home, sql):
    with pytest.raises(NotAuthorized):
        world.run(home.state.write(lambda tx: tx.rows(sql)))


@pytest.mark.parametrize("name", ["notes", "Notes", '"NOTES"', "[notes]"])
def test_a_table_shows_only_what_is_cleared_however_it_is_spelt(world, home, name):
    assert world.run(home.state.read(lambda tx: tx.rows(f"SELECT count(*) FROM {name}")))[0][0] == 1


def test_a_condition_cannot_widen_a_read_or_a_deletion(world, alice, home):
    assert [note.text for note in world.run(home.state.read(lambda tx: tx.select(StoredNote, "0 OR 1")))] == [
        "the bike is blue"
    ]
    assert world.run(home.state.write(lambda tx: tx.delete_where(StoredMessage, "0 OR 1"))) == 0
    assert alice.request("GET", "/api/sessions/search", q="quince").json()["data"]


def test_a_read_cannot_change_anything(world, alice, home):
    alice.say("hello", via="telegram")
    with pytest.raises(sqlite3.ProgrammingError):
        world.run(home.state.read(lambda tx: tx.delete(StoredMessage)))
    assert world.run(home.state.write(lambda tx: tx.delete(StoredMessage))) == 2


def test_a_table_has_to_declare_a_label_or_an_exemption():
    class Declared(HomeTable, registry=registry()):
        pass

    class Undeclared(HomeTable, registry=registry()):
        pass

    class Colour(Declared, table=True):
        access = Exempt("It is only a colour.")
        id: int = Field(primary_key=True)

    class Diary(Undeclared, table=True):
        id: int = Field(primary_key=True)

    assert list(tables_in(Declared.metadata)) == ["colour"]
    with pytest.raises(NotAuthorized):
        tables_in(Undeclared.metadata)


def test_an_operator_takes_this_data_folders_lock(world, alice, tmp_path):
    with pytest.raises(PermissionError):
        Operator("anyone")
    with pytest.raises(BlockingIOError):
        FolderLock(world.folder)
    with FolderLock(tmp_path) as lock, pytest.raises(PermissionError):
        world.services.homes.whole(Operator(lock), alice.id)
    assert alice.id in world.admin("data.export", name="Alice")
