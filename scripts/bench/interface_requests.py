"""What `interfaces.py` asks of a running Emma: each feature, through each way in to it."""

import base64
import re
from collections.abc import Callable
from functools import partial
from itertools import count

import httpx
from harness import Emma, Server, remember
from open_webui import OpenWebUI
from prose import Prose

Requests = dict[str, Callable[[], object]]

MODELS_WORDS = "train to the coast"
EVERYTHING = {"sensitivity_max": "sensitive", "limit": 50}
words, serial = Prose().sentence, count(1)


class Browser:
    def __init__(self, link: str) -> None:
        self._http = httpx.Client(follow_redirects=True, trust_env=False, verify=False, timeout=300)
        landing = self._http.post(link).raise_for_status()
        self._root, self._csrf = str(landing.url), re.search(r'name="csrf" value="(\w+)"', landing.text)[1]

    def get(self, page: str, **query: str) -> None:
        self._http.get(self._root + page, params=query).raise_for_status()

    def post(self, action: str, **fields: str) -> None:
        page = self._http.post(self._root + action, data={"csrf": self._csrf, **fields}).raise_for_status()
        assert "notice failed" not in page.text, action

    def say(self, text: str, chat: str, files: dict | None = None) -> None:
        fields, headers = {"csrf": self._csrf, "id": chat, "text": text}, {"Accept": "text/event-stream"}
        assert MODELS_WORDS in self._http.post(f"{self._root}chat/send", data=fields, files=files, headers=headers).text


class Household:
    """An install, and in it Kai, who has `size` times a small amount of everything, and sends as much more."""

    def __init__(self, emma: Emma, daemon: Server, key: str, size: int) -> None:
        self.emma, self.daemon, self.size, self.http = emma, daemon, size, daemon.client(key)
        self.open_webui = OpenWebUI(emma, daemon, "Kai")
        self.browser = Browser(re.search(r"http\S+/login/\w+", self.ask("/login"))[0])
        self.console = Browser(emma.cli("console", "--no-open").strip())
        self._public = Server(daemon.pid, emma.ports["EMMA_PUBLIC_PORT"]).client(key)
        remember(daemon, key, (words(15) for _ in range(100 * size)))
        self.ingest("talk", 200 * size)
        self.http.post("/v1/spaces/family/lists/shopping", json={"items": [words(2) for _ in range(20 * size)]})
        for _ in range(20 * size):
            self.http.post("/v1/entities", json={"type": "person", "name": f"Name{next(serial)}"})
            self.http.post("/v1/spaces/family/notes", json={"text": words(15)})
            self.say(words(40))
            self.say(words(40), "long")
        for number in range(10 * size):
            self.http.post("/api/jobs", json={"name": words(4), "schedule": f"{50 + number}h", "no_agent": True})

    def say(self, content: str | list, session: str = "", *, by_model: bool = True, **fields: object) -> str:
        body = {"messages": [{"role": "user", "content": content}], **fields}
        headers = {"X-Hermes-Session-Id": session} if session else {}
        answer = self.http.post("/v1/chat/completions", json=body, headers=headers).text
        assert fields.get("stream") or (MODELS_WORDS in answer) == by_model, answer[:500]
        return answer

    def ask(self, *texts: str) -> str:
        """Sends commands or plain requests, which Emma has to answer without the model."""
        return [self.say(text, "requests", by_model=False) for text in texts][-1]

    def ingest(self, transcript: str, segments: int) -> None:
        sent = [{"id": f"s{n}", "speaker": "Kai", "text": words(25), "emotion": "calm"} for n in range(segments)]
        self.http.post("/v1/segments", json={"session_id": transcript, "segments": sent})

    def get(self, path: str, **query: object) -> None:
        self.http.get(path, params=query)

    def add_and_delete(self, path: str, delete_at: str = "", **body: object) -> None:
        made = self.http.post(path, json=body).json()
        made = made.get("job") or made.get("data", [made])[0]
        self.http.delete(f"{delete_at or path}/{made['id']}")

    def mcp(self, tool: str, **arguments: str) -> None:
        call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": tool, "arguments": arguments}}
        answer = self.http.post("/mcp", json=call, headers={"Accept": "application/json, text/event-stream"})
        assert not answer.json()["result"].get("isError"), answer.text

    def turns(self) -> Requests:
        """Each goes on with a conversation of its own, which has filled the history's budget."""
        http, previous = self.http, [None]

        def respond(text: str) -> None:
            previous[0] = http.post("/v1/responses", json={"input": text, "previous_response_id": previous[0]}).json()[
                "id"
            ]

        def run(text: str) -> None:
            run_id = http.post("/v1/runs", json={"input": text, "session_id": "runs"}).json()["run_id"]
            assert "run.completed" in http.get(f"/v1/runs/{run_id}/events").text

        http.post("/api/sessions", json={"id": "session"})
        ways = {
            "chat completion": partial(self.say, session="whole"),
            "chat completion, streamed": partial(self.say, session="streamed", stream=True),
            "chat completion, another model": partial(self.say, session="other", model="second"),
            "responses": respond,
            "session chat": lambda text: http.post("/api/sessions/session/chat", json={"message": text}),
            "a run and its events": run,
            "Open WebUI": partial(self.open_webui.say, "chat"),
            "browser chat": partial(self.browser.say, chat="browser"),
        }
        for way in ways.values():
            for _ in range(15 * self.size):
                way(words(200 if self.size == 1 else 40))
        return {name: lambda way=way: way(words(40)) for name, way in ways.items()} | {
            "a long message": lambda: self.say(words(1000 * self.size))
        }

    def memory(self) -> Requests:
        views = ("/v1/memories", "/v1/entities/clustered", "/v1/daily", "/v1/emotions/arc", "/v1/briefing")

        def ingest_and_delete() -> None:
            self.ingest("brief", 20 * self.size)
            self.http.delete("/v1/sessions/brief/segments")

        return {
            "GET /v1/context": lambda: self.get("/v1/context", **EVERYTHING | {"query": words(8), "limit": 10}),
            **{f"GET {path}": partial(self.get, path, **EVERYTHING) for path in views},
            "/memories WORDS": lambda: self.ask(f"/memories {words(3)}"),
            "What do you know about me?": partial(self.ask, "What do you know about me?"),
            "MCP search": lambda: self.mcp("search", query=words(8)),
            "MCP entities": partial(self.mcp, "entities"),
            "page": partial(self.browser.get, "memories"),
            "page, searched": lambda: self.browser.get("memories", q=words(3)),
            "POST and DELETE a memory": lambda: self.add_and_delete("/v1/memories", text=words(15 * self.size)),
            "POST and DELETE segments": ingest_and_delete,
            "Remember that…, and /undo": lambda: self.ask(f"Remember that I like {words(8)}", "/undo"),
            "MCP remember": lambda: self.mcp("remember", text=words(15)),
        }

    def conversations(self) -> Requests:
        return {
            "GET /api/sessions": partial(self.get, "/api/sessions"),
            "GET /api/sessions/search": lambda: self.get("/api/sessions/search", q=words(3)),
            "GET a session's messages": partial(self.get, "/api/sessions/long/messages"),
            "chat page": partial(self.browser.get, "chat", id="long"),
            "page": partial(self.browser.get, "conversations"),
            "page, searched": lambda: self.browser.get("conversations", q=words(3)),
            "page of one": partial(self.browser.get, "conversations", id="long"),
        }

    def spaces(self) -> Requests:
        space, shopping = "/v1/spaces/family", "/v1/spaces/family/lists/shopping"
        return {
            "GET /v1/spaces": partial(self.get, "/v1/spaces"),
            "GET notes": partial(self.get, f"{space}/notes"),
            "GET notes, searched": lambda: self.get(f"{space}/notes", query=words(8)),
            "GET a list": partial(self.get, shopping),
            "/spaces NAME": partial(self.ask, "/spaces family"),
            "What's on the shopping list?": partial(self.ask, "What's on the shopping list?"),
            "MCP search_spaces": lambda: self.mcp("search_spaces", query=words(8)),
            "MCP show_list": partial(self.mcp, "show_list", space="family", list="shopping"),
            "page": partial(self.browser.get, "spaces"),
            "POST and DELETE a note": lambda: self.add_and_delete(f"{space}/notes", text=words(15 * self.size)),
            "POST and DELETE an item": partial(self.add_and_delete, shopping, items=["milk"]),
            "/list add and remove": partial(self.ask, "/list shopping add milk", "/list shopping remove milk"),
            "Add milk…, and take it off": partial(
                self.ask, "Add milk to the shopping list", "Take milk off the shopping list"
            ),
        }

    def reminders(self) -> Requests:
        return {
            "GET /api/jobs": partial(self.get, "/api/jobs"),
            "/reminders": partial(self.ask, "/reminders"),
            "/briefing": partial(self.ask, "/briefing"),
            "page": partial(self.browser.get, "reminders"),
            "POST and DELETE a job": partial(
                self.add_and_delete, "/api/jobs", name="Tea", schedule="3h", no_agent=True
            ),
            "/reminders add, and /undo": partial(self.ask, "/reminders add in 3h Tea", "/undo"),
            "Remind me…, and /undo": partial(self.ask, "Remind me tomorrow at 9 to call the dentist", "/undo"),
        }

    def documents(self) -> Requests:
        def text() -> str:
            return "\n\n".join(words(100) for _ in range(25 * self.size))

        def attach(session: str) -> None:
            file = {"filename": "a.txt", "file_data": base64.b64encode(text().encode()).decode()}
            self.say([{"type": "file", "file": file}, {"type": "text", "text": words(12)}], session)

        attach("papers")
        link = self.http.post("/v1/downloads", json={"filename": "a.txt", "text": text()}).json()["url"]
        space = "/v1/spaces/family"
        return {
            "a question about an earlier file": lambda: self.say(words(12), "papers"),
            "a file in a chat completion": lambda: attach(f"file{next(serial)}"),
            "a file in the browser chat": lambda: self.browser.say(
                words(12), f"file{next(serial)}", {"files": ("a.txt", text())}
            ),
            "POST and DELETE one in a space": lambda: self.add_and_delete(
                f"{space}/documents", f"{space}/notes", name="a.txt", text=text()
            ),
            "POST and DELETE a download": lambda: self.add_and_delete("/v1/downloads", filename="a.txt", text=text()),
            "GET a download": partial(self._public.get, link),
        }

    def account(self) -> Requests:
        return {
            **{f"GET {path}": partial(self.get, path) for path in ("/v1/models", "/v1/profile", "/v1/usage")},
            "/model, and back": partial(self.ask, "/model second", "/model default"),
            **{
                f"page: {page}": partial(self.browser.get, page) for page in ("profile", "access", "proposals", "files")
            },
            "page: export": partial(self.browser.post, "data/export", format="json"),
        }

    def operator(self) -> Requests:
        pages = ("overview", "people", "keys", "knowledge", "models", "spaces", "usage", "audit")
        return {f"console: {page}": partial(self.console.get, page) for page in pages}
