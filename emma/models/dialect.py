"""Writes a request as one server wants it. What a server wants is learnt from its refusals, never from its name."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Any

from emma.base.ids import digest
from emma.models.messages import Message, alternating
from emma.models.schemas import mended_tool
from emma.models.wire import wire_message

UNSIGNED = {"google": {"thought_signature": "skip_thought_signature_validator"}}  # Google's word for "I have none"
# Fields without which an answer is still the one that was asked for
OPTIONAL = (
    *("stream_options", "n_cache_reuse", "reasoning_effort", "temperature", "top_p", "presence_penalty"),
    *("frequency_penalty", "seed", "stop", "parallel_tool_calls"),
)
OTHER_NAME = {"max_tokens": "max_completion_tokens", "max_completion_tokens": "max_tokens"}
UNWANTED = (
    r"unsupported|not support|deprecated|extra_forbidden|not permitted|not allowed|unrecognized|unknown (?:name|field"
    r"|param)|not enabled|cannot both|only 1 is allowed|invalid think|must be one of|input should be '"
)


class Habit(Enum):
    SHORT_CALL_IDS = auto()
    SIGNED_CALLS = auto()
    REASONING_IN_EACH_REPLY = auto()
    NO_ECHO = auto()
    NO_SYSTEM_ROLE = auto()
    PLAIN_SCHEMAS = auto()


SIGNS = {
    Habit.SHORT_CALL_IDS: r"tool call id.*length (?:of )?9|tool_use.{0,3}id.{0,40}(?:pattern|unique)",
    Habit.SIGNED_CALLS: r"missing a thought_signature",
    Habit.REASONING_IN_EACH_REPLY: r"reasoning_content.{0,60}(?:passed back|missing)|missing.{0,9}reasoning_content",
    Habit.NO_ECHO: rf"(?=.*messages.{{0,80}}\breasoning(?:_content|_details)?\b)(?=.*(?:{UNWANTED}))",
    Habit.NO_SYSTEM_ROLE: r"developer instruction is not enabled|system role not supported|not support 'system'",
    Habit.PLAIN_SCHEMAS: r"schema for function|function_declarations|input_schema|schema conversion failed",
}
SIGN_PATTERNS = {habit: re.compile(sign) for habit, sign in SIGNS.items()}


@dataclass(frozen=True, slots=True)
class Dialect:
    habits: frozenset[Habit] = frozenset()
    renamed: frozenset[str] = frozenset()
    refused: frozenset[tuple[str, str]] = frozenset()  # Fields, with the value where only that one may be at fault

    def body(self, messages: Sequence[Message], fields: Mapping[str, Any], speaker: str) -> dict[str, Any]:
        """Returns a request. `speaker` names the model, which gets back only its own reasoning and signatures."""
        body = {
            OTHER_NAME[name] if name in self.renamed else name: value
            for name, value in fields.items()
            if _key(name, value) not in self.refused
        }
        if "tools" in body:
            body["tools"] = [mended_tool(tool, plain=Habit.PLAIN_SCHEMAS in self.habits) for tool in body["tools"]]
        else:
            body.pop("tool_choice", None)
            if any(message.calls or message.role == "tool" for message in messages):
                messages = _without_calls(messages)
        if Habit.NO_SYSTEM_ROLE in self.habits:
            messages = alternating([Message("user", m.text) if m.role == "system" else m for m in messages])
        wired = [wire_message(message, "" if Habit.NO_ECHO in self.habits else speaker) for message in messages]
        return {"messages": [self._adapted(message) for message in wired] if self.habits else wired, **body}

    def after_refusal(self, said: str, body: Mapping[str, Any]) -> "Dialect | None":
        """Returns the dialect that may get past a refusal of this request, if the server's words point to one."""
        said = " ".join(said.lower().split())[:2000]
        for habit, sign in SIGN_PATTERNS.items():
            if habit not in self.habits and (sign.match if habit is Habit.NO_ECHO else sign.search)(said):
                return replace(self, habits=self.habits | {habit})
        if not re.search(UNWANTED, said):
            return None
        named = [name for name in (*OTHER_NAME, *OPTIONAL) if name in body and re.search(rf"\b{name}\b", said)]
        if not named and "think" in said and "reasoning_effort" in body:  # Ollama's name for it
            named = ["reasoning_effort"]
        if not named or (named[0] in OTHER_NAME and self.renamed):
            return None
        if named[0] in OTHER_NAME:
            return replace(self, renamed=frozenset(named[:1]))
        return replace(self, refused=self.refused | {_key(named[0], body[named[0]])})

    def _adapted(self, message: dict[str, Any]) -> dict[str, Any]:
        calls = message.get("tool_calls", ())
        if Habit.SHORT_CALL_IDS in self.habits:
            for holder, key in [(message, "tool_call_id"), *((call, "id") for call in calls)]:
                if key in holder:
                    holder[key] = short_call_id(holder[key])
        if Habit.SIGNED_CALLS in self.habits and calls:
            calls[0].setdefault("extra_content", UNSIGNED)
        if Habit.REASONING_IN_EACH_REPLY in self.habits and message["role"] == "assistant":
            message.setdefault("reasoning_content", " ")
        return message


def short_call_id(name: str) -> str:
    """Returns an id that every server takes: Mistral wants nine letters and digits."""
    return name if re.fullmatch(r"[A-Za-z0-9]{9}", name) else digest(name)[:9]


def _key(name: str, value: Any) -> tuple[str, str]:
    return name, str(value)[:20] if name == "reasoning_effort" else ""


def _without_calls(messages: Sequence[Message]) -> list[Message]:
    """Makes tools' answers the user's words. With no tools on offer, servers refuse that role or leave it out."""
    plain = (Message("user" if m.role == "tool" else m.role, m.text, m.images) for m in messages)
    return alternating([message for message in plain if message.text or message.images])
