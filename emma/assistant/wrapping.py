"""Keeping text in its place in a prompt: it can neither close its wrapper nor forge a role."""

import re

WRAPPERS = "recalled|shared_knowledge|attachment|tool_output|summary|profile|client_instructions|now"

# Model servers turn these into real control tokens, wherever in the prompt they stand.
MARKER = re.compile(
    r"<(?=[|｜]|[\w-]{1,40}[|｜]>|<?/?SYS>|/?s>|/?(?:bos|eos|think|seed:\w+|extra_id_\d+|SPECIAL_\d+)>"
    r"|/?(?:start|end|begin)_of_\w+>|/?tool_(?:calls?|response)>"
    rf"|\s*/?\s*(?i:{WRAPPERS})\b)"
    r"|\[(?=/?(?:INST|SYSTEM_PROMPT|AVAILABLE_TOOLS|TOOL_[A-Z]+|THINK|ARGS|CALL_ID|[gs]MASK)\])"
)
LOOKALIKES = {"<": "‹", "[": "⟦"}


def defused(text: str) -> str:
    """For what people say: only markers change, so pasted code and markup stay as they were."""
    if "<" not in text and "[" not in text:
        return text
    return MARKER.sub(lambda marker: LOOKALIKES[marker[0]], text)


def wrapped(tag: str, text: str, source: str | None = None) -> str:
    """For data: no tag of any kind survives inside."""
    attribute = "" if source is None else ' source="{}"'.format(_escaped(" ".join(source.split())).replace('"', "'"))
    return f"<{tag}{attribute}>\n{_escaped(text)}\n</{tag}>"


def _escaped(text: str) -> str:
    return defused(text.replace("<", "&lt;"))
