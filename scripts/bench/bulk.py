"""Large inputs: a long Open WebUI chat, a crowd, a long transcript, a table of people and a folder of documents.

python scripts/bench/bulk.py [--beside CHECKOUT] [--only chat crowd notes table documents]

The first two are ratios within this checkout. The rest are seconds, beside the other checkout's if one is given.
Search by meaning is off unless `--meaning` is given, since 0.1 has none.
"""

import argparse
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

import crowd
import httpx
from harness import CHECKOUT, Emma, Server, remember, scratch_emma, stub_model
from open_webui import OpenWebUI
from prose import Prose
from turns import WORDS_ONLY

Seconds = dict[str, float]

SHORT_CHATS, ROUNDS = 40, 5
NAME = "Solveig"
SEGMENTS_AT_ONCE = 10_000


def timed(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def long_chat(emma: Emma, stub: Server, messages: int) -> None:
    words, (key,) = Prose().sentence, emma.add_people(["Kai"]).values()
    with emma.serve(stub, EMMA_EXTRACT="false") as daemon:
        remember(daemon, key, (words(15) for _ in range(200)))
        web = OpenWebUI(emma, daemon, "Kai")

        def cpu_ms(chats: list[str]) -> float:
            time.sleep(0.3)
            before = daemon.cpu_seconds()
            for chat in chats:
                web.say(chat, words(40))
            time.sleep(0.3)  # A summary that follows a reply is still the turn's cost.
            return (daemon.cpu_seconds() - before) / len(chats) * 1000

        cpu_ms(["long"] * (messages // 2))
        short, long = [], []
        for number in range(ROUNDS):
            chats = [f"short-{number}-{each}" for each in range(SHORT_CHATS)]
            cpu_ms(chats * 4)
            short.append(cpu_ms(chats * 2))  # These bring 9 and 11 messages.
            long.append(cpu_ms(["long"] * SHORT_CHATS))
    ratio = median(large / small for small, large in zip(short, long, strict=True))
    print(f"An Open WebUI turn takes {median(short):.2f} ms of CPU at 10 messages, and {median(long):.2f} ms")
    print(f"from {messages:,} on: {ratio:.2f} times (goal 2).", flush=True)


def transcript(emma: Emma, stub: Server, options: argparse.Namespace) -> Seconds:
    """Every segment mentions the name. The person goes on chatting the second time that each thing is done."""
    words, (key,) = Prose().sentence, emma.add_people(["Kai"]).values()
    segments = [{"id": f"s{n}", "speaker": "Kai", "text": f"{NAME} {words(24)}"} for n in range(options.notes)]
    seconds = {}
    with emma.serve(stub, EMMA_EXTRACT="false") as daemon, daemon.client(key) as http, daemon.client(key) as own:

        def turn() -> None:
            own.post("/v1/chat/completions", json={"messages": [{"role": "user", "content": words(12)}]})

        def longest_turn(work: Callable[[], object]) -> float:
            with ThreadPoolExecutor(1) as other:
                working, waits = other.submit(work), []
                while not working.done():
                    time.sleep(0.1)
                    waits.append(timed(turn))
                working.result()
            return max(waits)

        remember(daemon, key, (words(15) for _ in range(200)))
        for measure, label in ((timed, "{}"), (longest_turn, "  longest own turn during {}")):
            ingest(http, segments)
            wait_for_rest(daemon)
            entity = http.post("/v1/entities", json={"type": "person", "name": NAME, "sensitivity": "open"}).json()
            turn()
            path = f"/v1/entities/{entity['id']}"
            hiding = measure(lambda path=path: http.patch(path, json={"sensitivity": "private"}))
            assert not http.get("/v1/sessions/talk/segments", params={"sensitivity_max": "open"}).json()["data"]
            deleting = measure(lambda: http.delete("/v1/sessions/talk/segments"))
            seconds |= {label.format("making a name private"): hiding, label.format("deleting a transcript"): deleting}
            http.delete(path)
    return seconds


def ingest(http: httpx.Client, segments: list[dict]) -> None:
    for start in range(0, len(segments), SEGMENTS_AT_ONCE):
        some = [segment | {"sensitivity": "open"} for segment in segments[start : start + SEGMENTS_AT_ONCE]]
        http.post("/v1/segments", json={"session_id": "talk", "segments": some})


def wait_for_rest(daemon: Server) -> None:
    """Waits until the daemon has done its background work, such as embedding."""
    spent = -1.0
    while -spent + (spent := daemon.cpu_seconds()) > 0.02:
        time.sleep(1)


def table(emma: Emma, stub: Server, options: argparse.Namespace) -> Seconds:
    file = emma.home.with_name("people.csv")
    file.write_text("\n".join(["name,telegram", *(f"Person {n},{7_000_000 + n}" for n in range(options.rows))]))
    with emma.serve(stub):
        return {
            "importing people": timed(lambda: emma.cli("people", "import", file)),
            "backing them up": timed(lambda: emma.cli("backup", emma.home.with_name("backup.zip"))),
        }


def documents(emma: Emma, stub: Server, options: argparse.Namespace) -> Seconds:
    """No model is set, since its verdicts would take all of the time."""
    folder, prose = emma.home.with_name("documents"), Prose()
    folder.mkdir()
    for number in range(options.documents):
        (folder / f"{number}.md").write_text(prose.sentence(100))
    with emma.serve() as daemon:
        wait_for_rest(daemon)
        return {"adding documents": timed(lambda: emma.cli("knowledge", "add", folder))}


def main() -> None:
    compared = {"notes": transcript, "table": table, "documents": documents}
    rows = ["chat", "crowd", *compared]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--beside", type=Path, help="another checkout")
    parser.add_argument("--only", nargs="+", choices=rows, default=rows)
    parser.add_argument("--meaning", action="store_true", help="search by meaning too, as by default")
    parser.add_argument("--messages", type=int, default=3000, help="in the long chat")
    parser.add_argument("--people", type=int, default=10_000, help="in the crowd")
    parser.add_argument("--turns", type=int, default=1500, help="in each of the crowd's three rounds")
    parser.add_argument("--notes", type=int, default=20_000, help="in the transcript")
    parser.add_argument("--rows", type=int, default=5000, help="in the table of people")
    parser.add_argument("--documents", type=int, default=500)
    options = parser.parse_args()
    settings = {} if options.meaning else WORDS_ONLY
    if "crowd" in options.only:
        crowd.many_people(options.people, options.turns, crowd.furnished, settings)
    with stub_model() as stub:

        def in_checkout(checkout: Path, work: Callable, size: object):
            with scratch_emma(checkout) as emma:
                emma.settings |= settings
                return work(emma, stub, size)

        if "chat" in options.only:
            in_checkout(CHECKOUT, long_chat, options.messages)
        for work in (compared[name] for name in options.only if name in compared):
            here = in_checkout(CHECKOUT, work, options)
            there = in_checkout(options.beside, work, options) if options.beside else {}
            for name, seconds in here.items():
                beside = f"{there[name]:8.2f} s there: 1/{there[name] / seconds:.1f}" if there else ""
                print(f"{name:48}{seconds:8.2f} s{beside}", flush=True)


if __name__ == "__main__":
    main()
