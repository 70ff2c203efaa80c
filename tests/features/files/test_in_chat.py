import re

from emma.app.selftest.model import Reply, shown
from emma.app.selftest.person import events_of
from tests.helpers import transcript

LINK = re.compile(r"http://[\d.:]+/files/[0-9a-f]{48}")
HANDLE = re.compile(r"emma-file:[0-9a-f]{16}")


def makes_a_file(model, cut=0, **arguments):
    """The model calls the tool, then names the file in a reply that is split at `cut`."""

    def behave(body):
        if body["messages"][-1]["role"] != "tool":
            return Reply(calls=[("make_file", {"filename": "chart.csv", "text": "a,b", **arguments})])
        text = f"See [it]({HANDLE.findall(shown(body))[-1]})."
        return Reply([text[:cut], text[cut:]])

    model.behave = behave


def test_the_assistant_hands_over_a_private_file_and_offers_a_public_link(world, model, alice):
    makes_a_file(model)
    reply = alice.say("Make a chart", via="telegram")
    (url,) = set(LINK.findall(reply))

    assert world.http.get(url, headers=alice.headers()).text == "a,b"
    assert world.http.get(url).status_code == 404
    assert "/files/" not in model.last_prompt

    (public,) = LINK.findall(alice.say(re.search(r"/files public \w+", reply)[0], via="telegram"))
    listed = alice.say("/files", via="telegram")
    assert world.http.get(public).text == "a,b"
    assert public in listed

    alice.say(f"/files revoke {re.search(r'`([0-9]{4})`', listed)[1]}", via="telegram")
    assert world.http.get(public).status_code == 404


def test_the_model_can_only_propose_a_public_link(world, model, alice, bob):
    makes_a_file(model, public=True)
    reply = alice.say("Make a chart")
    confirm = re.search(r"/confirm \w+", reply)[0]

    assert not LINK.search(bob.say(confirm))
    assert [world.http.get(url).status_code for url in set(LINK.findall(reply))] == [404]
    assert world.http.get(LINK.search(alice.say(confirm))[0]).text == "a,b"


def test_a_link_reads_the_same_wherever_the_models_output_is_split(world, model, alice):
    def shape(text):
        assert text.startswith(f"See [it]({LINK.findall(text)[-1]}).")
        assert str(world.folder) not in text
        return re.sub("[0-9a-f]{16,}|(?<=public )[0-9]{4}", "ID", text)

    makes_a_file(model)
    whole = shape(alice.say("Make a chart"))
    for cut in range(1, 38):
        makes_a_file(model, cut)
        streamed = alice.say("Make a chart", stream=True)
        assert shape(streamed) == whole
        assert transcript(alice)[-1] == streamed


def test_a_streams_final_payload_has_the_link_of_its_deltas(model, alice):
    makes_a_file(model, 15)
    events = events_of(alice.request("POST", "/v1/responses", {"input": "Make a chart", "stream": True}))
    deltas = "".join(event["delta"] for event in events if event["type"] == "response.output_text.delta")
    final = events[-1]["response"]

    assert len(LINK.findall(deltas)) == 2
    assert final["output"][-1]["content"][0]["text"] == deltas
    assert alice.request("GET", f"/v1/responses/{final['id']}").json()["output"] == final["output"]


def test_a_group_gets_no_file_and_no_sign_in(alice):
    alice.request("POST", "/v1/downloads", {"filename": "a.txt", "text": "a", "sensitivity": "open"})
    for command in ("/files", "/login"):
        assert "http" in alice.say(command, via="telegram")
        assert "http" not in alice.say(command, via="telegram", chat="family", group=True)
