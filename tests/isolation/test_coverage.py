"""Nothing escapes the comparison of foreign with missing, and nothing answers without a caller."""

import re

from fastapi.routing import iter_route_contexts

from emma.app.ports import apps_by_port
from emma.app.selftest.actions import EVERYTHING

# These say nothing of anyone, or are the way in.
OPEN_TO_ALL = {"/health", "/healthz", "/v1/health", "/openapi.json", "/static/{name}", "/", "/login", "/metrics"}
# In test_other_surfaces.py, since each needs a peer of its own
COMPARED_ELSEWHERE = {
    "/telegram/webhook",
    "/line/webhook",
    "/mcp",
    "/oauth/{issuer}/callback",  # In test_oauth.py
    "/v1/tools/{name}/credential",
    "/api/jobs/{job_id}/run",
}


def routes(world, *ports):
    apps = apps_by_port(world.services, operator=None)
    for port in ports:
        for route in iter_route_contexts(apps[getattr(world.services.settings, f"{port}_port")].routes):
            for method in sorted((route.methods or {"POST"}) - {"HEAD"}):
                yield port, method, route.path


def test_every_route_is_in_the_comparison(world):
    tried = [action.route.partition("?")[0] for action in EVERYTHING]
    missed = [
        (method, path)
        for _, method, path in routes(world, "api", "openwebui", "public")
        if path not in OPEN_TO_ALL | COMPARED_ELSEWHERE
        and not path.startswith(("/me/", "/login/", "/join/"))  # The pages' own tests walk these.
        and not any(re.fullmatch(re.sub(r"\{.*?\}", "[^/]+", f"{method} {path}"), route) for route in tried)
    ]
    assert missed == []


def test_every_command_and_tool_is_in_the_comparison(world):
    assistant = world.services.assistant
    said = {
        str(action.body["messages"][0]["content"]).split()[0]
        for action in EVERYTHING
        if "messages" in (action.body or ())
    }
    assert {f"/{command.name}" for command in assistant.commands.all} - said == set()
    tools = {tool.name for ability in assistant.abilities for tool in ability.tools}
    assert tools == {action.tool[0] for action in EVERYTHING if action.tool}


def test_no_route_answers_without_a_caller(world, alice, model):
    stranger, answers = world.stranger(), {}
    for port, method, path in routes(world, "api", "openwebui", "public", "console"):
        for headers in ({}, stranger.headers("openwebui" if port == "openwebui" else "line")):
            url = world.url(port) + re.sub(r"\{.*?\}", "0" * 12, path)
            body = {"input": "hi", "messages": [{"role": "user", "content": "hi"}]}
            status = world.http.request(method, url, headers=headers, json=body).status_code
            # A missing link and a channel that is not set up are "not found".
            refusals = (401, 403, 404) if port in ("public", "console") else (401, 403)
            if path not in OPEN_TO_ALL and status not in refusals:
                answers[port, method, path] = status
    assert answers == {("openwebui", "GET", "/v1/models"): 200}  # To its connection's key, and the same for all
    assert model.requests == []
