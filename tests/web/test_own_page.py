import re

from emma.app.browser_apps import console_site, own_site
from emma.app.operations import build_operations
from emma.app.selftest.model import Reply
from tests.helpers import files_holding
from tests.web.visitors import Visitor


def fill(person, word):
    """One private thing of each kind. Returns the forms that would act on them."""
    person.world.model.will(Reply(calls=[("propose_memory", {"text": f"{word} proposal"})]), "Noted")
    proposal = re.search(r"/confirm (\w+)", person.say(f"{word} conversation"))[1]
    note = person.request("POST", "/v1/memories", {"text": f"{word} note"}).json()["id"]
    finding = person.request("POST", "/v1/promises", {"text": f"{word} promise", "pending": True}).json()["id"]
    job = person.request("POST", "/api/jobs", {"name": f"{word} reminder", "schedule": "every 2h"}).json()["job"]["id"]
    file = person.request("POST", "/v1/downloads", {"filename": f"{word} file", "text": "a"}).json()["id"]
    return {
        "memories/relabel": note,
        "memories/forget": note,
        "proposals/confirm": proposal,
        "proposals/reject": proposal,
        "proposals/keep": finding,
        "proposals/drop": finding,
        "conversations/delete": person.request("GET", "/api/sessions").json()["data"][0]["id"],
        "reminders/cancel": job,
        "files/publish": file,
        "files/revoke": file,
    }


def everything(world, visitor, word):
    pages = [visitor.read(section.name) for section in own_site(world.services, None).sections]
    pages += [visitor.read(name, q=word) for name in ("memories", "conversations")]
    pages += [visitor.post("data/export", format=format).raise_for_status().text for format in ("json", "markdown")]
    return set(re.findall(rf"{word} (\w+)", "".join(pages)))


def test_only_the_owners_cleared_sign_in_sees_or_changes_anything(world, alice, bob):
    forms, owner = fill(alice, "quince"), Visitor.by_chat(alice)
    for outsider in (Visitor.by_chat(bob), Visitor.by_chat(alice, "telegram")):
        assert everything(world, outsider, "quince") == set()
        assert outsider.get("conversations", id=forms["conversations/delete"]).status_code == 404
        for action, id in forms.items():
            assert outsider.do(action, id=id, level="open") == outsider.do(action, id="0" * len(id), level="open")
    assert everything(world, owner, "quince") == {"proposal", "conversation", "note", "promise", "reminder", "file"}


def test_the_owner_removes_each_thing_for_good(world, alice):
    forms, owner = fill(alice, "quince"), Visitor.by_chat(alice)
    assert files_holding(world.folder, "quince")
    for action, id in forms.items():
        if action.endswith(("forget", "reject", "drop", "delete", "cancel", "revoke")):
            owner.do(action, id=id)
    assert not files_holding(world.folder, "quince")


def test_relabelling_and_confirming_decide_what_another_surface_sees(world, alice):
    forms, owner, phone = fill(alice, "quince"), Visitor.by_chat(alice), Visitor.by_chat(alice, "telegram")
    owner.do("proposals/confirm", id=forms["proposals/confirm"])
    owner.do("proposals/keep", id=forms["proposals/keep"])
    owner.do("memories/relabel", id=forms["memories/relabel"], level="open")

    assert "quince proposal" in owner.read("memories")
    assert "quince promise" in owner.read("memories", kind="promise")
    assert everything(world, phone, "quince") == {"note"}


def test_a_name_that_is_later_made_sensitive_leaves_the_lower_sign_in(world, model, alice):
    model.will("Noted")
    alice.say("Call Halvorsen today", via="line")
    alice.say("/reminders add tomorrow 9:00 Call Halvorsen today", via="line")
    alice.request("POST", "/v1/downloads", {"filename": "Halvorsen today", "text": "a"}, via="line")
    phone = Visitor.by_chat(alice, "telegram")
    assert everything(world, phone, "Halvorsen") == {"today"}

    alice.request("POST", "/v1/entities", {"type": "person", "name": "Halvorsen", "sensitivity": "sensitive"})
    assert everything(world, phone, "Halvorsen") == set()


def test_a_forbidden_note_is_listed_by_id_and_shown_only_in_the_export(alice):
    note = alice.request("POST", "/v1/memories", {"text": "quince", "sensitivity": "forbidden"}).json()["id"]
    owner = Visitor.by_chat(alice)

    assert (note in owner.read("memories"), "quince" in owner.read("memories")) == (True, False)
    assert "quince" in owner.post("data/export").text
    assert note not in Visitor.by_chat(alice, "telegram").read("memories")


def test_a_tool_credential_is_taken_and_never_shown(world, calendar, alice):
    owner = Visitor.by_chat(alice)
    assert owner.do("tools/connect", name="calendar", secret="alice-token") == "Connected."
    assert "today" in owner.read("tools")
    assert "alice-token" not in owner.read("tools") + owner.post("data/export").text

    owner.do("tools/disconnect", name="calendar")
    assert not files_holding(world.folder, "alice-token")


def test_every_account_and_key_that_opens_the_home_is_listed(world, alice, bob):
    page = Visitor.by_chat(alice, "telegram").read("access")
    keys = {key["name"]: key["id"] for key in world.admin("keys.listing")}

    assert all(shown in page for shown in (*alice.subjects.values(), keys["Alice"], keys["gateway"]))
    assert not any(shown in page for shown in (*bob.subjects.values(), keys["Bob"]))


def test_erasing_takes_the_persons_most_trusted_sign_in(world, alice):
    fill(alice, "quince")
    owner = Visitor.by_chat(alice)
    assert "only part" in Visitor.by_chat(alice, "telegram").do("data/erase", word="erase")
    assert "Nothing was erased" in owner.do("data/erase", word="")
    assert files_holding(world.folder, "quince")

    assert "You are erased" in owner.post("data/erase", word="erase").text
    assert owner.get().status_code == 401
    assert not files_holding(world.folder, "quince") + files_holding(world.folder, alice.subjects["email"])


def test_someone_who_has_only_telegram_can_erase_themselves_there(world):
    carol = world.stranger("Carol")
    world.admin("people.add", names=["Carol"])
    world.admin("people.bind", name="Carol", channel="telegram", subject=carol.subjects["telegram"])
    Visitor.by_chat(carol, "telegram").post("data/erase", word="erase")

    assert world.admin("people.listing") == []


def test_every_page_and_form_needs_a_session_and_survives_nonsense(world, alice):
    queries = ["id", "q", "kind", "page", "version", "at", "picture"]
    names = [*queries, "name", "text", "level", "channel", "subject", "role", "target", "turns", "timezone", "secret"]
    for site, visitor in (
        (own_site(world.services, None), Visitor.by_chat(alice)),
        (console_site(world.services, build_operations(world.services), None), Visitor.operator(world)),
    ):
        for route in site.router.routes:
            method, path = min(route.methods), route.path.partition("{segment}/")[2]
            assert world.http.request(method, visitor.root + path, data={"csrf": visitor.csrf}).status_code == 401
            for value in ("", "\0'\"%(*é", "9" * 16) if path != "sign-out" else ():
                if method == "POST":
                    assert visitor.post(path, **dict.fromkeys(names, value)).status_code == 200, path
                else:
                    for name in queries:
                        assert visitor.get(path, **{name: value}).status_code in (200, 400, 404), path
