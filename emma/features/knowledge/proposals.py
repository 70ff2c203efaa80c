"""What people offer to shared knowledge. Nobody but the operator sees it until it is approved."""

import json
import time
from typing import Any

from emma.base.db import Transaction
from emma.base.errors import RateLimited
from emma.base.ids import digest, new_id
from emma.base.phrases import Phrase
from emma.features.knowledge import storage
from emma.features.knowledge.labels import Label
from emma.features.knowledge.library import Knowledge
from emma.features.knowledge.redactor import Redactor
from emma.features.knowledge.tables import Body, Document, Status
from emma.identity.authority import Caller
from emma.identity.tables import Binding, Principal
from emma.text.scanner import Names

MAX_CHARACTERS = 4000
MAX_WAITING = 20  # For each person
SHORTEST_ADDRESS = 5  # A gateway may call its users 1, 2 and 3, which are no addresses in a text.


def members(tx: Transaction) -> Names:
    """Returns, from `system.db`: everyone's name, each part of it, and their address on every channel."""
    names = [row.name for row in tx.find(Principal)]
    parts = [part for name in names for part in name.split() if len(part) > 2 and not part.islower()]
    addresses = [row.subject for row in tx.find(Binding) if len(row.subject) >= SHORTEST_ADDRESS]
    return Names([*names, *parts, *addresses], spares_words=True)


async def propose(knowledge: Knowledge, author: Caller, text: str, names: Names) -> None:
    """Stores a proposal. The same words from the same person count once, so a redone turn adds nothing."""

    def store(tx: Transaction) -> None:
        redacted = Redactor(knowledge.scanner, storage.allowed(tx), names).redact(text)
        text_hash = digest(redacted.text)
        if tx.get(Document, author=author.principal_id, text_hash=text_hash):
            return
        if len(tx.find(Document, author=author.principal_id, status=Status.PROPOSED)) >= MAX_WAITING:
            raise RateLimited(
                Phrase("You have {most} proposals waiting. Ask the operator to review them first.", most=MAX_WAITING)
            )
        document_id = new_id(8)
        document = {
            "id": document_id,
            "source": f"shared note {document_id}",
            "author": author.principal_id,
            "text_hash": text_hash,
            "status": Status.PROPOSED,
            "label": str(Label.INTERNAL),
            "reason": "",
            "redacted": json.dumps(redacted.counts),
            "added_at": time.time(),
        }
        storage.put(tx, document, redacted.text, redacted.findings)

    await knowledge.change(store)


async def offered_by(knowledge: Knowledge, principal_id: str) -> list[dict[str, Any]]:
    def read(tx: Transaction) -> list[dict[str, Any]]:
        return [
            {"status": document.status, "added_at": document.added_at, "text": body.text}
            for document in tx.find(Document, author=principal_id)
            for body in tx.find(Body, document_id=document.id)
        ]

    return await knowledge.database.read(read)


async def erase_author(knowledge: Knowledge, principal_id: str) -> None:
    """Removes all that a person proposed, published or not."""
    await knowledge.change(lambda tx: storage.remove(tx, *(row.id for row in tx.find(Document, author=principal_id))))
