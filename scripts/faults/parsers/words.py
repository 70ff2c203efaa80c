"""What a person's own words pass through."""

import asyncio
import re
import tempfile
import unicodedata
from contextlib import AsyncExitStack, suppress
from pathlib import Path
from zoneinfo import ZoneInfo

from parsers.target import SIGNS, Target, literals_in

NOW, ZONES = 1_806_190_000.0, [ZoneInfo(name) for name in ("Europe/Oslo", "Pacific/Kiritimati", "America/Adak")]
WHEN = ["in 20 minutes", "an hour and 5m", "every 2h", "tomorrow 9:00", "friday at 6pm", "2031-05-17T08:30+02:00"]
WHEN += ["every mon,thu 7:30", "*/5 2 L * 1#2", "0 0 29 2 *", "9999-12-31 23:59", "0001-01-01 00:00", "every ", "9"]
WHEN += [
    "明日の9時に",
    "毎週月曜日",
    "三十分後",
    "下週五下午3點",
    "每天",
    "พรุ่งนี้ 9 โมง",
    "ทุกวัน",
    "i morgen kl 9",
    "hver dag ",
]
WHEN += ["in 99999999 years", "31 february", "0", "99", "²", "٣", "the 5th of every month", "half past ", " before "]
ASKING = ["remind me ", "remember that ", "forget ", "move my reminder to ", "minn meg på ", "提醒我", "เตือนฉัน", "add "]
ASKING += ["tell the family ", "snooze ", "cancel reminder "]
FRAMES = [*((words, "") for words in ("", *ASKING)), ("", "をリマインドして"), ("add ", " to the shopping list")]


def times() -> Target:
    """Words give a clear refusal, or a schedule whose firings lie ahead and move forward."""
    from emma.base.errors import Invalid
    from emma.features.reminders.schedule import parse, shown, split
    from emma.text.translations import ENGLISH

    def read(text: str) -> None:
        zone = ZONES[len(text) % len(ZONES)]
        with suppress(Invalid):
            split(text, NOW, zone)
        with suppress(Invalid):
            schedule = parse(text, NOW, zone)
            first = schedule.first(NOW, zone)
            assert first > NOW and shown(first, zone, ENGLISH)
            assert (schedule.following(first, first, zone) or first + 1) > first

    return Target(read, [*WHEN * 20, *literals_in("text/times/wordings/*.toml")], length=16_000)


def plain_requests() -> Target:
    """A request's time gives a schedule or a clear refusal."""
    from emma.base.errors import Invalid
    from emma.features.briefing.chat import asks_for_briefing
    from emma.features.reminders.schedule import spoken
    from emma.features.requests import recognising, whereabouts
    from emma.features.spaces.recognising import cued, readings

    def parse(text: str) -> None:
        for request in (recognising.recognise(text, ["Emmy"]), recognising.time_in_answer(text)):
            with suppress(Invalid):
                if request and request.when:
                    spoken(request.when, request.time_words, NOW, ZONES[0])
        recognising.yes_or_no(text), recognising.number_in_answer(text), recognising.profile_in_answer(text)
        recognising.bare_answer(text), whereabouts.corrections(text, is_asked_for=True), asks_for_briefing(text)
        list(readings(text, cued(text, has_spaces=True), ["family", "Mei"], []))

    parts = [*SIGNS * 20, *WHEN * 40, *literals_in("features/*/wordings/*.toml")]
    return Target(parse, parts, frames=FRAMES, length=recognising.LONGEST_REQUEST - 40)


def notes() -> Target:
    from emma.features.attachments.parts import THE_WHOLE, names_no_topic
    from emma.features.knowledge.findings import bare_numbers
    from emma.features.knowledge.labels import Label
    from emma.features.knowledge.passages import passages_of
    from emma.features.memory import own_words
    from emma.features.memory.lines import excerpt
    from emma.features.memory.replacement_rules import FactWording
    from emma.features.memory.segments import TIME_WORDS
    from emma.text.scanner.names import Names
    from emma.text.search.question import is_small_talk
    from emma.text.search.terms import query_terms, text_terms

    names, old = Names(["Ingrid Dahl", "a a", "山田", "May"]), FactWording.of("I live in Oslo")

    def parse(text: str) -> None:
        own_words.personal_statements(text[:1200]), own_words.reported(text[:4000], ["I live in Oslo"])
        FactWording.of(text).replaces(old, 0.5), names.redact(text), is_small_talk(text), excerpt(text, 200, "oslo")
        list(text_terms(text)), query_terms(text), list(passages_of(text))
        bare_numbers(text), Label.marked_on(text), names_no_topic(text), THE_WHOLE.search(text), TIME_WORDS.search(text)

    parts = [
        *SIGNS * 3,
        "Ingrid ",
        "Dahl",
        "May ",
        "confidential",
        "I live in ",
        "my ",
        " is ",
        "# a\n",
        *literals_in("features/memory/own_words.py"),
    ]
    return Target(parse, parts, length=32_000)


def hidden_names() -> Target:
    """A text that counts as naming someone has a place to redact, within its bounds, and no other text has."""
    from emma.base.levels import Level
    from emma.homes.names import GuardedNames

    names = ["Ingrid Dahl", "a a", "山田", "Bo", "Åse", "สมชาย", "R2"]
    guarded = GuardedNames([(name, Level.PRIVATE) for name in names])

    def parse(given: str) -> None:
        spans = guarded.spans(text := unicodedata.normalize("NFKC", given), Level.OPEN)
        assert bool(spans) == bool(guarded.level_of(text))
        assert all(0 <= start < end <= len(text) for start, end in spans)

    return Target(parse, [*SIGNS, *names * 3, *"山田ßİﬁs"], length=32_000)


def commands() -> Target:
    """On a real home, any chat command ends in an answer or in one of Emma's own errors."""
    from emma.app.operations import build_operations
    from emma.app.services import open_services
    from emma.base.errors import EmmaError
    from emma.base.ownership import FolderLock
    from emma.base.settings import save_settings
    from emma.features.turns import Turn, whole
    from emma.identity.authority import Claim, Operator
    from emma.identity.keys import key_hash
    from emma.models.messages import Message

    home = Path(tempfile.mkdtemp(dir=".")).resolve() / "home"
    save_settings(home, {"EMMA_EMBEDDING": "off", "EMMA_TRANSCRIPTION": "off"})
    run, stack, operator = asyncio.Runner().run, AsyncExitStack(), Operator(FolderLock(home))
    services = run(stack.enter_async_context(open_services(home, operator)))
    operations = build_operations(services)
    run(operations.people.add(operator, ["Mei"]))
    (key,) = run(operations.keys.add(operator, ["Mei"]))
    caller = run(services.resolver.resolve(Claim(key_hash=key_hash(key))))
    # These would reach for whatever address they were given.
    known = [
        command for command in services.assistant.commands.all if command.name not in ("calendar", "briefing", "tools")
    ]

    def parse(text: str) -> None:
        with suppress(EmmaError):
            if text.split(" ")[0] in [f"/{command.name}" for command in known]:
                assert run(whole(services.assistant.run(caller, Turn([Message("user", text)])))).text.encode()

    for text in ("/spaces new family", "/list shopping add milk", "/spaces note family The key", "/remember My bike"):
        parse(text)  # Some paths are taken only once there is something to choose from.
    parse.kept = stack  # Or the services would be closed.
    words = {word for command in known for word in re.findall(r"\w+", str(command.usage))}
    parts = [*SIGNS, *(f"{word} " for word in (*sorted(words), *WHEN, "timezone", "language", "all")), "Asia/Tokyo"]
    frames = [f"/{command.name} " for command in known] * 2
    frames += [f"/{command.name} {word} " for command in known for word in re.findall(r"[a-z]+", str(command.usage))]
    return Target(parse, parts, frames=[(words, "") for words in frames], length=32_000)


TARGETS = [times, plain_requests, notes, hidden_names, commands]
