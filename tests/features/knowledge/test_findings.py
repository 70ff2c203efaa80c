import pytest

from emma.app.selftest.model import Reply
from emma.base.errors import EmmaError
from tests.helpers import files_holding
from tests.web.visitors import Visitor

HANDBOOK = "Ring the caretaker on +47 22 33 44 55, or write to care@example.com.\nThe Wi-Fi password is sunflower42."


def test_allowing_a_finding_puts_it_back_with_no_second_add(library, world, alice):
    document_id = library.add(HANDBOOK)["id"]
    assert files_holding(world.folder, "22 33 44 55") == []
    assert library("allow", value="+4722334455") == 1
    reply = alice.say("How do I reach the caretaker?")
    assert "on +4722334455, or write to [REDACTED:EMAIL]" in reply
    library("disallow", value="+4722334455")
    console = Visitor.operator(world)
    assert "not what was taken out" in console.fails("knowledge/keep", id=document_id, value="other@example.com")
    console.do("knowledge/keep", id=document_id, value="care@example.com")
    shown = library("show", id=document_id)
    assert shown["text"].startswith("Ring the caretaker on [REDACTED:PHONE], or write to care@example.com.")
    assert shown["redacted"] == {"PHONE": 1, "SECRET": 1}


@pytest.mark.parametrize("value", ["sunflower42", "Ring +47 22 33 44 55", "44 55", "Storgata 5"])
def test_a_value_that_would_not_be_let_through_is_refused(library, value):
    library.add(HANDBOOK)
    with pytest.raises(EmmaError, match="--space"):
        library("allow", value=value)


def test_add_can_ask_about_each_finding(tmp_path, run_emma):
    (file := tmp_path / "handbook.md").write_text(HANDBOOK)
    added = run_emma(tmp_path / "home", "knowledge", "add", file, "--ask", input="y\nn\n")
    assert "caretaker on +47 22 33 44 55" in added.stderr and "sunflower42" not in added.stderr.split("Keep")[-1]
    text = run_emma(tmp_path / "home", "knowledge", "show", added.stdout.split()[-1]).stdout
    assert "+47 22 33 44 55" in text and "care@example.com" not in text


def test_a_member_called_will_or_may_erases_no_everyday_word(library, world, alice):
    world.admin("people.add", names=["Will Turner", "May"])
    alice.say("/share It will shut on 3 May, so you may need a key. Will you ask Will, May or alice? Try 48151623.")
    (proposal,) = library("review")
    person = "[REDACTED:PERSON]"
    assert proposal["text"] == (
        f"It will shut on 3 May, so you may need a key. Will you ask {person}, {person} or {person}? Try 48151623."
    )
    assert proposal["numbers"] == ["48151623"]
    assert "<mark>48151623</mark>" in Visitor.operator(world).read("knowledge")


def test_publishing_says_when_the_models_checks_could_not_run(library, model, alice):
    for tip in ("The bins go out on Tuesdays.", "Lunch is at noon."):
        alice.say(f"/share {tip}")
    checked, unchecked = (proposal["id"] for proposal in library("review"))
    assert library("approve", id=checked)["caveat"] is None
    model.behave = lambda body: Reply("Bad request", status=400)
    assert "checks could not run" in Visitor.operator(library.world).do("knowledge/approve", id=unchecked)
