"""Takes out of a model's content what its server should have parsed: thinking, and tool calls written as text.

Tags inside code are left alone, so an answer about them arrives as written. Any split of the content gives the same
answer and the same calls.
"""

import io
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from json import JSONDecoder
from typing import Any

import msgspec

from emma.base.ids import new_id
from emma.models.messages import Thought, ToolCall

THINKING = {"<think>": "</think>", "<thinking>": "</thinking>", "<thought>": "</thought>", "[THINK]": "[/THINK]"}
LONE_END = "</think>"
# Each opening with its closing. Those that have none run to the end of the content.
CALLING = {
    "<tool_call>": "</tool_call>",
    "<tool_calls>": "</tool_calls>",
    "<function_call>": "</function_call>",
    "<function=": "</function>",
    "[TOOL_CALLS]": None,
    "<|python_tag|>": None,
    "<|tool_call|>": None,
    "<｜tool▁calls▁begin｜>": "<｜tool▁calls▁end｜>",
}
TAGS = (*CALLING, LONE_END, "<think>")
LONGEST_TAG = max(map(len, TAGS))
MARK = re.compile("|".join(["`+", "\n", *map(re.escape, TAGS)]))
CALL_STARTS = tuple(
    f'{fence}{bracket}{{"{key}"'
    for fence in ("", "```", "```json")
    for bracket in ("", "[")
    for key in ("name", "type", "function")
)
LONGEST_START = 200
NAMED_CALL = re.compile(r"(?:<function=|\[TOOL_CALLS\]\s*)([\w.-]{1,128})(?:>|\[ARGS\]|(?=\{))")
PARAMETER = re.compile(r"<parameter=([\w.-]{1,128})>([^<]*)</parameter>")
MOST_WRITTEN_CALLS = 32
STRETCH = 4096  # Each step copies what is held, so longer text is taken in stretches, and added to in leaps.

Piece = str | Thought


class ContentSplitter:
    def __init__(self, tools: Collection[str], *, wants_json: bool, may_start_in_thought: bool) -> None:
        """`may_start_in_thought` is for a model whose template opens the thinking, so that only its end is written."""
        self.calls: list[ToolCall] = []
        self.dropped_a_call = False
        self.started_in_thought = False
        self._tools, self._wants_json = tools, wants_json
        self._is_unsure = may_start_in_thought
        self._held = ""
        self._arrived = io.StringIO()  # Not yet added to what is held
        self._searched = 0  # How much of what is held is known not to close it
        self._closing: str | None = None
        self._state = self._at_start
        self.has_thought = False
        self._speaks_of_tags = False
        self._ticks = 0  # The length of the run of backticks that opened the code that we are in
        self._last = ""

    def feed(self, text: str) -> list[Piece]:
        if len(self._held) > STRETCH or self._arrived.tell():
            self._arrived.write(text)
            if self._arrived.tell() < len(self._held) // 8:
                return []
            text, self._arrived = self._arrived.getvalue(), io.StringIO()
        if len(text) > STRETCH >= len(self._held):
            return [piece for at in range(0, len(text), STRETCH) for piece in self.feed(text[at : at + STRETCH])]
        self._held += text
        return self._run(is_last=False)

    def thinking_came_apart(self) -> None:
        self._is_unsure, self.has_thought = False, True

    def finish(self, *, cut_short: bool) -> list[Piece]:
        self._held += self._arrived.getvalue()
        if self._is_unsure and cut_short and LONE_END not in self._held:
            self._held += LONE_END
        return self._run(is_last=True)

    def _run(self, *, is_last: bool) -> list[Piece]:
        pieces: list[Piece] = []
        while self._held and self._state(pieces, is_last):
            self._searched = 0
        return [piece for piece in pieces if piece]

    # Each state takes what it can from what is held, and returns whether another has to go on.

    def _at_start(self, pieces: list[Piece], is_last: bool) -> bool:
        start = self._held.lstrip()
        if self.has_thought:
            self._held = start
        if opening := next((tag for tag in THINKING if start.startswith(tag)), None):
            self._held, self._closing, self._state = start[len(opening) :], THINKING[opening], self._in_thought
            self.thinking_came_apart()
            return True
        if self._is_unsure:
            if (end := self._find(LONE_END)) < 0 and not is_last:
                return False
            self._is_unsure = False
            if end >= 0:
                self.started_in_thought = self.has_thought = True
                self._closing, self._state = LONE_END, self._in_thought
            return True
        squeezed = "".join(self._held[:LONGEST_START].split())
        if self._tools and squeezed.startswith(CALL_STARTS):
            self._state = self._in_json
            return True
        possible = (*THINKING, *(CALL_STARTS if self._tools else ()))
        if not is_last and len(self._held) < LONGEST_START and any(each.startswith(squeezed) for each in possible):
            return False
        self._state = self._in_answer
        return True

    def _in_thought(self, pieces: list[Piece], is_last: bool) -> bool:
        assert self._closing
        thought, closed, rest = self._held.partition(self._closing)
        if not (closed or is_last):
            thought, rest = thought[: -len(self._closing)], thought[-len(self._closing) :]
        self._held = rest
        pieces += [Thought(thought)] if thought else []
        self._state = self._at_start if closed else self._in_thought
        return bool(closed)

    def _in_json(self, pieces: list[Piece], is_last: bool) -> bool:
        """Holds an answer that starts like a call. It is one only if it holds nothing else."""
        if not is_last:
            return False
        bare = self._held.strip().removeprefix("```json").strip("`").strip()
        calls = list(_calls_in(bare)) if _is_all_json(bare) else []
        is_free_json = self._wants_json or self._held.lstrip().startswith("`")
        if calls and all(call.name in self._tools or not is_free_json for call in calls):
            self.calls += calls
            self._held = ""
        self._state = self._in_answer
        return True

    def _in_answer(self, pieces: list[Piece], is_last: bool) -> bool:
        text = self._held
        end = len(text) if is_last else _sure_length(text)
        for mark in MARK.finditer(text, 0, end):
            tag, at = mark[0], mark.start()
            if tag[0] == "`":
                self._ticks = len(tag) if not self._ticks else 0 if len(tag) >= self._ticks else self._ticks
            elif tag == "\n":
                self._ticks = self._ticks if self._ticks > 2 else 0
            elif tag == "<think>":
                self._speaks_of_tags = True  # The answer speaks of the tags, so a closing one ends nothing.
            elif self._ticks or (before := text[at - 1] if at else self._last) in ('"', "'", "「"):
                continue
            elif tag in CALLING:
                pieces.append(text[:at])
                self._held, self._closing, self._state = text[at:], CALLING[tag], self._in_call
                return True
            elif not (self.has_thought or self._speaks_of_tags) and before != " ":
                pieces += [text[:at], Thought("", was_said=True)]
                self.started_in_thought = self.has_thought = True
                self._held, self._state, self.calls, self._last = text[mark.end() :], self._at_start, [], ""
                return True
        pieces.append(text[:end])
        self._held, self._last = text[end:], text[end - 1] if end else self._last
        return False

    def _in_call(self, pieces: list[Piece], is_last: bool) -> bool:
        opening = next(tag for tag in CALLING if self._held.startswith(tag))
        first = self._held[len(opening) : len(opening) + LONGEST_START].lstrip()[:1]
        if self._held[len(opening) :][:1] in (" ", ",", ".") and first and first not in "{[<":  # Prose about the tag
            pieces.append(opening)
            self._held, self._state, self._last = self._held[len(opening) :], self._in_answer, opening[-1]
            return True
        end = self._find(self._closing) if self._closing else -1
        if end < 0 and not is_last:
            return False
        end = len(self._held) if end < 0 else end + len(self._closing or "")
        written, self._held, self._state, self._last = self._held[:end], self._held[end:], self._in_answer, ""
        calls = list(_tagged_calls_in(written)) if self._tools and len(self.calls) < MOST_WRITTEN_CALLS else []
        self.calls += calls
        self.dropped_a_call |= not calls
        return True

    def _find(self, tag: str) -> int:
        at = self._held.find(tag, max(0, self._searched - len(tag)))
        self._searched = len(self._held)
        return at


def _sure_length(text: str) -> int:
    """Returns how much of a text the next piece cannot turn into a tag, or into a longer run of backticks."""
    if text[-1] == "`":
        return len(text.rstrip("`"))
    tail = text[-LONGEST_TAG:]
    at = max(tail.rfind("<"), tail.rfind("["))
    is_open = at >= 0 and any(tag.startswith(tail[at:]) for tag in TAGS)
    return len(text) - len(tail) + at if is_open else len(text)


def _tagged_calls_in(written: str) -> Iterator[ToolCall]:
    _, *named = NAMED_CALL.split(written, MOST_WRITTEN_CALLS)
    for name, rest in zip(named[::2], named[1::2], strict=True):
        parameters = {key: value.strip("\n") for key, value in PARAMETER.findall(rest)}
        yield _call(name, parameters or next((value for value, _ in _values_in(rest)), {}))
    if not named:
        yield from _calls_in(written.removeprefix("[TOOL_CALLS]"))


def _calls_in(text: str) -> Iterator[ToolCall]:
    for value, _ in _values_in(text):
        for item in value if isinstance(value, list) else [value]:
            match item.get("function", item) if isinstance(item, dict) else None:
                case {"name": str(name), "arguments": given, **rest} | {"name": str(name), "parameters": given, **rest}:
                    if rest.keys() <= {"type", "id"}:  # With a description, it is a tool's definition.
                        yield _call(name, given)


def _values_in(text: str) -> Iterator[tuple[Any, int]]:
    """Yields the JSON values that follow each other from the first bracket on, each with where it ends."""
    at = found.start() if (found := re.search(r"[{\[]", text)) else len(text)
    with suppress(ValueError, RecursionError):
        for _ in range(MOST_WRITTEN_CALLS):
            value, at = JSONDecoder().raw_decode(text, at)
            msgspec.json.encode(value)  # Refuses half a surrogate pair
            yield value, at
            while text[at : at + 1] in (" ", "\n", ";", ","):
                at += 1


def _is_all_json(text: str) -> bool:
    return any(end == len(text) for _, end in _values_in(text))


def _call(name: str, arguments: Any) -> ToolCall:
    return ToolCall(
        new_id(9), name, arguments if isinstance(arguments, str) else msgspec.json.encode(arguments).decode()
    )
