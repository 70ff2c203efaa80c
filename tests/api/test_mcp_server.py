import asyncio

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client


def use(person, work, **options):
    """With the official client."""

    async def run():
        async with httpx2.AsyncClient(headers=person.headers(), trust_env=False, verify=False) as http:
            transport = streamable_http_client(person.world.url() + "/mcp", http_client=http)
            async with Client(transport, **options) as client:
                return await work(client)

    return asyncio.run(run())


def call(person, tool, **arguments):
    return use(person, lambda client: client.call_tool(tool, arguments))


def found(person, query):
    return {note["text"] for note in call(person, "search", query=query).structured_content["results"]}


def entities(person):
    return {note["name"] for note in call(person, "entities").structured_content["data"]}


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_the_tools_are_listed_in_either_era_of_the_protocol(alice, mode):
    tools = use(alice, lambda client: client.list_tools(), mode=mode).tools
    read_only = {tool.name: tool.annotations.read_only_hint for tool in tools}
    assert read_only == {"search": True, "entities": True, "remember": False}


def test_what_one_person_saves_is_theirs_everywhere_and_nobody_elses(alice, bob):
    assert call(alice, "remember", text="The kayak is in shed 4471").structured_content["sensitivity"] == "open"
    assert found(alice, "kayak") == {"The kayak is in shed 4471"}
    assert "4471" in alice.say("Where is the kayak?", via="telegram")
    assert not found(bob, "kayak")


def test_it_shows_only_what_is_open_until_the_operator_says_otherwise_and_never_more_than_the_key(world, alice):
    for name, label in (("Tromsø", "open"), ("Halvorsen", "private"), ("Radiumhospitalet", "sensitive")):
        alice.request("POST", "/v1/entities", {"type": "place", "name": name, "sensitivity": label})
        alice.request("POST", "/v1/memories", {"text": f"A {label} errand", "sensitivity": label})
    alice.request("POST", "/v1/memories", {"text": "An errand at Halvorsen", "sensitivity": "open"})
    assert (found(alice, "errand"), entities(alice)) == ({"A open errand"}, {"Tromsø"})
    world.admin("keys.set_clearance", target="mcp", clearance="private")
    assert found(alice, "errand") == {"A open errand", "A private errand", "An errand at Halvorsen"}
    assert entities(alice) == {"Tromsø", "Halvorsen"}
    (alice.key,) = world.admin("keys.add", names=["Alice"], clearance="open")
    assert entities(alice) == {"Tromsø"}


def test_only_a_live_personal_key_is_let_in(world, alice):
    def status(headers):
        listing = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
        headers = {**headers, "Accept": "application/json, text/event-stream"}
        return world.http.post(world.url() + "/mcp", json=listing, headers=headers).status_code

    assert status(alice.headers()) == 200
    assert status({}) == status({"Authorization": "Bearer wrong"}) == 401
    assert status(alice.headers("voice")) == status({"Authorization": f"Bearer {world.gateway_key}"}) == 403
    world.admin("people.suspend", name="Alice")
    assert status(alice.headers()) == 403


def test_bad_input_is_told_its_cause(world, alice):
    for tool, arguments, cause in (
        ("search", {}, "query"),
        ("search", {"query": "x", "limit": 0}, "limit"),
        ("remember", {"text": " "}, "no words"),
        ("forget", {}, "The tools are"),
    ):
        result = call(alice, tool, **arguments)
        assert result.is_error
        assert cause in result.content[0].text
    headers = alice.headers() | {"Accept": "application/json, text/event-stream", "Content-Type": "application/json"}
    for body, status in ((b"{", 400), (b"\xff", 400), (b"[" * 100_000, 400), (b" " * 5_000_000, 413)):
        assert world.http.post(world.url() + "/mcp", content=body, headers=headers).status_code == status
