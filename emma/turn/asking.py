"""One request to the model: fitted to its context, and made once more with less if the server refuses it."""

from collections.abc import AsyncGenerator, Mapping, Sequence
from contextlib import aclosing
from dataclasses import replace
from typing import Any

import msgspec

from emma.base.levels import Level
from emma.base.phrases import Phrase
from emma.features.ability import Context, Tool
from emma.features.tools.switches import BUILT_IN
from emma.models.messages import Message
from emma.models.model import Model, Part
from emma.models.refusals import ContextOverflow, ImagesUnsupported, ToolsUnsupported, told_context, told_size
from emma.models.room import most_room, planned_room
from emma.models.traits import LLAMA_CPP
from emma.turn.budget import Fitted, fitted, start_of_turn
from emma.turn.earlier_pictures import without_old_pictures
from emma.turn.prompt import Layers

ANSWER_LIMITS = ("max_tokens", "max_completion_tokens")
AFTER_OVERFLOW = 0.6
SHORTEST_REUSED = 16  # Tokens that llama-server moves up in its cache, when the notes before them have gone
LEAST_PROMPT = 1200  # Tokens. No refusal makes Emma plan with less.
TOOL_BYTES = 0.6  # For each token of context. Unlike the count of tokens, this is the same on every turn.
PART_READ = Phrase("That was too long for the model, so it read only the start and the end.")


async def ask(
    model: Model, context: Context, layers: Layers, tools: Sequence[Tool[Any]], options: Mapping[str, Any]
) -> AsyncGenerator[Part, None]:
    """A server that cannot take Emma's tools or an earlier picture, or finds the prompt too long, still answers."""
    turn, traits = context.turn, await model.learn()
    ours = [tool.definition for tool in tools] if model.settings.tools and traits.tools is not False else []
    spare = [tool.definition for tool in tools if tool.name in BUILT_IN]  # A small context does without the last ones.
    theirs = [{"type": "function", "function": function} for function in turn.client_tools]
    answer = max(options.get(name, 0) for name in ANSWER_LIMITS)
    may_pass_on = bool(context.model and context.model.may_pass_on_pictures)
    sees_earlier, has_overflowed = traits.vision is not False or may_pass_on, False
    # What is moved up in the cache was worked out beside the notes before it, which a lower surface must not feel.
    if traits.server == LLAMA_CPP and context.caller.clearance >= Level.SENSITIVE:
        options = {**options, "n_cache_reuse": SHORTEST_REUSED}
    room = _room(model, layers.messages, answer, is_planned=turn.compact and not theirs)
    while True:
        for_tools = model.counter.text(msgspec.json.encode([*ours, *theirs]).decode())
        if spare and ours and (sum(map(len, ours)) > TOOL_BYTES * model.context or for_tools > room // 2):
            ours.remove(spare.pop())
            continue
        if ours and for_tools > room // 2:  # They would leave no room to talk.
            ours = []
            continue
        shown = replace(layers, messages=without_old_pictures(layers.messages, keep_recent=sees_earlier))
        fit = fitted(shown, room - for_tools, model.counter)
        _check_loss(fit, context)
        try:
            fields = {**options, "tools": [*ours, *theirs]} if ours or theirs else options
            async with aclosing(model.reply(fit.prompt, fields, stream=turn.stream)) as parts:
                has_begun = False
                async for part in parts:
                    has_begun = True
                    yield part
        except ToolsUnsupported:
            if theirs or not ours:
                raise
            ours = []
        except ImagesUnsupported:
            if may_pass_on or not sees_earlier or layers.messages[start_of_turn(layers.messages)].images:
                raise
            sees_earlier = False
        except ContextOverflow as overflow:
            room = _room_after(overflow, model, fit, for_tools, answer)
            if has_overflowed or has_begun:
                raise
            has_overflowed, sees_earlier = True, False
            options = {
                **options,
                **{name: min(answer, model.context // 4) for name in ANSWER_LIMITS if name in options},
            }
        else:
            if fit.lost_words and not turn.is_client_task and context.say(PART_READ) not in context.receipts:
                context.receipts.append(context.say(PART_READ))
            return


def _room(model: Model, messages: Sequence[Message], answer: int, *, is_planned: bool) -> int:
    """A long message, and a history that is the client's to manage, may take all that the server allows."""
    planned, most = planned_room(model, answer), most_room(model, answer)
    if not is_planned or planned == most:
        return most
    return min(max(planned, model.counter.messages(messages[start_of_turn(messages) :]) + planned // 2), most)


def _room_after(overflow: ContextOverflow, model: Model, fit: Fitted, for_tools: int, answer: int) -> int:
    """What the server has told is in the count by now. If it has not, the smaller size is kept for later turns."""
    size, is_told = model.counter.messages(fit.prompt) + for_tools, told_context(overflow.said)
    if is_told and told_size(overflow.said):
        return int(min(size, most_room(model, answer)) * 0.85)
    room = max(int(min(size, planned_room(model, answer)) * AFTER_OVERFLOW), LEAST_PROMPT)
    if not any(message.images for message in fit.prompt):
        model.counter.most = room
    return room


def _check_loss(fit: Fitted, context: Context) -> None:
    """A program cannot be told in words that part was left out, so it gets the error."""
    turn = context.turn
    is_untold = fit.lost_words and "response_format" in turn.options and not turn.is_client_task
    if is_untold or (not turn.may_trim and (fit.lost_words or fit.lost_history)):
        raise ContextOverflow
