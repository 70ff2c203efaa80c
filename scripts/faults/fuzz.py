"""Coverage-guided fuzzing of Emma's own parsers, each against a rule that must hold for any input.

atheris is installed in the benchmarks' cache. An input that breaks a rule or takes 10 seconds is saved there too.
"""

import argparse
import asyncio
import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import AsyncExitStack, contextmanager, suppress
from itertools import pairwise
from pathlib import Path
from zoneinfo import ZoneInfo

sys.path += [str(Path(__file__).resolve().parents[2]), str(Path(__file__).resolve().parents[1] / "bench")]

from harness import CACHE, environment, peer_venv

Check = Callable[[bytes], None]
Target = Iterator[tuple[Check, list[str]]]  # Yields the check, and pieces to build inputs from

CUT = "\x01"  # Where an input is split into the pieces of a stream


def text_of(data: bytes) -> str:
    return data.decode(errors="ignore")


def scanner() -> Target:
    """Spans are in order and in bounds, a stream masks as the whole does, and placeholders give the text back."""
    from emma.text.scanner import EVERYTHING, Placeholders
    from tests.text.scanner.test_streaming import PERSONAL_PARTS, SECRET_PARTS, scanner, through

    def check(data: bytes) -> None:
        pieces = text_of(data).split(CUT)
        spans = scanner.scan(text := "".join(pieces))
        edges = [0, *(edge for span in spans for edge in (span.start, span.end)), len(text)]
        assert all(a <= b for a, b in pairwise(edges))
        assert through(scanner.stream(EVERYTHING), pieces) == scanner.redact(text)
        placeholders = Placeholders(scanner)
        hidden = placeholders.hide(text)
        assert through(placeholders.restoring(), hidden) == placeholders.restore(hidden)

    yield check, [*SECRET_PARTS, *PERSONAL_PARTS, CUT]


def output_filter() -> Target:
    """Any split gives the same text as the whole, and rendered, that text holds nothing that loads."""
    from markdown_it import MarkdownIt
    from selectolax.lexbor import LexborHTMLParser

    from tests.text.scanner.test_streaming import MARKUP_PARTS, SECRET_PARTS, filtered

    markdown = MarkdownIt("commonmark")

    def check(data: bytes) -> None:
        pieces = text_of(data).split(CUT)
        whole = filtered("".join(pieces))
        assert filtered(*pieces) == whole == filtered(*"".join(pieces))
        assert not LexborHTMLParser(markdown.render(whole)).css("[src], [onclick], script, style")

    yield check, [*MARKUP_PARTS * 3, *SECRET_PARTS[::8], CUT]


def stream_reader() -> Target:
    """Any split gives the same reply, or a `ModelError`."""
    from emma.base.errors import ModelError
    from emma.models.wire import ReplyReader

    def read(pieces: list[bytes], events: bool) -> object:
        reader = ReplyReader(events=events)
        with suppress(ModelError):
            text = "".join(map(reader.feed, pieces))
            tail, finish = reader.finish()
            return (text + tail).encode(), finish.usage, [(call.name, call.arguments) for call in finish.calls]
        return None

    def check(data: bytes) -> None:
        pieces = data.split(CUT.encode())
        for events in (True, False):
            assert read(pieces, events) == read([b"".join(pieces)], events)

    call = {"tool_calls": [{"index": 0, "id": "a", "function": {"name": "f", "arguments": "{}"}}]}
    choices = [{"delta": {"content": "hé"}}, {"delta": call}, {"message": call, "finish_reason": "length"}]
    bodies = [json.dumps({"choices": [choice], "usage": {"prompt_tokens": 1}}) for choice in choices]
    yield check, [*bodies, *(f"data: {body}\n\n" for body in bodies), "data: [DONE]\r\n", ": ping\n", "null", CUT]


def mail_verdicts() -> Target:
    """Nothing that a sender writes below the provider's failing verdict makes it pass, and any mail can be read."""
    from emma.base.errors import Refused
    from emma.channels.email.reading import read_mail
    from emma.channels.email.sender import Head, Sender
    from emma.channels.email.signatures import signatures_in
    from emma.channels.email.verdicts import vouches_for
    from emma.identity.accounts import Account

    writers = {"gmail": "mx.google.com;", "microsoft": "", "fastmail": "mx1.messagingengine.com;"}
    passing = "dkim=pass header.d=example.com; dmarc=pass header.from=example.com"
    failing = "dkim=none; dmarc=fail header.from=example.com"
    assert all(vouches_for(name, [f"{writer} {passing}"], "example.com") for name, writer in writers.items())

    def check(data: bytes) -> None:
        forged = text_of(data).split(CUT)
        for provider, writer in writers.items():
            vouches_for(provider, forged, "example.com")
            assert not vouches_for(provider, [f"{writer} {failing}", *forged], "example.com")
        with suppress(ValueError):
            signatures_in(forged)
        with suppress(Refused):
            read_mail(data, Head(data), Sender(Account.parse("email", "a@example.com"), "id"))

    mime = ["Content-Type: multipart/alternative; boundary=b\n", "Content-Type: message/rfc822\n", "\n--b\n", "\n"]
    mime += ["Content-Type: text/html; charset=utf-7\n", "Content-Transfer-Encoding: base64\n", "> On 1, a wrote:\n"]
    mime += ["Subject: =?utf-8?b?w6k=?=\n", "Content-Disposition: attachment; filename*0*=utf-8''a.txt\n"]
    yield check, [*writers.values(), passing, failing, "(", ")", '"', "\\", "v=1; d=a.b; s=m; h=from; b=; ", *mime, CUT]


WHEN = ["in 20 minutes", "an hour and 5m", "every 2h", "tomorrow 9:00", "friday at 6pm", "2031-05-17T08:30+02:00"]
WHEN += ["every mon,thu 7:30", "*/5 2 L * 1#2", "0 0 29 2 *", "9999-12-31 23:59", "0001-01-01 00:00", "every ", "9"]


def schedules() -> Target:
    """Words give a clear refusal, or a schedule whose firings lie ahead and move forward."""
    from emma.base.errors import Invalid
    from emma.features.reminders.schedule import parse, shown, split

    now, zones = 1_806_190_000.0, [ZoneInfo(name) for name in ("Europe/Oslo", "Pacific/Kiritimati", "America/Adak")]

    def check(data: bytes) -> None:
        zone = zones[len(data) % len(zones)]
        with suppress(Invalid):
            split(text_of(data), now, zone)
        with suppress(Invalid):
            schedule = parse(text_of(data), now, zone)
            first = schedule.first(now, zone)
            assert first > now and shown(first, zone)
            assert (schedule.following(first, first, zone) or first + 1) > first

    yield check, WHEN


def commands() -> Target:
    """On a real home, any chat command ends in an answer or in one of Emma's own errors."""
    from emma.app.operations import build_operations
    from emma.app.services import open_services
    from emma.base.errors import Invalid
    from emma.base.ownership import FolderLock
    from emma.features.turns import Turn, whole
    from emma.identity.authority import Claim, Operator
    from emma.identity.keys import key_hash
    from emma.models.messages import Message

    run, stack, operator = asyncio.Runner().run, AsyncExitStack(), Operator(FolderLock(Path.cwd() / "home"))
    services = run(stack.enter_async_context(open_services(Path.cwd() / "home", operator)))
    operations = build_operations(services)
    run(operations.people.add(operator, ["Mei"]))
    (key,) = run(operations.keys.add(operator, ["Mei"]))
    caller = run(services.resolver.resolve(Claim(key_hash=key_hash(key))))
    names = [command.name for command in services.assistant.commands.all]

    def check(data: bytes) -> None:
        said = f"/{names[sum(data[:1]) % len(names)]} {text_of(data[1:])}"
        with suppress(Invalid):
            assert run(whole(services.assistant.run(caller, Turn([Message("user", said)])))).text.encode()

    words = {word for command in services.assistant.commands.all for word in re.findall(r"\w+", str(command.usage))}
    yield check, [*(f"{word} " for word in (*sorted(words), *WHEN, "timezone", "language", "all")), "Asia/Tokyo", '"']


TARGETS = {
    target.__name__: target for target in (scanner, output_filter, stream_reader, mail_verdicts, schedules, commands)
}


def fuzz(name: str, seconds: int, atheris_folder: str) -> None:
    import random

    sys.path.append(atheris_folder)
    import atheris

    with atheris.instrument_imports(include=["emma"]), contextmanager(TARGETS[name])() as (check, parts):
        rng, corpus = random.Random(0), Path("corpus")
        corpus.mkdir()
        for number in range(300):
            (corpus / str(number)).write_bytes("".join(rng.choices(parts, k=rng.randint(1, 8))).encode())
        words = ("".join(f"\\x{byte:02x}" for byte in part.encode()[:60]) for part in set(parts) if part)
        Path("words").write_text("".join(f'"{word}"\n' for word in words))
    options = f"-max_total_time={seconds} -timeout=10 -max_len=2000 -dict=words -artifact_prefix={CACHE}/{name}-"
    atheris.Setup([name, *options.split(), str(corpus)], check)
    atheris.Fuzz()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=30)
    parser.add_argument("--only", choices=TARGETS, action="append")
    parser.add_argument("--with-atheris", help=argparse.SUPPRESS)
    options, failed = parser.parse_args(), False
    if options.with_atheris:
        fuzz(options.only[0], options.seconds, options.with_atheris)
    (folder,) = peer_venv("atheris", "atheris").parent.glob("lib/*/site-packages")
    for name in options.only or TARGETS:
        # libFuzzer ends its process, so each target has one of its own.
        command = [sys.executable, Path(__file__).resolve(), f"--only={name}", f"--seconds={options.seconds}"]
        with tempfile.TemporaryDirectory() as scratch:
            where = {
                "cwd": scratch,
                "env": environment({"EMMA_BENCH_CACHE": str(CACHE)}),
                "stdout": subprocess.PIPE,
                "stderr": subprocess.STDOUT,
            }
            done = subprocess.run([*command, f"--with-atheris={folder}"], errors="replace", **where)
        if ending := re.search(r"#(\d+)\s+DONE\s+cov: (\d+)", done.stdout):
            print(f"{name}: {int(ending[1]):,} inputs, {ending[2]} edges, no fault", flush=True)
        else:
            failed = True
            print(f"{name} FAILED:", done.stdout[-4000:].rpartition("\n#")[2], flush=True)
    sys.exit(failed)


if __name__ == "__main__":
    main()
