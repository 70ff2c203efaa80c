"""Takes off the tags in which a small model wraps its answer, in imitation of the tool's result that it has read.

They stay whenever they could have been asked for, or hold markup of their own.
"""

import re
from collections.abc import AsyncGenerator, Iterator
from contextlib import aclosing

from emma.models.messages import Finish, Thought
from emma.models.model import Part
from emma.turn.prompt import Layers

NAMES = ("result", "response", "output", "tool_output", "tool_response", "tool_result")
OPENINGS = tuple(f"<{name}>" for name in NAMES)
LONGEST_START = 100  # With the blank space before it
TAG = re.compile(r"</?[A-Za-z]")
ABOUT_MARKUP = r"</\w|(?<![a-z])(?:xml|x?html|soap|markup|tag(?:s|g\w*)?)(?![a-z])|タグ|標籤|标签|แท็ก"


async def unwrapped(parts: AsyncGenerator[Part, None], layers: Layers) -> AsyncGenerator[Part, None]:
    """Yields a reply's parts. Only an answer that opens with such a tag is held back, until its end is known."""
    held: list[str] = []
    is_decided = is_passing = False
    async with aclosing(parts):
        async for part in parts:
            if isinstance(part, Thought):
                if part.was_said:
                    held, is_decided, is_passing = [], False, False
            elif isinstance(part, Finish):
                if text := _inside("".join(held), layers):
                    yield text
            elif not is_passing:
                held.append(part)
                if not is_decided:
                    start = (text := "".join(held)).lstrip()
                    if len(text) < LONGEST_START and any(each.startswith(start) for each in OPENINGS):
                        continue
                    is_decided, is_passing = True, _unasked_opening(start, layers) is None
                if not is_passing:
                    continue
                part, held = "".join(held), []
            yield part


def _inside(text: str, layers: Layers) -> str:
    """Returns what a text's wrappers hold, or the text itself unless that is free of tags."""
    inside = text.strip()
    for _ in NAMES:
        if not (name := _unasked_opening(inside, layers)):
            break
        inside = inside.removeprefix(f"<{name}>").removesuffix(f"</{name}>").strip()
    return inside if inside and inside != text.strip() and not TAG.search(inside) else text


def _unasked_opening(text: str, layers: Layers) -> str | None:
    """Returns the name of the wrapper that a text opens with, if nothing in the prompt calls for it."""
    if not (name := next((name for name in NAMES if text.startswith(f"<{name}>")), None)):
        return None
    spoken_of, quoted = re.compile(rf"{ABOUT_MARKUP}|{name}", re.IGNORECASE), f"<{name}"
    if any(map(spoken_of.search, _requests(layers))) or any(quoted in each for each in _data(layers)):
        return None
    return name


def _requests(layers: Layers) -> Iterator[str]:
    """Yields the texts that can ask for a form of answer."""
    yield from (layers.rules, layers.instructions, layers.summary, *layers.profile.values())
    yield from (*layers.standing, *layers.recalled)
    yield from (message.text for message in layers.messages if message.role == "user")


def _data(layers: Layers) -> Iterator[str]:
    """Yields the texts that an answer may copy."""
    yield from (str(passage.text) for passage in layers.passages)
    for message in layers.messages:
        yield message.text
        yield from (item.text for item in message.attachments)
        yield from (use.result for use in message.uses)
