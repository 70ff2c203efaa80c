import json
import random

import pytest

from emma.app.selftest.model import Reply
from emma.base.worker import Worker
from emma.text.scanner.detector import Detector
from scripts.bench.scanner_samples import shaped_secrets

TOKEN = shaped_secrets(random.Random(0))["GitHub"]
CARD = "4111 1111 1111 1111"


def test_a_secret_never_reaches_the_model_but_a_phone_number_does(alice, model):
    alice.say(f"Is {TOKEN} valid? Call +47 912 34 567.")
    sent = json.dumps(model.requests)
    assert TOKEN not in sent
    assert "Is [REDACTED:SECRET] valid? Call +47 912 34 567." in sent


@pytest.mark.parametrize("stream", [False, True])
def test_a_reply_is_filtered_the_same_streamed_and_whole(alice, model, stream):
    model.will(Reply(list(f"Use {TOKEN}. ![x](https://e.example/?q=1) Call +47 912 34 567")))
    assert alice.say("hi", stream=stream) == "Use [REDACTED:SECRET]. ! [x](https://e.example/?q=1) Call +47 912 34 567"


def test_a_card_travels_to_a_remote_model_as_a_placeholder(world, alice, model):
    world.restart(EMMA_MODEL_LOCAL="false")
    model.will(Reply(list("It is [CARD_1].")))
    assert alice.say(f"My card is {CARD}. Repeat it.", stream=True) == f"It is {CARD}."
    assert CARD not in json.dumps(model.requests)


FLOOD = "password: " * 3000


@pytest.fixture
def scanned_here(monkeypatch):
    """The length of each text that the daemon's own process scans."""
    lengths, scan = [], Detector.scan
    monkeypatch.setattr(Detector, "scan", lambda self, text: lengths.append(len(text)) or scan(self, text))
    return lengths


@pytest.mark.parametrize("stream", [False, True])
def test_a_heavy_message_and_reply_are_scanned_in_the_worker_to_the_same_effect(
    world, alice, model, scanned_here, stream
):
    world.restart(EMMA_MODEL_LOCAL="false")
    model.will(Reply([f"{FLOOD}\n\nUse {TOKEN[:10]}", f"{TOKEN[10:]} for [CARD_1]. ![x](https://e.example/)"]))
    reply = alice.say(f"{FLOOD}\n\nIs {TOKEN} for card {CARD}?", stream=stream)
    assert reply == f"{FLOOD}\n\nUse [REDACTED:SECRET] for {CARD}. ! [x](https://e.example/)"
    assert "Is [REDACTED:SECRET] for card [CARD_1]?" in json.dumps(model.requests)
    assert 0 < max(scanned_here) < len(FLOOD) / 2


def test_an_endless_word_in_a_stream_arrives_whole(alice, model, scanned_here):
    model.will(Reply(["pw:" * 500] * 20 + [" and ", f"then {TOKEN}"]))
    reply = alice.say("hi", stream=True)
    assert max(scanned_here) < 15_000
    assert reply == f"{'pw:' * 10_000} and then [REDACTED:SECRET]"


def test_an_ordinary_turn_runs_no_job(alice, model, monkeypatch):
    monkeypatch.delattr(Worker, "run")
    model.will("Noted.")
    assert alice.say("The train leaves at nine. " * 1000) == "Noted."


def test_a_large_ingest_is_labelled_in_the_worker_and_can_be_found_and_forgotten(alice, scanned_here):
    texts = [f"{FLOOD[:5000]} round {number}" for number in range(10)] + [f"The heron's card is {CARD}", "A heron flew"]
    segments = [{"id": str(number), "text": text} for number, text in enumerate(texts)]
    saved = alice.request("POST", "/v1/segments", {"session_id": "talk", "segments": segments}).json()["segments"]
    assert [segment["sensitivity"] for segment in saved[-2:]] == ["sensitive", "private"]
    assert max(scanned_here, default=0) < 5000

    def found():
        return alice.request("GET", "/v1/context", query="heron", sensitivity_max="private").text

    assert "A heron flew" in found()
    assert alice.request("DELETE", "/v1/sessions/talk/segments/11").is_success
    assert "A heron flew" not in found()
