"""`emma connect model`, `emma models` and the doctor's check of each model."""

import json

import dotenv
import pytest
from aiohttp import web

from emma.app.admin import open_admin
from emma.app.selftest.model import Reply, ScriptedModel, shown
from emma.base.errors import EmmaError
from emma.operator.client import operations
from tests.helpers import files_holding

KEY = "plum-0123456789-key"


@pytest.fixture
def hosted(world):
    """A server with several models, which wants a key and repeats a wrong one."""
    server = ScriptedModel()
    server.keys = []

    async def guard(request):
        server.keys.append(key := request.headers.get("Authorization", "").removeprefix("Bearer "))
        if key != KEY:
            return web.json_response({"error": {"message": f"Incorrect API key provided: {key}"}}, status=401)
        if request.path == "/v1/models":
            return web.json_response({"data": [{"id": "embed-1"}, {"id": "wise", "context_length": 64000}]})
        return await server._complete(request) if request.path == "/v1/chat/completions" else web.Response(status=404)

    runner = web.ServerRunner(world.run(_server(guard)))
    world.run(runner.setup())
    world.run(web.TCPSite(runner, "127.0.0.1", 0).start())
    server.url = f"http://127.0.0.1:{runner.addresses[0][1]}"
    yield server
    world.run(runner.cleanup())


async def _server(handler):
    return web.Server(handler, access_log=None)


def able(body):
    if "image_url" in shown(body):
        return "<think>Let me look.</think>Yellow."
    return Reply(calls=[("search_memory", {"query": "bike"})]) if "bike's colour" in shown(body) else "Hello!"


def saved(world):
    return {name[11:]: value for name, value in dotenv.dotenv_values(world.folder / "emma.env").items()}


def test_connecting_lists_tests_and_saves(world, hosted, run_emma):
    world.restart(EMMA_MODEL_KEY="the-old-servers-key", EMMA_MODEL_CONTEXT="4096")
    hosted.behave = able
    told = run_emma(world.folder, "connect", "model", hosted.url, "--remote", input=f"{KEY}\n2\n").stderr
    assert all(part in told for part in ("embed-1", "64,000", "on. It calls one", "Pictures:  yes", "Thinking:  yes"))
    assert KEY not in told and set(hosted.keys) == {"", KEY}
    expected = {"URL": f"{hosted.url}/v1", "NAME": "wise", "TOOLS": "true", "CONTEXT": "", "CLEARANCE": "private"}
    assert expected.items() <= saved(world).items()
    world.restart()
    assert world.add_person("Alice").say("Hi") == "Hello!"


@pytest.mark.parametrize(
    "with_tools", [Reply(calls=[("search_memory", {"query": "hi"})]), Reply("x does not support tools", status=400)]
)
def test_connecting_turns_tools_off_for_a_model_that_cannot_be_given_them(world, model, run_emma, with_tools):
    model.behave = lambda body: with_tools if "tools" in body else "Blue."
    told = run_emma(world.folder, "connect", "model").stderr
    assert "Tools:     off" in told and "Pictures:  no" in told
    world.restart()
    assert world.add_person("Alice").say("hi") == "Blue." and "tools" not in model.requests[-1]


def test_connecting_saves_nothing_if_the_model_fails(world, model, run_emma):
    before, model.behave = saved(world), lambda body: Reply('model "nosuch" not found, try pulling it', status=404)
    told = run_emma(world.folder, "connect", "model", "--model", "nosuch", ok=False).stderr
    assert "try pulling it" in told and saved(world) == before


def test_a_key_reaches_its_own_server_and_nothing_else(world, alice, model, hosted, run_emma, caplog):
    added = run_emma(world.folder, "models", "add", "wise", "--url", hosted.url, "--ask-key", input=KEY)
    hosted.will(f"My key is {KEY}.")
    reply = alice.complete("Hi", {"model": "wise"}).text
    alice.say(f"Is it {KEY}?")
    listing = run_emma(world.folder, "models", "list", "--json").stdout
    assert [(row["name"], row["has_key"]) for row in json.loads(listing)] == [("default", False), ("wise", True)]
    audit = json.dumps(world.admin("audit.listing", limit=100))
    assert "My key is" in reply and "models.add" in audit
    assert KEY not in "".join([added.stderr, reply, listing, audit, caplog.text, json.dumps(model.requests)])


def test_removing_a_model_removes_its_key(world, hosted):
    world.admin("models.add", name="wise", url=hosted.url, key=KEY)
    assert files_holding(world.folder, KEY)
    world.admin("models.remove", name="wise")
    assert files_holding(world.folder, KEY) == []


def test_the_default_models_key_goes_to_no_other_server(world, alice, hosted, monkeypatch):
    monkeypatch.setenv("EMMA_MODEL_KEY", KEY)
    world.restart()
    world.admin("models.add", name="wise", url=hosted.url)
    assert alice.complete("Hi", {"model": "wise"}).status_code == 502 and set(hosted.keys) == {""}


def test_only_a_local_model_is_cleared_for_the_sensitive_unasked(world, alice, model):
    def clearance(name, **options):
        return world.admin("models.add", name=name, **options)["clearance"]

    assert clearance("here") == "sensitive"
    assert clearance("proxied", local=False) == clearance("big", model="gpt-oss:120b-cloud") == "private"
    alice.say("/model here")
    world.admin("models.add", name="here", model="another", replace=True)
    alice.say("Hi")
    assert model.requests[-1]["model"] == "another"


def test_a_bad_definition_is_refused_and_changes_nothing(world):
    world.admin("models.add", name="big")
    faults = {
        "already": {"name": "big"},
        "one word": {"name": "emma"},
        "url": {"url": "ftp://127.0.0.1"},
        "no password": {"url": "http://me:secret@127.0.0.1/v1"},
        "clearance is": {"clearance": "forbidden"},
        "kept for": {"purposes": ["painting"]},
        "role": {"roles": ["Grown ups"]},
        "context": {"context": 10},
        "one line": {"key": "two\nlines"},
    }
    for words, fault in faults.items():
        with pytest.raises(EmmaError, match=words):
            world.admin("models.add", **{"name": "other"} | fault)
    assert [row["name"] for row in world.admin("models.listing")] == ["default", "big"]


def test_the_doctor_checks_each_model_in_its_servers_words(world, hosted, run_emma):
    world.admin("models.add", name="wise", url=hosted.url, key=KEY)
    world.admin("models.add", name="stale", url=hosted.url, key="pear-0123456789-key")
    findings = json.loads(run_emma(world.folder, "doctor", "--json", ok=False).stdout)
    default, wise, stale = (finding for finding in findings if finding["check"] == "model")
    assert [finding["status"] for finding in (default, wise, stale)] == ["ok", "ok", "fail"]
    assert "64,000" in wise["detail"]
    assert "Incorrect API key provided: [the key]" in stale["detail"] and "EMMA_MODEL" not in stale["detail"]


def test_fetching_says_what_a_folder_of_ones_own_lacks(tmp_path, run_emma):
    settings = {"EMMA_EMBEDDING_FOLDER": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path), "EMMA_TRANSCRIPTION": "off"}
    assert "no embedded model" in run_emma(tmp_path, "models", "fetch", **settings).stderr
    assert "lacks" in run_emma(tmp_path, "models", "fetch", ok=False, EMMA_EMBEDDING="local", **settings).stderr


def test_the_doctor_notes_a_hosted_default_model_whose_clearance_nobody_chose(world):
    def is_noted(**settings):
        world.restart(**settings)
        with open_admin(world.folder) as admin:
            return any("EMMA_MODEL_CLEARANCE" in found["detail"] for found in admin.stream(operations.doctor.examine))

    assert not is_noted()
    assert is_noted(EMMA_MODEL_LOCAL="false")
    assert not is_noted(EMMA_MODEL_CLEARANCE="sensitive")
