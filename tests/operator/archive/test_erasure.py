"""Export, erasure and retention."""

import json

from emma.app.selftest.actions import MAKING
from emma.app.selftest.twins import SECRETS, twin_worlds
from emma.operator.operations.data import DataOperations
from tests.helpers import eventually, files_holding, later, transcript

FAMILY = {"via": "line", "chat": "family", "group": True}


def export(world, name):
    return json.loads(world.admin("data.export", name=name)) | {"exported_at": None}


def test_nothing_of_an_erased_person_is_left_and_nobody_else_changes(tmp_path, run_emma):
    with twin_worlds(tmp_path) as twins:
        for action in MAKING:
            twins.alice_does(action)
            twins.bob_does(action, ids_of="Bob")
        world, (alice, bob) = twins.sides[0].world, twins.sides[0].people.values()
        world.model.behave = lambda body: "ok"
        twins.in_private(lambda _: bob.say("a picnic?", **FAMILY))
        twins.in_private(lambda _: alice.say("I bring quinces", **FAMILY))
        twins.in_private(lambda _: alice.say("/share The gate squeaks"))
        public = {"filename": "poster.txt", "text": "Jumble sale", "mode": "public"}
        link = twins.in_private(lambda _: alice.request("POST", "/v1/downloads", public)).json()["url"]
        traces = [SECRETS["Alice"], "Alice", "quinces", "gate squeaks", "Jumble", *alice.subjects.values()]
        assert all(files_holding(world.folder, trace) for trace in traces)
        bobs = export(world, "Bob")

        assert "--yes" in run_emma(world.folder, "people", "erase", "Alice", ok=False).stderr
        run_emma(world.folder, "people", "erase", "Alice", "--yes")

        assert {trace: found for trace in traces if (found := files_holding(world.folder, trace))} == {}
        assert world.http.get(link.replace("https://emma.example", world.url("public"))).status_code == 404
        assert export(world, "Bob") == bobs
        assert alice.complete("hi").status_code == 401
        assert SECRETS["Bob"] in twins.in_private(lambda _: bob.say("/memories locker"))
        assert world.admin("audit.verify")["entries"]


def test_an_erasure_cut_off_is_finished_at_the_next_start(world, alice, monkeypatch):
    async def crash(*arguments):
        pass

    alice.say("/remember quinces")
    with monkeypatch.context() as patch:
        patch.setattr(DataOperations, "_purge", crash)
        world.admin("data.erase", name="Alice")
    assert alice.complete("hi").status_code == 401 and files_holding(world.folder, "quinces")
    world.restart()
    assert files_holding(world.folder, "quinces") == []


def test_an_export_holds_everything_of_one_person_and_is_audited(world, alice, bob, run_emma):
    world.model.behave = lambda body: "ok"
    alice.say("/remember forbidden: quinces")
    alice.say("![x](http://example.com/x.png)\n# plums")
    alice.say("pears", **FAMILY)
    alice.say("/share The gate squeaks")
    bob.say("/remember turnips")
    bob.say("leeks", **FAMILY)
    as_json, as_markdown = (
        run_emma(world.folder, "people", "export", "Alice", *how).stdout for how in ([], ["--markdown"])
    )
    for text in (as_json, as_markdown):
        assert [word for word in ("quinces", "plums", "pears", "turnips", "leeks") if word in text] == [
            "quinces",
            "plums",
            "pears",
        ]
    assert json.loads(as_json)["offered_for_sharing"][0]["text"] == "The gate squeaks"
    assert json.loads(as_json)["notes"][0]["label"] == "forbidden"
    assert "\n    ![x]" in as_markdown and "\n# plums" not in as_markdown
    assert world.admin("audit.listing", limit=1)[-1]["action"] == "people.export"


def test_retention_deletes_quiet_conversations_and_keeps_memories(world, alice, model):
    model.behave = lambda body: "ok"
    alice.say("/remember plums")
    alice.request("POST", "/v1/responses", {"input": "quinces"})
    alice.say("quinces", **FAMILY)
    with later(days=40):
        world.restart()
        alice.say("pears")
        assert files_holding(world.folder, "quinces")
        world.restart(EMMA_RETENTION_DAYS="30")
        eventually(lambda: not files_holding(world.folder, "quinces"))
        assert transcript(alice) == ["pears", "ok"] and "plums" in alice.say("/memories")


def test_what_emma_repeated_of_an_erased_person_goes_from_the_group(world, alice, bob, model):
    alice.say("I bring quinces", **FAMILY)
    assert "quinces" in bob.say("and the picnic?", **FAMILY)
    world.admin("data.erase", name="Alice")
    assert files_holding(world.folder, "quinces") == []
    assert "and the picnic?" in bob.say("where?", **FAMILY)
