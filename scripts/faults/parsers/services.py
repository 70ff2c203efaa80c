"""What other services send or export: mail, calendars, web pages and earlier chats."""

import json
import sqlite3
from contextlib import closing, suppress
from datetime import UTC, date
from pathlib import Path

import msgspec

from parsers.files import HTML
from parsers.target import CUT, SIGNS, Target, literals_in


def mail_verdicts() -> Target:
    """Nothing that a sender writes below the provider's failing verdict makes it pass."""
    from emma.channels.email.signatures import signatures_in
    from emma.channels.email.verdicts import vouches_for

    writers = {"gmail": "mx.google.com;", "microsoft": "", "fastmail": "mx1.messagingengine.com;"}
    passing = "dkim=pass header.d=example.com; dmarc=pass header.from=example.com"
    failing = "dkim=none; dmarc=fail header.from=example.com"
    assert all(vouches_for(name, [f"{writer} {passing}"], "example.com") for name, writer in writers.items())

    def parse(text: str) -> None:
        forged = text.split(CUT)
        for provider, writer in writers.items():
            vouches_for(provider, forged, "example.com")
            assert not vouches_for(provider, [f"{writer} {failing}", *forged], "example.com")
        with suppress(ValueError):
            signatures_in(forged)

    parts = [*SIGNS, *filter(None, writers.values()), passing, failing, "v=1; d=a.b; s=m; h=from; b=; ", CUT]
    return Target(parse, parts, frames=[(writer, "") for writer in writers.values()])


def mail() -> Target:
    """Any mail is read or refused."""
    from emma.base.errors import Refused
    from emma.channels.email.reading import read_mail
    from emma.channels.email.sender import Head, Sender
    from emma.identity.accounts import Account

    def parse(text: str) -> None:
        with suppress(Refused):
            read_mail(raw := text.encode(), Head(raw), Sender(Account.parse("email", "a@example.com"), "id"))

    mime = ["Content-Type: multipart/mixed; boundary=b\n", "Content-Type: message/rfc822\n\n", "\n--b\n", "\n--b\n\na"]
    mime += [
        "Content-Type: text/html; charset=utf-7\n",
        "Content-Transfer-Encoding: base64\n",
        "On 1, a wrote:\n",
        "> a\n",
    ]
    mime += [
        "=?utf-8?b?w6k=?=",
        "=?a?q?",
        "Content-Disposition: attachment; filename*0*=utf-8''a.txt\n",
        "<a@b>",
        "\n ",
    ]
    mime += ["<blockquote>", "</blockquote>", "<blockquote ", "-- \n", "; a=b", "From: a\n", "=\n"]
    headers = ("Subject: ", "References: ", "Content-Type: text/plain", "Content-Disposition: attachment; filename=")
    frames = [(header, "\n\nHello") for header in (*headers, "Content-Language: ", "")]
    kinds = ("text/plain", "text/html", "text/plain; format=flowed", "multipart/mixed; boundary=b")
    frames += [(f"Content-Type: {kind}\n\n", "") for kind in kinds] * 2
    return Target(parse, [*mime * 4, *literals_in("channels/email/quotes.py")], frames=frames)


def calendars() -> Target:
    from emma.base.errors import Invalid
    from emma.features.calendars.caldav import entries_in
    from emma.features.calendars.ical import events_in
    from emma.features.calendars.values import Resource, TimeSpan

    def parse(text: str) -> None:
        with suppress(Invalid):
            if text.startswith("<"):
                entries_in(text.encode())
            else:
                events_in([Resource("", "", text.encode())], TimeSpan.of_days(date(2027, 3, 1), 7, UTC))

    start = "BEGIN:VEVENT\nDTSTART:20270302T090000Z\n"
    lines = ["RRULE:FREQ=DAILY", "RRULE:FREQ=YEARLY;BYDAY=9XX", "RRULE:FREQ=WEEKLY;COUNT=-1", "DURATION:P99999999D"]
    lines += ["RECURRENCE-ID:20270302T090000Z", "EXDATE:20270303T090000Z", "RDATE:20270304", "DTEND:00010101", "UID:a"]
    lines += ["DTSTART;TZID=No/Where:99991231T235959", "SUMMARY:a", " folded", "X-A§:b", "BEGIN:VALARM\nEND:VALARM"]
    events = [f"{start}UID:{uid}\nEND:VEVENT\n" for uid in "a§"]
    parts = [*(f"{line}\n" for line in lines), *events, f"END:VEVENT\n{start}", "<d:response/>", "<d:href>a</d:href>"]
    frames = [
        ("BEGIN:VCALENDAR\n", f"{events[0]}END:VCALENDAR"),
        (f"BEGIN:VCALENDAR\n{start}", "END:VEVENT\nEND:VCALENDAR"),
    ]
    frames = [*frames * 4, ('<d:multistatus xmlns:d="DAV:"><d:response>', "</d:response></d:multistatus>")]
    return Target(parse, parts, frames=frames)


def web_pages() -> Target:
    from emma.base.errors import Invalid
    from emma.features.web.page_text import text_of_page

    def parse(text: str) -> None:
        with suppress(Invalid):
            text_of_page("https://example.com/", "text/html", text.encode())

    return Target(parse, HTML, frames=[("<html><body>", ""), ("<html><body><article>", "")], length=32_000)


def chat_exports() -> Target:
    from emma.base.errors import Invalid
    from emma.operator.archive.chats.files import read_export

    def parse(text: str) -> None:
        Path("export.json").write_text(text)
        with suppress(Invalid):
            read_export("chatgpt" if '"mapping"' in text[:20] else "openwebui", [Path("export.json")])

    def around(value: object) -> tuple[str, str]:
        before, _, after = json.dumps(value).partition("@")
        return before, after

    said = {"author": {"role": "assistant"}, "content": {"parts": ["@"]}}
    in_text = [
        around({"mapping": {"a": {"message": said}}}),
        around({"chat": {"messages": [{"role": "assistant", "content": "@"}]}}),
    ]
    among_nodes = [('{"mapping": {', '"0": {}}}'), ('{"chat": {"history": {"messages": {', '"0": {}}}}}')]
    node = {"parent": "1", "parentId": "1", "role": "user", "content": "a", "message": said}
    times = [{}, {"timestamp": 1e300}, {"timestamp": "0001-01-01T00:00:00+23:00"}, {"parent": None, "parentId": None}]
    parts = [f'"§": {json.dumps(node | more)},' for more in times]
    parts += [
        "\ue200",
        "\ue201",
        "entity\ue202[",
        "【1",
        "†",
        "】",
        '<details type=\\"reasoning\\"',
        "<details ",
        "</details>",
    ]
    return Target(parse, [*parts, " ", "a", "\\ud800", "\\u0000", "[", "9"], frames=in_text + among_nodes)


def hermes_homes() -> Target:
    """Each line of an input is a row in JSON, or else an entry of a memory file. What is read can be stored."""
    from emma.base.errors import Invalid
    from emma.operator.archive.chats.conversation import LATEST_SECONDS, ImportedMessage
    from emma.operator.archive.hermes import read_sessions

    tables = {
        "sessions": {"id": "a", "source": "telegram", "user_id": "55", "chat_type": "dm", "started_at": 1}
        | dict.fromkeys(("title", "session_key", "parent_session_id")),
        "messages": {"id": 1, "session_id": "a", "role": "assistant", "content": "Hello there", "timestamp": 1}
        | {"active": 1, "compacted": 0},
    }

    def parse(text: str) -> None:
        Path("state.db").unlink(missing_ok=True)
        Path("memories").mkdir(exist_ok=True)
        entries = []
        with closing(sqlite3.connect("state.db")) as hermes, hermes:
            hermes.execute("PRAGMA synchronous = OFF")
            for table, usual in tables.items():
                hermes.execute(f"CREATE TABLE {table} ({', '.join(usual)})")
            for line in ['["sessions", {}]', '["messages", {}]', *text.split("\n")]:
                try:
                    table, given = json.loads(line)
                    row = [bytes(v) if isinstance(v, list) else v for v in (tables[table] | given).values()]
                    hermes.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))})", row)
                except Exception:
                    entries.append(line)
        Path("memories/USER.md").write_text("\n§\n".join(entries))
        with suppress(Invalid):
            for session in read_sessions(Path(), with_tool_answers=False):
                msgspec.convert([session.id, session.source, session.title or ""], list[str])
                for said in msgspec.convert(msgspec.to_builtins(session.messages), list[ImportedMessage]):
                    assert "\0" not in said.text and 0 <= said.at <= LATEST_SECONDS

    values = (None, 7, -1e300, 1.7e12, "a§", "tool", "\0", [255], '\0json:[{"text": "\\u0000"}]')
    rows = [(table, {name: value}) for table, usual in tables.items() for name in usual for value in values]
    rows += [("sessions", {"chat_type": None, "session_key": value}) for value in values]
    parts = [f"{json.dumps(row)}\n" for row in [*rows, *[("messages", {})] * 20]] + ["Likes tea §\n"] * 40
    in_parts = ('["messages", {"content": "\\u0000json:[{\\"text\\":', '}]"}]')
    return Target(parse, [*parts, *"[]1" * 10], frames=[("", "")] * 5 + [in_parts], length=256_000)


def people_tables() -> Target:
    from emma.base.errors import EmmaError
    from emma.operator.archive.people_csv import other_columns, read_people

    def parse(text: str) -> None:
        with suppress(EmmaError):
            read_people(text), other_columns(text)

    parts = [*SIGNS, "\0", "name", ",email", ",c§", "P§,p§@example.com\n", "a@b.cd", "P§\n"]
    return Target(parse, parts, frames=[("", ""), ("name,email\n", ""), ("name", "\nMei")], length=256_000)


TARGETS = [mail_verdicts, mail, calendars, web_pages, chat_exports, hermes_homes, people_tables]
