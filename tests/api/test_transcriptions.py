import io
import wave

import openai
import pytest
from aiohttp import web

from emma.base.errors import Invalid, TooLarge
from emma.models.transcription import audio
from tests.channels.fakes.server import FakeService
from tests.speech import FORMATS, spoken, with_real_whisper

PATH = "/v1/audio/transcriptions"
QUESTION = "What is the capital of France?"


def upload(person, content, name="a.ogg", via="api", **fields):
    url = person.world.url("openwebui" if via == "openwebui" else "api") + PATH
    return person.world.http.post(url, headers=person.headers(via), data=fields, files={"file": (name, content)})


def test_openais_client_gets_each_format_from_the_embedded_whisper(start_world):
    world = start_world(**with_real_whisper())
    alice = world.add_person("Alice")
    client = openai.OpenAI(base_url=f"{world.url()}/v1", api_key=alice.key, max_retries=0)

    def ask(**options):
        return client.audio.transcriptions.create(file=("a.mp3", spoken(QUESTION, "mp3")), model="whisper-1", **options)

    verbose = ask(response_format="verbose_json")
    assert "capital of france" in verbose.text.lower()
    assert verbose.language == "en"
    assert 0 <= verbose.segments[0].start < verbose.segments[-1].end <= verbose.duration
    assert ask(response_format="srt", language="en-GB").startswith("1\n00:00:00,")
    assert "france" in upload(alice, spoken(QUESTION, "webm"), via="openwebui", language="en").json()["text"].lower()
    assert upload(alice, spoken(QUESTION, "ogg"), language="xx").json()["error"]["param"] == "language"
    assert upload(alice, b"not sound").json()["error"]["code"] == "invalid_audio"


class WavOnlyServer(FakeService):
    """As whisper.cpp's server is without FFmpeg."""

    def routes(self):
        return [web.post(PATH, self._transcribe)]

    async def _transcribe(self, request):
        form = await request.post()
        self.calls.append((form["file"].filename, form["model"], form.get("language")))
        if not form["file"].file.read().startswith(b"RIFF"):
            return web.json_response({"error": "failed to read audio data"}, status=400)
        return web.json_response({"text": " Hei på deg.\n"})


def test_a_named_server_gets_what_it_can_read_and_only_from_a_surface_that_it_is_cleared_for(start_world):
    with WavOnlyServer() as server:
        world = start_world(EMMA_TRANSCRIPTION="ears")
        world.admin("models.add", name="ears", url=f"{server.url}/v1", model="whisper-1", clearance="open")
        alice, note = world.add_person("Alice"), spoken(QUESTION, "ogg")
        assert upload(alice, note).json()["error"]["code"] == "model_not_cleared"
        assert server.calls == []
        answer = upload(alice, note, "my diary.ogg", via="line", language="no", response_format="text")
        assert answer.text == "Hei på deg.\n"
        assert server.calls == [("speech.ogg", "whisper-1", "no"), ("speech.wav", "whisper-1", "no")]


def test_a_bad_request_is_told_its_fault(start_world):
    world = start_world(EMMA_TRANSCRIPTION="ears")
    alice = world.add_person("Alice")
    no_file = world.http.post(world.url() + PATH, headers=alice.headers(), files={"other": ("a", b"")})
    broken = world.http.post(
        world.url() + PATH, headers=alice.headers() | {"Content-Type": "multipart/form-data; boundary=x"}, content=b"?!"
    )
    for response, status, words in [
        (alice.request("POST", PATH, {}), 400, "multipart/form-data"),
        (broken, 400, "not valid"),
        (no_file, 400, "`file`"),
        (upload(alice, b"", response_format="poem"), 400, "response_format"),
        (upload(alice, b"", stream="true"), 400, "not streamed"),
        (upload(alice, bytes(26 << 20)), 413, "limit"),
        (upload(alice, spoken(QUESTION, "ogg")), 502, "answered 404"),
    ]:
        assert (response.status_code, words in response.json()["error"]["message"]) == (status, True), response.text
    world.restart(EMMA_TRANSCRIPTION="off")
    assert upload(alice, b"").json()["error"]["code"] == "transcription_off"


@pytest.mark.parametrize("kind", FORMATS)
def test_every_format_decodes_to_the_same_length(kind):
    with wave.open(io.BytesIO(spoken(QUESTION, "wav"))) as original:
        seconds = original.getnframes() / original.getframerate()
    assert audio.decode(spoken(QUESTION, kind)).seconds == pytest.approx(seconds, abs=0.15)


def test_a_playlist_opens_nothing_and_a_long_recording_is_refused(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "other.wav").write_bytes(spoken(QUESTION, "wav"))
    with pytest.raises(Invalid):
        audio.decode(b"ffconcat version 1.0\nfile other.wav\n")
    monkeypatch.setattr(audio, "MAX_MINUTES", 0.01)
    with pytest.raises(TooLarge, match="longer than"):
        audio.decode(spoken(QUESTION, "ogg"))


def test_the_command_prepares_the_model_and_a_voice_note_says_so_when_it_cannot_be_had(tmp_path, run_emma, start_world):
    assert "whisper-tiny is ready" in run_emma(tmp_path, "models", "fetch", **with_real_whisper()).stderr
    world = start_world(EMMA_TRANSCRIPTION="local", EMMA_TRANSCRIPTION_FOLDER=str(tmp_path))
    answer = upload(world.add_person("Alice"), spoken(QUESTION, "ogg"))
    assert (answer.status_code, "emma models fetch" in answer.text) == (503, True)
