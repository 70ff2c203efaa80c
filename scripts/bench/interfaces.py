"""The daemon's CPU for each interface, on a small input and on one ten times as large, beside a chat completion.

python scripts/bench/interfaces.py [--repeats 100] [--only turns routes commands]
"""

import argparse
import re
import time
from collections.abc import Callable
from itertools import count

import jwt
from harness import Emma, Server, remember, scratch_emma, stub_model
from prose import Prose

SIZES = (1, 10)
ROUNDS = 3
words, serial = Prose().sentence, count()


def cpu_ms(daemon: Server, work: Callable[[], object], repeats: int) -> float:
    for _ in range(3):
        work()
    before = daemon.cpu_seconds()
    for _ in range(repeats):
        work()
    time.sleep(0.3)  # Work that is put off is still the request's cost.
    return (daemon.cpu_seconds() - before) / repeats * 1000


def turn_kinds(emma: Emma, daemon: Server, key: str) -> dict[str, Callable[[str, dict], object]]:
    """Each takes the words to say and a dict in which to keep its place in a conversation."""
    http, web = daemon.client(key), Server(daemon.pid, emma.ports["EMMA_OPENWEBUI_PORT"])
    settings = dict(line.split("=", 1) for line in emma.cli("connect", "openwebui").splitlines())
    user = {"sub": "web-user", "iss": "open-webui", "iat": 0, "exp": time.time() + 3600}
    signed = {"X-OpenWebUI-User-Jwt": jwt.encode(user, settings["FORWARD_USER_INFO_HEADER_JWT_SECRET"])}
    open_webui = web.client(settings["OPENAI_API_KEY"])

    def session(place: dict) -> str:
        return place.get("id") or place.setdefault("id", http.post("/api/sessions").json()["session"]["id"])

    def chat(text: str, place: dict, stream: bool = False) -> None:
        body = {"messages": [{"role": "user", "content": text}], "stream": stream}
        http.post("/v1/chat/completions", json=body, headers={"X-Hermes-Session-Id": session(place)})

    def from_open_webui(text: str, place: dict) -> None:
        body = {"messages": [*place.get("history", []), {"role": "user", "content": text}]}
        chat_id = {"X-OpenWebUI-Chat-Id": session(place)}
        reply = open_webui.post("/v1/chat/completions", json=body, headers=signed | chat_id).json()
        place["history"] = [*body["messages"], reply["choices"][0]["message"]]

    def respond(text: str, place: dict) -> None:
        place["id"] = http.post("/v1/responses", json={"input": text, "previous_response_id": place.get("id")}).json()[
            "id"
        ]

    def run(text: str, place: dict) -> None:
        run_id = http.post("/v1/runs", json={"input": text, "session_id": session(place)}).json()["run_id"]
        assert "run.completed" in http.get(f"/v1/runs/{run_id}/events").text

    return {
        "chat completion": chat,
        "responses": respond,
        "session chat": lambda text, place: http.post(f"/api/sessions/{session(place)}/chat", json={"message": text}),
        "Open WebUI": from_open_webui,
        "chat completion, streamed": lambda text, place: chat(text, place, stream=True),
        "run and its events": run,
    }


def time_turns(emma: Emma, daemon: Server, key: str, repeats: int) -> None:
    """Messages are long enough to fill the history's budget by turn 5, so that every prompt is about the same size."""
    kinds = turn_kinds(emma, daemon, key)
    places = {(name, start): {} for name in kinds for start in (5, 500)}
    for (name, start), place in places.items():
        for _ in range(start):
            kinds[name](words(300 if start == 5 else 40), place)
    spent = dict.fromkeys(places, 0.0)
    for _ in range(ROUNDS):
        for name, start in places:
            turn, place = kinds[name], places[name, start]
            spent[name, start] += cpu_ms(daemon, lambda t=turn, p=place: t(words(40), p), repeats) / ROUNDS
    print(f"\n{'CPU ms a turn':28}{'from turn 5':>12}{'from 500':>10}   against the chat completion above it")
    for name in kinds:
        base = "chat completion, streamed" if name.startswith("run") or "streamed" in name else "chat completion"
        ratios = "  ".join(f"{spent[name, start] / spent[base, start]:.2f}" for start in (5, 500))
        print(f"{name:28}{spent[name, 5]:12.2f}{spent[name, 500]:10.2f}   {ratios}")


def routes(emma: Emma, daemon: Server, key: str, size: int) -> dict[str, Callable[[], object]]:
    http, public = daemon.client(key), Server(daemon.pid, emma.ports["EMMA_PUBLIC_PORT"]).client(key)
    public.event_hooks, public.follow_redirects = {}, True

    def ingest() -> None:
        segments = [{"id": f"s{n}", "speaker": "Kai", "text": words(25), "emotion": "calm"} for n in range(20 * size)]
        http.post("/v1/segments", json={"session_id": f"talk{next(serial)}", "segments": segments})

    def say(text: str, **headers: str) -> str:
        return http.post(
            "/v1/chat/completions", json={"messages": [{"role": "user", "content": text}]}, headers=headers
        ).text

    remember(daemon, key, (words(15) for _ in range(100 * size)))
    for _ in range(20 * size):
        http.post("/v1/entities", json={"type": "person", "name": f"Name{next(serial)}"})
        say(words(40))
        say(words(40), **{"X-Hermes-Session-Id": "long"})
    file = {"filename": "a.txt", "text": words(10_000 * size)}
    link = http.post("/v1/downloads", json=file).json()["url"]
    page = public.post(re.search(r"/login/\w+", say("/login"))[0]).url
    mcp = {
        "jsonrpc": "2.0",
        "id": 1,
        "method": "tools/call",
        "params": {"name": "search", "arguments": {"query": words(8)}},
    }
    everything = {"sensitivity_max": "sensitive", "limit": 50}
    return {
        "a chat with a long message": lambda: say(words(1000 * size)),
        "POST /v1/memories": lambda: http.post("/v1/memories", json={"text": words(15 * size)}),
        "POST /v1/segments": ingest,
        "GET /v1/context": lambda: http.get("/v1/context", params=everything | {"query": words(8), "limit": 10}),
        **{
            f"GET {path}": lambda path=path: http.get(path, params=everything)
            for path in ("/v1/memories", "/v1/entities/clustered", "/v1/daily", "/v1/emotions/arc", "/api/sessions")
        },
        "GET /api/sessions/search": lambda: http.get("/api/sessions/search", params={"q": "nowhere"}),
        "GET a session's messages": lambda: http.get("/api/sessions/long/messages"),
        "/memories": lambda: say("/memories"),
        "MCP search": lambda: http.post("/mcp", json=mcp, headers={"Accept": "application/json, text/event-stream"}),
        "POST and DELETE a download": lambda: http.delete(
            f"/v1/downloads/{http.post('/v1/downloads', json=file).json()['id']}"
        ),
        "GET a download": lambda: public.get(link).raise_for_status(),
        "own page: memory": lambda: public.get(f"{page}memories").raise_for_status(),
        "own page: conversations": lambda: public.get(f"{page}conversations").raise_for_status(),
    }


def time_routes(emma: Emma, daemon: Server, repeats: int) -> None:
    """The larger person has ten times the data, and sends ten times as much."""
    keys = emma.add_people(f"size{size}" for size in SIZES).values()
    small, large = (routes(emma, daemon, key, size) for key, size in zip(keys, SIZES, strict=True))
    print(f"\n{'CPU ms a request':28}{'small':>12}{'ten times':>10}")
    for name in small:
        print(f"{name:28}{cpu_ms(daemon, small[name], repeats):12.2f}{cpu_ms(daemon, large[name], repeats // 2):10.2f}")


def time_commands(emma: Emma) -> None:
    seconds: dict[str, list[float]] = {}
    for size in SIZES:
        table, text = emma.home.with_name("people.csv"), emma.home.with_name(f"text{size}.txt")
        table.write_text(
            "\n".join(["name,telegram", *(f"p{next(serial)},{next(serial) + 1}" for _ in range(20 * size))])
        )
        text.write_text("\n\n".join(words(100) for _ in range(150 * size)))
        for command in (
            ["--help"],
            ["people", "import", table],
            ["people", "list"],
            ["people", "export", "Kai"],
            ["keys", "add", "Kai"],
            ["audit", "--verify"],
            ["scan", text],
            ["knowledge", "add", text],
            ["backup", emma.home.with_name(f"backup{size}.zip")],
            ["doctor"],
        ):
            start = time.perf_counter()
            emma.cli(*command)
            name = " ".join(word for word in command if isinstance(word, str))
            seconds.setdefault(name, []).append(time.perf_counter() - start)
    print(f"\n{'Seconds a command':28}{'small':>12}{'ten times':>10}")
    for name, (small, large) in seconds.items():
        print(f"{name:28}{small:12.2f}{large:10.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--repeats", type=int, default=100)
    parser.add_argument("--only", nargs="+", default=["turns", "routes", "commands"])
    options = parser.parse_args()
    with scratch_emma() as emma, stub_model() as stub:
        (key,) = emma.add_people(["Kai"]).values()
        emma.cli("people", "bind", "Kai", "openwebui", "web-user")
        # Extraction would be counted against whichever request it happened to run beside.
        with emma.serve(stub, EMMA_EXTRACT="false") as daemon:
            remember(daemon, key, (words(15) for _ in range(200)))
            if "turns" in options.only:
                time_turns(emma, daemon, key, options.repeats)
            if "routes" in options.only:
                time_routes(emma, daemon, options.repeats)
        if "commands" in options.only:
            with emma.serve():
                time_commands(emma)


if __name__ == "__main__":
    main()
