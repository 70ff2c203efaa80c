"""Files that people put in a space."""

import base64

import pytest

from tests.helpers import files_holding


def with_file(words, name="prices.csv", content=b"Product,Price\nLamp,499\n"):
    data = f"data:application/octet-stream;base64,{base64.b64encode(content).decode()}"
    file = {"type": "file", "file": {"filename": name, "file_data": data}}
    return [{"role": "user", "content": [{"type": "text", "text": words}, file]}]


def test_a_file_from_a_client_is_read_and_kept(family, alice, bob, carol):
    assert alice.say(with_file("/spaces note family")) == "Kept in family (Alice and Bob): 📄 prices.csv"
    assert "Product: Lamp; Price: 499" in bob.say("What is the price of the lamp?")
    assert "499" not in carol.say("What is the price of the lamp?")


def test_a_file_that_is_not_kept_is_named(world, family, alice):
    assert "can't read that file" in alice.say(with_file("/spaces note family", "prices.xlsx", b"PK broken"))
    assert "no pictures" in alice.say(with_file("/spaces note family", "lamp.png"))
    assert "The file was not kept" in alice.say(with_file("/spaces note family Here are the prices"))
    excerpts = '<context><source id="1">Lamp 499</source></context>\n/spaces note family'
    assert "only parts of a file" in alice.say(excerpts, via="openwebui")
    assert "📄" not in alice.say("/spaces family") and not files_holding(world.folder, "Lamp")


def test_a_second_members_version_points_out_the_first(family, alice, bob):
    assert all("still there" not in alice.say(with_file("/spaces note family")) for _ in range(2))
    assert "is still there" in bob.say(with_file("/spaces note family", content=b"Product,Price\nLamp,599\n"))


@pytest.mark.parametrize("keeps", [False, True])
def test_a_leavers_work_stays_with_the_team_only_if_the_operator_says_so(world, family, alice, bob, run_emma, keeps):
    bob.say(with_file("/spaces note family"))
    for words in ("/spaces note family The demo kit is in the cabinet", "/list shopping add toner"):
        bob.say(words)
    for words in ("/remember I am interviewing at Luxo", "/spaces new drafts", "/spaces note drafts Dear Luxo"):
        bob.say(words)
    warning = run_emma(world.folder, "people", "erase", "Bob", ok=False).stderr
    assert "in spaces (3), unless you add --keep-shared" in warning
    run_emma(world.folder, "people", "erase", "Bob", "--yes", *["--keep-shared"] * keeps)
    world.restart()
    shown = alice.say("/spaces family") + alice.say("/list") + alice.say("What is the price of the lamp?")
    assert [text in shown for text in ("cabinet · a former member", "toner", "Price: 499")] == [keeps] * 3
    assert "Bob" not in shown and not files_holding(world.folder, "Luxo")
    assert not files_holding(world.folder, f'"author":"{bob.id}"')
