"""A conversation's messages as a page shows them: with their files, what they drew on, and what waits for a word."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from markupsafe import Markup

from emma.base.worker import JobFailed, Worker
from emma.channels.markdown import is_light
from emma.features.proposals import pending
from emma.features.topics import short_number
from emma.homes import notes
from emma.homes.derived import Record, as_json, decode_quotes, decode_record
from emma.homes.notes import BY_KEYS, Note
from emma.homes.tables.conversations import StoredMessage
from emma.homes.tables.proposals import Proposal
from emma.homes.transaction import HomeTransaction
from emma.homes.typed_words import as_typed
from emma.identity.authority import Caller
from emma.models.messages import stored_message
from emma.text.search.restatements import Restatements
from emma.web.chat.markdown import as_html
from emma.web.origins import address_of
from emma.web.site import Visit

MOST_NOTES = 100
LONGEST_COMPARED = 20_000  # Characters of a reply
HOW_TO_ANSWER = re.compile(r"/confirm (\d{4}).{1,40}/reject \1")  # In any language


@dataclass(frozen=True)
class ShownMessage:
    role: str
    text: str
    seq: int | None = None  # A command's answer is not stored.
    html: Markup | None = None
    pictures: Sequence[int] = ()  # By their places in the message
    files: Sequence[str] = ()
    quoted_notes: Sequence[Note] = ()  # Those that the text restates
    other_notes: Sequence[Note] = ()  # The rest of what the model was shown
    tools: Sequence[str] = ()
    proposals: Sequence[Proposal] = ()
    is_receipt: bool = False


def shown_messages(tx: HomeTransaction, rows: Sequence[StoredMessage]) -> list[ShownMessage]:
    waiting = pending(tx)
    shown = (with_proposals(shown_message(tx, row), waiting) for row in rows)
    return [message for message in shown if message.text or message.pictures or message.files or message.proposals]


def shown_message(tx: HomeTransaction, row: StoredMessage) -> ShownMessage:
    message = stored_message(row.role, row.text, row.extra)
    record = decode_record(row.sources) if row.sources else Record()
    quoted = decode_quotes(row.quotes) if row.quotes else []
    had_notes = record.notes and not message.is_receipt
    behind = notes.select(tx, BY_KEYS, MOST_NOTES, keys=as_json(record.notes)) if had_notes else []
    # The record errs towards too many, so that forgetting misses nothing. Only a plain restatement is called a use.
    recorded = {note.key: note.text for note in behind if note.key in quoted}
    used = Restatements(recorded, recorded=False).sources_in(row.text[:LONGEST_COMPARED], "") if recorded else set()
    return ShownMessage(
        role=row.role,
        text=as_typed(tx, row),
        seq=row.seq,
        pictures=[number for number, url in enumerate(message.images) if url.startswith("data:")],
        files=[attachment.name for attachment in message.attachments],
        quoted_notes=[note for note in behind if note.key in used],
        other_notes=[note for note in behind if note.key not in used],
        tools=list(dict.fromkeys(use.name for use in message.uses)),
        is_receipt=message.is_receipt,
    )


def with_proposals(message: ShownMessage, waiting: Sequence[Proposal]) -> ShownMessage:
    """Has buttons take the place of a reply's lines on how to answer. They show the proposal's own stored words."""
    if message.role != "assistant":
        return message
    by_number, lines, asked = {short_number(each.id): each for each in waiting}, list[str](), []
    for line in message.text.split("\n"):
        if not (found := HOW_TO_ANSWER.search(line)):
            lines.append(line)
        elif proposal := by_number.pop(found[1], None):
            lines = "\n".join(lines).removesuffix(proposal.summary).split("\n")
            asked.append(proposal)
    return replace(message, text="\n".join(lines).rstrip(), proposals=asked)


@dataclass(frozen=True)
class Typesetter:
    """Turns replies into HTML. The worker does it where the text makes that costly."""

    worker: Worker
    link_base: str

    async def html(self, visit: Visit[Caller], markdown: str) -> Markup | None:
        links = self.link_base, address_of(visit.request).prefix
        if is_light(markdown):
            return Markup(as_html(markdown, *links))
        try:
            return Markup(await self.worker.run(as_html, markdown, *links, owner=visit.who.principal_id))
        except JobFailed:
            return None  # It is shown as it was written.

    async def messages(self, visit: Visit[Caller], messages: Sequence[ShownMessage]) -> list[ShownMessage]:
        return [
            replace(message, html=await self.html(visit, message.text)) if message.role == "assistant" else message
            for message in messages
        ]
