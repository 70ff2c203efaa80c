"""Someone who talks to a scratch Emma over HTTP, from any of their surfaces."""

import json
import time
import uuid
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import httpx
import jwt

if TYPE_CHECKING:
    from emma.app.selftest.world import World

FORWARDED = ("telegram", "line", "email", "voice")
SURFACES = ("api", "openwebui", *FORWARDED)


@dataclass
class Person:
    world: "World"
    name: str
    subjects: dict[str, str]  # Their account on each channel
    id: str = ""
    key: str = ""

    def chat_id(self, name: str) -> str:
        """Returns Open WebUI's id for a chat of theirs. Another account uses the same one only in a shared chat."""
        return str(uuid.uuid5(uuid.NAMESPACE_OID, f"{self.subjects['openwebui']}/{name}"))

    def headers(self, via: str = "api", *, chat: str | None = None, group: bool = False) -> dict[str, str]:
        if via == "openwebui":
            settings, now = self.world.services.settings, int(time.time())
            user = {"sub": self.subjects[via], "name": self.name, "iss": "open-webui", "iat": now, "exp": now + 300}
            return {
                "Authorization": f"Bearer {settings.openwebui_key.get_secret_value()}",
                "X-OpenWebUI-User-Jwt": jwt.encode(user, settings.openwebui_jwt_secret.get_secret_value()),
                "X-OpenWebUI-Chat-Id": f"channel:{chat}" if group else chat or "",
            }
        headers = {"Authorization": f"Bearer {self.key if via == 'api' else self.world.gateway_key}"}
        if via != "api":
            audience = "group" if group else "direct"
            headers |= {"X-Emma-Channel": via, "X-Emma-Subject": self.subjects[via], "X-Emma-Audience": audience}
        return headers | ({"X-Emma-Chat": chat} if chat else {})

    def request(
        self,
        method: str,
        path: str,
        body: Any = None,
        *,
        via: str = "api",
        chat: str | None = None,
        group: bool = False,
        headers: dict[str, str] | None = None,
        **params: Any,
    ) -> httpx.Response:
        url = self.world.url("openwebui" if via == "openwebui" else "api") + path
        headers = self.headers(via, chat=chat, group=group) | (headers or {})
        if via == "openwebui" and "X-Emma-Chat" in headers:
            headers["X-OpenWebUI-Chat-Id"] = self.chat_id(headers.pop("X-Emma-Chat"))
        response = self.world.http.request(method, url, json=body, headers=headers, params=params or None)
        self.world.await_summaries()
        return response

    def complete(self, said: str | list[Any], fields: dict[str, Any] | None = None, **where: Any) -> httpx.Response:
        """Asks for a chat completion of some words or a list of messages. `where` is as for `request`."""
        messages = [{"role": "user", "content": said}] if isinstance(said, str) else said
        return self.request("POST", "/v1/chat/completions", {"messages": messages, **(fields or {})}, **where)

    def say(self, said: str | list[Any], *, stream: bool = False, **where: Any) -> str:
        """Returns the reply's text. Raises if there is none."""
        response = self.complete(said, {"stream": stream}, **where)
        if not response.is_success:
            raise AssertionError(f"{response.status_code} {response.text}")
        if stream:
            return "".join(chunk["choices"][0]["delta"].get("content", "") for chunk in events_of(response))
        return str(response.json()["choices"][0]["message"]["content"])


def events_of(response: httpx.Response) -> list[Any]:
    return [json.loads(line[6:]) for line in response.text.split("\n") if line.startswith("data: {")]
