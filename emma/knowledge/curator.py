"""The operator's changes to shared knowledge.

The audit log is another file, so each entry is written first: a crash can leave an entry without its change, but
never a change without its entry. Entries name documents by id alone.
"""

import asyncio
import json
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from emma import __version__
from emma.audit import log as audit
from emma.db import Database, Row, Transaction
from emma.errors import Conflict, Invalid, NotFound
from emma.identity.authority import Operator
from emma.ids import digest, new_id
from emma.knowledge import shelf
from emma.knowledge.chain import Chain, Outcome
from emma.knowledge.labels import Label
from emma.knowledge.library import Knowledge
from emma.knowledge.redactor import Redactor, allowance_key
from emma.knowledge.tables import Allowance, Document, Status
from emma.sanitizer import SECRETS

MAX_SOURCE_LENGTH = 200
APPROVED = "The operator approved it."


@dataclass(frozen=True)
class Submission:
    name: str
    path: str
    text: str
    label: Label
    file_hash: str | None


class Curator:
    def __init__(self, knowledge: Knowledge, system: Database, operator: Operator) -> None:
        self._knowledge = knowledge
        self._read = knowledge.database.read
        self._system = system
        self._operator = operator
        self._chain = Chain(knowledge.database, knowledge.model)

    async def unchanged(self, file_hashes: Mapping[str, str], label: Label) -> dict[str, dict[str, Any]]:
        redactor = await self._redactor()
        documents = {row["origin"]: row for row in await self._read(lambda tx: tx.find(Document))}
        return {
            path: shelf.summary(document) | {"change": "unchanged"}
            for path, file_hash in file_hashes.items()
            if (document := documents.get(digest(path)))
            and document["status"] != Status.HELD
            and document["fingerprint"] == self._fingerprint(file_hash, label, redactor)
        }

    async def add(self, file: Submission, *, hold: bool) -> dict[str, Any]:
        if not (file.name.strip() and file.text.strip()):
            raise Invalid("A document needs a name and some text.")
        redactor, origin = await self._redactor(), digest(file.path)
        redacted = await asyncio.to_thread(redactor.redact, file.text)
        outcome = await self._chain.judge(redacted.for_model, file.label, hold=hold)
        model_failed, text_hash = outcome.model_failed, digest(str(redacted.for_model), str(file.label))
        earlier = await self._read(lambda tx: _earlier(tx, origin))
        if earlier and earlier["text_hash"] == text_hash and _stands(earlier, outcome):
            outcome = _outcome_of(earlier)
        text = outcome.placeholder or redacted.text
        document = {
            "id": earlier["id"] if earlier else new_id(8),
            "source": str(redactor.redact(file.name).for_model)[-MAX_SOURCE_LENGTH:],
            "origin": origin,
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
        if not is_same:
            await self._audit("add", document=document["id"], change=change, status=outcome.status)

        def store(tx: Transaction) -> dict[str, Any]:
            if _id_of(tx.get(Document, origin=origin)) != _id_of(earlier):
                raise Conflict("The same file was added or removed meanwhile. Try again.")
            if is_same:
                tx.update(Document, {"id": document["id"]}, **document)
            else:
                findings = [] if outcome.placeholder else redacted.findings
                shelf.put(
                    tx, {**document, "redacted": json.dumps(redacted.counts), "added_at": time.time()}, text, findings
                )
            return shelf.full(tx, document["id"])

        stored = await self._knowledge.change(store)
        del stored["text"]
        return stored | {"change": change, "model_failed": model_failed}

    async def approve(self, document_id: str) -> dict[str, Any]:
        document, text = await self._read(
            lambda tx: (shelf.named(tx, document_id), shelf.body(tx, document_id)["text"])
        )
        if document["status"] not in (Status.HELD, Status.PROPOSED):
            raise Conflict(f"Document {document_id} is {document['status']}, so it does not wait for approval.")
        outcome = _outcome_of({**document, "text": text})
        if document["status"] == Status.PROPOSED:
            outcome = await self._chain.judge(Redactor(self._knowledge.scanner).redact(text).for_model, Label.PUBLIC)
        if outcome.status != Status.WITHHELD:
            outcome = Outcome(Status.PUBLISHED, outcome.label, APPROVED, outcome.checked_by)
        await self._audit("approve", document=document_id, status=outcome.status)

        def store(tx: Transaction) -> dict[str, Any]:
            if shelf.named(tx, document_id) != document:
                raise Conflict(f"Document {document_id} changed meanwhile. Review it again.")
            findings = [] if outcome.placeholder else shelf.full(tx, document_id)["findings"]
            shelf.put(tx, {**document, **_columns(outcome)}, outcome.placeholder or text, findings)
            return shelf.summary(shelf.named(tx, document_id))

        return await self._knowledge.change(store)

    async def remove(self, ids: Sequence[str]) -> None:
        await self._read(lambda tx: [shelf.named(tx, document_id) for document_id in ids])
        await self._audit("remove", documents=ids)
        await self._knowledge.change(lambda tx: shelf.remove(tx, *ids))

    async def allow(self, value: str) -> None:
        if self._knowledge.scanner.scan(value, SECRETS):
            raise Invalid("That is a secret, and secrets never reach a model or a reply.")
        if not any(character.isdigit() or character == "@" for character in value):
            raise Invalid("Give the number or address itself, as the file has it.")
        await self._audit("allow")
        await self._knowledge.change(lambda tx: tx.put(Allowance, key=allowance_key(value), value=value.strip()))

    async def disallow(self, value: str) -> int:
        key = allowance_key(value)
        if not await self._read(lambda tx: tx.get(Allowance, key=key)):
            raise NotFound("That value is not allowed. `emma knowledge allow` lists those that are.")
        await self._audit("disallow")

        def redact_again(tx: Transaction) -> int:
            tx.delete(Allowance, key=key)
            redactor, changed = self._redactor_of(tx), 0
            for document in tx.find(Document):
                before = shelf.full(tx, document["id"])
                after = redactor.redact(before["text"])
                if after.counts:
                    counts = Counter(before["redacted"]) + Counter(after.counts)
                    shelf.put(tx, {**document, "redacted": json.dumps(counts)}, after.text, after.findings)
                    changed += 1
            return changed

        return await self._knowledge.change(redact_again)

    async def _redactor(self) -> Redactor:
        return await self._read(self._redactor_of)

    def _redactor_of(self, tx: Transaction) -> Redactor:
        return Redactor(self._knowledge.scanner, shelf.allowed(tx))

    def _fingerprint(self, file_hash: str | None, label: Label, redactor: Redactor) -> str | None:
        return file_hash and digest(
            file_hash, str(label), self._chain.model_name or "", __version__, *sorted(redactor.allowed)
        )

    async def _audit(self, verb: str, **details: Any) -> None:
        await self._system.write(lambda tx: audit.record(tx, self._operator.name, f"knowledge.{verb}", **details))


def _earlier(tx: Transaction, origin: str) -> dict[str, Any] | None:
    document = tx.get(Document, origin=origin)
    return {**document, "text": shelf.body(tx, document["id"])["text"]} if document else None


def _id_of(document: Row | Mapping[str, Any] | None) -> str | None:
    return document["id"] if document else None


def _stands(earlier: Mapping[str, Any], outcome: Outcome) -> bool:
    """For the same text, only a model's clear verdict overturns a decision, and an approval outlasts a hold."""
    if earlier["status"] == Status.HELD and not earlier["checked_by"]:
        return False
    return not outcome.checked_by or (outcome.status == Status.HELD and earlier["reason"] == APPROVED)


def _outcome_of(document: Mapping[str, Any]) -> Outcome:
    status = Status(document["status"])
    placeholder = document["text"] if status is Status.WITHHELD else None
    return Outcome(status, Label.named(document["label"]), document["reason"], document["checked_by"], placeholder)


def _columns(outcome: Outcome) -> dict[str, Any]:
    return {
        "status": outcome.status,
        "label": str(outcome.label),
        "reason": outcome.reason,
        "checked_by": outcome.checked_by,
    }
