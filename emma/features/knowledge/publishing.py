"""The operator's changes to shared knowledge.

The audit log is another file, so each entry is written first: a crash can leave an entry without its change, but
never a change without its entry. Entries name documents by id alone.
"""

import asyncio
import json
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from emma import __version__
from emma.base.audit import log as audit
from emma.base.db import Database, Transaction
from emma.base.errors import Conflict, EmmaError, Invalid, NotFound
from emma.base.ids import digest, new_id
from emma.base.interruption import unless_interrupted
from emma.features.knowledge import storage
from emma.features.knowledge.chain import Chain, Review
from emma.features.knowledge.findings import allowance_key, joined, mark_of, put_back
from emma.features.knowledge.labels import Label
from emma.features.knowledge.library import Knowledge
from emma.features.knowledge.passages import analysed_passages
from emma.features.knowledge.redactor import Redactor
from emma.features.knowledge.storage import NewDocument
from emma.features.knowledge.tables import Allowance, Body, Document, Status
from emma.identity.authority import Operator
from emma.text.scanner import SECRETS, Scanner
from emma.text.scanner.jobs import LIGHT, TextJobs

T = TypeVar("T")

MAX_SOURCE_LENGTH = 200
BATCH_SECONDS = 0.5  # For which documents are gathered, to share a commit
APPROVED = "The operator approved it."
UNCHECKED = "The model's checks could not run."
CUES = ("", "Phone: ", "Account number: ", "National ID: ", "SSN: ")  # Some numbers are found only after such a word.


@dataclass(frozen=True)
class Submission:
    name: str
    path: str
    text: str
    label: Label
    file_hash: str | None


@dataclass(frozen=True)
class _Addition:
    """A file that has been judged, and waits to be stored."""

    origin: str
    versions: list[tuple[str, str]]  # The id and status of what it was compared with
    document: NewDocument
    change: str
    dropped: str | None  # The id of a rewrite that it makes needless
    model_failed: bool


class Publisher:
    def __init__(self, knowledge: Knowledge, system: Database, operator: Operator) -> None:
        self._knowledge = knowledge
        self._read = knowledge.database.read
        self._system = system
        self._operator = operator
        self._jobs = TextJobs(knowledge.scanner, knowledge.worker, "operator", background=True)
        # Nobody knows yet how confidential a document is, so the most trusted model reads it.
        judge = max(knowledge.models.for_background(), key=lambda model: model.clearance, default=None)
        self._chain = Chain(knowledge.database, judge.client.using(self._jobs) if judge else None)

    async def unchanged(self, file_hashes: Mapping[str, str], label: Label) -> dict[str, dict[str, Any]]:
        redactor = await self._redactor()

        def read(tx: Transaction) -> dict[str, dict[str, Any]]:
            return {
                path: storage.summary(tx, document) | {"change": "unchanged"}
                for path, file_hash in file_hashes.items()
                for document in _versions(tx, digest(path))[-1:]
                if document.status != Status.HELD
                and document.fingerprint == self._fingerprint(file_hash, label, redactor)
            }

        return await self._read(read)

    async def add(self, files: Sequence[Submission], *, hold: bool, is_last: bool = True) -> list[dict[str, Any]]:
        """Adds the first file, and in the same commit as many more as take little time. Returns those documents.

        With more to come, their vectors are left to the background.
        """
        redactor, until = await self._redactor(), time.monotonic() + BATCH_SECONDS
        added = [await self._judged(files[0], redactor, hold=hold)]
        with suppress(EmmaError):  # That file comes first in the next call, which reports the fault.
            for file in files[1:]:
                if added[-1].model_failed or time.monotonic() > until:
                    break
                added.append(await self._judged(file, redactor, hold=hold))
        if any(each.change != "unchanged" or each.dropped for each in added):
            await self._system.write(partial(_record, added, self._operator.name))
        return await self._knowledge.change(partial(_store, added), embed=is_last and len(added) == len(files))

    async def _judged(self, file: Submission, redactor: Redactor, *, hold: bool) -> _Addition:
        if not (file.name.strip() and file.text.strip()):
            raise Invalid("A document needs a name and some text.")
        origin = digest(file.path)
        redacted = await self._work_on(file.text, redactor.redact)
        outcome = await unless_interrupted(self._chain.judge(redacted.for_model, file.label, hold=hold))
        model_failed = outcome.model_failed
        hashed = partial(digest, str(redacted.for_model), str(file.label))
        text_hash = await asyncio.to_thread(hashed) if len(file.text) > LIGHT else hashed()
        versions = await self._read(lambda tx: [_with_text(tx, row) for row in _versions(tx, origin)])
        if judged := next((old for old in versions if old["text_hash"] == text_hash and _stands(old, outcome)), None):
            outcome = _outcome_of(judged)
        current, rewrite = [*versions, None, None][:2]
        in_force = current["id"] if current and _stays_in_force(current, redacted.text, text_hash, outcome) else None
        earlier, dropped = (rewrite, None) if in_force else (current, rewrite)
        text = outcome.placeholder or redacted.text
        document = {
            "id": earlier["id"] if earlier else new_id(8),
            "source": str(redactor.redact(file.name).for_model)[-MAX_SOURCE_LENGTH:],
            "origin": None if in_force else origin,
            "replaces": in_force,
            "fingerprint": None if model_failed else self._fingerprint(file.file_hash, file.label, redactor),
            "text_hash": text_hash,
            **_columns(outcome),
        }
        is_same = earlier and (earlier["text"], earlier["status"], earlier["source"]) == (
            text,
            outcome.status,
            document["source"],
        )
        change = "unchanged" if is_same else "replaced" if earlier else "added"
        passages = () if is_same else await self._passages(text, document["source"], outcome.status)
        if not is_same:
            document |= {"redacted": json.dumps(redacted.counts), "added_at": time.time()}
        new = NewDocument(document, text, [] if outcome.placeholder else redacted.findings, passages)
        return _Addition(origin, _states(versions), new, change, dropped["id"] if dropped else None, model_failed)

    async def approve(self, document_id: str) -> dict[str, Any]:
        document, text = await self._read(
            lambda tx: (storage.named(tx, document_id), storage.body(tx, document_id).text)
        )
        if document.status not in (Status.HELD, Status.PROPOSED):
            rewrites = await self._read(lambda tx: storage.rewrites_of(tx, document_id))
            hint = f" Its rewrite has the id {rewrites[0]}." if rewrites else ""
            raise Conflict(f"Document {document_id} is {document.status}, so it does not wait for approval.{hint}")
        outcome = _outcome_of({**dict(document), "text": text})
        if document.status == Status.PROPOSED:
            for_model = Redactor(self._knowledge.scanner).redact(text).for_model
            outcome = await unless_interrupted(self._chain.judge(for_model, Label.PUBLIC))
        caveat = None if outcome.checked_by or outcome.status == Status.WITHHELD else f"{UNCHECKED} {outcome.reason}"
        if outcome.status != Status.WITHHELD:
            outcome = Review(Status.PUBLISHED, outcome.label, APPROVED, outcome.checked_by)
        passages = await self._passages(text, document.source, outcome.status)
        await self._audit("approve", document=document_id, status=outcome.status, replaces=document.replaces)

        def store(tx: Transaction) -> dict[str, Any]:
            if storage.named(tx, document_id) != document:
                raise Conflict(f"Document {document_id} changed meanwhile. Review it again.")
            findings = [] if outcome.placeholder else storage.full(tx, document_id)["findings"]
            approved = {**dict(document), **_columns(outcome)}
            if document.replaces:
                old = storage.named(tx, document.replaces)
                storage.remove(tx, document_id)
                approved |= {"id": old.id, "origin": old.origin, "replaces": None}
            storage.put(tx, approved, outcome.placeholder or text, findings, passages)
            return storage.summary(tx, storage.named(tx, approved["id"])) | {"caveat": caveat}

        return await self._knowledge.change(store)

    async def remove(self, ids: Sequence[str]) -> None:
        await self._read(lambda tx: [storage.named(tx, document_id) for document_id in ids])
        await self._audit("remove", documents=ids)
        await self._knowledge.change(lambda tx: storage.remove(tx, *ids, *storage.rewrites_of(tx, *ids)))

    async def allow(self, value: str) -> int:
        """Lets a value through from now on, and puts it back. Returns in how many documents."""
        value = value.strip()
        documents = await self._read(
            lambda tx: [(row, storage.full(tx, row.id)) for row in storage.marked_with(tx, mark_of(value))]
        )
        if not documents:
            _require_allowable(self._knowledge.scanner, value)
        restored = [(row, stored, *put_back(stored["text"], stored["findings"], value)) for row, stored in documents]
        passages = {row.id: await self._passages(text, row.source, row.status) for row, _, text, _ in restored}
        await self._audit("allow")

        def store(tx: Transaction) -> int:
            tx.put(Allowance, key=allowance_key(value), value=value)
            for row, stored, text, left in restored:
                if tx.get(Document, id=row.id) != row:
                    raise Conflict(f"Document {row.id} changed meanwhile. Try again.")
                counts = Counter(stored["redacted"]) - Counter(f["type"] for f in stored["findings"])
                counts += Counter(finding["type"] for finding in left)
                storage.put(tx, {**dict(row), "redacted": json.dumps(counts)}, text, left, passages[row.id])
            return len(restored)

        return await self._knowledge.change(store)

    async def disallow(self, value: str) -> int:
        key = allowance_key(value)
        if not await self._read(lambda tx: tx.get(Allowance, key=key)):
            raise NotFound("That value is not allowed. `emma knowledge allow` lists those that are.")
        expected = Redactor(self._knowledge.scanner, (await self._redactor()).allowed - {key})
        texts = await self._read(lambda tx: [row.text for row in tx.find(Body)])
        ahead = {(expected.allowed, text): await self._work_on(text, expected.redact) for text in texts}
        await self._audit("disallow")

        def redact_again(tx: Transaction) -> int:
            tx.delete(Allowance, key=key)
            redactor, changed = self._redactor_of(tx), 0
            for document in tx.find(Document):
                before = storage.full(tx, document.id)
                # A document or an allowance may have changed since.
                after = ahead.get((redactor.allowed, before["text"])) or redactor.redact(before["text"])
                if after.counts:
                    counts = Counter(before["redacted"]) + Counter(after.counts)
                    findings = joined(before["text"], before["findings"], after.text, after.findings)
                    storage.put(tx, {**dict(document), "redacted": json.dumps(counts)}, after.text, findings)
                    changed += 1
            return changed

        return await self._knowledge.change(redact_again)

    async def _passages(self, text: str, source: str, status: str) -> Sequence[tuple[str, bytes]]:
        is_indexed = status == Status.PUBLISHED
        return await self._work_on(text, partial(analysed_passages, source=source)) if is_indexed else ()

    async def _work_on(self, text: str, function: Callable[[str], T]) -> T:
        """Applies a function to a document's text, in the worker unless the text is short."""
        if len(text) <= LIGHT:
            return function(text)
        return await unless_interrupted(self._jobs.run(function, text, heavy=True))

    async def _redactor(self) -> Redactor:
        return await self._read(self._redactor_of)

    def _redactor_of(self, tx: Transaction) -> Redactor:
        return Redactor(self._knowledge.scanner, storage.allowed(tx))

    def _fingerprint(self, file_hash: str | None, label: Label, redactor: Redactor) -> str | None:
        return file_hash and digest(
            file_hash, str(label), self._chain.model_name or "", __version__, *sorted(redactor.allowed)
        )

    async def _audit(self, verb: str, **details: Any) -> None:
        await self._system.write(lambda tx: audit.record(tx, self._operator.name, f"knowledge.{verb}", **details))


def _record(added: Sequence[_Addition], actor: str, tx: Transaction) -> None:
    for each in added:
        columns = each.document.columns
        if each.change != "unchanged":
            details = {"change": each.change, "status": columns["status"], "replaces": columns["replaces"]}
            audit.record(tx, actor, "knowledge.add", document=columns["id"], **details)
        if each.dropped:
            audit.record(tx, actor, "knowledge.remove", documents=[each.dropped])


def _store(added: Sequence[_Addition], tx: Transaction) -> list[dict[str, Any]]:
    for each in added:
        if _states(_versions(tx, each.origin)) != each.versions:
            raise Conflict("The same file was added, approved or removed meanwhile. Try again.")
        if each.dropped:
            storage.remove(tx, each.dropped)
        if each.change == "unchanged":
            tx.update(Document, {"id": each.document.columns["id"]}, **each.document.columns)
    storage.put_all(tx, [each.document for each in added if each.change != "unchanged"])
    return [
        {name: value for name, value in storage.full(tx, each.document.columns["id"]).items() if name != "text"}
        | {"change": each.change, "model_failed": each.model_failed, "dropped_rewrite": bool(each.dropped)}
        for each in added
    ]


def _require_allowable(scanner: Scanner, value: str) -> None:
    """Raises unless the value is a whole finding that may be let through. Anything else would never match one."""
    if scanner.scan(value, SECRETS):
        raise Invalid("That is a secret, which is never published. A space can hold it: `emma knowledge add --space`.")
    for cue in CUES:
        if [(cue + value)[span.start : span.end] for span in scanner.scan(cue + value)] == [value]:
            return
    raise Invalid(
        "That is no phone number, email address or other finding that can be let through. Give one alone, as the file "
        "has it. A password is never published, but a space can hold it: `emma knowledge add --space`."
    )


def _versions(tx: Transaction, origin: str) -> list[Document]:
    """Returns a file's document, and then its rewrite, as far as there are any."""
    document = tx.get(Document, origin=origin)
    return [document, *tx.find(Document, replaces=document.id)] if document else []


def _with_text(tx: Transaction, document: Document) -> dict[str, Any]:
    return {**dict(document), "text": storage.body(tx, document.id).text}


def _states(versions: Sequence[Document | Mapping[str, Any]]) -> list[tuple[str, str]]:
    return [(version["id"], version["status"]) for version in [dict(row) for row in versions]]


def _stays_in_force(current: Mapping[str, Any], text: str, text_hash: str, outcome: Review) -> bool:
    """Returns whether the current text stays.

    A published one gives way only to a published one, or to a verdict or a label against that very text.
    """
    if current["status"] != Status.PUBLISHED or outcome.status == Status.PUBLISHED:
        return False
    is_same_text = current["text_hash"] == text_hash or current["text"] == text
    return not (is_same_text and (outcome.status == Status.WITHHELD or outcome.label >= Label.CONFIDENTIAL))


def _stands(earlier: Mapping[str, Any], outcome: Review) -> bool:
    """Returns whether an earlier decision holds.

    For the same text, only a model's clear verdict overturns a decision, and an approval outlasts a hold.
    """
    if earlier["status"] == Status.HELD and not earlier["checked_by"]:
        return False
    return not outcome.checked_by or (outcome.status == Status.HELD and earlier["reason"] == APPROVED)


def _outcome_of(document: Mapping[str, Any]) -> Review:
    status = Status(document["status"])
    placeholder = document["text"] if status is Status.WITHHELD else None
    return Review(status, Label.named(document["label"]), document["reason"], document["checked_by"], placeholder)


def _columns(outcome: Review) -> dict[str, Any]:
    return {
        "status": outcome.status,
        "label": str(outcome.label),
        "reason": outcome.reason,
        "checked_by": outcome.checked_by,
    }
