"""One person's p99 while another sends costly input, and what forgetting and erasing cost as a history grows.

Quiet and loaded stretches take turns, so that whatever else the machine does falls on both.
"""

import argparse
import http.client
import json
import multiprocessing
import queue
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from itertools import count
from statistics import median, quantiles

from aiohttp import web
from harness import CHECKOUT, Emma, Server, free_ports, scratch_emma, serving
from prose import Prose

sys.path.append(str(CHECKOUT))

from tests.channels.fakes.telegram import FakeTelegram
from tests.features.knowledge.files import cell, table, word

CHAT = "/v1/chat/completions"
GOAL = 2
SUBJECT = "7000001"
PAUSE = 0.005  # Between two of the quiet person's turns
STRETCH = 1.0  # Seconds. A short input is repeated for this long.
LEAST_LOADED, LEAST_QUIET = 3.0, 1.5  # Seconds of samples, in all and around each stretch
STANDING_NOTE = "The spare key hangs behind the green watering can."
FORKING = multiprocessing.get_context("fork")

Load = Callable[[], object]


def serve_model(port: int) -> None:
    """Runs a model that passes every document, and repeats what follows "Say:" so many times."""

    async def chat(request: web.Request) -> web.Response:
        messages = (await request.json())["messages"]
        system, last, text = messages[0]["content"], messages[-1]["content"], "No rain today."
        if "exactly one of these words" in system:
            text = "CLEAN" if "VIOLATION" in system else "INTERNAL"
        elif "Say:" in last and "running summary" not in system:
            unit, times = json.JSONDecoder().raw_decode(last.partition("Say:")[2])[0]
            text = unit * times + " end"
        return web.json_response({"choices": [{"message": {"content": text}, "finish_reason": "stop"}]})

    async def health(request: web.Request) -> web.Response:
        return web.Response()

    app = web.Application(client_max_size=64 << 20)
    app.add_routes([web.post(CHAT, chat), web.get("/health", health)])
    web.run_app(app, host="127.0.0.1", port=port, access_log=None, print=None)


def say(unit: str, times: int = 1) -> str:
    return f"Say:{json.dumps([unit, times])}"


def user(text: str) -> dict:
    return {"role": "user", "content": text}


probing = FORKING.Event()


def probe(port: int, key: str) -> list[tuple[float, float]]:
    """Takes turns while `probing` is set, and returns when each began and its milliseconds."""
    connection, taken = http.client.HTTPConnection("127.0.0.1", port), []
    body = json.dumps({"messages": [user("Is it going to rain?")]}).encode()
    while probing.is_set():
        start = time.monotonic()
        connection.request("POST", CHAT, body, {"Authorization": f"Bearer {key}", "Content-Type": "application/json"})
        if b"No rain" not in (answer := connection.getresponse().read()):
            raise RuntimeError(answer)
        taken.append((start, (time.monotonic() - start) * 1000))
        time.sleep(PAUSE)
    return taken


class Loads:
    """Each public method prepares an input, and returns a function that sends it and waits for the outcome."""

    def __init__(self, emma: Emma, daemon: Server, key: str, telegram: FakeTelegram) -> None:
        self._emma, self._http, self._telegram = emma, daemon.client(key), telegram
        self._http.post("/v1/memories", json={"text": STANDING_NOTE})  # So that each reply is compared with a source
        self._shown: queue.Queue[str] = queue.Queue()
        telegram.on_shown = lambda message: self._shown.put(message["text"])

    def gap(self) -> Load:
        return self._said_and_in_history("a <" + " " * 20_000 + "b")

    def passwords(self) -> Load:
        return self._said_and_in_history("password: " * 99_000)

    def password_reply(self) -> Load:
        return lambda: self._http.post(CHAT, json={"messages": [user(say("password: ", 99_000))]})

    def nested_list(self) -> Load:
        return lambda: self._on_telegram(say("- ", 10_000), "end")

    def empty_paragraphs(self) -> Load:
        return self._word_file("<w:p/>" * 8_000_000, "2,000,000 elements")

    def merged_table(self) -> Load:
        rows = [cell("Quay", merge="restart") + cell("Tea"), *[cell(merge="continue") + cell("Cake")] * 500]
        return self._word_file(table(*rows), "No rain")

    def large_csv(self) -> Load:
        (path := self._emma.home.with_name("large.csv")).write_text("item,price\n" + "tea,4\n" * 8_000_000)

        def add() -> None:
            try:
                self._emma.cli("knowledge", "add", path)
            except SystemExit as refusal:
                if "Split it" in str(refusal):
                    return
                raise
            raise RuntimeError("The file was not refused.")

        return add

    def segments(self) -> Load:
        prose = Prose()
        segments = [{"id": str(number), "text": prose.sentence(35)} for number in range(40_000)]
        body, headers = json.dumps({"session_id": "talk", "segments": segments}), {"Content-Type": "application/json"}
        return lambda: self._http.post("/v1/segments", content=body, headers=headers)

    def knowledge(self) -> Load:
        (path := self._emma.home.with_name("large.txt")).write_text(Prose().document(10_000_000))

        def add() -> None:
            self._emma.cli("knowledge", "add", path)
            if "published" not in self._emma.cli("knowledge", "list", "--json"):
                raise RuntimeError("The document was not indexed.")

        return add

    def _said_and_in_history(self, text: str) -> Load:
        history = [user(text), {"role": "assistant", "content": "I see."}, user("And now?")]
        return lambda: [self._http.post(CHAT, json={"messages": sent}) for sent in (history[:1], history)]

    def _word_file(self, body: str, expected: str) -> Load:
        document = {**self._telegram.upload(word(body)), "file_name": "a.docx"}
        return lambda: self._on_telegram(None, expected, document=document)

    def _on_telegram(self, text: str | None, expected: str, **fields: object) -> None:
        self._telegram.say(SUBJECT, text, **fields)
        while expected not in self._shown.get(timeout=60):
            pass


def compare(name: str, load: Load, prober: Callable, *, once: bool = False) -> bool:
    """Prints the quiet person's latency beside and during a load, and returns whether it met the goal."""
    probing.set()
    probed, stretches, runs = prober(), [], 0
    try:
        time.sleep(LEAST_QUIET)
        while not (once and stretches) and sum(end - start for start, end in stretches) < LEAST_LOADED:
            start = time.monotonic()
            while not runs or (not once and time.monotonic() < start + STRETCH):
                load()
                runs += 1
            stretches.append((start, time.monotonic()))
            time.sleep(min(LEAST_QUIET, stretches[-1][1] - start))
    finally:
        probing.clear()
    quiet, loaded = [], []
    for began, taken in probed.result():
        (loaded if any(start <= began + taken / 1000 and began < end for start, end in stretches) else quiet).append(
            taken
        )
    before, during = (quantiles(samples, n=100, method="inclusive")[98] for samples in (quiet, loaded))
    seconds = sum(end - start for start, end in stretches) / runs
    print(
        f"{name:18}{seconds:7.2f} s each  p50 {median(quiet):4.1f} ->{median(loaded):5.1f}  "
        f"p99 {before:4.1f} ->{during:5.1f}  longest {max(loaded):4.0f} ms {verdict(during / before)}",
        flush=True,
    )
    return during <= GOAL * before


def verdict(ratio: float) -> str:
    return f"{ratio:5.2f} times, {'met' if ratio <= GOAL else 'MISSED'}"


def forgetting(emma: Emma, daemon: Server) -> bool:
    """Times forgetting a note that one reply restates, in homes where every other reply restates another note."""
    homes = {}
    for size, key in zip((2000, 20_000), emma.add_people(["Small", "Large"]).values(), strict=True):
        homes[size] = client = daemon.client(key)
        client.post("/v1/memories", json={"text": STANDING_NOTE})
        client.post("/api/sessions", json={"id": "first"})
        for number in range(100):
            client.post("/api/sessions/first/chat", json={"message": say(STANDING_NOTE) if number % 2 else "Rain?"})
        for _ in range(size // 200 - 1):
            client.post("/api/sessions/first/fork", json={})
    taken: dict[int, list[float]] = {size: [] for size in homes}
    for number in range(21):
        for size, client in homes.items():
            text = f"Locker {number} at the swimming hall has a blue padlock."
            note = client.post("/v1/memories", json={"text": text}).json()["id"]
            client.post(CHAT, json={"messages": [user(say(text))]})
            start = time.monotonic()
            client.delete(f"/v1/memories/{note}")
            taken[size].append((time.monotonic() - start) * 1000)
    small, large = map(median, taken.values())
    print(f"forgetting        {small:.1f} ms at 2,000 messages, {large:.1f} ms at 20,000 {verdict(large / small)}")
    return large <= GOAL * small


def erasing(emma: Emma, daemon: Server, prober: Callable) -> bool:
    """Erases the member who wrote half of a group's history, at two sizes."""
    gateway, prose, subjects = (
        emma.cli("gateways", "add", "relay", "--channel", "telegram").strip(),
        Prose(),
        count(8000),
    )
    met = True
    for size in (2000, 8000):
        members = {f"Member{subject}": str(subject) for subject in (next(subjects), next(subjects))}
        emma.cli("people", "add", *members)
        for name, subject in members.items():
            emma.cli("people", "bind", name, "telegram", subject)
        with daemon.client(gateway) as client:
            for subject in [*members.values()] * (size // 4):
                headers = {"X-Emma-Channel": "telegram", "X-Emma-Subject": subject, "X-Emma-Chat": str(-size)}
                client.post(CHAT, json={"messages": [user(prose.sentence(12))]}, headers=headers)
        erase = lambda: emma.cli("people", "erase", name, "--yes")  # noqa: B023, E731
        met &= compare(f"erasing at {size:,}", erase, prober, once=True)
    return met


def main() -> None:
    inputs = [name for name in vars(Loads) if not name.startswith("_")]
    names = ["forgetting", "erasing", *inputs]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=names, default=names)
    parser.add_argument("--model", type=int, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.model:
        return serve_model(options.model)
    [port], met = free_ports(1), []
    with ProcessPoolExecutor(1, FORKING) as other, scratch_emma() as emma:
        other.submit(int).result()  # Forks before any thread has started.
        keys = emma.add_people(["Quiet", "Loud"])
        emma.cli("people", "bind", "Loud", "telegram", SUBJECT)
        with (
            serving([sys.executable, __file__, "--model", port], port) as model,
            FakeTelegram(strict=False, rate_limits=False) as telegram,
            emma.serve(model, **telegram.settings) as daemon,
        ):
            print(f"pid {daemon.pid}", file=sys.stderr)
            loads = Loads(emma, daemon, keys["Loud"], telegram)
            prober = lambda: other.submit(probe, daemon.port, keys["Quiet"])  # noqa: E731
            with daemon.client(keys["Quiet"]) as client:
                client.post(CHAT, json={"messages": [user("Good morning")]})
            for name in options.only:
                if name == "forgetting":
                    met.append(forgetting(emma, daemon))
                elif name == "erasing":
                    met.append(erasing(emma, daemon, prober))
                else:
                    met.append(compare(name, getattr(loads, name)(), prober, once=name in ("segments", "knowledge")))
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
