"""The tags that a small model puts around its answer after a tool's result."""

import pytest

from emma.app.selftest.model import Reply

SEARCH = Reply(calls=[("search_memory", {"query": "bus"})])
WRAPPED = "<result>\nIt is bus 31.\n</result>"


@pytest.mark.parametrize("stream", [False, True])
def test_an_answer_loses_the_wrapper_that_nobody_asked_for(model, alice, stream):
    for written in (
        WRAPPED,
        "\n<response>It is bus 31.</response>\n",
        "<tool_output>\nIt is bus 31.",
        "<response><result>It is bus 31.</result></response>",
    ):
        model.will(SEARCH, Reply(list(written)))
        assert alice.say("Which bus do I take?", stream=stream) == "It is bus 31."


@pytest.mark.parametrize("stream", [False, True])
def test_tags_that_may_be_meant_arrive_as_they_were_written(model, alice, stream):
    question = {"role": "user", "content": "Which bus do I take?"}
    for said, written in (
        ("Which bus do I take? As XML, please.", WRAPPED),
        ("どのバス？XMLで答えて", WRAPPED),
        ("Which bus do I take? Put it in an element called result.", WRAPPED),
        ([{"role": "system", "content": "Always reply as <result>...</result>."}, question], WRAPPED),
        ([question], "<result>\n  <bus>31</bus>\n</result>\n"),
        ([question], "<result>31</result> is what I found."),
        ([question], "```\n<result>31</result>\n```"),
        ([question], "<res"),
    ):
        model.will(SEARCH, Reply(list(written)))
        assert alice.say(said, stream=stream) == written


def test_tags_stay_when_no_tool_was_called_or_a_result_holds_them(model, alice):
    model.will(WRAPPED)
    assert alice.say("Which bus do I take?") == WRAPPED
    alice.request("POST", "/v1/memories", {"text": f"The bus sign shows {WRAPPED}"})
    model.will(SEARCH, WRAPPED)
    assert alice.say("What is on the sign?") == WRAPPED
