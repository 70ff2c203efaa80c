"""What a model's reply passes through."""

import asyncio
import json
from collections.abc import AsyncIterator
from contextlib import suppress
from datetime import UTC
from itertools import pairwise, product

from parsers.target import CUT, SIGNS, Target, literals_in, pieces_of

MARKDOWN = ["**", "**a", "~~", "```\n", "`a`", "> ", "- ", "1. ", "# ", "\n\n", "[a](", "](http://a.bc)", "![", "[a]: "]
MARKDOWN += ["|a", "\n|-", "|a|\n|-|\n", "http://a.bc", "a.bc ", "<a", "&amp;", "[a]", "    ", "---\n", "a@b.cd", "𝒳"]


def scanner() -> Target:
    """Spans are in order and in bounds, a stream masks as the whole does, and placeholders give the text back."""
    from emma.text.scanner import EVERYTHING, Placeholders
    from tests.text.scanner.test_streaming import PERSONAL_PARTS, SECRET_PARTS, scanner, through

    def check(given: str) -> None:
        pieces = given.split(CUT)
        spans = scanner.scan(text := "".join(pieces))
        edges = [0, *(edge for span in spans for edge in (span.start, span.end)), len(text)]
        assert all(a <= b for a, b in pairwise(edges))
        assert through(scanner.stream(EVERYTHING), pieces) == scanner.redact(text)
        placeholders = Placeholders(scanner)
        hidden = placeholders.hide(text)
        assert through(placeholders.restoring(), hidden) == placeholders.restore(hidden)

    return Target(scanner.redact, [*SIGNS, *dict.fromkeys(SECRET_PARTS), *PERSONAL_PARTS * 3, CUT], check)


def output_filter() -> Target:
    """Any split gives the same text as the whole, and rendered, an exposed reply holds nothing that loads."""
    from tests.text.scanner.test_streaming import BLOCK_PARTS, MARKUP_PARTS, SECRET_PARTS, filtered, loads_something

    def parse(text: str) -> None:
        filtered(text)
        filtered(*pieces_of(text, 16), exposed=True, reader="openwebui")

    def check(given: str) -> None:
        pieces = given.split(CUT)
        for exposed, reader in product((False, True), ("client", "openwebui")):
            how = {"exposed": exposed, "reader": reader}
            assert filtered(*pieces, **how) == filtered("".join(pieces), **how)
        assert not loads_something(filtered("".join(pieces), exposed=True))

    return Target(parse, [*SIGNS, *MARKUP_PARTS, *dict.fromkeys(BLOCK_PARTS), *SECRET_PARTS[::8], CUT], check)


def stream_reader() -> Target:
    """Any split gives the same reply, but for blanks at its start, or a `ModelError`."""
    from emma.base.errors import ModelError
    from emma.models.content import ContentSplitter
    from emma.models.wire import ReplyReader

    def read(pieces: list[str], events: bool = True) -> object:
        splitter = ContentSplitter(["f"], wants_json=False, may_start_in_thought=False)
        reader = ReplyReader(splitter, "model", events=events)
        with suppress(ModelError):
            said = [each for piece in pieces for each in reader.feed(piece.encode())]
            tail, finish = reader.finish()
            text = "".join(each for each in said + tail if isinstance(each, str))
            return text.lstrip().encode(), finish.usage, [(call.name, call.arguments) for call in finish.calls]
        return None

    def check(given: str) -> None:
        for events in (True, False):
            assert read(given.split(CUT), events) == read([given.replace(CUT, "")], events)

    functions = [{"name": "f", "arguments": "{}"}, {"name": "f", "arguments": "{a}"}, {"arguments": "a"}]
    calls = [{"tool_calls": [{"function": f, **more}]} for f in functions for more in ({}, {"index": 0}, {"id": "§"})]
    deltas = [*calls, {"content": "hé"}, {"content": " "}, {"reasoning": "a"}, {"reasoning_details": [{"text": "a"}]}]
    choices = [*({"delta": delta} for delta in deltas), {"message": calls[0], "finish_reason": "length"}]
    bodies = [json.dumps({"choices": [choice]}, ensure_ascii=False) for choice in choices]
    parts = [bodies[-1], *(f"data: {body}\n\n" for body in bodies), "data: [DONE]\r\n", ": ping\n", "null", "[", CUT]
    return Target(lambda text: read(pieces_of(text, 100)), parts, check, length=500_000)


def written_calls() -> Target:
    """Any split gives the same answer and the same calls."""
    from emma.models.content import CALLING, THINKING, ContentSplitter

    def read(pieces: list[str], is_unsure: bool = False) -> object:
        splitter = ContentSplitter(["f"], wants_json=False, may_start_in_thought=is_unsure)
        said = [each for piece in pieces for each in splitter.feed(piece)] + splitter.finish(cut_short=False)
        answer = "".join(each for each in said if isinstance(each, str))
        return answer, [(call.name, call.arguments) for call in splitter.calls]

    def check(given: str) -> None:
        for is_unsure in (False, True):
            assert read(given.split(CUT), is_unsure) == read([given.replace(CUT, "")], is_unsure)

    tags = [tag for pair in (CALLING | THINKING).items() for tag in pair if tag]
    parts = [
        *'{}[]<`"\n ,a',
        *tags,
        '{"name": "f", "arguments": {}}',
        "<parameter=a>",
        "</parameter>",
        "f>",
        "```json",
        CUT,
    ]
    return Target(lambda text: (read([text]), read(pieces_of(text))), parts, check, length=256_000)


def chat_markdown() -> Target:
    """Each of Telegram's pieces fits a message, and its styles lie within it."""
    from emma.channels.markdown import unfetched
    from emma.channels.messages import Chat, Outgoing
    from emma.channels.telegram.rendering import render
    from emma.identity.authority import Claim

    def parse(text: str) -> None:
        for part in render(Outgoing("key", Chat("telegram", Claim(group="1")), text, None)):
            units = len(part[0].encode("utf-16-le")) // 2
            assert units <= 4096 and all(0 <= each["offset"] <= units - each["length"] for each in part[1])
        unfetched(text, "https://emma.example.com", ["http://a.bc"])

    return Target(parse, [*SIGNS, *MARKDOWN * 2])


def page_markdown() -> Target:
    """The page holds nothing that loads or runs, also of what the filter has passed."""
    from selectolax.lexbor import LexborHTMLParser

    from emma.web.chat.markdown import as_html
    from tests.text.scanner.test_streaming import MARKUP_PARTS

    def parse(text: str) -> str:
        return as_html(text, "https://emma.example.com", "")

    def check(text: str) -> None:
        assert not LexborHTMLParser(parse(text)).css("[src], [onclick], script, style, [href^=javascript]")

    return Target(parse, [*SIGNS, *MARKDOWN * 2, *MARKUP_PARTS, "[a](javascript:a)"], check)


def restatements() -> Target:
    from emma.text.scanner.links import addresses_in, copied_addresses
    from emma.text.search.restatements import Restatements

    def parse(text: str) -> None:
        Restatements({"a": text, "b": "The bike is in the blue shed."}, recorded=True).removed_from(text, "Where?")
        addresses_in([text])
        copied_addresses(text, [("a", text)])

    return Target(parse, [*SIGNS, "The bike is blue. ", "Shed w§ is red. ", ". ", "http://a.bc/§", "www.", "a.bc"])


def model_errors() -> Target:
    from emma.models.refusals import refusal, told_context, told_size

    def parse(text: str) -> None:
        told_context(text), told_size(text), refusal(400, text, ["tools", "temperature"], has_images=True)

    return Target(parse, literals_in("models/refusals.py"), length=4000)


def stand_ins() -> Target:
    """Any split of a reply puts the same secrets back."""
    from emma.text.scanner.stand_ins import RestoringSecrets, StandIns
    from emma.text.scanner.wrapping import defused
    from tests.text.scanner.test_streaming import scanner

    known = StandIns("key", kept={"Zx81-plum"})
    link = known.hide(scanner, "http://a.bc/Zx81-plum")

    def restored(pieces: list[str]) -> str:
        stream = RestoringSecrets(known)
        return "".join(map(stream.feed, pieces)) + stream.finish()

    def parse(text: str) -> None:
        restored(pieces_of(text, 16)), known.in_json(text, restore=True), known.in_json(json.dumps(text), restore=True)
        StandIns("key", kept=known.kept).hide(scanner, text), defused(text)

    def check(given: str) -> None:
        parse(given)
        assert restored(given.split(CUT)) == restored([given.replace(CUT, "")])

    own = [link, f"[{next(iter(known.values))}]", "SECRET", "Zx81-plum", "://", CUT, *MARKDOWN[10:14]]
    return Target(parse, [*own * 20, *literals_in("text/scanner/stand_ins.py", "text/scanner/wrapping.py")], check)


def background_answers() -> Target:
    """What the model answers when it reads notes or judges a text."""
    from emma.base.levels import Level
    from emma.features.memory.findings import _found_in
    from emma.features.memory.judging import _verdicts
    from emma.homes.notes import Note
    from emma.models.verdict import GUARD_FORM

    notes = [Note("memory", "Mei works at Acme", Level.OPEN)]

    def parse(text: str) -> None:
        _found_in(text, notes, UTC), _verdicts(text), GUARD_FORM.fullmatch(text)

    keys = ("note", "name", "type", "source", "target", "text", "due", "sensitive")
    values = ("Mei", "", "\0", "0001-01-01T00:00+23:00", "9999-12-31T23:59", 1, 1e99, None, [])
    members = [f'"{key}": {json.dumps(value)}, ' for key, value in product(keys, values)]
    whole = '"name": "Mei", "type": "at", "source": "Mei", "target": "Acme", "text": "Call", '
    frames = [(f'{{"{kind}": [{{{whole}', '"a": 0}]}') for kind in ("entities", "relations", "promises")]
    parts = [*members, *SIGNS, "<think>", "outdated", "1.", "S1,", "safety: "]
    return Target(parse, parts, frames=[*frames, ("", ""), ("unsafe\n", "")])


def tool_arguments() -> Target:
    """A call's words are traced to their source, and shown to the person who is to approve it."""
    from emma.features.tools.calls import as_code, as_link
    from emma.features.tools.provenance import Provenance
    from emma.web.formats import CODE_BLOCK, CODE_SPAN, REDACTION

    def parse(text: str) -> None:
        read = Provenance(request="Find a plumber", answers=[("read_page", text)])
        read.vouches_for_words("web_search", {"query": text, "more": text[: len(text) // 2]})
        for shown in (text, as_code(text), as_link(text)):
            CODE_BLOCK.split(shown), CODE_SPAN.split(shown), REDACTION.split(shown)

    return Target(parse, [*SIGNS, *MARKDOWN, "2027-01-01", "[REDACTED:", "\n```"], length=32_000)


def wrapped_answers() -> Target:
    """Any split of an answer loses the same tags."""
    from emma.models.messages import Finish, Message
    from emma.turn.prompt import Layers
    from emma.turn.unwrapping import OPENINGS, unwrapped

    run = asyncio.Runner().run

    async def said(pieces: list[str], question: str) -> str:
        async def parts() -> AsyncIterator[object]:
            for part in (*pieces, Finish()):
                yield part

        layers = Layers("", "", False, {}, (), "", "", [Message("user", question)], (), ())
        return "".join([part async for part in unwrapped(parts(), layers) if isinstance(part, str)])

    def parse(text: str) -> None:
        run(said(pieces_of(text), "Hello")), run(said(["<result>a"], text))

    def check(given: str) -> None:
        assert run(said(given.split(CUT), "Hello")) == run(said([given.replace(CUT, "")], "Hello"))

    parts = [*SIGNS, *(*OPENINGS, "</result>", "tag", CUT, " " * 30) * 4]
    return Target(parse, parts, check, frames=[("", ""), ("<result>", "</result>")])


def model_traits() -> Target:
    """An input is the members of an object, which a server gives wherever it is asked about its model."""
    from yarl import URL

    from emma.models.traits import ask_traits

    run = asyncio.Runner().run

    def parse(text: str) -> None:
        try:
            inner = json.loads(f'{{{text}"id": "a"}}')
        except (ValueError, RecursionError):
            return
        nests = ("model_info", "capabilities", "architecture", "default_generation_settings")

        async def fetch(url: URL, body: object) -> dict:
            return {"data": [inner], "models": [inner]} | dict.fromkeys(nests, inner) | inner

        assert type(run(ask_traits(fetch, URL("http://models.example/v1"), "a")).context or 0) is int

    keys = [word for word in literals_in("models/traits.py") if word.isidentifier()]
    values = (None, -1, 1e99, "a", "llamacpp", "num_ctx 9", [[]], {"a": 1})
    members = [f'"{key}": {json.dumps(value)}, ' for key, value in product(keys, values)]
    return Target(parse, members, frames=[("", ""), ('"details": 0, ', ""), ('"owned_by": "llamacpp", ', "")])


TARGETS = [
    scanner,
    stand_ins,
    output_filter,
    stream_reader,
    written_calls,
    chat_markdown,
    page_markdown,
    restatements,
    model_errors,
    background_answers,
    tool_arguments,
    wrapped_answers,
    model_traits,
]
