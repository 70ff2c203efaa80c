"""Files and piped text on the command line."""

import docx
import pytest

from emma.base.settings import ModelSettings, load_settings
from tests.features.knowledge.files import drawn


def test_chat_attaches_piped_text_and_files_as_data(world, model, alice, run_emma, tmp_path):
    document = docx.Document()
    document.add_paragraph("Kayaks are red")
    document.save(tmp_path / "boats.docx")
    arguments = ["chat", "--key", alice.key, "summarise this", "--file", tmp_path / "boats.docx"]
    run_emma(world.folder, *arguments, input="/remember the quay is shut\nCanoes are blue\n")
    assert len(model.requests) == 1
    for words in ("summarise this", "boats.docx", "Kayaks are red", "/remember the quay is shut", "Canoes are blue"):
        assert words in model.last_prompt
    (tmp_path / "boats.docx").write_bytes(b"not a zip")
    assert "damaged" in run_emma(world.folder, *arguments, ok=False).stderr


def test_adding_knowledge_says_what_was_not_read(world, run_emma, tmp_path):
    picture = "500 0 0 700 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID x EI"
    (tmp_path / "a.pdf").write_bytes(drawn("BT /F 10 Tf 50 700 Td (Cover) Tj ET", picture))
    assert "Not read: scanned page 2." in run_emma(world.folder, "knowledge", "add", tmp_path / "a.pdf").stderr


def test_rules_saved_by_notepad_are_stored_as_text(world, run_emma, tmp_path):
    (tmp_path / "rules.txt").write_bytes("Be brief.\r\nSay blåbær.".encode("utf-16-le"))
    run_emma(world.folder, "rules", "set", tmp_path / "rules.txt")
    assert world.admin("rules.history")[-1]["text"] == "Be brief.\nSay blåbær."
    (tmp_path / "rules.txt").write_bytes(b"Be brief.\0\0\0")
    assert "not text" in run_emma(world.folder, "rules", "set", tmp_path / "rules.txt", ok=False).stderr


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
def test_settings_saved_by_notepad_are_read_and_kept(tmp_path, encoding):
    (tmp_path / "emma.env").write_bytes("EMMA_MODEL_NAME=blåbær\r\n".encode(encoding))
    assert ModelSettings.load(tmp_path).name == "blåbær"
    assert load_settings(tmp_path).signing_secret == load_settings(tmp_path).signing_secret
    assert ModelSettings.load(tmp_path).name == "blåbær"


def test_settings_in_two_encodings_stop_start_up_with_one_line(tmp_path, run_emma):
    (tmp_path / "emma.env").write_bytes(b"EMMA_LOG_LEVEL=info\n" + "EMMA_MODEL_NAME=a\r\n".encode("utf-16-le"))
    (line,) = run_emma(tmp_path, "serve", ok=False).stderr.splitlines()
    assert "emma.env" in line and "UTF-8" in line
