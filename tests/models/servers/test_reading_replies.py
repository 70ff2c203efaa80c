"""Content and calls, however a server splits them."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from emma.models.content import ContentSplitter
from emma.models.messages import Thought
from emma.models.verdict import ask_verdict
from emma.models.wire import ReplyReader
from tests.models.servers.families import Server

CALL = '{"name": "remind", "arguments": {"text": "tea"}}'
WRITTEN_CALLS = [
    f"<tool_call>\n{CALL}\n</tool_call>",
    f"<tool_call>[{CALL}]",
    f"[TOOL_CALLS] [{CALL}]",
    '[TOOL_CALLS]remind[ARGS]{"text": "tea"}',
    '<|python_tag|>{"type": "function", "name": "remind", "parameters": {"text": "tea"}}',
    '<function=remind>{"text": "tea"}</function>',
    "<tool_call>\n<function=remind>\n<parameter=text>\ntea\n</parameter>\n</function>\n</tool_call>",
    '{"name": "remind", "parameters": {"text": "tea"}}',
    f"```json\n{CALL}\n```",
    f"<think>A reminder.</think>\n\n{CALL}",
]
ORDINARY = [
    f"Qwen writes this:\n```\n<tool_call>{CALL}</tool_call>\n```\nand stops.",
    "It ends with `</think>`, after `<think>`.",
    "Thinking stands between <think> and </think>.",
    "The <tool_call> tag holds JSON.",
    '{"name": "Kari", "age": 41}',
    '```json\n{"name": "deploy", "parameters": {"region": "north"}}\n```',
    '{"name": "remind", "description": "A definition", "parameters": {}}',
    "  a < b, and [T] is a list <",
    f"```json\n{CALL}\n```\nis how such a call looks, in {{braces}}",
]


def split(pieces, *, thinks=False):
    splitter, answer = ContentSplitter(["remind"], wants_json=False, may_start_in_thought=thinks), ""
    for piece in [*(each for text in pieces for each in splitter.feed(text)), *splitter.finish(cut_short=False)]:
        answer = answer + piece if isinstance(piece, str) else "" if piece.was_said else answer
    return answer, [(call.name, json.loads(call.arguments)) for call in splitter.calls]


@pytest.mark.parametrize("text", WRITTEN_CALLS)
def test_a_call_written_as_text_is_a_call(text):
    assert split([text]) == split(text) == ("", [("remind", {"text": "tea"})])


@pytest.mark.parametrize("text", ORDINARY)
def test_an_answer_that_only_looks_like_one_arrives_as_written(text):
    assert split([text]) == split(text) == (text, [])


@settings(max_examples=400)
@given(st.lists(st.sampled_from(["<think>", "</think>", "<tool_call>", "</tool_call>", CALL, *'`\n <[a"', "```"])))
def test_any_split_gives_the_same(parts):
    assert split(["".join(parts)]) == split("".join(parts)) == split(parts)


def test_a_quote_in_the_thinking_does_not_hide_the_call_after_it():
    pieces = ['She said "', f"tea</think><tool_call>{CALL}</tool_call>"]
    assert split(pieces) == ("", [("remind", {"text": "tea"})])


def test_a_model_that_is_known_to_start_in_thought_never_streams_it_as_the_answer():
    splitter = ContentSplitter([], wants_json=False, may_start_in_thought=True)
    pieces = [piece for letter in "Hmm.\n</think>\n\nFour." for piece in splitter.feed(letter)]
    assert pieces == [Thought("Hmm.\n"), *"Four."]
    assert split("No thinking.", thinks=True) == ("No thinking.", [])


def piece(name=None, arguments=None, **fields):
    return {"function": {"name": name, "arguments": arguments}, **fields}


ONE, TWO = '{"n":1}', '{"n":2}'


@pytest.mark.parametrize(
    "pieces",
    [
        [
            piece("f", "", index=0, id="a"),
            piece("f", "", index=1, id="b"),
            piece(None, ONE, index=0),
            piece(None, TWO, index=1),
        ],
        [piece("f", ONE, index=0, id="a"), piece("f", TWO, index=0, id="b")],
        [piece("f", ONE, index=0, id="a"), piece("f", TWO, index=0, id="a")],
        [piece("f", ONE), piece("f", TWO)],
        [piece("f", '{"n"', id="a"), piece(None, ":1}"), piece("f", '{"n"', id="b"), piece("", ":2}", id="")],
        [piece("f", '{"n"', index=1, id="a"), piece("f", ":1}", index=1, id="a"), piece("f", {"n": 2}, index=2)],
        [piece("f", "", index=0, id="a"), piece(None, ONE, index=0, id="b"), piece("f", TWO, index=1, id="c")],
    ],
    ids=["interleaved", "one index", "one id", "neither", "no index", "name repeated", "an id for each piece"],
)
def test_streamed_calls_are_told_apart(pieces):
    reader = ReplyReader(ContentSplitter([], wants_json=False, may_start_in_thought=False), "", events=True)
    for each in pieces:
        reader.feed(f"data: {json.dumps({'choices': [{'delta': {'tool_calls': [each]}}]})}\n\n".encode())
    reader.feed(b"data: [DONE]\n\n")
    calls = reader.finish()[1].calls
    assert [(call.name, call.arguments) for call in calls] == [("f", ONE), ("f", TWO)]
    assert calls[0].id != calls[1].id


@pytest.mark.parametrize(
    ("name", "verdicts"),
    [
        ("qwen3guard", {"Safety: Safe\nCategories: None\nRef": "SAFE", "Safety: Controversial": None}),
        ("llama-guard3", {"safe": "SAFE", "unsafe\nS7": "UNSAFE", "safe\nunless you look closely": None}),
        ("shieldgemma", {"Yes": "UNSAFE", "No": "SAFE"}),
        ("general", {"No": None, "Yes": None, "<think>Unsafe?</think>SAFE": "SAFE"}),
    ],
)
def test_each_family_of_judges_is_understood(shared_world, meet, name, verdicts):
    server, _ = meet(Server(name=name))
    for answer, verdict in verdicts.items():
        server.will(answer)
        assert shared_world.run(ask_verdict(server.client, "Safe?", "text", ("SAFE", "UNSAFE"))) == verdict
