"""`shared/knowledge.db`. Nothing in it has bypassed the redactor."""

from enum import StrEnum

from sqlalchemy.orm import registry
from sqlmodel import Field, SQLModel

from emma.base.db import Schema, Transaction
from emma.text.search import TextIndex
from emma.text.search.vectors import VectorIndex


class Status(StrEnum):
    PUBLISHED = "published"  # The only one that a search can find
    PROPOSED = "proposed"  # By a person's `/share`
    HELD = "held"  # For the operator's review
    WITHHELD = "withheld"  # A marker without a body


class KnowledgeTable(SQLModel, registry=registry()):
    pass


class Document(KnowledgeTable, table=True):
    __tablename__ = "documents"

    id: str = Field(primary_key=True)
    source: str  # The name that replies give
    origin: str | None = Field(unique=True)  # A digest of the file's path, which may itself hold personal data
    author: str | None = Field(index=True)  # The principal who proposed it
    fingerprint: str | None  # Of the file and the settings that it was checked under, once the outcome is final
    text_hash: str  # Of what the model is shown
    status: str
    label: str
    reason: str
    checked_by: str | None  # The model
    redacted: str  # JSON: how many findings of each type
    characters: int
    added_at: float
    replaces: str | None = Field(index=True)  # For a rewrite: the published document that is in force meanwhile


class Body(KnowledgeTable, table=True):
    """A document's text. It is apart from the document, so that a listing reads no text."""

    __tablename__ = "bodies"

    document_id: str = Field(primary_key=True, foreign_key="documents.id", ondelete="CASCADE")
    findings: str  # JSON: where the first redactions are
    text: str  # Or the placeholder of a withheld document


class StoredPassage(KnowledgeTable, table=True):
    """A searchable piece of a document. Only a published document has any."""

    __tablename__ = "passages"

    id: int = Field(primary_key=True)
    document_id: str = Field(foreign_key="documents.id", index=True)
    source: str
    text: str


class Verdict(KnowledgeTable, table=True):
    __tablename__ = "verdicts"

    hash: str = Field(primary_key=True)  # Of the model, the question and the redacted text
    word: str


class Allowance(KnowledgeTable, table=True):
    """A finding that the operator lets through, such as the office's phone number."""

    __tablename__ = "allowances"

    key: str = Field(primary_key=True)
    value: str


def _add_rewrites(tx: Transaction) -> None:
    tx.execute("ALTER TABLE documents ADD COLUMN replaces VARCHAR")
    tx.execute("CREATE INDEX ix_documents_replaces ON documents (replaces)")


def _add_vectors(tx: Transaction) -> None:
    for statement in (*VECTORS.ddl, "INSERT INTO passage_vectors (id, tier) SELECT id, 0 FROM passages"):
        tx.execute(statement)


INDEX = TextIndex("postings")
VECTORS = VectorIndex("passage_vectors")
KNOWLEDGE = Schema(
    "knowledge", KnowledgeTable.metadata, (*INDEX.ddl, *VECTORS.ddl), migrations=[_add_rewrites, _add_vectors]
)
