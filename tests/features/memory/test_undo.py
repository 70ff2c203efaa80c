from tests.features.memory.test_commands import CARD, saved_id
from tests.helpers import files_holding, later


def test_undo_takes_back_the_last_save_in_that_chat_once(world, alice, bob):
    here = {"via": "telegram", "chat": "7"}
    alice.say("/remember my bike is blue", **here)
    alice.say("/remember I keep a capybara", **here)
    for person, where in ((bob, here), (alice, {"via": "line", "chat": "7"}), (alice, here | {"chat": "8"})):
        assert "nothing to undo" in person.say("/undo", **where)
    assert "Undone" in alice.say("/undo", **here)
    assert "nothing to undo" in alice.say("/undo", **here)
    assert "blue" in alice.say("/memories")
    assert files_holding(world.folder, "capybara") == []


def test_undo_reaches_a_save_that_landed_above_its_surface(alice):
    alice.say(f"/remember {CARD} at Fjordbank", via="telegram")
    assert "Fjordbank" in alice.say("/memories")
    assert "Undone" in alice.say("/undo", via="telegram")
    assert "Fjordbank" not in alice.say("/memories")


def test_undoing_a_repeated_save_keeps_the_first(alice):
    for _ in range(2):
        alice.say("/remember my bike is blue")
    assert "stays" in alice.say("/undo")
    assert "blue" in alice.say("/memories")


def test_undo_after_forgetting_says_so_and_touches_nothing_else(alice):
    first = saved_id(alice, "/remember my bike is blue")
    alice.say("/remember my boat is red")
    alice.say(f"/forget {first}")
    assert "no copy" in alice.say("/undo")
    assert "red" in alice.say("/memories")


def test_an_old_act_is_not_undone(alice):
    alice.say("/remember my bike is blue")
    with later(days=2):
        assert "nothing to undo" in alice.say("/undo")
