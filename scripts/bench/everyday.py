"""Memory as people use it, through real turns with default settings: what reaches the model, and what that costs.

python scripts/bench/everyday.py quality [SET...]    # is the right note or passage in the prompt?
python scripts/bench/everyday.py cost [SET]          # CPU and memory beside mem0's search

A set is shaped like everyday/second.json. everyday/filler.json has "filler", 300 notes for each language that are
saved on top, and "unrelated", messages that should bring no note. Both are model-written and model-labelled. That
filler is on the same subjects as the questions. `--plain-filler` puts notes about nothing in its place.

Run `cost` on a quiet machine: PyTorch's threads spin, so mem0 costs far more on a busy one. With OMP_NUM_THREADS=1 it
costs the least that it can.
"""

import argparse
import json
import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import mean, median

import httpx
from harness import BENCH, Emma, Server, environment, peer_venv, remember, scratch_emma, seen, stub_model
from ordinary import furnish, with_details
from prose import Prose

DATA = BENCH / "everyday"
MEM0 = ("mem0ai==2.2.1", "sentence-transformers", "torch==2.13.0", "psutil")
MEM0_SETTINGS = {"MEM0_TELEMETRY": "False"}


def seed(emma: Emma, data: dict, filler: dict) -> dict[str, str]:
    """Returns each language's person's key."""
    keys = emma.add_people(person["language"] for person in data["people"])
    with tempfile.TemporaryDirectory() as folder:
        for document in data["handbook"]["documents"]:
            (Path(folder) / document["name"]).write_text(document["text"])
        emma.cli("knowledge", "add", folder)
    with emma.serve() as daemon:
        for person in data["people"]:
            language = person["language"]
            remember(daemon, keys[language], [*(note["text"] for note in person["notes"]), *filler[language]])
    return keys


def ask(http: httpx.Client, question: dict) -> None:
    if chat := question.get("chat"):
        body = {"messages": [{"role": "user", "content": question["text"]}]}
        http.post("/v1/chat/completions", json=body, headers={"X-Emma-Chat": chat})
        return
    said = [*question.get("before", ()), question["text"]]
    messages = [{"role": "assistant" if number % 2 else "user", "content": text} for number, text in enumerate(said)]
    http.post("/v1/chat/completions", json={"messages": messages})


def after_another(questions: list[dict]) -> list[dict]:
    """People change the subject, so each question that is no follow-up comes after an unrelated one."""
    return [{"before": [questions[number - 7]["text"], "I see."], **each} for number, each in enumerate(questions)]


def with_before(question: dict) -> str:
    return " ".join([*question.get("before", ())[:1], question["text"]])


def in_chats(questions: list[dict], round_number: int) -> list[dict]:
    """Puts the questions in stored conversations of ten, with things for the scanner to find."""
    return [
        {"text": with_details(question["text"], number), "chat": f"{round_number}.{number // 10}"}
        for number, question in enumerate(questions)
    ]


def prompts(daemon: Server, stub: Server, key: str, questions: list[dict], sizes: list[int]) -> list[str]:
    with daemon.client(key) as http:
        for question in questions:
            ask(http, question)
    requests = seen(stub)[-len(questions) :]
    sizes += [len(json.dumps(request, ensure_ascii=False, separators=(",", ":")).encode()) for request in requests]
    return ["\n".join(message["content"] for message in request["messages"]) for request in requests]


def quality(data: dict, extra: dict, options: argparse.Namespace) -> None:
    hits, sizes, given = defaultdict(list), [], []
    with scratch_emma() as emma, stub_model("--record") as stub:
        keys = seed(emma, data, extra["filler"])
        with emma.serve(stub) as daemon:
            for person in data["people"]:
                language, questions = person["language"], person["questions"]
                notes = {note["id"]: note["text"] for note in person["notes"]}
                for question, prompt in zip(
                    questions, prompts(daemon, stub, keys[language], questions, sizes), strict=True
                ):
                    for group in ("all notes", language, question["kind"]):
                        hits[group].append(notes[question["answer"]] in prompt)
                    given.append(sum(text in prompt for text in [*notes.values(), *extra["filler"][language]]))
                found = prompts(daemon, stub, keys[language], after_another(questions), sizes)
                hits["notes, after another"] += [notes[q["answer"]] in p for q, p in zip(questions, found, strict=True)]
                unrelated = [{"text": text} for text in extra["unrelated"][language]]
                found = prompts(daemon, stub, keys[language], unrelated, sizes)
                hits["unrelated gets no note"] += ["</recalled>" not in prompt for prompt in found]
            questions = data["handbook"]["questions"]
            for group, asked in (("passages", questions), ("passages, after another", after_another(questions))):
                found = prompts(daemon, stub, keys["en"], asked, sizes)
                hits[group] = [question["must"] in prompt for question, prompt in zip(asked, found, strict=True)]
    for group, results in hits.items():
        print(f"  {group:24}{sum(results):4} of {len(results):<4}{mean(results):7.1%}")
    print(
        f"  A question gets {median(given):.0f} notes. Requests: median {median(sizes):,.0f} bytes, most {max(sizes):,}"
    )


def cost(data: dict, extra: dict, options: argparse.Namespace) -> None:
    """Both sides hold the same notes and get the same questions, round by round. Emma's workers count too."""
    notes = {p["language"]: [*(n["text"] for n in p["notes"]), *extra["filler"][p["language"]]] for p in data["people"]}
    asked = {person["language"]: person["questions"] for person in data["people"]}
    turns = sum(map(len, asked.values()))
    python = options.mem0_python or peer_venv("mem0", *MEM0) / "python"
    command, pipes = [python, Path(__file__).with_name("everyday_mem0.py")], {"stdin": -1, "stdout": -1, "text": True}
    with (
        scratch_emma() as emma,
        stub_model() as stub,
        subprocess.Popen(command, env=environment(MEM0_SETTINGS), **pipes) as mem0,
    ):

        def tell_mem0(task: dict) -> dict:
            print(json.dumps(task), file=mem0.stdin, flush=True)
            return json.loads(mem0.stdout.readline())

        def compare(name: str, rounds: list[dict[str, list[dict]]]) -> None:
            ours, theirs = [], []
            for asked in rounds:
                before = daemon.cpu_seconds()
                for language, questions in asked.items():
                    with daemon.client(keys[language]) as http:
                        for question in questions:
                            ask(http, question)
                ours.append((daemon.cpu_seconds() - before) * 1000 / turns)
                peer = tell_mem0({"search": {language: [q["text"] for q in qs] for language, qs in asked.items()}})
                theirs.append(peer["cpu_seconds"] * 1000 / turns)
            turn, search, megabytes = median(ours[1:]), median(theirs[1:]), daemon.rss_mb()  # The first only warms up.
            print(f"  {name}\n    CPU: a turn {turn:.1f} ms, mem0's search {search:.1f} ms: 1/{search / turn:.1f}")
            print(
                f"    Memory: {megabytes:.0f} MB, mem0 {peer['megabytes']:.0f}: 1/{peer['megabytes'] / megabytes:.1f}"
            )

        keys, numbers = seed(emma, data, extra["filler"]), range(options.rounds + 1)
        tell_mem0({"add": notes})
        found = tell_mem0({"search": {key: list(map(with_before, each)) for key, each in asked.items()}})["found"]
        right = [
            n["text"] for p in data["people"] for q in p["questions"] for n in p["notes"] if n["id"] == q["answer"]
        ]
        print(f"  mem0 has the right note among its 8 for {mean(map(list.__contains__, found, right)):.1%}")
        with emma.serve(stub) as daemon:
            compare("Each question by itself", [asked for _ in numbers])
            furnish(emma, daemon, keys.values())
            compare("Ordinary", [{key: in_chats(each, number) for key, each in asked.items()} for number in numbers])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("measure", choices=["quality", "cost"])
    parser.add_argument("sets", nargs="*", type=Path, default=[DATA / "second.json"])
    parser.add_argument("--plain-filler", action="store_true")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--mem0-python", type=Path, help="of an environment that has mem0 already")
    options = parser.parse_intermixed_args()
    extra = json.loads((DATA / "filler.json").read_text())
    if options.plain_filler:
        prose = Prose()
        extra["filler"] = {language: [prose.sentence(10) for _ in notes] for language, notes in extra["filler"].items()}
    for file in options.sets:
        print(file.name)
        measure = quality if options.measure == "quality" else cost
        measure(json.loads(file.read_text()), extra, options)


if __name__ == "__main__":
    main()
