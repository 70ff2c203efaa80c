"""A turn of someone in 10 spaces of 1,000 notes each, beside a turn of someone with no space.

Both have 200 notes of their own, and take turns in rounds on one daemon. CPU is the daemon's with its workers'.
"""

import argparse
import random
import sqlite3
import time
from contextlib import closing
from statistics import median

import httpx
from harness import Emma, Server, remember, scratch_emma, seen, stub_model
from prose import Prose

OWN_NOTES, ROUNDS = 200, 5


def fill(emma: Emma, daemon: Server, key: str, spaces: int, count: int, prose: Prose) -> list[str]:
    notes = []
    with daemon.client(key) as http:
        for number in range(spaces):
            emma.cli("spaces", "add", f"space{number}", "writer", "member")
            for _ in range(count):
                notes.append(prose.sentence(12))
                http.post(f"/v1/spaces/space{number}/notes", json={"text": notes[-1]})
    return notes


def await_vectors(emma: Emma) -> None:
    for path in emma.home.glob("spaces/*/space.db"):
        with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as space:
            while space.execute("SELECT 1 FROM entries WHERE vector IS NULL LIMIT 1").fetchall():
                time.sleep(1)


def cost(daemon: Server, http: httpx.Client, questions: list[str]) -> tuple[float, float]:
    """The CPU and the time that a turn takes, in milliseconds."""
    before, started = daemon.cpu_seconds(), time.perf_counter()
    for question in questions:
        http.post("/v1/chat/completions", json={"messages": [{"role": "user", "content": question}]})
    spent = daemon.cpu_seconds() - before, time.perf_counter() - started
    return spent[0] * 1000 / len(questions), spent[1] * 1000 / len(questions)


def compare(daemon: Server, stub: Server, keys: dict[str, str], notes: list[str], turns: int, prose: Prose) -> None:
    rng, costs = random.Random(1), {"loner": [], "member": []}
    with daemon.client(keys["loner"]) as loner, daemon.client(keys["member"]) as member:
        for round_number in range(ROUNDS + 1):  # The first only warms up.
            # Each is about some note, so that the member's turn always has something to recall.
            questions = [
                " ".join(rng.sample(rng.choice(notes).split(), 5)) + " " + prose.sentence(3) for _ in range(turns)
            ]
            for name, http in (("loner", loner), ("member", member)):
                costs[name] += [cost(daemon, http, questions)][: bool(round_number)]
    recalled = sum("<shared_space" in str(request) for request in seen(stub)[-turns:])
    for at, what in enumerate(("CPU", "time")):
        alone, sharing = ([each[at] for each in costs[name]] for name in costs)
        ratio = median(b / a for a, b in zip(alone, sharing, strict=True))
        print(f"  {what}: {median(alone):.2f} ms with no space, {median(sharing):.2f} ms with them: {ratio:.2f} times")
    print(f"  {recalled} of the last {turns} turns drew on a space. {daemon.rss_mb():.0f} MB in use")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--spaces", type=int, default=10)
    parser.add_argument("--notes", type=int, default=1000)
    parser.add_argument("--turns", type=int, default=100, help="In each round")
    options, prose = parser.parse_args(), Prose()
    with scratch_emma() as emma, stub_model("--record") as stub:
        keys = emma.add_people(["loner", "member", "writer"])
        with emma.serve(stub, EMMA_EMBEDDING="off", EMMA_EXTRACT="false") as daemon:
            own = [prose.sentence(12) for _ in range(OWN_NOTES)]
            for name in ("loner", "member"):
                remember(daemon, keys[name], own)
            notes = fill(emma, daemon, keys["writer"], options.spaces, options.notes, prose)
            print("By words alone", flush=True)
            compare(daemon, stub, keys, notes, options.turns, prose)
        with emma.serve(stub, EMMA_EXTRACT="false") as daemon:
            with daemon.client(keys["member"]) as http:
                http.get("/v1/spaces")  # A space is indexed once a member has been seen.
            await_vectors(emma)
            print("By meaning too, which is the default", flush=True)
            compare(daemon, stub, keys, notes, options.turns, prose)


if __name__ == "__main__":
    main()
