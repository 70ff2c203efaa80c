"""CPU per turn: Emma doing its whole job, beside LiteLLM only forwarding the same requests to the same stub model.

python scripts/bench/turns.py                                     # the full comparison
python scripts/bench/turns.py --alone --rounds 1 --only whole     # while tuning
"""

import argparse
import json
import random
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from harness import (
    BENCH,
    Emma,
    Server,
    free_ports,
    peer_venv,
    remember,
    run,
    scratch_emma,
    seen,
    serving,
    stub_model,
)
from load import WORDS
from ordinary import furnish

PEOPLE, MEMORIES, PASSAGES = 16, 200, 200
MAX_RSS_MB, MAX_HI_BYTES = 120, 5000
WORDS_ONLY = {"EMMA_EMBEDDING": "off"}  # `everyday.py` measures a turn with search by meaning.
LITELLM_KEY = "sk-benchmark"
LITELLM_OFFLINE = ("MODEL_COST_MAP", "ANTHROPIC_BETA_HEADERS", "AUTOROUTER_PRESETS", "BLOG_POSTS", "POLICY_TEMPLATES")
FILLER = """
    after again always apple attic autumn basket bicycle blanket blue bridge brother cabin candle carpet cellar
    chair cheese coffee colour corner cousin curtain desk door drawer early evening fence field floor flower forest
    friday friend green hammer harbour heater holiday island jacket kettle kitchen ladder lamp late lemon letter
    library market mirror monday morning mountain music neighbour never office often orange paint paper parcel
    pencil piano picnic pillow quiet rain river roof salad shelf shop sister soup spring stairs summer sunday table
    the and with for near from before under about every tent ticket towel village walk water window winter yellow
"""


@dataclass(frozen=True)
class Workload:
    name: str
    stream: bool
    gap_ms: int
    target: int  # Emma may spend 1/target of LiteLLM's CPU
    is_ordinary: bool = False  # It changes the install, so it comes last.


WORKLOADS = (
    Workload("whole", False, 0, 6),
    Workload("streamed", True, 0, 25),
    Workload("paced", True, 2, 6),
    Workload("ordinary", False, 0, 6, is_ordinary=True),
)


@dataclass(frozen=True)
class Seeded:
    keys: Path
    topics: list[str]
    memories: dict[str, list[str]]  # By personal key
    passages: list[list[str]]  # Each one's sentences


def seed(emma: Emma) -> Seeded:
    """Every text holds some of the words that the driver asks about, so each turn has all of them to rank."""
    rng, topics, filler = random.Random(1), WORDS, FILLER.split()

    def sentence(topic_count: int) -> str:
        words = rng.sample(topics, topic_count) + rng.choices(filler, k=rng.randint(8, 14))
        rng.shuffle(words)
        return " ".join(words).capitalize() + "."

    keys = emma.add_people(f"person{number}" for number in range(PEOPLE)).values()
    memories = {key: [sentence(rng.randint(1, 3)) for _ in range(MEMORIES)] for key in keys}
    passages = [[sentence(count) for count in (1, 0, rng.randint(0, 2), 0, 1)] for _ in range(PASSAGES)]
    seeded = Seeded(emma.home.with_name("keys.txt"), topics, memories, passages)
    seeded.keys.write_text("\n".join(keys))
    documents = [emma.home.with_name(f"note-{number}.txt") for number in range(PASSAGES)]
    for document, sentences in zip(documents, passages, strict=True):
        document.write_text(" ".join(sentences))
    # No model is set yet: the stub could not classify what is added.
    with emma.serve() as daemon, ThreadPoolExecutor(PEOPLE) as pool:
        saving = [pool.submit(remember, daemon, key, texts) for key, texts in memories.items()]
        emma.cli("knowledge", "add", *documents)
        for saved in saving:
            saved.result()
    return seeded


def inspect_prompts(emma: Emma, seeded: Seeded) -> int:
    """Makes sure that the measured turns do recall. Returns the size of the model request for "hi"."""
    key, memories = next(iter(seeded.memories.items()))
    with stub_model("--record") as stub, emma.serve(stub) as daemon, daemon.client(key) as http:

        def request_for(text: str) -> str:
            http.post("/v1/chat/completions", json={"model": "emma", "messages": [{"role": "user", "content": text}]})
            return json.dumps(seen(stub)[-1], separators=(",", ":"), ensure_ascii=False)

        greeting, question = request_for("hi"), request_for(" ".join(random.Random(2).choices(seeded.topics, k=40)))
    recalled = sum(text in question for text in memories)
    shared = sum(any(sentence in question for sentence in passage) for passage in seeded.passages)
    print(f"A turn shows the model {recalled} of the person's memories and {shared} shared passages.", flush=True)
    if not (recalled and shared):
        sys.exit("That is less than the whole job, so its cost would mean nothing.")
    return len(greeting.encode())


@contextmanager
def litellm(stub: Server, folder: Path) -> Iterator[Server]:
    program = peer_venv("litellm", "litellm[proxy]==1.108.22") / "litellm"
    route = {"model": "openai/stub", "api_base": f"{stub.url}/v1", "api_key": "none"}
    config = {
        "model_list": [{"model_name": "emma", "litellm_params": route}],
        "general_settings": {"master_key": LITELLM_KEY},
    }
    (folder / "litellm.yaml").write_text(json.dumps(config))
    [port] = free_ports(1)
    command = [program, "--config", folder / "litellm.yaml", "--host", "127.0.0.1", "--port", port]
    offline = {f"LITELLM_LOCAL_{name}": "True" for name in LITELLM_OFFLINE}
    with serving(command, port, "/health/liveliness", LITELLM_LOG="ERROR", **offline) as server:
        yield server


def measure(emma: Emma, seeded: Seeded, workload: Workload, options: argparse.Namespace) -> dict[str, list[dict]]:
    """The driver's results for each server. They take turns to go first, since the machine's speed drifts."""
    with ExitStack() as stack:
        stub = stack.enter_context(stub_model("--gap-ms", workload.gap_ms))
        servers = {"Emma": (stack.enter_context(emma.serve(stub)), ["--keys", seeded.keys])}
        flags = [*["--stream"] * workload.stream, *["--details"] * workload.is_ordinary]
        if workload.is_ordinary:
            furnish(emma, servers["Emma"][0], seeded.memories)
        if not options.alone:
            servers["LiteLLM"] = (stack.enter_context(litellm(stub, emma.home.parent)), ["--key", LITELLM_KEY])
        results: dict[str, list[dict]] = {name: [] for name in servers}
        for number in range(options.rounds):
            for name in reversed(servers) if number % 2 else servers:
                server, credentials = servers[name]
                print(f"{workload.name:9}{name:8}pid {server.pid:<8}", end="", file=sys.stderr, flush=True)
                driver = [sys.executable, BENCH / "load.py", "--port", server.port, "--pid", server.pid, *credentials]
                line = run([*driver, "--turns", options.turns, "--seed", number, *flags])
                print(line, end="", file=sys.stderr)
                results[name].append(json.loads(line))
        return results


def report(results: dict[Workload, dict[str, list[dict]]], hi_bytes: int) -> bool:
    """Prints the figures, and says whether every target was met."""
    rows: list[tuple[str, str, str, str, bool | None]] = []
    for workload, rounds in results.items():
        cpu = {name: median(result["cpu_ms"] for result in rounds[name]) for name in rounds}
        label = f"CPU ms per turn, {workload.name}"
        if "LiteLLM" in cpu:
            ratio = cpu["LiteLLM"] / cpu["Emma"]
            target = f"1/{ratio:.1f}, at most 1/{workload.target}"
            rows.append((label, f"{cpu['Emma']:.2f}", f"{cpu['LiteLLM']:.2f}", target, ratio >= workload.target))
        else:
            rows.append((label, f"{cpu['Emma']:.2f}", "", "", None))
    rss = {
        name: max((result["rss_mb"] for rounds in results.values() for result in rounds.get(name, [])), default="")
        for name in ("Emma", "LiteLLM")
    }
    rows.append(("Memory, MB", rss["Emma"], rss["LiteLLM"], f"at most {MAX_RSS_MB}", rss["Emma"] <= MAX_RSS_MB))
    rows.append(('Model request for "hi", bytes', hi_bytes, "", f"at most {MAX_HI_BYTES}", hi_bytes <= MAX_HI_BYTES))
    print(f"\n{'':30}{'Emma':>8}{'LiteLLM':>9}  Target")
    for label, ours, theirs, target, met in rows:
        verdict = {True: "met", False: "MISSED", None: ""}[met]
        print(f"{label:30}{ours:>8}{theirs:>9}  {target:22}{verdict}".rstrip())
    return all(met is not False for *_, met in rows)


def main() -> None:
    names = [workload.name for workload in WORKLOADS]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rounds", type=int, default=3, help="rounds for each server and workload (3)")
    parser.add_argument("--turns", type=int, default=500, help="turns in a round (500)")
    parser.add_argument("--only", nargs="+", choices=names, default=names, help="the workloads to run")
    parser.add_argument("--alone", action="store_true", help="measure Emma without LiteLLM")
    options = parser.parse_args()
    with scratch_emma() as emma:
        emma.settings |= WORDS_ONLY
        seeded = seed(emma)
        hi_bytes = inspect_prompts(emma, seeded)
        results = {load: measure(emma, seeded, load, options) for load in WORKLOADS if load.name in options.only}
    sys.exit(0 if report(results, hi_bytes) else 1)


if __name__ == "__main__":
    main()
