from dataclasses import replace

from emma.app.selftest.model import Reply
from tests.features.knowledge.files import scan
from tests.models.several.conftest import add_model  # noqa: F401
from tests.pictures import data_url, pictures_in


def sending(content, name):
    return [
        {"role": "user", "content": [{"type": "file", "file": {"filename": name, "file_data": data_url(content, "")}}]}
    ]


def test_a_scan_is_shown_as_pictures_and_the_person_is_told_of_the_pages_left_out(alice, model):
    model.behave = lambda body: "A letter."
    reply = alice.say(sending(scan(6), "letter.pdf"))
    assert len(pictures_in(model.last_prompt)) == 4
    assert reply == "A letter.\n\n`letter.pdf`: Not read: scanned pages 5, 6."


def test_a_scan_goes_to_the_model_for_pictures_or_is_named(world, alice, model, add_model):  # noqa: F811
    client = world.services.assistant.models.default.client
    client._learnt.traits = replace(world.run(client.learn()), vision=False)
    assert "`letter.pdf`: No model here reads pictures" in alice.say(sending(scan(), "letter.pdf"))
    eyes = add_model(world, "eyes", purposes=["pictures"])
    eyes.will("A letter.")
    assert alice.say(sending(scan(), "letter.pdf")) == "A letter."
    assert len(pictures_in(eyes.last_prompt)) == 1 and not pictures_in(str(model.requests))


def test_a_fallback_is_judged_by_the_text_of_a_clients_file(world, alice, model, add_model):  # noqa: F811
    spare = add_model(world, "spare", purposes=["fallback"], clearance="private")
    model.behave = lambda body: Reply("down", status=404)
    assert not alice.complete(sending(b"My card is 4111 1111 1111 1111.", "a.txt")).is_success and not spare.requests
    assert "Soup" in alice.say(sending(b"Soup on Monday.", "a.txt"))
