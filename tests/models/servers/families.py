"""A stand-in for each family of model servers. Each refuses what the real one refuses, in the real one's words."""

import asyncio
import json
import re
import threading
from collections import deque
from dataclasses import dataclass
from itertools import pairwise

from aiohttp import web


@dataclass
class Says:
    text: str = ""
    calls: tuple = ()  # Names, with their arguments
    thinking: str = ""


class Refusal(Exception):
    def __init__(self, message, status=400, **fields):
        self.status, self.body = status, {"error": {"message": message, **fields}}


def text_of(message):
    content = message["content"] or ""
    return content if isinstance(content, str) else " ".join(part.get("text", "") for part in content)


def tokens_in(text, wide):
    """`wide` is the tokens for a character outside ASCII."""
    return int(len(re.findall(r"[A-Za-z]{1,6}|[!-~]", text)) + wide * sum(not each.isascii() for each in text))


def schemas_in(value):
    if isinstance(value, dict):
        yield value
    for inner in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from schemas_in(inner)


class Server:
    """Speaks Chat Completions by the book, and tells nothing about itself."""

    name, context, wide = "model", 128_000, 1.0
    thinking_field = "reasoning_content"

    def __init__(self, **settings):
        self.requests, self.answered, self.refused = [], [], []
        self.behave = lambda body: "Fine."
        self._script, self._made = deque(), 0
        vars(self).update(settings)

    def __enter__(self):
        app = web.Application(client_max_size=64_000_000)
        app.add_routes([web.post("/v1/chat/completions", self._complete), web.route("*", "/{path:.*}", self._tell)])
        self._loop, self._runner = asyncio.new_event_loop(), web.AppRunner(app, shutdown_timeout=0.01)
        self._loop.run_until_complete(self._runner.setup())
        self._loop.run_until_complete(web.TCPSite(self._runner, "127.0.0.1", 0, ssl_context=self.tls).start())
        self.port = self._runner.addresses[0][1]
        self._thread = threading.Thread(target=self._loop.run_forever)
        self._thread.start()
        return self

    def __exit__(self, *_):
        asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    tls = None

    def will(self, *replies):
        self._script.extend(replies)

    def pages(self):
        return {"v1/models": {"data": [{"id": self.name}]}}

    def size(self, body):
        said = [text_of(message) + json.dumps(message.get("tool_calls", "")) for message in body["messages"]]
        return tokens_in("".join(said) + json.dumps(body.get("tools", "")), self.wide) + 4 * len(said)

    def check(self, body):
        waiting = set()
        for message in body["messages"]:
            if message["role"] == "tool" and message["tool_call_id"] not in waiting:
                raise Refusal("Messages with role 'tool' must be a response to a preceding message with 'tool_calls'.")
            if message["role"] != "tool" and waiting:
                raise Refusal("An assistant message with 'tool_calls' must be followed by tool messages.")
            waiting = {call["id"] for call in message.get("tool_calls", ())} or waiting - {message.get("tool_call_id")}
        if self.size(body) > self.context:
            raise self.overflow(self.size(body))

    def overflow(self, size):
        return Refusal("Please reduce the length of the messages or completion.")

    def call(self, index, name, arguments):
        self._made += 1
        function = {"name": name, "arguments": json.dumps(arguments)}
        return {"index": index, "id": f"call_{self._made}_of_this_server", "type": "function", "function": function}

    def deltas(self, said, calls):
        yield from ({self.thinking_field: letter} for letter in said.thinking)
        yield from ({"content": letter} for letter in said.text)
        for call in calls:
            yield {"tool_calls": [call | {"function": call["function"] | {"arguments": ""}}]}
            for letter in call["function"]["arguments"]:
                yield {"tool_calls": [{"index": call["index"], "function": {"arguments": letter}}]}

    def message(self, said, calls):
        return {"content": said.text or None, "tool_calls": calls or None, self.thinking_field: said.thinking or None}

    def limited(self, said, body):
        """Thinking uses up the limit first."""
        limit = body.get("max_tokens") or body.get("max_completion_tokens") or self.context
        return (Says(thinking=said.thinking[:limit]), True) if tokens_in(said.thinking, 1) >= limit else (said, False)

    async def _tell(self, request):
        page = self.pages().get(request.match_info["path"])
        return web.json_response(page() if callable(page) else page) if page else web.Response(status=404)

    async def _complete(self, request):
        self.requests.append(body := await request.json())
        try:
            self.check(body)
            said = self._script.popleft() if self._script else self.behave(body)
            if isinstance(said, Refusal):
                raise said
        except Refusal as refusal:
            self.refused.append(refusal)
            return web.json_response(refusal.body, status=refusal.status)
        self.answered.append(body)
        said, is_cut = self.limited(Says(said) if isinstance(said, str) else said, body)
        calls = [self.call(index, *call) for index, call in enumerate(said.calls)]
        end = {"finish_reason": "length" if is_cut else "tool_calls" if calls else "stop"}
        usage = {"prompt_tokens": self.size(body), "completion_tokens": 5}
        if not body["stream"]:
            return web.json_response({"choices": [{"message": self.message(said, calls), **end}], "usage": usage})
        chunks = [{"choices": [{"delta": delta}]} for delta in self.deltas(said, calls)]
        chunks += [{"choices": [{"delta": {}, **end}]}, {"choices": [], "usage": usage}]
        events = "".join(f"data: {json.dumps(chunk)}\n\n" for chunk in chunks)
        return web.Response(text=events + "data: [DONE]\n\n", content_type="text/event-stream")


class Ollama(Server):
    name, context, wide = "small", 4096, 2.5
    thinking_field = "reasoning"
    capabilities, template, remote_host = ("completion", "tools"), "{{ .Prompt }}", None
    is_loaded, was_cut = False, False

    def pages(self):
        facts = {"general.architecture": "llama", "llama.context_length": 131_072}
        shown = {"details": {}, "model_info": facts, "capabilities": self.capabilities, "template": self.template}
        running = {"name": f"{self.name}:latest", "context_length": self.context}
        return {
            "v1/models": {"data": [{"id": f"{self.name}:latest", "owned_by": "library"}]},
            "api/show": shown | ({"remote_host": self.remote_host} if self.remote_host else {}),
            "api/generate": lambda: vars(self).update(is_loaded=True) or {"done_reason": "load"},
            "api/ps": {"models": [running] * self.is_loaded},
        }

    def check(self, body):
        self.was_cut |= self.size(body) > self.context
        if "tools" in body and "tools" not in self.capabilities:
            raise Refusal(f"library/{self.name}:latest does not support tools")
        if body.get("reasoning_effort", "none") != "none" and "thinking" not in self.capabilities:
            raise Refusal(f'"{self.name}" does not support thinking')

    def limited(self, said, body):
        is_off = body.get("reasoning_effort") == "none"
        return super().limited(Says(said.text, said.calls) if is_off else said, body)

    def deltas(self, said, calls):
        yield from super().deltas(said, ())
        yield from ({"tool_calls": [call | {"index": 0}]} for call in calls)


class LlamaServer(Server):
    context, wide = 4096, 2.5

    def pages(self):
        properties = {"default_generation_settings": {"n_ctx": self.context}, "modalities": {"vision": False}}
        return {"v1/models": {"data": [{"id": "model.gguf", "owned_by": "llamacpp"}]}, "props": properties}

    def overflow(self, size):
        message = f"request ({size} tokens) exceeds the available context size ({self.context} tokens)"
        return Refusal(message, type="exceed_context_size_error", n_prompt_tokens=size, n_ctx=self.context)


class OpenAI(Server):
    """A reasoning model."""

    def check(self, body):
        if "max_tokens" in body:
            raise Refusal(
                "Unsupported parameter: 'max_tokens' is not supported with this model. "
                "Use 'max_completion_tokens' instead.",
                param="max_tokens",
            )
        if body.get("temperature", 1) != 1:
            raise Refusal(
                f"Unsupported value: 'temperature' does not support {body['temperature']} with this model. "
                "Only the default (1) value is supported."
            )
        for schema in schemas_in([tool["function"].get("parameters") for tool in body.get("tools", ())]):
            for kind, needed in (("object", "properties"), ("array", "items")):
                if schema.get("type") == kind and needed not in schema:
                    raise Refusal(f"Invalid schema for function 'f': In context=(), {kind} schema missing {needed}.")
        super().check(body)

    def overflow(self, size):
        return Refusal(
            f"This model's maximum context length is {self.context} tokens. However, your messages resulted in "
            f"{size} tokens. Please reduce the length of the messages.",
            code="context_length_exceeded",
        )

    def limited(self, said, body):
        said, is_cut = super().limited(said, body)
        return Says(said.text, said.calls), is_cut  # It never shows its thinking.


class Anthropic(Server):
    def check(self, body):
        if "temperature" in body:
            raise Refusal("`temperature` is deprecated for this model.")
        ids = [call["id"] for message in body["messages"] for call in message.get("tool_calls", ())]
        if len(ids) > len(set(ids)):
            raise Refusal("messages.3.content.0: `tool_use` ids must be unique")
        super().check(body)

    def overflow(self, size):
        return Refusal(f"prompt is too long: {size} tokens > {self.context} maximum")


class Gemini(Server):
    def check(self, body):
        for schema in schemas_in([tool["function"].get("parameters") for tool in body.get("tools", ())]):
            if unknown := schema.keys() & {"$ref", "const", "exclusiveMinimum"}:
                raise Refusal(f"Unknown name \"{unknown.pop()}\" at 'tools[0].function_declarations[0].parameters'")
        for message in reversed(body["messages"]):
            if message["role"] == "user":
                break
            for call in message.get("tool_calls", ())[:1]:
                signature = call.get("extra_content", {}).get("google", {}).get("thought_signature")
                if signature not in (f"signed {call['id']}", "skip_thought_signature_validator"):
                    raise Refusal("Function call is missing a thought_signature in functionCall parts.")
        super().check(body)

    def call(self, index, name, arguments):
        call = {key: value for key, value in super().call(index, name, arguments).items() if key != "index"}
        return call if index else call | {"extra_content": {"google": {"thought_signature": f"signed {call['id']}"}}}

    def deltas(self, said, calls):
        yield from super().deltas(said, ())
        yield from ({"tool_calls": [call]} for call in calls)


class DeepSeek(Server):
    def check(self, body):
        if any(message.get("tool_calls") and not message.get("reasoning_content") for message in body["messages"]):
            raise Refusal("The `reasoning_content` in the thinking mode must be passed back to the API.")
        super().check(body)


class Mistral(Server):
    def pages(self):
        able = {"function_calling": True, "vision": False}
        return {"v1/models": {"data": [{"id": self.name, "max_context_length": self.context, "capabilities": able}]}}

    def check(self, body):
        if extra := body.keys() & {"stream_options", "seed", "max_completion_tokens"}:
            fault = {"type": "extra_forbidden", "loc": ["body", extra.pop()], "msg": "Extra inputs are not permitted"}
            raise Refusal({"detail": [fault]}, 422)
        for earlier, message in pairwise(body["messages"]):
            if (earlier["role"], message["role"]) == ("tool", "user"):
                raise Refusal("Unexpected role 'user' after role 'tool'")
            if message["role"] == "assistant" and not (message["content"] or message.get("tool_calls")):
                raise Refusal("Assistant message must have either content or tool_calls, but not none.")
            for call in message.get("tool_calls", ()):
                if not re.fullmatch("[a-zA-Z0-9]{9}", call["id"]):
                    raise Refusal(f"Tool call id was {call['id']} but must be a-z, A-Z, 0-9, with a length of 9.")
        super().check(body)

    def call(self, index, name, arguments):
        return super().call(index, name, arguments) | {"id": f"c{self._made:08}"}

    def message(self, said, calls):
        thinking = {"type": "thinking", "thinking": [{"type": "text", "text": said.thinking}]}
        return {"content": [thinking, {"type": "text", "text": said.text}], "tool_calls": calls}

    def deltas(self, said, calls):
        yield self.message(said, calls)


class OpenRouter(Server):
    thinking_field = "reasoning"
    has_tools = True

    def check(self, body):
        if "tools" in body and not self.has_tools:
            raise Refusal("No endpoints found that support tool use.", 404)
        super().check(body)

    def deltas(self, said, calls):
        yield from ({"reasoning_details": [{"type": "reasoning.text", "index": 0, "text": c}]} for c in said.thinking)
        yield {"reasoning_details": [{"type": "reasoning.text", "index": 0, "signature": "sealed"}]}
        yield from super().deltas(said, calls)
