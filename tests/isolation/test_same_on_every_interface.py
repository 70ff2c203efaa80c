"""An operation on a person's data leaves the same state through the API, the page and the command."""

import json
import re

import pytest

from tests.helpers import eventually
from tests.web.visitors import Visitor

# Each gives the API's request, the page's form and the command. `{name}` is the id of something that was made.
OPERATIONS = {
    "remember": (("POST /v1/memories", {"text": "a cat"}), ("memories/remember", {"text": "a cat"}), "/remember a cat"),
    "relabel": (
        ("PATCH /v1/memories/{note}", {"sensitivity": "sensitive"}),
        ("memories/relabel", {"id": "{note}", "level": "sensitive"}),
        "/label {note} sensitive",
    ),
    "correct": (("PATCH /v1/memories/{note}", {"text": "it is red"}), None, "/correct {note} it is red"),
    "forget": (("DELETE /v1/memories/{note}", None), ("memories/forget", {"id": "{note}"}), "/forget {note}"),
    "time zone": (
        ("PATCH /v1/profile", {"timezone": "asia/taipei"}),
        ("profile/save", {"timezone": "asia/taipei"}),
        "/profile timezone asia/taipei",
    ),
    "cancel": (("DELETE /api/jobs/{job}", None), ("reminders/cancel", {"id": "{job}"}), "/reminders cancel {job}"),
    "publish": (
        ("POST /v1/downloads/{file}/publish", None),
        ("files/publish", {"id": "{file}"}),
        "/files public {file}",
    ),
    "revoke": (("DELETE /v1/downloads/{file}", None), ("files/revoke", {"id": "{file}"}), "/files revoke {file}"),
    "delete a conversation": (("DELETE /api/sessions/s", None), ("conversations/delete", {"id": "s"}), None),
}


def furnish(person):
    def made(path, body):
        return re.search(r'id":"(\w+)"', person.request("POST", path, body).raise_for_status().text)[1]

    person.request("PATCH", "/v1/preferences", {"default_label": "private"})  # Or a chat would ask about it.
    ids = {"note": made("/v1/memories", {"text": "my bike is blue"})}
    person.world.model.will("Your bike is blue.")
    ids["run"] = made("/v1/runs", {"input": "what colour is my bike?", "session_id": "s"})
    eventually(lambda: "completed" in person.request("GET", f"/v1/runs/{ids['run']}").text)
    ids["job"] = made("/api/jobs", {"name": "Pills", "schedule": "0 8 * * *"})
    return ids | {"file": made("/v1/downloads", {"filename": "menu.txt", "text": "Soup"})}


def state(person, ids):
    """All that is stored or shown, less the ids and the times at which it was made."""
    export = json.loads(person.world.admin("data.export", name=person.name))
    unlike = re.compile("id|author|time|last_active|(created|started|expires)_at")
    tables = {
        name: [
            {key: bool(value) if unlike.fullmatch(key) or key == "public_id" else value for key, value in row.items()}
            for row in rows
        ]
        for name, rows in export.items()
        if isinstance(rows, list) and name != "accounts"
    }
    return tables | {"run": person.request("GET", f"/v1/runs/{ids['run']}").json().get("output")}


@pytest.mark.parametrize("name", OPERATIONS)
def test_each_interface_leaves_the_same_state(world, name):
    def by_api(person, route, body):
        person.request(*route.split(), body).raise_for_status()

    def by_page(person, form, fields):
        Visitor.by_chat(person).do(form, **fields)

    states = []
    for act, how in zip((by_api, by_page, None), OPERATIONS[name], strict=True):
        if how:
            person = world.add_person(f"Person {len(states)}")
            ids = furnish(person)
            before = state(person, ids)
            how = json.loads(re.sub(r"\{(\w+)\}", lambda blank, ids=ids: ids[blank[1]], json.dumps(how)))
            act(person, *how) if act else person.say(how)
            if name == "time zone":
                eventually(lambda person=person: "T08:00:00+08:00" in person.request("GET", "/api/jobs").text)
            states.append(state(person, ids))
            assert states[-1] != before
    assert all(other == states[0] for other in states[1:])
