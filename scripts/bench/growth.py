"""How the CPU time of each function that reads outside text grows, on the hostile text that costs it most.

python scripts/bench/growth.py [--size CHARACTERS] [FUNCTION...]

Ten times the text should cost about ten times as much. The exit status is 1 if some function costs 30 times as much.
"""

import argparse
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC
from functools import partial

from harness import CHECKOUT
from prose import Prose

sys.path.insert(0, str(CHECKOUT))

from emma.base.errors import EmmaError
from emma.base.levels import Level
from emma.features.knowledge.labels import Label
from emma.features.knowledge.passages import passages_of
from emma.features.memory.lines import excerpt
from emma.features.reminders import schedule
from emma.homes.names import GuardedNames
from emma.models.content import ContentSplitter
from emma.models.messages import Message
from emma.models.wire import ReplyReader
from emma.text.scanner import SECRETS, Names, Placeholders, Scanner, TextStream, label_for
from emma.text.scanner.links import addresses_in
from emma.text.scanner.stand_ins import StandIns
from emma.text.scanner.wrapping import defused, wrapped
from emma.text.search.terms import query_terms, text_terms
from emma.turn.commands import Commands
from emma.turn.output_filter import Circumstances, OutputFilter
from emma.web.formats import CODE_SPAN, REDACTION

# Each is repeated to fill a text, to make some rule start over and over.
UNITS = [
    *[
        "password: ",
        'password="',
        "pw:a1b2 ",
        "key ",
        "key:",
        "鍵",
        "鍵は「",
        "密碼是「",
        "密碼是abcd",
        "authorization:",
    ],
    *["sk-", "_re_", "eyJ-", "://a:", "-u a:", "-----BEGIN PRIVATE KEY-----", "a@b.", "1.1.1.1 ", "1::1 ", "NO93 "],
    *["1", "1 ", "4111 ", "123456,", "+123456,", "012 345 678,", "[CARD_1]", "Al ", "林 ", "語", "\u200b1", "ａb"],
    *["<", "<a", "<a>", "<a =", "<a b='", "<a" * 500 + ">", "<a " + "=" * 1000 + ">", "![", "`", "[INST]", "# a\n"],
    *["`![`", "`<a ", "```\n", "- ", "</details>", "[SECRET_000001]", "SECRET_000001、", "a.b/ ", "http://", '{"<'],
    *["a" * 3000 + "![" * 400 + "\n\n", "`" + "<a" * 1900 + "\n\n", "SECRET_000001" * 300 + " "],
    *["\u0316\u0301", "\u0f73", "\ufdfa", "\u3300", "ß", "\n", "data:{}\n"],
]
# Each is followed by one long run.
OPENINGS = ["a <", "password=", 'password: "', "/a@", "# ", "\n", "```", "`<a"]
HOSTILE = [("", unit) for unit in UNITS] + [(opening, unit) for opening in OPENINGS for unit in " a-"]
TOO_STEEP = 30


def streamed(stream: TextStream, text: str, step: int) -> None:
    for start in range(0, len(text), step):
        stream.feed(text[start : start + step])
    stream.finish()


def functions() -> dict[str, Callable[[str], object]]:
    scanner, listed = Scanner(), ["Al", "Kari Nordmann", "林"]
    names, placeholders = Names(listed), Placeholders(scanner)
    exposed = Circumstances(stand_ins=StandIns("key", values={"SECRET_000001": "hunter22"}), is_exposed=True)
    hidden = GuardedNames([(name, Level.PRIVATE) for name in (*listed, *("a" * n for n in range(5, 50)))])
    splitter = partial(ContentSplitter, [], wants_json=False, may_start_in_thought=False)
    placeholders.hide("4111 1111 1111 1111")
    return {
        "secrets": lambda text: scanner.redact(text, SECRETS),
        "label": lambda text: label_for(scanner, text),
        "every-kind": scanner.redact,
        "filter": lambda text: streamed(OutputFilter(scanner, Circumstances(), "client"), text, len(text)),
        "filter-stream": lambda text: streamed(OutputFilter(scanner, Circumstances(), "client"), text, 16),
        "filter-exposed": lambda text: streamed(OutputFilter(scanner, exposed, "openwebui"), text, 16),
        "stand-ins": lambda text: StandIns("key", kept={"hunter22"}).hide(scanner, text),
        "links": lambda text: addresses_in([text]),
        "restore-stream": lambda text: streamed(placeholders.restoring(), text, 16),
        "listed-names": names.redact,
        "hidden-names": lambda text: hidden.spans(text, Level.OPEN),
        "defused": defused,
        "wrapped": lambda text: wrapped("attachment", text, text),
        "text-terms": lambda text: sum(1 for _ in text_terms(text)),
        "query-terms": query_terms,
        "excerpt": lambda text: excerpt(text, 500, "bicycle"),
        "passages": lambda text: list(passages_of(text)),
        "marking": Label.marked_on,
        "command": lambda text: Commands(()).match(Message("user", text)),
        "schedule": lambda text: schedule.parse(text, time.time(), UTC),
        "reply-reader": lambda text: ReplyReader(splitter(), "", events=True).feed(text.encode()),
        "page-formats": lambda text: (REDACTION.split(text), CODE_SPAN.split(text)),
    }


def cpu_seconds(work: Callable[[str], object], text: str) -> float:
    """The better of two tries, since one may pay for imports, for compiling patterns or for a full collection."""

    def once() -> float:
        began = time.thread_time()
        with suppress(EmmaError):
            work(text)
        return time.thread_time() - began

    return min(once(), once())


def filled(case: tuple[str, str], size: int) -> str:
    opening, unit = case
    return opening + unit * (size // len(unit)) + "b"


def main() -> None:
    works = functions()
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--size", type=int, default=100_000)
    parser.add_argument("chosen", nargs="*", metavar="FUNCTION", help=", ".join(works))
    options = parser.parse_args()
    size, prose, ratios = options.size, Prose().document(options.size), []
    print(f"{'µs a character':16}{'prose':>7}{'worst':>7}{'at 10x':>8}  worst text")
    for name in options.chosen or works:
        work = works[name]
        small = {case: cpu_seconds(work, filled(case, size // 10)) for case in HOSTILE}
        large = {case: cpu_seconds(work, filled(case, size)) for case in sorted(small, key=small.__getitem__)[-4:]}
        worst = max(large, key=large.__getitem__)
        ratios.append(large[worst] / small[worst])
        costs = "".join(f"{seconds / size * 1e6:7.2f}" for seconds in (cpu_seconds(work, prose), large[worst]))
        print(f"{name:16}{costs}{ratios[-1]:8.1f}  {filled(worst, 2000)[:20]!r}…", flush=True)
    sys.exit(max(ratios) >= TOO_STEEP)


if __name__ == "__main__":
    main()
