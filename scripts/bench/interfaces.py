"""Times each feature through each interface, in a small install and in one with ten times the data and input.

python scripts/bench/interfaces.py [--seconds 0.25] [--meaning] [--only FEATURE...]

A request's figure is CPU time in the daemon and its workers. A command's is time by the clock, with its own start.
"""

import argparse
import json
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from harness import Emma, Server, scratch_emma, stub_model
from interface_requests import Household, serial, words
from turns import WORDS_ONLY

SIZES = (1, 10)
FEATURES = ("memory", "conversations", "spaces", "reminders", "account", "operator", "turns", "documents")
LEAST_REPEATS, SETTLING_SECONDS = 3, 0.05


@contextmanager
def household(stub: Server, size: int, settings: dict[str, str]) -> Iterator[Household]:
    with scratch_emma() as emma:
        emma.settings |= settings
        key = emma.add_people(["Kai", *(f"Person {number}" for number in range(20 * size))])["Kai"]
        emma.cli("knowledge", "add", folder_of_documents(emma, 20 * size))  # Before there is a model to judge them
        # Extraction would be counted against whichever request it happened to run beside.
        with emma.serve(stub, EMMA_EXTRACT="false") as daemon:
            emma.cli("models", "add", "second", "--model", "stub", "--clearance", "private")
            emma.cli("spaces", "add", "family", "Kai", *(f"Person {number}" for number in range(3 * size)))
            yield Household(emma, daemon, key, size)


def folder_of_documents(emma: Emma, count: int) -> Path:
    (folder := emma.home.with_name(f"documents{next(serial)}")).mkdir()
    for number in range(count):
        (folder / f"{number}.md").write_text(words(100))
    return folder


def cpu_ms(daemon: Server, work: Callable[[], object], seconds: float) -> float:
    work()
    time.sleep(SETTLING_SECONDS)
    before, until, repeats = daemon.cpu_seconds(), time.monotonic() + seconds, 0
    while repeats < LEAST_REPEATS or time.monotonic() < until:
        work()
        repeats += 1
    time.sleep(SETTLING_SECONDS)  # Work that is put off is still the request's cost.
    return (daemon.cpu_seconds() - before) / repeats * 1000


def exports(conversations: int) -> tuple[list[dict], list[dict]]:
    """The same conversations of ten messages, as ChatGPT exports them and as Open WebUI does."""
    chatgpt, open_webui = [], []
    for number in range(conversations):
        said = [(("user", "assistant")[at % 2], words(40)) for at in range(10)]
        mapping = {
            f"m{at}": {
                "parent": f"m{at - 1}" if at else None,
                "message": {"author": {"role": role}, "content": {"parts": [text]}},
            }
            for at, (role, text) in enumerate(said)
        }
        chatgpt.append({"id": f"c{number}", "title": words(3), "mapping": mapping, "current_node": "m9"})
        messages = [{"id": f"m{at}", "role": role, "content": text} for at, (role, text) in enumerate(said)]
        open_webui.append({"id": f"w{number}", "chat": {"title": words(3), "messages": messages}})
    return chatgpt, open_webui


def commands(emma: Emma, size: int) -> dict[str, list[str | Path]]:
    def file(name: str, text: str) -> Path:
        (path := emma.home.with_name(name)).write_text(text)
        return path

    table = file("people.csv", "\n".join(["name,telegram", *(f"p{n},{n + 1}" for n in range(20 * size))]))
    text = file("text.txt", "\n\n".join(words(100) for _ in range(150 * size)))
    chatgpt, open_webui = map(json.dumps, exports(50 * size))
    backup = emma.home.with_name("backup.zip")
    plain = ("--help", "people list", "spaces list", "models list", "knowledge list", "usage", "audit --verify")
    return {name: name.split() for name in (*plain, "doctor", "keys add Kai", "people export Kai")} | {
        "people import": ["people", "import", table],
        "scan": ["scan", text],
        "knowledge add, one large file": ["knowledge", "add", text],
        "knowledge approve": ["knowledge", "approve", "--all"],  # The stub gives no verdict, so it was held.
        "knowledge add, small files": ["knowledge", "add", folder_of_documents(emma, 20 * size)],
        "knowledge add --space, large": ["knowledge", "add", text, "--space", "family"],
        "knowledge add --space, small": ["knowledge", "add", folder_of_documents(emma, 20 * size), "--space", "family"],
        "import chatgpt": ["import", "chatgpt", file("conversations.json", chatgpt), "--person", "p0"],
        "import openwebui": ["import", "openwebui", file("chats.json", open_webui), "--person", "p1"],
        "backup": ["backup", backup],
        "restore --person": ["restore", backup, "--person", "Kai", "--overwrite"],
        "spaces erase": ["spaces", "erase", "family", "--yes"],
        "people erase": ["people", "erase", "Kai", "--yes"],
    }


def clock_ms(emma: Emma, command: list[str | Path]) -> float:
    began = time.perf_counter()
    emma.cli(*command)
    return (time.perf_counter() - began) * 1000


def print_heading(title: str) -> None:
    print(f"\n{title:36}{'small':>9}{'ten times':>11}{'ratio':>7}")


def print_row(name: str, small: float, large: float) -> None:
    print(f"{name:36}{small:9.1f}{large:11.1f}{large / (small or 1):7.1f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seconds", type=float, default=0.25, help="for which each request is repeated")
    parser.add_argument("--meaning", action="store_true", help="search by meaning too, as by default")
    parser.add_argument("--only", nargs="+", choices=(*FEATURES, "commands"), default=(*FEATURES, "commands"))
    options = parser.parse_args()
    with ExitStack() as stack:
        stub, settings = stack.enter_context(stub_model()), {} if options.meaning else WORDS_ONLY
        both = [stack.enter_context(household(stub, size, settings)) for size in SIZES]
        for feature in (feature for feature in FEATURES if feature in options.only):
            requests = {each.daemon: getattr(each, feature)() for each in both}
            print_heading(f"{feature.capitalize()}, CPU ms")
            for name in requests[both[0].daemon]:
                print_row(name, *(cpu_ms(daemon, its[name], options.seconds) for daemon, its in requests.items()))
        if "commands" in options.only:
            lines = {each.emma: commands(each.emma, each.size) for each in both}
            print_heading("Commands, ms")
            for name in lines[both[0].emma]:
                print_row(name, *(clock_ms(emma, its[name]) for emma, its in lines.items()))


if __name__ == "__main__":
    main()
