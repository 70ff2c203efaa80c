import pytest

from emma.app.selftest.model import echo
from emma.app.selftest.world import World
from emma.base.ids import new_id

ALL = {"sensitivity_max": "sensitive"}


class Notes:
    """A person's notes through the API, with a personal key unless `via` says otherwise."""

    def __init__(self, person):
        self.person = person

    def send(self, method, path, body=None, **query):
        response = self.person.request(method, f"/v1/{path}", body, **query)
        assert response.status_code == 200, response.text
        return response.json()

    def add(self, path, sensitivity="open", **body):
        return self.send("POST", path, {**body, "sensitivity": sensitivity})["id"]

    def entity(self, name, sensitivity="open", **more):
        return self.add("entities", sensitivity, name=name, **{"type": "topic", **more})

    def ingest(self, *segments, session="call", sensitivity="open"):
        given = [{"text": segment} if isinstance(segment, str) else segment for segment in segments]
        full = [{"id": f"s{n}", "speaker": "Kari", "sensitivity": sensitivity, **s} for n, s in enumerate(given)]
        return self.send("POST", "segments", {"session_id": session, "segments": full})

    def get(self, path, **query):
        return self.send("GET", path, **query)

    def search(self, query, **more):
        return [result["text"] for result in self.get("context", query=query, **more)["results"]]

    def only_when_cleared(self, path, hidden, shown, **query):
        """One answer has both words, and the one at the default clearance only the harmless one."""
        low, high = (str(self.get(path, **query, **ceiling)).lower() for ceiling in ({}, ALL))
        assert (shown in low, hidden in low) == (True, False), low
        assert (shown in high, hidden in high) == (True, True), high


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    """One daemon a file. Each test has people of its own, and so homes of its own."""
    with World(tmp_path_factory.mktemp("emma"), EMMA_EXTRACT="false", EMMA_MODEL_CONTEXT="2048") as world:
        yield world


@pytest.fixture
def model(world):
    yield world.model
    world.model.behave = echo


@pytest.fixture
def alice(world):
    world.model.requests.clear()
    return world.add_person(f"Alice-{new_id(6)}")


@pytest.fixture
def bob(world):
    return world.add_person(f"Bob-{new_id(6)}")


@pytest.fixture
def notes(alice):
    return Notes(alice)


@pytest.fixture
def notes_of():
    return Notes
