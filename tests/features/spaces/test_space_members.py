import json
import re
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from emma.app.selftest.model import Reply
from emma.base.errors import EmmaError
from emma.identity.accounts import Account
from emma.identity.authority import Claim
from tests.helpers import files_holding

NOTE = "The spare key is under the flamingo"
QUESTION = "Where is the spare key?"
TELEGRAM = {"via": "telegram", "chat": "1"}


def note(person, text=NOTE, space="family", **where):
    return person.request("POST", f"/v1/spaces/{space}/notes", {"text": text}, **where)


def names(person, **where):
    return [space["name"] for space in person.request("GET", "/v1/spaces", **where).json()["data"]]


def invited(owner, space, rest=""):
    return re.search(r"/spaces join \S{14}", owner.say(f"/spaces invite {space} {rest}"))[0]


def test_a_member_is_told_a_note_with_its_source_and_an_outsider_nothing(family, alice, bob, carol, model):
    assert note(alice).status_code == 201
    model.will("The spare key is under the flamingo.")
    reply = bob.say(QUESTION, **TELEGRAM)
    assert re.search(rf'<shared_space source="family · Alice · [\d-]+">\n{NOTE}\n', model.last_prompt)
    assert re.search(r"Source: `family · Alice · [\d-]+`$", reply)
    assert "flamingo" not in carol.say(QUESTION)
    assert [tool["function"]["name"] for tool in model.requests[-1]["tools"]].count("shared_space") == 0
    theirs, missing = note(carol), note(carol, space="nothing")
    assert (theirs.status_code, theirs.text) == (404, missing.text)


def test_a_person_makes_a_space_and_a_code_lets_one_other_in(alice, bob, carol):
    alice.say("/spaces new Book club", **TELEGRAM)
    joining = invited(alice, "book club")
    assert "direct chat" in bob.say(joining, via="telegram", chat="g", group=True)
    assert "Book club (Alice and Bob)" in bob.say(joining, **TELEGRAM)
    assert "wrong, used or expired" in carol.say(joining)
    assert "Only an owner" in bob.say("/spaces invite book club")
    assert "Alice (owner), Bob (member)" in bob.say("/spaces book club")


def test_guessing_codes_is_limited_and_a_former_owners_code_is_void(family, alice, bob, carol):
    void = invited(alice, "family")
    alice.say("/spaces role family Bob owner")
    bob.say("/spaces remove family Alice")
    assert all("wrong" in carol.say(void) for _ in range(5))
    assert "Too many" in carol.say(invited(bob, "family"))


def test_two_spaces_may_share_a_name_and_the_operator_must_then_say_which(world, family, alice, carol):
    assert "is ready" in carol.say("/spaces new Family")
    assert "already in a space" in alice.say("/spaces new FAMILY")
    alice.say(invited(carol, "family"))
    assert names(alice) == ["family", "Family-2"]
    with pytest.raises(EmmaError, match=f"{family} \\(yours\\)"):
        world.admin("spaces.add_document", space="family", name="a", text="b")
    assert world.admin("spaces.add_document", space=family, name="a", text="b")["change"] == "added"


def test_a_read_only_member_reads_but_changes_nothing(family, alice, carol):
    note(alice)
    alice.say("/list shopping add milk")
    carol.say(invited(alice, "family", "read-only"))
    assert "flamingo" in carol.say(QUESTION)
    assert note(carol).status_code == 403
    for command in ("/list shopping add eggs", "/list shopping tick milk", "/spaces tell family hello"):
        assert "but not change it" in carol.say(command)


def test_a_space_follows_a_role_and_a_change_of_role_holds_at_once(world, alice, bob, model):
    world.admin("people.set_role", name="Bob", role="manager")
    world.admin("spaces.add", name="managers", members=[], follows="manager")
    world.admin("spaces.add", name="staff", members=[], follows="everyone", read_only=True)
    assert (names(alice), names(bob)) == (["staff"], ["managers", "staff"])
    note(bob, space="managers")
    assert "flamingo" in bob.say(QUESTION, **TELEGRAM)
    assert "follows people's roles" in bob.say("/spaces leave managers")
    world.admin("people.set_role", name="Bob", role="member")
    assert "flamingo" not in bob.say(QUESTION, **TELEGRAM)
    assert names(world.add_person("Dave")) == ["staff"]


def test_leaving_takes_the_space_out_of_earlier_replies_too(family, alice, bob, model, world):
    note(alice)
    note(bob, "Bins go out on Monday evening")
    model.will(f"Hello there. {NOTE}.", f"As I said: {NOTE.lower()}.")
    bob.say(QUESTION, **TELEGRAM)
    bob.say("Pardon?", **TELEGRAM)
    assert "You have left" in bob.say("/spaces leave family")
    seen = bob.say(QUESTION, **TELEGRAM)
    assert "Hello there" in seen and "flamingo" not in seen
    assert all("space.db" in str(path) for path in files_holding(world.folder, "flamingo"))
    assert re.search("Bins go out on Monday evening · a former member", alice.say("/spaces family"))


@pytest.mark.parametrize("stream", [False, True])
def test_leaving_holds_in_mid_turn(world, family, alice, bob, model, stream):
    note(alice)
    gate = threading.Event()
    model.will(Reply(["Let me see. ", f"{NOTE}."], pause=0.4, gate=gate))
    with ThreadPoolExecutor() as pool:
        answer = pool.submit(bob.complete, QUESTION, {"stream": stream})
        while not model.requests:
            time.sleep(0.005)
        world.admin("spaces.leave", name="family", members=["Bob"])
        gate.set()
    assert "flamingo" not in answer.result().text and "source_withdrawn" in answer.result().text
    assert all("space.db" in str(path) for path in files_holding(world.folder, "flamingo"))


def test_leaving_takes_the_space_out_of_a_summary(family, alice, bob, model):
    note(alice)
    model.will(f"{NOTE}.", "I see.", f"They talked of the weather. {NOTE}.")
    bob.say(QUESTION, **TELEGRAM)
    bob.say("And so on. " * 1500, **TELEGRAM)
    model.behave = lambda body: "Hello."
    bob.say("hi", **TELEGRAM)
    assert f"weather. {NOTE}" in model.last_prompt
    bob.say("/spaces leave family")
    bob.say("hi", **TELEGRAM)
    assert "weather" in model.last_prompt and "flamingo" not in model.last_prompt


def test_a_removed_note_goes_from_every_file(family, alice, bob, world):
    note_id = note(bob).json()["id"]
    others = note(alice, "Grandma visits in June").json()["id"]
    assert "flamingo" in alice.say(QUESTION, **TELEGRAM)
    assert bob.request("DELETE", f"/v1/spaces/family/notes/{others}").status_code == 403
    assert bob.request("DELETE", f"/v1/spaces/family/notes/{note_id}").status_code == 204
    assert files_holding(world.folder, "flamingo") == []


def test_a_space_is_held_to_its_label_and_raising_it_raises_earlier_replies(family, world, alice, bob):
    note(alice)
    assert "flamingo" in bob.say(QUESTION, **TELEGRAM)
    world.admin("spaces.change", name="family", label="private")
    assert "flamingo" not in bob.say(QUESTION, **TELEGRAM)
    assert names(bob, via="telegram") == [] and note(bob, via="telegram").status_code == 404
    assert "flamingo" in bob.say(QUESTION, via="openwebui")


def test_the_last_owner_is_succeeded_and_the_last_member_ends_a_persons_space(world, alice, bob, carol):
    alice.say("/spaces new club")
    carol.say(invited(alice, "club", "read-only"))
    bob.say(invited(alice, "club"))
    note(bob, space="club")
    alice.say("/spaces leave club")
    assert "Carol (read-only), Bob (owner)" in bob.say("/spaces club")
    carol.say("/spaces leave club")
    assert "for good" in bob.say("/spaces leave club")
    assert "is erased" in bob.say("/spaces erase club yes")
    assert files_holding(world.folder, "flamingo") == [] and list((world.folder / "spaces").iterdir()) == []


def test_erasure_removes_a_persons_contributions_and_export_lists_them(world, family, alice, bob):
    note(alice)
    note(bob, "Bins go out on Monday")
    alice.say("/list shopping add rambutan")
    assert "flamingo" in bob.say(QUESTION, **TELEGRAM)
    written = json.loads(world.admin("data.export", name="Alice"))["written_in_spaces"]
    assert [(row["space"], row["text"]) for row in written] == [("family", NOTE), ("family", "rambutan")]
    world.admin("data.erase", name="Alice")
    assert files_holding(world.folder, "flamingo") == files_holding(world.folder, "rambutan") == []
    assert "Bins go out" in bob.say("/spaces family")


def test_a_damaged_space_stops_no_turn_and_can_be_erased(world, family, alice):
    note(alice)
    world.stop()
    (world.folder / "spaces" / family / "space.db").write_bytes(b"rubbish" * 1000)
    world.start()
    assert QUESTION in alice.say(QUESTION) and note(alice).status_code == 503
    assert world.admin("spaces.listing")[0]["bytes"] is None
    world.admin("spaces.erase", name="family")
    assert list((world.folder / "spaces").iterdir()) == []


def test_a_feature_keeps_a_setting_that_only_an_owner_sets_and_nothing_shows(world, family, alice, bob):
    def space_of(person):
        caller = world.run(world.services.resolver.resolve(Claim(Account("line", person.subjects["line"]))))
        return world.run(world.services.spaces.named(caller, "family"))

    world.run(space_of(alice).keep_setting("calendar", "tamarind"))
    with pytest.raises(EmmaError, match="Only an owner"):
        world.run(space_of(bob).keep_setting("calendar", "other"))
    world.restart()
    assert world.run(space_of(bob).setting("calendar")) == "tamarind"
    assert "tamarind" not in bob.say("calendar?") + world.admin("data.export", name="Alice")


def test_the_commands_work_with_the_daemon_down(tmp_path, run_emma):
    def emma(*arguments, **how):
        return run_emma(tmp_path / "home", *arguments, **how)

    (handbook := tmp_path / "handbook.md").write_text("# Who to call\n\nRing Kari Nordmann on +47 22 33 44 55.")
    emma("people", "add", "Alice", "Bob", "Carol")
    space_id = emma("spaces", "add", "office", "Alice", "Carol").stdout.strip()
    emma("spaces", "join", "office", "Bob", "--as", "reader")
    emma("spaces", "leave", "office", "Carol")
    document_id = emma("knowledge", "add", handbook, "--space", "office").stdout.strip()
    assert "+47 22 33 44 55" in emma("knowledge", "show", document_id, "--space", "office").stdout
    (listed,) = json.loads(emma("spaces", "list", "--json").stdout)
    assert (listed["id"], listed["documents"]) == (space_id, 1)
    assert listed["members"] == [{"name": "Alice", "role": "owner"}, {"name": "Bob", "role": "reader"}]
    emma("people", "role", "Bob", "manager")
    assert "nobody holds the role 'manger'" in emma("spaces", "set", "office", "--follow", "manger").stderr
    assert "nobody holds" not in emma("spaces", "set", "office", "--follow", "manager").stderr
    emma("spaces", "erase", "office", ok=False)
    emma("spaces", "erase", "office", "--yes")
    assert not (tmp_path / "home" / "spaces" / space_id).exists()
