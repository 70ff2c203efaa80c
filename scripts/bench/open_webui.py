"""Speaks to Emma as Open WebUI does: with its key, a signed user, and the whole chat in every request."""

import time

import jwt
import msgspec
from harness import Emma, Server

USER = "web-user"


class OpenWebUI:
    def __init__(self, emma: Emma, daemon: Server, person: str) -> None:
        emma.cli("people", "bind", person, "openwebui", f"{USER}-{person}")
        settings = dict(line.split("=", 1) for line in emma.cli("connect", "openwebui").splitlines())
        user = {"sub": f"{USER}-{person}", "iss": "open-webui", "iat": 0, "exp": time.time() + 3600}
        self._http = Server(daemon.pid, emma.ports["EMMA_OPENWEBUI_PORT"]).client(settings["OPENAI_API_KEY"])
        self._http.headers["X-OpenWebUI-User-Jwt"] = jwt.encode(user, settings["FORWARD_USER_INFO_HEADER_JWT_SECRET"])
        self._http.headers["Content-Type"] = "application/json"
        self.chats: dict[str, list[dict]] = {}

    def say(self, chat: str, text: str) -> None:
        messages = self.chats.setdefault(chat, [])
        messages.append({"role": "user", "content": text})
        body, headers = msgspec.json.encode({"messages": messages}), {"X-OpenWebUI-Chat-Id": chat}
        reply = self._http.post("/v1/chat/completions", content=body, headers=headers).json()
        messages.append(reply["choices"][0]["message"])
