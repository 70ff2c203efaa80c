import socket

import pytest


def test_a_body_of_too_many_values_is_refused_but_a_text_that_looks_like_one_is_not(alice):
    refused = alice.request("POST", "/v1/memories", {"text": 'a \\"', "more": [{}] * 600_000})
    assert refused.status_code == 413 and "1,000,000 values" in refused.text
    table = {"filename": "table.json", "text": '\\"[{,,,,,,,,,' * 110_000}
    assert alice.request("POST", "/v1/downloads", table).status_code == 200


@pytest.mark.parametrize("start", [b"X-Long: ", b"Transfer-Encoding: chunked\r\n\r\n0\r\nX-Trailer: "])
def test_an_endless_header_is_cut_off(world, start):
    assert world.http.get(world.url("public") + "/health", headers={"X-Long": "a" * 60_000}).status_code == 200
    with socket.create_connection(("127.0.0.1", world.services.settings.public_port), timeout=20) as connection:
        connection.sendall(b"POST /line/webhook HTTP/1.1\r\nHost: emma\r\n" + start)
        with pytest.raises(ConnectionError):
            connection.sendall(b"a" * 50_000_000)


def test_a_simple_chats_prompt_has_the_limit_of_every_text(alice):
    assert alice.request("POST", "/chat", {"prompt": "a" * 1_000_001}).status_code == 400
    assert alice.request("POST", "/chat", {"prompt": "Hello"}).status_code == 200
