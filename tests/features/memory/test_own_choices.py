from tests.features.memory.test_commands import confirm
from tests.web.visitors import Visitor

LOW = {"via": "telegram"}


def with_only(world, person, *channels):
    for channel in person.subjects.keys() - channels:
        world.admin("people.unbind", name=person.name, channel=channel, subject=person.subjects[channel])


def test_the_first_private_note_asks_once_whether_notes_should_reach_the_messaging_apps(world, alice, notes):
    with_only(world, alice, "openwebui", "telegram")
    receipt = alice.say("/remember I collect stamps", via="openwebui")
    assert ("reach Telegram too?" in receipt, "LINE" in receipt) == (True, False)
    assert "/confirm" not in alice.say("/remember I keep bees", via="openwebui")
    confirm(alice, receipt, via="openwebui")
    alice.say("/remember I play the oboe", via="openwebui")
    alice.say("/remember private: I snore", via="openwebui")
    notes.send("POST", "memories", {"text": "I row"})
    listed = alice.say("/memories", **LOW)
    assert [word in listed for word in ("stamps", "oboe", "I row", "bees", "snore")] == [True] * 3 + [False] * 2


def test_someone_with_no_messaging_app_is_told_of_none(world, alice):
    with_only(world, alice, "openwebui")
    receipt = alice.say("/remember I collect stamps", via="openwebui")
    assert receipt == "Saved as private."


def test_an_open_surface_cannot_choose_the_label_for_the_others(alice, notes):
    assert "open already" in alice.say("/label default open", **LOW)
    assert notes.get("preferences") == {"learning": "offer", "default_label": "private"}
    assert notes.send("PATCH", "preferences", {"default_label": "open"})["default_label"] == "open"
    assert "Saved as open" in alice.say("/remember I collect stamps")


def test_a_person_raises_their_own_account_from_a_surface_that_high(alice, bob):
    for person in (alice, bob):
        person.say("/remember private: I collect stamps")
    for attempt in ("/clearance telegram private", "/clearance line private", "/clearance openwebui open"):
        assert "Change that from somewhere" in alice.say(attempt, **LOW)
    assert "no such account" in alice.say(f"/clearance {bob.subjects['telegram']} private")
    assert "personal" in alice.say("/clearance", chat="family", group=True, **LOW)
    assert "now cleared for private" in alice.say("/clearance Telegram private", via="openwebui")
    assert "stamps" in alice.say("/memories", **LOW)
    assert "stamps" not in alice.say("/memories", via="line") + bob.say("/memories", **LOW)
    receipt = alice.say("/remember I keep bees", **LOW)
    assert ("not come up on LINE or Email" in receipt, "Telegram" in receipt) == (True, False)
    change = {"channel": "telegram", "subject": alice.subjects["telegram"], "clearance": "open"}
    assert bob.request("PATCH", "/v1/accounts", change).status_code == 404
    assert alice.request("PATCH", "/v1/accounts", change, **LOW).json() == change
    assert "stamps" not in alice.say("/memories", **LOW)


def test_what_the_operator_has_set_is_a_cap(start_world):
    world = start_world()
    alice = world.add_person("Alice")
    alice.say("/remember private: I collect stamps")
    alice.say("/clearance telegram sensitive")
    assert "stamps" in alice.say("/memories", **LOW)
    assert "'chosen': 'sensitive'" in str(world.admin("people.listing"))
    world.admin("keys.set_clearance", target="telegram", clearance="open")
    assert "stamps" not in alice.say("/memories", **LOW)
    assert "capped Telegram at open" in alice.say("/clearance telegram private")


def test_nobody_lowers_their_last_cleared_account(world):
    mei = world.stranger("Mei")
    world.admin("people.add", names=["Mei"])
    for channel in ("openwebui", "telegram"):
        world.admin("people.bind", name="Mei", channel=channel, subject=mei.subjects[channel])
    page = Visitor.by_chat(mei, via="openwebui")
    own, low = ({"channel": channel, "subject": mei.subjects[channel]} for channel in ("openwebui", "telegram"))
    assert "never undo" in page.do("access/clearance", level="open", **own)
    assert "now cleared for sensitive" in page.do("access/clearance", level="sensitive", **low)
    assert "now cleared for open" in page.do("access/clearance", level="open", **own)


def test_a_pinned_note_is_in_every_system_message_that_may_see_it(alice, bob, notes, model):
    def is_standing(**where):
        alice.say("write a haiku", **where)
        return "shellfish" in model.requests[-1]["messages"][0]["content"]

    id = notes.add("memories", "private", text="I cannot eat shellfish")
    for number in range(21):
        notes.add("memories", text=f"lamp {number} is new")
    assert not is_standing()
    assert bob.request("PATCH", f"/v1/memories/{id}", {"pinned": True}).status_code == 404
    assert "Pinned" in alice.say("/pin shellfish")
    assert (is_standing(), is_standing(**LOW)) == (True, False)
    assert notes.get(f"memories/{id}", sensitivity_max="private")["pinned"] is True
    alice.say("/undo")
    assert not is_standing()
    assert "Pinned" in Visitor.by_chat(alice).do("memories/pin", id=id, pinned="yes")
    assert is_standing()
    assert notes.send("PATCH", f"memories/{id}", {"pinned": False}) == {"id": id, "sensitivity": "private"}
    assert not is_standing()


def test_every_receipt_warns_of_a_pinned_sensitive_note(alice, notes):
    id = notes.add("memories", "sensitive", text="I have epilepsy")
    warning = "every conversation that may see it is sensitive"
    assert warning in notes.send("PATCH", f"memories/{id}", {"pinned": True})["warning"]
    assert warning in alice.say(f"/pin {id}")
    assert warning in Visitor.by_chat(alice).do("memories/pin", id=id, pinned="yes")
    assert warning not in alice.say(f"/label {id} private")
    assert warning in alice.say("/undo")


def test_pins_are_few_and_short(alice, notes):
    assert "at most 500 characters" in alice.say(f"/pin {notes.add('memories', text='long ' * 200)}")
    replies = [alice.say(f"/pin {notes.add('memories', text=f'lamp {number}')}") for number in range(21)]
    assert ["Pinned" in reply for reply in replies] == [True] * 20 + [False]


def test_the_prompt_has_the_persons_name_except_in_a_group(alice):
    assert f"display_name: {alice.name}" in alice.say("hello")
    assert alice.name not in alice.say("hello", chat="family", group=True, **LOW)
    alice.say("/profile name Ali")
    assert "display_name: Ali\n" in alice.say("hello")
