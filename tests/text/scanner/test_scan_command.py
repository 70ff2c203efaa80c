import json

import pytest

TEXT = "Hei 😀\r\nKari: kari@example.no, password=swordfish\n"


@pytest.fixture
def scan(run_emma, tmp_path):
    return lambda *arguments, **options: run_emma(tmp_path / "home", "scan", *arguments, **options)


def test_findings_are_listed_by_line_and_column_without_showing_secrets(scan, tmp_path):
    (tmp_path / "text").write_bytes(TEXT.encode("utf-8-sig"))
    (tmp_path / "names").write_bytes(b"\xef\xbb\xbfKari\r\n\r\nOla\r\n")
    result = scan(tmp_path / "text", "--names", tmp_path / "names")
    assert [line.split(None, 2) for line in result.stdout.splitlines()] == [
        ["2:1", "PERSON", "Kari"],
        ["2:7", "EMAIL", "kari@example.no"],
        ["2:33", "SECRET", "(9 characters)"],
    ]


def test_redact_prints_the_masked_text(scan):
    assert scan("--redact", input=TEXT).stdout.endswith("Kari: [REDACTED:EMAIL], password=[REDACTED:SECRET]\n")


def test_json_lines_are_answered_in_order_until_a_bad_one_is_named(scan):
    lines = [json.dumps({"text": "😀\ud800 a@example.no"}), "", json.dumps({"text": ""}), '{"text": 1}']
    result = scan("--jsonl", input="\n".join(lines), ok=False)
    assert list(map(json.loads, result.stdout.splitlines())) == [
        {"spans": [{"start": 3, "end": 15, "type": "EMAIL"}]},
        {"spans": []},
    ]
    assert "Line 4" in result.stderr


def test_a_file_that_is_not_text_is_refused(scan, tmp_path):
    (tmp_path / "picture").write_bytes(b"\x89PNG\xff")
    assert "not UTF-8" in scan(tmp_path / "picture", ok=False).stderr
