"""Memory's two figures, both through HTTP: Recall@10 on labelled conversations, and what a large home adds to a turn.

python scripts/bench/recall.py quality FILE...
python scripts/bench/recall.py scale FILE...

A file holds {"sessions": [{"session_id", "when", "segments"}], "questions": [{"question", "evidence"}]}.
"""

import argparse
import json
import random
import statistics
import time
from contextlib import nullcontext
from datetime import datetime
from pathlib import Path

import httpx
from harness import Emma, Server, remember, scratch_emma, stub_model

MEMORIES, SEGMENTS, ENTITIES, SESSION_LENGTH = 200, 100_000, 10_000, 500
SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
EVERYTHING = {"sensitivity_max": "sensitive"}
SIZES = ("small", "large")


def quality(conversations: dict[str, dict], options: argparse.Namespace) -> None:
    with scratch_emma() as emma:
        keys = emma.add_people(f"person{number}" for number in range(len(conversations))).values()
        with emma.serve() as daemon:
            shares = {}
            for key, (name, conversation) in zip(keys, conversations.items(), strict=True):
                with daemon.client(key) as http:
                    for session in conversation["sessions"]:
                        when = datetime.strptime(session["when"], "%I:%M %p on %d %B, %Y").isoformat()
                        segments = [s if options.undated else {**s, "time": when} for s in session["segments"]]
                        http.post("/v1/segments", json={"session_id": session["session_id"], "segments": segments})
                    until_indexed(daemon)
                    shares[name] = [share_found(http, question) for question in conversation["questions"]]
    shares["all"] = [share for found in shares.values() for share in found]
    for name, found in shares.items():
        print(f"{name:12}{len(found):5} questions   Recall@10 {statistics.mean(found):.1%}")


def share_found(http: httpx.Client, question: dict) -> float:
    results = http.get("/v1/context", params={"query": question["question"], "limit": 10, **EVERYTHING}).json()
    evidence = set(question["evidence"])
    return len(evidence & {result["id"] for result in results["results"]}) / len(evidence)


def scale(conversations: dict[str, dict], options: argparse.Namespace) -> None:
    """The large home repeats the conversations' sentences in new pairs, so its words are as skewed as real ones."""
    rng = random.Random(1)
    said = [s for c in conversations.values() for session in c["sessions"] for s in session["segments"]]
    sentences = [sentence for segment in said for sentence in segment["text"].split(". ")]
    asked = {
        "questions": [question["question"] for c in conversations.values() for question in c["questions"]],
        "40 words": [" ".join(" ".join(rng.choices(sentences, k=20)).split()[:40]) for _ in range(300)],
    }
    with nullcontext(Emma(options.folder)) if options.folder else scratch_emma() as emma, stub_model() as stub:
        if is_new := not emma.home.exists():
            emma.cli("people", "add", *SIZES)
        keys = dict(zip(SIZES, emma.cli("keys", "add", *SIZES).split(), strict=True))
        with emma.serve() as daemon:
            if is_new:
                remember(daemon, keys["small"], rng.sample(sorted(set(sentences)), MEMORIES))
                fill(daemon, keys["large"], rng, said, sentences)
            turn_cost(daemon, keys["large"], ["Where was I?"])  # Indexing that was cut off goes on at the next turn.
            print(f"Vectors: {until_indexed(daemon):.0f} s of CPU more", flush=True)
        with emma.serve(stub) as daemon:
            for workload, texts in asked.items():
                costs = {name: [] for name in keys}
                for _ in range(options.rounds):
                    for name, key in keys.items():
                        costs[name].append(turn_cost(daemon, key, texts))
                small, large = (statistics.median(costs[name]) for name in keys)
                print(
                    f"{workload:10} CPU a turn: small {small:.2f} ms, large {large:.2f} ms, {large / small:.2f} times"
                )
            print(f"Memory: {daemon.rss_mb():.0f} MB")


def fill(daemon: Server, key: str, rng: random.Random, said: list[dict], sentences: list[str]) -> None:
    def segment(number: int) -> dict:
        text = " ".join(rng.choices(sentences, k=2))
        return {"id": str(number), "speaker": rng.choice(said)["speaker"], "text": text, "emotion": "calm"}

    with daemon.client(key) as http:
        started, cpu = time.monotonic(), daemon.cpu_seconds()
        for session in range(SEGMENTS // SESSION_LENGTH):
            segments = [segment(number) for number in range(SESSION_LENGTH)]
            http.post("/v1/segments", json={"session_id": f"s{session}", "segments": segments})
        print(f"{SEGMENTS:,} segments: {daemon.cpu_seconds() - cpu:.0f} s of CPU, {time.monotonic() - started:.0f} s")
        cpu = daemon.cpu_seconds()
        for _ in range(ENTITIES):
            name = " ".join("".join(rng.choices(SYLLABLES, k=3)).title() for _ in range(2))
            label = rng.choice(("open", "private", "sensitive", "forbidden"))
            http.post("/v1/entities", json={"type": "person", "name": name, "sensitivity": label})
        print(f"{ENTITIES:,} entities, one a request: {daemon.cpu_seconds() - cpu:.0f} s of CPU", flush=True)


def until_indexed(daemon: Server) -> float:
    """Waits until the daemon and its workers are idle, and returns the seconds of CPU that they spent."""
    began = before = daemon.cpu_seconds()
    while not time.sleep(10) and (now := daemon.cpu_seconds()) - before > 0.2:
        before = now
    return before - began


def turn_cost(daemon: Server, key: str, texts: list[str]) -> float:
    """Each turn opens a conversation, so it pays for the briefing too."""
    with daemon.client(key) as http:
        before = daemon.cpu_seconds()
        for text in texts:
            http.post("/v1/chat/completions", json={"messages": [{"role": "user", "content": text}]})
        return (daemon.cpu_seconds() - before) * 1000 / len(texts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("measure", choices=["quality", "scale"])
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--undated", action="store_true", help="send the segments without their sessions' times")
    parser.add_argument("--folder", type=Path, help="for scale: keep the data here, to fill and index it only once")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    measure = quality if options.measure == "quality" else scale
    measure({file.name: json.loads(file.read_text()) for file in options.files}, options)


if __name__ == "__main__":
    main()
