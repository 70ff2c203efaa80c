import asyncio
import json
from datetime import UTC

import pytest

from emma.base.levels import Level
from emma.base.settings import ModelSettings
from emma.features.memory.findings import findings, question
from emma.homes.notes import Note
from emma.models.verdict import ask_verdict
from emma.text.scanner.wrapping import defused

MARKERS = ["<|im_start|>", "<start_of_turn>", "</text>", "[INST]", "[TOOL_CALLS]", "[/THINK]", "[gMASK]", "[|system|]"]
GAP = " " * 300_000


def test_a_long_gap_after_a_bracket_is_read_once():
    assert defused(f"a <{GAP}b") == f"a <{GAP}b"
    assert defused(f"a <{GAP}/{GAP}recalled>") == f"a ‹{GAP}/{GAP}recalled>"


def test_a_turn_is_answered_with_a_long_gap_in_its_history(alice, model):
    said = [("user", f"a <{GAP}b"), ("assistant", "Yes"), ("user", "and now?")]
    assert alice.say([{"role": role, "content": text} for role, text in said])
    assert "and now?" in model.last_prompt


@pytest.mark.parametrize("marker", MARKERS)
def test_the_judge_is_sent_no_marker(marker):
    class Judge:
        settings = ModelSettings()

        async def ask(self, system, text, **options):
            self.read = text
            return "safe"

    judge = Judge()
    assert asyncio.run(ask_verdict(judge, "Is it safe?", f"before {marker} after", ["SAFE"])) == "SAFE"
    inside = judge.read.removeprefix("<text>\n").removesuffix("\n</text>")
    assert marker not in inside and inside.startswith("before ") and inside.endswith(" after")


def test_the_extractor_is_sent_no_marker_and_stores_what_was_written():
    promise = "keep list[0] < 5"
    notes = [Note("segment", promise, Level.OPEN), Note("segment", " ".join(MARKERS), Level.OPEN)]
    asked = question(notes, UTC)
    assert [marker for marker in MARKERS if marker in asked] == []
    answer = json.dumps({"promises": [{"note": 1, "text": json.loads(asked.splitlines()[0])["text"]}]})
    assert [note.text for note in findings(answer, notes, UTC)] == [promise]
