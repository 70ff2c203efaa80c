"""What Emma wrote from a note shares its fate."""

import pytest

from emma.text.search.restatements import Restatements
from tests.helpers import files_holding

CHAT = {"via": "telegram", "chat": "7"}


@pytest.mark.parametrize(
    ("note", "question", "reply", "left"),
    [
        ("my locker code is 4471", "hi", "Hello! Your locker's code is 4471. More?", "Hello! [removed] More?"),
        ("my locker code is 4471", "What is my locker code?", "It is 4471.", "[removed]"),
        ("my locker code is 4471", "Where is the gym?", "A locker costs 2.50 there.", "A locker costs 2.50 there."),
        ("ロッカーの暗証番号は4471", "やあ", "こんにちは。ロッカーの暗証番号は4471です。", "こんにちは。[removed]"),
        ("Sykkelen er blå", "hei", "Hei!\n- sykkelen din er BLÅ\n- bussen går nå", "Hei!\n[removed]\n- bussen går nå"),
    ],
)
def test_only_the_sentences_that_restate_a_note_go(note, question, reply, left):
    assert Restatements({1: note}, recorded=True).removed_from(reply, question) == left


@pytest.mark.parametrize("ending", ["/forget {id}", "/label {id} forbidden"])
def test_a_note_that_is_forgotten_or_forbidden_leaves_the_chats_history(world, alice, model, ending):
    note = alice.request("POST", "/v1/memories", {"text": "the quokka sleeps in shed 9", "sensitivity": "open"}).json()
    assert "quokka" in alice.say("where does it sleep?", **CHAT)
    response = alice.request("POST", "/v1/responses", {"input": "and which shed?"}).json()["id"]
    alice.say(ending.format(**note))
    alice.say("hi", **CHAT)
    assert "where does it sleep" in model.last_prompt and "quokka" not in model.last_prompt
    assert "[removed]" in alice.request("GET", f"/v1/responses/{response}").text
    assert bool(files_holding(world.folder, "quokka")) == ("forbidden" in ending)


def test_raising_a_note_takes_its_replies_off_the_other_open_surfaces(alice):
    def found(via):
        return alice.request("GET", "/api/sessions/search", via=via, q="quokka").json()["data"]

    note = alice.request("POST", "/v1/memories", {"text": "the quokka sleeps in shed 9", "sensitivity": "open"}).json()
    response = alice.request("POST", "/v1/responses", {"input": "where does it sleep?"}, via="telegram").json()["id"]
    assert found("line") and alice.request("GET", f"/v1/responses/{response}", via="line").is_success
    alice.request("PATCH", f"/v1/memories/{note['id']}", {"sensitivity": "sensitive"})
    assert found("api") and not found("line")
    assert alice.request("GET", f"/v1/responses/{response}", via="line").status_code == 404
