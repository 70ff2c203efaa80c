"""Spaces on the own page, in the console, by MCP and in backups."""

import re

from tests.api.test_mcp_server import call, use
from tests.web.visitors import Visitor


def test_a_member_uses_a_space_from_their_page_and_an_outsider_cannot(world, family, alice, carol):
    page, outsider = Visitor.by_chat(alice), Visitor.by_chat(carol)
    page.do("spaces/add", space=family, list="shopping", items="milk, <b>eggs</b>")
    page.do("spaces/note", space=family, text="The key is under the flamingo")
    alice.say("Remind Bob in 1 hour to lock up")
    shown = page.get("spaces", space=family).text
    assert all(words in shown for words in ("&lt;b&gt;eggs", "flamingo", "lock up", "Bob"))
    item = alice.request("GET", "/v1/spaces/family/lists/shopping").json()["data"][0]["id"]
    page.do("spaces/tick", space=family, list="shopping", id=item, done="yes")
    assert "✓ milk" in alice.say("/list")
    assert outsider.get("spaces", space=family).status_code == 404
    assert outsider.fails("spaces/note", space=family, text="x") == outsider.fails("spaces/note", space="0", text="x")
    outsider.do("spaces/join", code=re.search(r"join (\S+)", page.do("spaces/invite", space=family, role="reader"))[1])
    assert "flamingo" in outsider.read("spaces", space=family)
    assert "Only an owner" in outsider.fails("spaces/dismiss", space=family, name="Alice")


def test_the_console_shows_members_and_sizes_but_no_content(world, alice, bob):
    console = Visitor.operator(world)
    console.do("spaces/add", name="family", members="Alice, Bob", level="open")
    alice.say("/spaces note family The key is under the flamingo")
    alice.say("/list surprises add rambutan")
    shown = console.read("spaces")
    assert all(words in shown for words in ("family", "Bob", "1 note", "1 list item"))
    everything = shown + console.read("audit") + console.read("knowledge")
    assert not any(words in everything for words in ("flamingo", "rambutan", "surprises"))


def test_an_mcp_client_reads_a_space_and_can_only_propose_to_it(family, alice, bob, carol):
    bob.say("/spaces note family The key is under the flamingo")
    names = [{tool.name for tool in use(each, lambda client: client.list_tools()).tools} for each in (alice, carol)]
    assert names[0] - names[1] == {"spaces", "search_spaces", "show_list", "propose_to_space"}
    (found,) = call(alice, "search_spaces", query="key").structured_content["data"]
    assert (found["space"], found["author"]) == ("family", "Bob")
    asked = call(alice, "propose_to_space", space="family", list="shopping", text="milk").structured_content["text"]
    assert call(bob, "show_list", space="family", list="shopping").structured_content["data"] == []
    alice.say(re.search(r"/confirm \d+", asked)[0])
    assert "milk" in bob.say("/list")


def test_a_backup_brings_a_space_back(world, family, alice, bob, tmp_path, run_emma):
    alice.say("/spaces note family The key is under the flamingo")
    assert world.admin("backups.create", path=str(tmp_path / "backup.zip"))["left_out"] == []
    world.admin("spaces.erase", name="family")
    later_id = world.admin("spaces.add", name="later", members=["Bob"])
    world.stop()
    run_emma(world.folder, "restore", tmp_path / "backup.zip", "--overwrite")
    world.start()
    assert "flamingo" in bob.say("Where is the key?")
    assert not (world.folder / "spaces" / later_id).exists()
