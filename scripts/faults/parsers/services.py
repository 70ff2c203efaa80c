"""What other services send or export: mail, calendars, web pages and earlier chats."""

import json
from contextlib import suppress
from datetime import UTC, date
from pathlib import Path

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


def people_tables() -> Target:
    from emma.base.errors import EmmaError
    from emma.operator.archive.people_csv import other_columns, read_people

    def parse(text: str) -> None:
        with suppress(EmmaError):
            read_people(text), other_columns(text)

    parts = [*SIGNS, "\0", "name", ",email", ",c§", "P§,p§@example.com\n", "a@b.cd", "P§\n"]
    return Target(parse, parts, frames=[("", ""), ("name,email\n", ""), ("name", "\nMei")], length=256_000)


TARGETS = [mail_verdicts, mail, calendars, web_pages, chat_exports, people_tables]
