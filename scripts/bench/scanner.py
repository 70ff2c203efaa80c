"""Emma's scanner beside Presidio's six structured recognizers: accuracy, then CPU time on the same texts.

python scripts/bench/scanner.py --data FOLDER [--alone]

The folder holds dev.jsonl, locales.jsonl, clean.txt and score.py. `--alone` leaves Presidio out.
"""

import argparse
import json
import random
import runpy
import string
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from harness import CHECKOUT, peer_venv, run
from scanner_samples import secrets_in_text

sys.path.insert(0, str(CHECKOUT))

from emma.text.scanner import SECRETS, Names, Scanner, Span, label_for, merged
from emma.turn.output_filter import Circumstances, OutputFilter

PRESIDIO = "presidio-analyzer==2.2.366"
MESSAGE_LENGTH = 300
ORDINARY = (
    "Could you remind me what we decided about the trip in the spring? I think we wanted to leave on the 14th and "
    "stay for 3 nights, but I never wrote it down. Also, what should I cook tonight? There is rice, half a cabbage "
    "and some eggs in the fridge, and the children will be home at about six o'clock."
)


def cpu_seconds(work: Callable[[], object], repeats: int = 3) -> float:
    def once() -> float:
        began = time.process_time()
        work()
        return time.process_time() - began

    return min(once() for _ in range(repeats))


def as_rows(results: Sequence[Sequence[Span]]) -> list[dict[str, Any]]:
    return [{"spans": [{"start": a, "end": b, "type": str(kind)} for a, b, kind in spans]} for spans in results]


def ask_presidio(job: dict[str, Any]) -> dict[str, Any]:
    python = peer_venv("presidio", PRESIDIO) / "python"
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "job.json"
        path.write_text(json.dumps(job))
        return json.loads(run([python, Path(__file__).with_name("scanner_presidio.py"), path]))


def report_accuracy(
    tool: str, found: dict[str, Any], scoring: dict[str, Any], gold: dict[str, Any], clean: str
) -> None:
    for name, rows in gold.items():
        result = scoring["score"](rows, found[name])["structured"]
        print(f"{tool:9}{name:9}", *(f"{key} {result[key]:.1%} " for key in ("recall", "precision", "covered")))
    alarms = len(found["clean"][0]["spans"])
    print(f"{tool:9}clean     {alarms} false alarms, {alarms * 1e5 / len(clean.encode()):.1f} per 100 KB")


def report_secrets(scanner: Scanner) -> None:
    rng = random.Random()
    rows = [row for _ in range(20) for row in secrets_in_text(rng)]
    for setting in ("config", "prose", "CJK"):
        masked = [
            scanner.redact(text, SECRETS) == text.replace(secret, "[REDACTED:SECRET]")
            for name, text, secret in rows
            if name == setting
        ]
        print(f"Secrets in {setting}: {sum(masked)} of {len(masked)} masked exactly")


def through_filter(scanner: Scanner, pieces: Sequence[str]) -> None:
    output = OutputFilter(scanner, Circumstances(), "client")
    for piece in pieces:
        output.feed(piece)
    output.finish()


def report_turn_costs(scanner: Scanner) -> None:
    words = [f" {word}" for word in ORDINARY.split()]
    for name, work, count in (
        ("redact a message", lambda: scanner.redact(ORDINARY, SECRETS), 1),
        ("label a message", lambda: label_for(scanner, ORDINARY), 1),
        ("filter a whole reply", lambda: through_filter(scanner, [ORDINARY]), 1),
        ("filter one streamed word", lambda: through_filter(scanner, words), len(words)),
    ):
        seconds = cpu_seconds(lambda work=work: [work() for _ in range(2000)])
        print(f"To {name}: {seconds / 2000 / count * 1e6:.1f} µs")


def longest_wait(work: Callable[[], object]) -> float:
    """The most CPU time that `work`, in another thread, uses while this one cannot run."""
    worker, longest, last = threading.Thread(target=work), 0.0, time.process_time()
    worker.start()
    while worker.is_alive():
        time.sleep(0.001)
        longest, last = max(longest, time.process_time() - last), time.process_time()
    return longest


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--alone", action="store_true")
    options = parser.parse_args()
    if not (options.data / "score.py").is_file():
        sys.exit(f"{options.data} does not hold the labelled data.")
    scoring = runpy.run_path(str(options.data / "score.py"))
    gold = {name: scoring["load"](options.data / f"{name}.jsonl") for name in ("dev", "locales")}
    clean = (options.data / "clean.txt").read_text(encoding="utf-8")
    texts = {name: [row["text"] for row in rows] for name, rows in gold.items()} | {"clean": [clean]}

    rng, scanner = random.Random(0), Scanner()
    people = {row["text"][s["start"] : s["end"]] for row in gold["dev"] for s in row["spans"] if s["type"] == "PERSON"}
    listed = rng.sample(sorted(people), 200)
    listed += [" ".join("".join(rng.choices(string.ascii_lowercase, k=6)) for _ in "ab") for _ in range(9800)]
    names = Names(listed)

    def find(text: str) -> list[Span]:
        return merged([*scanner.scan(text), *names.find(text)])

    corpus = "\n".join([*texts["dev"], clean])
    messages = [corpus[start : start + MESSAGE_LENGTH] for start in range(0, len(corpus), MESSAGE_LENGTH)]
    document = (corpus * (10**7 // len(corpus) + 1))[: 10**7]
    # Presidio's time grows faster than its input, so it is given the document in parts, which favours it.
    parts = [document[start : start + 10**4] for start in range(0, len(document), 10**4)]

    found = {name: as_rows([scanner.scan(text) for text in rows]) for name, rows in texts.items()}
    report_accuracy("Emma", found, scoring, gold, clean)
    seconds = {
        "messages": cpu_seconds(lambda: [find(message) for message in messages]),
        "10 MB": cpu_seconds(lambda: find(document), 1),
    }
    peer = None
    if not options.alone:
        peer = ask_presidio({"score": texts, "time": {"messages": messages, "10 MB": parts}})
        report_accuracy("Presidio", peer["found"], scoring, gold, clean)
    for name, size in (("messages", len(corpus.encode())), ("10 MB", len(document.encode()))):
        line = f"{name}: Emma with 10,000 names {size / seconds[name] / 1e6:.1f} MB/s"
        if peer:
            theirs = peer["seconds"][name]
            line += f", Presidio {size / theirs / 1e6:.2f} MB/s, ratio {theirs / seconds[name]:.1f}"
        print(line)
    print(f"Longest wait of another thread during 10 MB: {longest_wait(lambda: find(document)) * 1e3:.0f} ms")
    report_secrets(scanner)
    report_turn_costs(scanner)


if __name__ == "__main__":
    main()
