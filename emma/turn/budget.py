"""Trims a prompt's layers to fit the model's context. The rules are never what is cut."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, takewhile

import msgspec

from emma.models.messages import Attachment, Message
from emma.models.refusals import ContextOverflow
from emma.models.tokens import TOKENS_PER_MESSAGE, TokenCounter
from emma.turn.prompt import Layers, build_prompt

GAP = "\n[… too long, so part is left out …]\n"
PEM_BEGIN, PEM_END = "-----BEGIN", "-----END"
LEAST_ROOM = 100  # Tokens beside the rules, below which no question could be asked
WRAPPING = 25  # Tokens around a layer
OVERLONG_SHARE = 0.75  # For a new message that has to be cut in any case
# What each layer is sure of, out of the room that the new message leaves. Any rest goes to them in this order.
SHARES = {"instructions": 0.15, "summary": 0.15, "standing": 0.1, "recalled": 0.15, "passages": 0.1, "history": 0.35}


@dataclass(frozen=True, slots=True)
class Fitted:
    prompt: list[Message]
    tokens: int
    lost_history: bool = False
    lost_words: bool = False  # Part of the new message


def fitted(layers: Layers, room: int, counter: TokenCounter) -> Fitted:
    """Returns the prompt, within so many tokens."""
    if (size := counter.messages(prompt := build_prompt(layers))) <= room:
        return Fitted(prompt, size)
    start = start_of_turn(layers.messages)
    history, current = layers.messages[:start], layers.messages[start:]
    bare = replace(layers, standing=(), summary="", instructions="", messages=(), recalled=(), passages=())
    left = room - counter.messages(build_prompt(bare))
    for _ in range(4):  # Escaping makes a text longer than it was counted.
        if left < LEAST_ROOM:
            break
        is_whole = counter.messages(current) <= left
        kept = current if is_whole else _shortened(current, int(left * OVERLONG_SHARE), counter)
        trimmed = _trimmed(layers, history, left - counter.messages(kept), room // 3, counter)
        prompt = build_prompt(replace(trimmed, messages=[*trimmed.messages, *kept]))
        if (size := counter.messages(prompt)) <= room:
            return Fitted(prompt, size, list(trimmed.messages) != list(history), kept[0] != current[0])
        left = int(left * room / size) - WRAPPING
    raise ContextOverflow


def start_of_turn(messages: Sequence[Message]) -> int:
    """Returns the position of the person's last message. Only this turn's calls and results follow it."""
    return next((at for at in reversed(range(len(messages))) if messages[at].role == "user"), 0)


def _trimmed(layers: Layers, history: Sequence[Message], room: int, step: int, counter: TokenCounter) -> Layers:
    """Returns the layers within the room, with the history as their messages."""
    texts = {
        "instructions": [layers.instructions],
        "summary": [layers.summary],
        "standing": layers.standing,
        "recalled": layers.recalled,
        "passages": [f"{passage.source} {passage.text}" for passage in layers.passages],
    }
    sizes = {name: [counter.text(text) + WRAPPING // 2 for text in each if text] for name, each in texts.items()}
    sizes["history"] = [counter.messages([message]) for message in history]
    room = max(0, room - WRAPPING * 2)
    given = {name: min(sum(sizes[name]), int(room * share)) for name, share in SHARES.items()}
    for name in SHARES:
        given[name] = min(sum(sizes[name]), given[name] + room - sum(given.values()))
    count = {name: _how_many(sizes[name], given[name]) for name in SHARES}

    def notes(name: str) -> Sequence[str]:
        first = texts[name][0] if texts[name] and given[name] > 2 * WRAPPING else ""
        return texts[name][: count[name]] or ([counter.cut(first, given[name] - WRAPPING) + "…"] if first else [])

    return replace(
        layers,
        instructions=_cut(layers.instructions, given["instructions"], counter),
        summary=_cut(layers.summary, given["summary"], counter),
        standing=notes("standing"),
        recalled=notes("recalled"),
        passages=layers.passages[: count["passages"]],
        messages=_newest(history, sizes["history"], given["history"], step, counter),
    )


def _newest(
    history: Sequence[Message], sizes: list[int], room: int, step: int, counter: TokenCounter
) -> Sequence[Message]:
    """Leaves out the oldest exchanges in large steps, so that the server's cache lasts for many turns."""
    before = [0, *accumulate(sizes)]
    if (excess := before[-1] - room) <= 0:
        return history
    rounded = -(-excess // step) * step
    first = bisect_left(before, rounded if rounded - excess < room * 2 // 3 else excess)
    if start := next((at for at in range(first, len(history)) if history[at].role == "user"), None):
        return history[start:]
    last = history[start_of_turn(history) :]
    last = last if counter.messages(last) <= room else _shortened(last, room, counter)
    return last if counter.messages(last) <= room else ()


def _shortened(messages: Sequence[Message], room: int, counter: TokenCounter) -> list[Message]:
    """Cuts the longest texts among some messages down to one length."""
    sizes = sorted(counter.text(text) for m in messages for text in (m.text, *(item.text for item in m.attachments)))
    room -= counter.messages(messages) - sum(sizes) + TOKENS_PER_MESSAGE
    for at, size in enumerate(sizes):
        if (most := room // (len(sizes) - at)) < size:
            break
        room -= size

    def shortened(message: Message) -> Message:
        attachments = tuple(Attachment(item.name, _cut(item.text, most, counter)) for item in message.attachments)
        return msgspec.structs.replace(message, text=_cut(message.text, most, counter), attachments=attachments)

    return list(map(shortened, messages))


def _cut(text: str, tokens: int, counter: TokenCounter) -> str:
    """Leaves out the middle, since a question stands at one end or the other.

    The word or the PEM block at each edge goes too: it could be half of a secret, which nothing would recognise.
    """
    if not text or counter.text(text) <= tokens:
        return text
    if (half := (tokens - counter.text(GAP)) // 2) <= 0:
        return ""
    head, tail = counter.cut(text, half), counter.cut(text[::-1], half)
    head, tail = _less_a_word(head), _less_a_word(tail)[::-1]
    if (begin := head.rfind(PEM_BEGIN)) > head.rfind(PEM_END):
        head = head[:begin]
    if (end := tail.find(PEM_END)) >= 0 and PEM_BEGIN not in tail[:end]:
        tail = tail[end:]
    return head + GAP + tail


def _less_a_word(text: str) -> str:
    word = takewhile(lambda character: character.isascii() and not character.isspace(), reversed(text[-200:]))
    return text[: len(text) - len(list(word))]


def _how_many(sizes: Iterable[int], room: int) -> int:
    return sum(total <= room for total in accumulate(sizes))
