"""Keeps text in its place in a prompt: it can neither close its wrapper nor forge a role."""

import re

WRAPPERS = "recalled|shared_knowledge|shared_space|attachment|tool_output|summary|profile|client_instructions|now"

# Model servers turn these into real control tokens, wherever in the prompt they stand.
# No repeat gives back what it took, or a long gap after "<" would be tried at every length.
ANGLE_MARKER = re.compile(
    r"<(?=[|｜]|[\w-]{1,40}+[|｜]>|<?/?SYS>|/?(?:s|bos|eos|think|seed:\w++|extra_id_\d++|SPECIAL_\d++"
    r"|(?:start|end|begin)_of_\w++|tool_(?:calls?|response))>"
    rf"|\s*+/?\s*+(?i:{WRAPPERS})\b)"
)
SQUARE_MARKER = re.compile(
    r"\[(?=/?(?:INST|SYSTEM_PROMPT|AVAILABLE_TOOLS|TOOL_[A-Z]++|THINK|ARGS|CALL_ID|[gs]MASK"
    r"|\|(?:system|user|assistant|tool|endofturn)\|)\])"
)


def defused(text: str) -> str:
    """Disarms a chat template's markers in what people say.

    Only markers change, so pasted code and markup stay as they were.
    """
    if "<" in text:
        text = ANGLE_MARKER.sub("‹", text)
    return SQUARE_MARKER.sub("⟦", text) if "]" in text else text


def escaped(text: str) -> str:
    """Escapes data, so that no tag of any kind survives."""
    return defused(text.replace("<", "&lt;"))


def wrapped(tag: str, text: str, source: str | None = None) -> str:
    """Returns data, escaped, between a pair of tags."""
    attribute = "" if source is None else ' source="{}"'.format(escaped(" ".join(source.split())).replace('"', "'"))
    return f"<{tag}{attribute}>\n{escaped(text)}\n</{tag}>"
