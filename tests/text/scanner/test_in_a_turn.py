import json
import random

import pytest

from emma.app.selftest.model import Reply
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
