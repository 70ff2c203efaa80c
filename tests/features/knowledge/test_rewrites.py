"""A published document stays in force until its new text is published."""

import pytest

from emma.app.selftest.model import Reply
from emma.base.errors import EmmaError
from tests.helpers import files_holding
from tests.web.visitors import Visitor

OLD = "The bins go out on Tuesdays."
HELD = "The bins go out on Fridays, says the budget."
WITHHELD = "The bins go out on Fridays, after the dismissal."


def told(person):
    reply = person.say("When do the bins go out?")
    return [day for day in ("Tuesdays", "Fridays", "Sundays") if day in reply]


@pytest.fixture
def add_file(library, world, run_emma, tmp_path):
    def add(text):
        (tmp_path / "bins.md").write_text(text)
        return run_emma(world.folder, "knowledge", "add", tmp_path / "bins.md")

    return add


def test_a_held_rewrite_takes_the_documents_place_once_approved(add_file, library, world, alice, run_emma):
    old, added = add_file(OLD).stdout.strip(), add_file(HELD)
    assert told(alice) == ["Tuesdays"]
    assert f"{old}, stays in force" in added.stderr
    assert f"held rewrite of {old}" in run_emma(world.folder, "knowledge", "list").stdout
    assert f"A rewrite of {old}" in run_emma(world.folder, "knowledge", "review").stdout
    with pytest.raises(EmmaError, match=added.stdout.strip()):
        library("approve", id=old)

    assert run_emma(world.folder, "knowledge", "approve", added.stdout.strip()).stdout.strip() == old
    assert told(alice) == ["Fridays"]
    assert not files_holding(world.folder / "shared", "Tuesdays")
    assert "unchanged, skipped" in add_file(HELD).stderr
    assert [document["id"] for document in library("listing")] == [old]


@pytest.mark.parametrize("text", [HELD, WITHHELD])
def test_adding_the_old_file_again_drops_the_rewrite(add_file, library, alice, text):
    add_file(OLD)
    assert add_file(text).stdout == (again := add_file(text)).stdout
    assert "stays in force" in again.stderr
    assert told(alice) == ["Tuesdays"]
    assert "rewrite is dropped" in add_file(OLD).stderr
    assert [document["status"] for document in library("listing")] == ["published"]


def test_only_the_newest_rewrite_is_kept_and_a_published_one_ends_it(library, model, alice):
    old = library.add(OLD)
    model.will(Reply("no", status=400))
    assert library.add("The bins go out on Sundays.")["status"] == "held"
    library.add(WITHHELD)
    assert [document["status"] for document in library("listing")] == ["published", "withheld"]
    assert told(alice) == ["Tuesdays"]
    library.add("The bins go out on Sundays.")
    assert [document["id"] for document in library("listing")] == [old["id"]]
    assert told(alice) == ["Sundays"]


def test_removing_a_rewrite_keeps_the_document_and_removing_the_document_takes_both(library, alice):
    old = library.add(OLD)
    library("remove", ids=[library.add(HELD)["id"]])
    assert told(alice) == ["Tuesdays"]
    library.add(HELD)
    library("remove", ids=[old["id"]])
    assert (library("listing"), told(alice)) == ([], [])


@pytest.mark.parametrize("label", ["confidential", "strictly-confidential"])
def test_a_higher_label_on_the_same_text_still_withdraws_it(library, alice, label):
    library.add(OLD)
    library.add(OLD, label=label)
    assert told(alice) == []


def test_the_console_says_which_text_is_in_force(library, world, alice):
    operator, old = Visitor.operator(world), library.add(OLD)
    assert "The earlier text</a> stays in force" in operator.post("knowledge/add", name="note.md", text=HELD).text
    assert "This text is in force" in operator.read("knowledge", id=old["id"])
    assert told(alice) == ["Tuesdays"]
    operator.do("knowledge/approve", id=library("review")[0]["id"])
    assert told(alice) == ["Fridays"]


def test_files_that_share_a_commit_each_get_their_own_outcome(library, world, alice, run_emma, tmp_path):
    def add(*texts):
        for number, text in enumerate(texts):
            (tmp_path / f"{number}.md").write_text(text)
        return run_emma(world.folder, "knowledge", "add", tmp_path, ok=False)

    first = add(OLD, "The gate sticks.", "", "The budget is tight.", "The key is blue.")
    outcomes = [line.split(": ")[1].split(".")[0] for line in first.stderr.splitlines() if line.startswith("[")]
    assert outcomes == ["published", "published", "not read", "held", "published"]
    again = add(HELD, "The gate swings.", "", "The budget is tight.", "The key is blue.")
    assert again.stdout.split()[1:] == first.stdout.split()[1:] and told(alice) == ["Tuesdays"]
    assert "swings" in alice.say("What about the gate?") and not files_holding(world.folder / "shared", "sticks")
