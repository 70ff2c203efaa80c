"""People who reach the daemon over HTTP: every way to take a turn, and every way to keep something."""

import base64
import io
import json
import re
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import aiohttp
import jwt
from behaviours import SEARCH
from PIL import Image
from rig import OPENWEBUI_KEY, OPENWEBUI_SECRET, Rig

from emma.base.ids import digest, new_id
from emma.models.transcription.audio import BYTES_A_SECOND, Sound
from tests.features.knowledge.files import paragraph, word

CHAT = "/v1/chat/completions"
SEGMENTS = 5
TURNS = (
    *("chat", "chat stream", "openwebui", "openwebui stream", "responses", "responses stream"),
    *("sessions", "sessions stream", "runs", "simple"),
    *("browser", "document", "picture", "voice", "second-model", "web-search"),
)
THINGS = ("memory", "segments", "download", "public download", "job")
IN_DOCUMENT = "The boiler is serviced in May"
DOCUMENT = word(paragraph(f"{IN_DOCUMENT}.") * 20)
RECORDING = Sound(bytes(BYTES_A_SECOND)).as_wav()


def picture() -> str:
    """Returns the `data:` URL of a picture that a worker has to convert."""
    Image.new("RGB", (64, 64), "teal").save(file := io.BytesIO(), "BMP")
    return f"data:image/bmp;base64,{base64.b64encode(file.getvalue()).decode()}"


@dataclass(frozen=True)
class Answer:
    status: int
    text: str

    @property
    def objects(self) -> list[Any]:
        """The body, or each event of a stream."""
        if self.text.startswith("{"):
            return [json.loads(self.text)]
        return [json.loads(line[6:]) for line in self.text.split("\n") if line.startswith("data: {")]

    @property
    def error(self) -> str | None:
        """The message of an error that is in its protocol's shape."""
        if "event: error" in self.text:
            return json.loads(self.text.partition("event: error\ndata: ")[2].partition("\n")[0])["message"]
        for found in self.objects:
            error = found.get("error") or found.get("failed") or found.get("response", {}).get("error")
            if error and found.get("event") != "tool.completed":
                return error if isinstance(error, str) else error["message"]
        return None

    @property
    def ok(self) -> bool:
        return self.status < 300 and self.error is None

    @property
    def is_clear_error(self) -> bool:
        return self.status != 500 and bool(self.error) and "fault in Emma" not in self.text


@dataclass(repr=False)
class Person:
    rig: Rig
    number: int
    id: str
    key: str
    browser: tuple[str, dict[str, str], str] | None = None  # Its pages' address, its headers and its forms' token

    @classmethod
    async def join(cls, rig: Rig, count: int, first: int = 0) -> list[Self]:
        names = [f"person{number}" for number in range(first, first + count)]
        ids, keys = await rig.admin("people.add", names=names), await rig.admin("keys.add", names=names)
        people = [cls(rig, first + index, *pair) for index, pair in enumerate(zip(ids, keys, strict=True))]
        second = {"url": f"{rig.outside}/v1", "clearance": "sensitive", "context": 1_000_000, "replace": True}
        second["timeout"] = float(rig.settings.get("EMMA_MODEL_TIMEOUT", 180))
        await rig.admin("models.add", name="second", **second)
        for person in people:
            await rig.admin("people.bind", name=person.id, channel="openwebui", subject=person.openwebui_id)
            await person.call("POST", "/api/sessions", {"id": "main"})
        return people

    @property
    def name(self) -> str:
        return f"person{self.number}"

    @property
    def folder(self) -> Path:
        return self.rig.home / "profiles" / self.id

    @property
    def openwebui_id(self) -> str:
        return f"00000000-0000-4000-8000-{self.number:012x}"

    async def call(self, method: str, path: str, body: Any = None, port: str = "api", **headers: str) -> Answer:
        headers.setdefault("Authorization", f"Bearer {self.key}")
        url = self.rig.url(port) + path if path.startswith("/") else path
        async with self.rig.http.request(method, url, json=body, headers=headers) as response:
            return Answer(response.status, await response.text())

    async def turn(self, surface: str, text: str) -> Answer:
        """Every person's chats, conversations and sessions have the same names."""
        kind, _, streamed = surface.partition(" ")
        stream = bool(streamed)
        chat = {"messages": [{"role": "user", "content": text}], "stream": stream}
        match kind:
            case "chat":
                return await self.call("POST", CHAT, chat)
            case "second-model":
                return await self.call("POST", CHAT, chat | {"model": "second"})
            case "web-search":
                return await self.turn("chat", f"{text}\n{SEARCH}")
            case "document":
                file = {"filename": "boiler.docx", "file_data": base64.b64encode(DOCUMENT).decode()}
                parts = [{"type": "file", "file": file}, {"type": "text", "text": text}]
                return await self.call("POST", CHAT, {"messages": [{"role": "user", "content": parts}]})
            case "picture":
                parts = [{"type": "image_url", "image_url": {"url": picture()}}, {"type": "text", "text": text}]
                return await self.call("POST", CHAT, {"messages": [{"role": "user", "content": parts}]})
            case "voice":
                heard = await self.transcribed()
                return await self.turn("chat", f"{heard.objects[0]['text']} {text}") if heard.ok else heard
            case "browser":
                return await self.form("chat/send", id="page", text=text)
            case "openwebui":
                return await self.call("POST", CHAT, chat, "openwebui", **self._as_openwebui())
            case "responses":
                named = {"conversation": "plans"} if stream else {}
                return await self.call("POST", "/v1/responses", {"input": text, "stream": stream, **named})
            case "sessions":
                return await self.call("POST", "/api/sessions/main/chat" + "/stream" * stream, {"message": text})
            case "runs":
                started = await self.call("POST", "/v1/runs", {"input": text})
                if not started.ok:
                    return started
                return await self.call("GET", f"/v1/runs/{started.objects[0]['run_id']}/events")
        return await self.call("POST", "/chat", {"prompt": text})

    async def keep(self, thing: str, text: str) -> tuple[Answer, str, str]:
        """The answer, the address where the thing can be read, and the one where it can be deleted."""
        segments = [{"id": f"s{number}", "speaker": "me", "text": text} for number in range(SEGMENTS)]
        file = {"filename": "note.txt", "text": f"{text}\n" * 2000, "sensitivity": "open"}
        session = text.encode().hex()[:100]
        path, body = {
            "memory": ("/v1/memories", {"text": text}),
            "segments": ("/v1/segments", {"session_id": session, "segments": segments}),
            "download": ("/v1/downloads", file),
            "public download": ("/v1/downloads", file | {"mode": "public"}),
            "job": ("/api/jobs", {"name": text, "schedule": "every 9h", "no_agent": True}),
            "response": ("/v1/responses", {"input": text}),
            "run": ("/v1/runs", {"input": text}),
        }[thing]
        answer = await self.call("POST", path, body)
        if not answer.ok:
            return answer, "", ""
        made = answer.objects[0].get("job", answer.objects[0])
        own = (
            f"/v1/sessions/{session}/segments" if thing == "segments" else f"{path}/{made.get('id') or made['run_id']}"
        )
        return answer, made.get("url") or f"{own}?sensitivity_max=sensitive", own

    async def import_chat(self, text: str) -> None:
        said = [
            {"id": "1", "parent": None, "role": "user", "text": text, "at": time.time()},
            {"id": "2", "parent": "1", "role": "assistant", "text": f"So, {text}", "at": time.time()},
        ]
        chat = {"id": digest(text), "title": "", "account": None, "messages": said, "exposed": False, "left_out": 0}
        await self.rig.admin("imports.chats", source="chatgpt", name=self.name, batch=[chat], dry_run=False)

    async def transcribed(self, recording: bytes = RECORDING) -> Answer:
        form = aiohttp.FormData()
        form.add_field("file", recording, filename="note.amr")  # No server takes that, so a worker decodes it.
        url, headers = f"{self.rig.url()}/v1/audio/transcriptions", {"Authorization": f"Bearer {self.key}"}
        async with self.rig.http.post(url, data=form, headers=headers) as response:
            return Answer(response.status, await response.text())

    async def form(self, action: str, **fields: str) -> Answer:
        """Sends a form of the person's own page, as its script would. Signs in first, if need be."""
        for _ in range(2):
            if not self.browser and (refusal := await self.sign_in("/login", key=self.key)):
                return refusal
            root, headers, csrf = self.browser
            form = {"csrf": csrf, "once": new_id(), **fields}
            async with self.rig.http.post(root + action, data=form, headers=headers) as response:
                answer = Answer(response.status, await response.text())
            if answer.status != 401:
                break
            self.browser = None
        return answer

    async def sign_in(self, path: str, **proof: str) -> Answer | None:
        """Returns the refusal, if there is one."""
        public = self.rig.url("public")
        headers = {"Accept": "text/event-stream", "Origin": public}
        async with self.rig.http.post(
            public + path, data={**proof, "once": new_id()}, headers=headers, allow_redirects=False
        ) as response:
            if response.status != 303:
                return Answer(response.status, await response.text())
            root = public + response.headers["Location"]
            cookie = {"Cookie": "; ".join(f"{each.key}={each.value}" for each in response.cookies.values())}
        async with self.rig.http.get(f"{root}data", headers=cookie) as response:
            if not (csrf := re.search(r'name="csrf" value="(\w+)"', page := await response.text())) or not response.ok:
                return Answer(response.status, json.dumps({"failed": page}))
        self.browser = root, headers | cookie, csrf[1]
        return None

    def _as_openwebui(self) -> dict[str, str]:
        now = int(time.time())
        user = {"sub": self.openwebui_id, "name": self.name, "iss": "open-webui", "iat": now, "exp": now + 300}
        return {
            "Authorization": f"Bearer {OPENWEBUI_KEY}",
            "X-OpenWebUI-User-Jwt": jwt.encode(user, OPENWEBUI_SECRET),
            "X-OpenWebUI-Chat-Id": f"chat-of-{self.openwebui_id}",  # One that others write in would be shared
        }
