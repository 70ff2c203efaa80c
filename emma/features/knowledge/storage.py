"""Documents in and out of the file. A document, its passages and their index change in one transaction."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import Any, NamedTuple

from emma.base.db import Transaction
from emma.base.errors import NotFound
from emma.features.knowledge.findings import bare_numbers
from emma.features.knowledge.passages import analysed_passages
from emma.features.knowledge.tables import INDEX, VECTORS, Allowance, Body, Document, Status, StoredPassage
from emma.text import search

BATCH = 500  # Passages indexed at a time, which bounds the memory that a large document takes
PREVIEW_CHARACTERS, SEARCHED_FOR_NUMBERS = 600, 200_000
SHOWN = ("id", "source", "author", "status", "label", "reason", "checked_by", "characters", "added_at", "replaces")


class NewDocument(NamedTuple):
    columns: Mapping[str, Any]
    text: str
    findings: Sequence[Mapping[str, Any]]
    passages: Sequence[tuple[str, bytes]]


def put(
    tx: Transaction,
    document: Mapping[str, Any],
    text: str,
    findings: Sequence[Mapping[str, Any]],
    passages: Sequence[tuple[str, bytes]] = (),
) -> None:
    """Stores a document in place of any with its id. Give a long one's `passages`, from `analysed_passages`."""
    put_all(tx, [NewDocument(document, text, findings, passages)])


def put_all(tx: Transaction, documents: Iterable[NewDocument]) -> None:
    """Stores several, and indexes them together, since they share many words."""
    rest = chain.from_iterable(_inserted(tx, *document) for document in documents)
    while batch := dict(islice(rest, BATCH)):
        INDEX.add(tx, batch, {passage.wording: terms for passage, terms in batch.items()})
        VECTORS.expect(tx, {passage.id: 0 for passage in batch})


def remove(tx: Transaction, *ids: str) -> None:
    query = f"document_id = :id ORDER BY id DESC LIMIT {BATCH}"
    for document_id in ids:
        while rows := tx.select(StoredPassage, query, id=document_id):
            VECTORS.remove(tx, [row.id for row in rows])
            INDEX.remove(tx, [search.IndexedText(row.id, row.text, context=row.source) for row in rows])
            tx.execute("DELETE FROM passages WHERE document_id = :id AND id >= :low", id=document_id, low=rows[-1].id)
        tx.delete(Document, id=document_id)


def named(tx: Transaction, document_id: str) -> Document:
    if document := tx.get(Document, id=document_id):
        return document
    raise NotFound(f"No document has the id {document_id!r}. `emma knowledge list` shows the ids.")


def body(tx: Transaction, document_id: str) -> Body:
    (row,) = tx.find(Body, document_id=document_id)
    return row


def summary(tx: Transaction, document: Document) -> dict[str, Any]:
    """Returns a document as a listing shows it.

    `rewrite` is the `id` and `status` of a newer text that is not published.
    """
    rewrite = tx.get(Document, replaces=document.id)
    return {name: getattr(document, name) for name in SHOWN} | {
        "redacted": json.loads(document.redacted),
        "rewrite": rewrite and {"id": rewrite.id, "status": rewrite.status},
    }


def rewrites_of(tx: Transaction, *ids: str) -> list[str]:
    return [row.id for document_id in ids for row in tx.find(Document, replaces=document_id)]


def full(tx: Transaction, document_id: str) -> dict[str, Any]:
    document, stored = named(tx, document_id), body(tx, document_id)
    numbers = bare_numbers(stored.text[:SEARCHED_FOR_NUMBERS]) if document.status != Status.PUBLISHED else []
    return summary(tx, document) | {"text": stored.text, "findings": json.loads(stored.findings), "numbers": numbers}


def waiting(tx: Transaction) -> list[dict[str, Any]]:
    rows = [*tx.find(Document, status=Status.HELD), *tx.find(Document, status=Status.PROPOSED)]
    documents = (full(tx, row.id) for row in rows)
    # A proposal is short, and is shown whole.
    return [item if item["author"] else item | {"text": item["text"][:PREVIEW_CHARACTERS]} for item in documents]


def marked_with(tx: Transaction, mark: str) -> list[Document]:
    """Returns the documents that the value with this mark was taken out of."""
    return tx.select(Document, "id IN (SELECT document_id FROM bodies WHERE instr(findings, :mark))", mark=mark)


def allowed(tx: Transaction) -> frozenset[str]:
    return frozenset(row.key for row in tx.find(Allowance))


def _inserted(
    tx: Transaction,
    document: Mapping[str, Any],
    text: str,
    findings: Sequence[Mapping[str, Any]],
    passages: Iterable[tuple[str, bytes]],
) -> Iterator[tuple[search.IndexedText, bytes]]:
    """Writes a document's rows, and yields each passage with its terms."""
    remove(tx, document["id"])
    tx.insert(Document, **{**document, "characters": len(text)})
    tx.insert(Body, document_id=document["id"], text=text, findings=json.dumps(findings))
    if document["status"] == Status.PUBLISHED:
        for passage, terms in passages or analysed_passages(text, document["source"]):
            number = tx.insert(StoredPassage, document_id=document["id"], source=document["source"], text=passage)
            yield search.IndexedText(number, passage, context=document["source"]), terms
