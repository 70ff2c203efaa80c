import asyncio

from emma.app.selftest import model as scripted


def test_a_model_that_sends_only_keep_alives_has_timed_out(start_world, monkeypatch):
    async def keep_alive(request, reply, *, stream):
        response = scripted.web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(request)
        for _ in range(200):
            await response.write(b": still here\n\n")
            await asyncio.sleep(0.02)
        return response

    alice = start_world(EMMA_MODEL_TIMEOUT="0.5").add_person("Alice")
    monkeypatch.setattr(scripted, "_send", keep_alive)
    assert "said nothing for 0.5 seconds" in alice.complete("hi", {"stream": True}).text
