"""Records, in each row that a model wrote, what it was made from. `emma.homes.following` acts on these records.

`sources` names every note that the model was shown, and how far it read in each conversation. `quotes` names the
notes that the text restates. Both are columns of the row itself, so they cost a turn no further write.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import Any

import msgspec

from emma.base.db import Transaction
from emma.base.errors import Conflict
from emma.base.levels import Level
from emma.base.phrases import Phrase
from emma.homes.sources import NoteRef, Sources
from emma.homes.space_files import FROM_A_SPACE
from emma.homes.tables.base import Change, DerivedRow, HomeTable, Labelled
from emma.homes.tables.conversations import Summary
from emma.homes.tables.reminders import Notice, Reminder
from emma.text.search.restatements import Restatements

OWN_SESSION = ""  # Stands for the row's own session, so that a copy of the session needs no change
MOST_INHERITED = 64  # Of the notes that earlier replies restate, the newest so many are looked for in the next
CLOCK_GRAIN = 1e-4  # A time loses its last digits in JSON.
WITHDRAWN = Phrase("⏰ Something was due, but it drew on a note that you have withdrawn since, so I have dropped it.")

NOTES_NOW = (
    "SELECT json_group_array(json_array(key, label)) FROM notes WHERE key IN (SELECT value FROM json_each(:keys))"
)
MESSAGES_NOW = """
    SELECT json_group_array(seq), coalesce(max(raised_to), 0) FROM messages
    WHERE session_id = :session_id AND seq IN (SELECT value FROM json_each(:seqs)) AND created_at <= :newest
"""
SUMMARY_NOW = "SELECT min(raised_to) FROM summaries WHERE session_id = :session_id AND seq = :seq"
QUOTED_TEXTS = """
    SELECT key, text FROM notes WHERE key IN (SELECT value FROM json_each(:keys)) AND label <= :clearance
    UNION ALL
    SELECT key, text FROM notes WHERE identity IN (SELECT value FROM json_each(:identities)) AND label <= :clearance
"""
PROPOSED_TEXT = "SELECT summary FROM proposals WHERE instr(quotes, :identity) AND summary != '' AND label <= :clearance"


class Record(msgspec.Struct, omit_defaults=True):
    """The content of a `sources` column."""

    notes: list[int] = []
    sessions: dict[str, int] = {}  # The last message that was read in each
    exposed: bool = False


decode_record = msgspec.json.Decoder(Record).decode
decode_quotes = msgspec.json.Decoder(list[NoteRef]).decode


@dataclass
class SourceChanges:
    """What has become of a request's sources since it read them."""

    gone_notes: dict[NoteRef, str] = field(default_factory=dict)  # Forgotten or forbidden
    gone_messages: list[str] = field(default_factory=list)
    any_forbidden: bool = False
    raised_to: Level = Level.OPEN

    def leave_standing(self, clearance: Level) -> bool:
        return not (self.gone_notes or self.gone_messages) and self.raised_to <= clearance


def changes_to(tx: Transaction, sources: Sources) -> SourceChanges:
    changes, labels = SourceChanges(), [0]
    if keys := [key for key in sources.notes if isinstance(key, int)]:
        now = dict(msgspec.json.decode(tx.rows(NOTES_NOW, keys=as_json(keys))[0][0]))
        changes.gone_notes = {key: sources.notes[key] for key in keys if now.get(key, 3) == Level.FORBIDDEN}
        changes.any_forbidden = Level.FORBIDDEN in now.values()
        labels += now.values()
    for session_id, read in sources.messages.items():
        newest = sources.newest_message_at + CLOCK_GRAIN
        ((standing, raised_to),) = tx.rows(MESSAGES_NOW, session_id=session_id, seqs=as_json(read), newest=newest)
        changes.gone_messages += [read[seq] for seq in read.keys() - msgspec.json.decode(standing)]
        labels.append(raised_to)
    for (session_id, seq), text in sources.summaries.items():
        ((raised_to,),) = tx.rows(SUMMARY_NOW, session_id=session_id, seq=seq)
        changes.gone_messages += [text] if raised_to is None else []
        labels.append(raised_to or 0)
    changes.raised_to = Level(min(max(labels), Level.SENSITIVE))
    return changes


def recorded(
    table: type[HomeTable],
    values: dict[str, Any],
    sources: Sources,
    changes: SourceChanges,
    question: str,
    content: str,
) -> dict[str, Any]:
    """Returns a new row's values with its records, less whatever restates a source that has gone meanwhile.

    `content` is more text that belongs to the row, such as a file's.
    """
    if changes.gone_notes or changes.gone_messages:
        if without_gone(content, changes, question) != content:
            raise Conflict(Phrase("That repeats something which has just been forgotten, so it was not kept."))
        cleaned = rewritten(table, values, lambda text: without_gone(text, changes, question))
        is_withdrawn = table is Notice and (cleaned != values or changes.any_forbidden)
        values = cleaned | {"text": str(WITHDRAWN)} if is_withdrawn else cleaned
    text = "\n".join([*texts_in(table, values), content])
    quotes = Restatements(sources.notes, recorded=True).sources_in(text, question) if sources.notes else set()
    if table is Summary:  # It is made with no space at hand, so it counts as restating all that its messages do.
        quotes |= {name for name in sources.notes if str(name).startswith(FROM_A_SPACE)}
    record, raised_to = Record(exposed=sources.exposed), changes.raised_to
    if table is Reminder:
        # The person asked for it and saw its words, so it must not be lost to a note that merely lay in the prompt.
        quotes -= Restatements(sources.notes, recorded=True).sources_in(question, "")
        raised_to = raised_to if quotes else Level.OPEN
    else:
        record.notes = sorted({key for key in sources.notes if isinstance(key, int)} | sources.inherited_notes)
        read_to = {session_id: seq for session_id, seq in sorted(sources.summaries)}  # noqa: C416
        read_to |= {session_id: max(read) for session_id, read in sources.messages.items()}
        record.sessions = {OWN_SESSION if id == values.get("session_id") else id: seq for id, seq in read_to.items()}
    columns = {"sources": msgspec.json.encode(record).decode(), "quotes": encode_quotes(quotes), "raised_to": raised_to}
    return values | columns | {"label": max(values["label"], raised_to)}


def was_exposed(record: str | None) -> bool:
    """Returns whether a `sources` column says that its row was written in an exposed conversation."""
    return record is not None and '"exposed":true' in record


def standing_of(row: DerivedRow) -> dict[str, Any]:
    """Returns the columns that give a copy of a row's text the same label and sources. For upkeep's copies."""
    return {column: getattr(row, column) for column in DerivedRow.model_fields}


def without_gone(text: str, changes: SourceChanges, question: str) -> str:
    text = Restatements(changes.gone_notes, recorded=True).removed_from(text, question)
    return Restatements(dict(enumerate(changes.gone_messages)), recorded=False).removed_from(text, question)


def inherit_quotes(tx: Transaction, sources: Sources, clearance: Level, columns: Iterable[str | None]) -> None:
    """Adds the notes that some rows restate to the sources, since a reply to those rows may restate them again."""
    quoted = dict.fromkeys(name for column in columns if column for name in decode_quotes(column))
    if not (new := [name for name in quoted if name not in sources.notes][-MOST_INHERITED:]):
        return
    keys, identities = ([name for name in new if isinstance(name, kind)] for kind in (int, str))
    found = tx.rows(QUOTED_TEXTS, keys=as_json(keys), identities=as_json(identities), clearance=clearance)
    sources.notes.update({key: text for key, text in found})  # noqa: C416
    for identity in identities:
        if str(identity).startswith(FROM_A_SPACE):  # Its text is filled in from there, if the reader still has it.
            sources.notes[identity] = ""
            continue
        for (summary,) in tx.rows(PROPOSED_TEXT, identity=identity, clearance=clearance):
            sources.notes[identity] = summary


def rewritten(table: type[HomeTable], values: dict[str, Any], change: Change) -> dict[str, Any]:
    """Returns a row's values with a change applied to each text among them."""
    assert isinstance(table.access, Labelled)
    return values | {name: edit(values[name], change) for name, edit in table.access.text.items() if values.get(name)}


def texts_in(table: type[HomeTable], values: dict[str, Any]) -> list[str]:
    texts: list[str] = []

    def collect(text: str) -> str:
        texts.append(text)
        return text

    rewritten(table, values, collect)
    return texts


def encode_quotes(names: Collection[NoteRef]) -> str | None:
    return as_json(sorted(names, key=str)) if names else None


def as_json(values: Iterable[int | str]) -> str:
    return msgspec.json.encode(list(values)).decode()
