import json

import pytest

from emma.app.selftest.model import Reply


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def test_a_folder_is_added_skipped_and_replaced(library, world, alice, run_emma, tmp_path):
    files = {"a/bins.md": "Bins go out on Tuesday. Ask post@example.com.", "b/bins.md": "Glass goes on Friday."}
    write(tmp_path, files | {"broken.pdf": "x", "photo.jpg": "x", ".git/notes.txt": "Hidden"})
    (tmp_path / "link.md").symlink_to(tmp_path / ".git/notes.txt")
    first = run_emma(world.folder, "knowledge", "add", tmp_path, tmp_path / "missing.md", ok=False)
    assert first.stdout.split() == [document["id"] for document in library("listing")]
    assert [document["source"] for document in library("listing")] == list(files)
    for said in ("broken.pdf: not read. It is damaged", "missing.md: not read", "photo.jpg: left out", "Redacted: 1"):
        assert said in first.stderr

    (tmp_path / "broken.pdf").unlink()
    write(tmp_path, {"b/bins.md": "Glass goes on Monday."})
    second = run_emma(world.folder, "knowledge", "add", tmp_path)
    assert second.stdout == first.stdout
    assert "a/bins.md: unchanged" in second.stderr and "b/bins.md: replaced" in second.stderr
    assert "Glass goes on Monday" in alice.say("When does glass go?")


def test_a_silly_model_holds_everything_and_the_command_says_how_to_publish(world, model, alice, run_emma, tmp_path):
    model.behave = lambda body: "The train leaves at nine."
    added = run_emma(world.folder, "knowledge", "add", write(tmp_path, {"a.txt": "Apples.", "b.txt": "Pears."}))
    assert "no clear verdict" in added.stderr and "emma knowledge approve --all" in added.stderr
    alice.say("/share Plums.\x1b[2J")
    review = run_emma(world.folder, "knowledge", "review").stdout
    assert "Pears." in review and "proposed by Alice" in review and "\x1b" not in review
    assert run_emma(world.folder, "knowledge", "approve", "--all").stdout == added.stdout
    listed = json.loads(run_emma(world.folder, "knowledge", "list", "--json").stdout)
    assert sorted(document["status"] for document in listed) == ["proposed", "published", "published"]


def test_a_failing_model_is_not_waited_for_on_every_file(world, model, run_emma, tmp_path):
    model.behave = lambda body: Reply("no", status=404)
    added = run_emma(world.folder, "knowledge", "add", write(tmp_path, {f"{n}.txt": f"Note {n}." for n in range(8)}))
    assert "8 held" in added.stderr
    assert len(model.requests) == 3


def test_without_a_model_or_a_daemon_files_are_published_and_that_is_said(run_emma, tmp_path):
    added = run_emma(tmp_path / "home", "knowledge", "add", write(tmp_path / "docs", {"a.md": "Apples."}))
    assert "published. No model is set" in added.stderr
    assert run_emma(tmp_path / "home", "knowledge", "show", added.stdout.strip()).stdout == "Apples.\n"


@pytest.mark.parametrize("where", [(), ("--space", "staff")])
def test_a_document_that_may_be_out_of_date_is_pointed_out(library, world, run_emma, tmp_path, where):
    def add(path):
        return run_emma(world.folder, "knowledge", "add", tmp_path / path, *where)

    world.admin("spaces.add", name="staff", members=[])
    write(tmp_path, {"office/leave.md": "25 days.", "office/rota.md": "Robin.", "new/leave.md": "30.", "c.md": "Cake."})
    (leave, rota), _ = add("office").stdout.split(), add("c.md")
    assert "still kept" not in add("office").stderr
    (tmp_path / "office/rota.md").unlink()
    said = add("office").stderr
    assert f"its file is gone. To remove it: emma knowledge remove {rota}" in said and said.count("still kept") == 1
    said = add("new/leave.md").stderr
    assert f"another place. To remove it: emma knowledge remove {leave}" in said and said.count("still kept") == 1


def test_adding_to_a_space_says_what_a_lower_model_will_not_get(world, run_emma, tmp_path):
    world.admin("spaces.add", name="staff", members=[])
    write(tmp_path, {"card.md": "The card is 4111 1111 1111 1111.", "lunch.md": "At noon."})
    said = run_emma(world.folder, "knowledge", "add", tmp_path, "--space", "staff").stderr
    assert said.count("cleared for sensitive") == 1 and "account number: 1." in said
