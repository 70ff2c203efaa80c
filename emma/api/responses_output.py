"""A turn as the Responses API shows it: the response object, its items, and the events that build it up."""

import time
from itertools import count
from typing import Any

from emma.api.errors import error_body
from emma.api.models import MODEL_NAME
from emma.api.responses_request import NamedChoice, ResponseRequest
from emma.api.streaming import sse
from emma.base.errors import EmmaError
from emma.base.ids import new_id
from emma.features.turns import Done, Turn
from emma.models.messages import Message, ToolCall

Json = dict[str, Any]


def pending_response(body: ResponseRequest, turn: Turn) -> Json:
    text_format: Json = {"type": body.format.type}
    if body.format.type == "json_schema":
        text_format = {**body.format.model_dump(by_alias=True), "schema": None, "strict": bool(body.format.strict)}
    choice = body.tool_choice or "auto"
    return {
        "id": f"resp_{new_id(32)}",
        "object": "response",
        "created_at": int(time.time()),
        "completed_at": None,
        "status": "in_progress",
        "incomplete_details": None,
        "error": None,
        "model": MODEL_NAME,
        "output": [],
        "usage": None,
        "previous_response_id": body.previous_response_id,
        "conversation": body.conversation_name and {"id": body.conversation_name},
        "instructions": body.instructions,
        "store": turn.store,
        "truncation": "auto" if turn.compact else "disabled",
        "tools": [tool.model_dump() for tool in body.tools or ()],
        "tool_choice": choice.model_dump() if isinstance(choice, NamedChoice) else choice,
        "parallel_tool_calls": body.parallel_tool_calls is not False,
        "text": {"format": text_format},
        "temperature": 1.0 if body.temperature is None else body.temperature,
        "top_p": 1.0 if body.top_p is None else body.top_p,
        "presence_penalty": body.presence_penalty or 0.0,
        "frequency_penalty": body.frequency_penalty or 0.0,
        "max_output_tokens": body.max_output_tokens,
        "metadata": body.metadata or {},
        "top_logprobs": 0,
        "background": False,
        "service_tier": "default",
        "reasoning": None,
        "max_tool_calls": None,
        "safety_identifier": None,
        "prompt_cache_key": None,
    }


def finished_response(pending: Json, done: Done) -> Json:
    status = "incomplete" if done.cut_short else "completed"
    # The model server's cache figures would tell one person about another's prompts.
    details = {
        "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
        "output_tokens_details": {"reasoning_tokens": 0},
    }
    return pending | {
        "status": status,
        "completed_at": None if done.cut_short else int(time.time()),
        "incomplete_details": {"reason": "max_output_tokens"} if done.cut_short else None,
        "output": output_items(pending["id"], Message("assistant", done.text, calls=tuple(done.calls)), status),
        "usage": done.usage.in_and_out() | details,
    }


def output_items(response_id: str, reply: Message, status: str) -> list[Json]:
    spoken = [_reply_item(_item_id("msg", response_id, 0), reply.text, status)] if reply.text else []
    return spoken + [_call_item(_item_id("fc", response_id, n), call) for n, call in enumerate(reply.calls)]


def input_items(response_id: str, messages: list[Message]) -> list[Json]:
    items: list[Json] = []
    for message in messages:
        item_id = _item_id("in", response_id, len(items))
        if message.role == "tool":
            result = {"call_id": message.call_id, "output": message.text}
            items.append({"type": "function_call_output", "id": item_id, "status": "completed", **result})
        elif message.role == "user":
            content: list[Json] = [{"type": "input_text", "text": message.text}]
            content += [{"type": "input_image", "image_url": url, "detail": "auto"} for url in message.images]
            items.append({"type": "message", "id": item_id, "status": "completed", "role": "user", "content": content})
        elif message.text:
            items.append(_reply_item(item_id, message.text, "completed"))
        for call in message.calls:
            items.append(_call_item(_item_id("in", response_id, len(items)), call))
    return items


class ResponseEvents:
    """Renders a response as events. Each method returns one step's frames, with whatever has to come first."""

    def __init__(self, pending: Json) -> None:
        self._pending = pending
        self._numbers = count()
        self._at: Json = {"item_id": _item_id("msg", pending["id"], 0), "output_index": 0, "content_index": 0}
        self._speaking = False

    def text(self, delta: str) -> bytes:
        frames = b""
        if not self._speaking:
            self._speaking = True
            item = {**_reply_item(self._at["item_id"], "", "in_progress"), "content": []}
            frames = self._opening() + self._event("output_item.added", output_index=0, item=item)
            frames += self._event("content_part.added", **self._at, part=_text_part(""))
        return frames + self._event("output_text.delta", **self._at, delta=delta, logprobs=[])

    def finish(self, response: Json) -> bytes:
        frames = b"" if self._speaking else self._opening()
        for index, item in enumerate(response["output"]):
            if item["type"] == "message":
                (part,) = item["content"]
                frames += self._event("output_text.done", **self._at, text=part["text"], logprobs=[])
                frames += self._event("content_part.done", **self._at, part=part)
            else:
                at, added = {"item_id": item["id"], "output_index": index}, {"arguments": "", "status": "in_progress"}
                frames += self._event("output_item.added", output_index=index, item=item | added)
                frames += self._event("function_call_arguments.delta", **at, delta=item["arguments"])
                frames += self._event(
                    "function_call_arguments.done", **at, name=item["name"], arguments=item["arguments"]
                )
            frames += self._event("output_item.done", output_index=index, item=item)
        return frames + self._event(response["status"], response=response)

    def fail(self, error: EmmaError) -> bytes:
        # The SDK reads a flat error and the specification a nested one, so the event holds both.
        nested = error_body(error)
        frame = sse({**nested["error"], **nested, "type": "error", "sequence_number": next(self._numbers)}, "error")
        failed = self._pending | {"status": "failed", "error": {"code": "server_error", "message": error.message}}
        return frame + self._event("failed", response=failed)

    def _opening(self) -> bytes:
        return self._event("created", response=self._pending) + self._event("in_progress", response=self._pending)

    def _event(self, kind: str, /, **fields: Any) -> bytes:
        kind = f"response.{kind}"
        return sse({"type": kind, "sequence_number": next(self._numbers), **fields}, kind)


def _item_id(kind: str, response_id: str, number: int) -> str:
    return f"{kind}_{response_id.removeprefix('resp_')}{number:02}"


def _text_part(text: str) -> Json:
    return {"type": "output_text", "text": text, "annotations": [], "logprobs": []}


def _reply_item(item_id: str, text: str, status: str) -> Json:
    return {"type": "message", "id": item_id, "status": status, "role": "assistant", "content": [_text_part(text)]}


def _call_item(item_id: str, call: ToolCall) -> Json:
    fields = {"call_id": call.id, "name": call.name, "arguments": call.arguments}
    return {"type": "function_call", "id": item_id, "status": "completed", **fields}
