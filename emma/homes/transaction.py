"""The one way to a home's rows. It holds features to the caller's clearance, so that they cannot forget it.

- Reading, changing and deleting reach only the rows that the caller may see.
- Text comes out with hidden names redacted, and each row that comes out is added to the request's `Sources`.
- A row that goes in takes the highest label among its sources and its own text, and records those sources.
- SQLite's authorizer refuses a statement that would go round any of this: see `emma.homes.statements`.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any, TypeVar

from emma.base.db import Row, Transaction
from emma.base.db.rows import columns_of, rows_of, table_of
from emma.base.levels import Level
from emma.homes import derived
from emma.homes.redaction import NameRedactor, redactor_for
from emma.homes.sources import Sources
from emma.homes.statements import LOWER, NotAuthorized, narrowed, visible
from emma.homes.tables.base import DerivedRow, HomeTable, Labelled, LabelledRow, StateTable
from emma.homes.tables.conversations import StoredMessage, Summary
from emma.homes.tables.memory import StoredNote
from emma.models.messages import Message
from emma.text.install_locale import InstallLocale
from emma.text.scanner import Scanner, label_for

T = TypeVar("T", bound=HomeTable)
Chosen = TypeVar("Chosen")


@dataclass(frozen=True, slots=True)
class Scope:
    """On whose behalf a home is opened."""

    clearance: Level
    surface: str
    sources: Sources
    scanner: Scanner
    own_clearance: Level = Level.OPEN  # The surface's clearance, where a model's has lowered `clearance`
    locale: InstallLocale = InstallLocale()  # noqa: RUF009 (it is immutable)

    @property
    def default_label(self) -> Level:
        """What is written here starts with this label, whichever model reads it."""
        return min(max(self.clearance, self.own_clearance), Level.PRIVATE)

    def is_from_here(self, surface: str) -> bool:
        """Whether a row was written on this surface, and with no higher model. See `statements.FROM_HERE`."""
        return surface.startswith(self.surface) and not surface[len(self.surface) :].strip(LOWER)

    def label_of(self, text: str) -> Level:
        """Returns the least label that the detectors give a text."""
        if (label := self.sources.scanned.get(text)) is None:
            label = self.sources.scanned[text] = label_for(self.scanner, text)
        return label

    def take_in(self, *outside: Message) -> None:
        """Adds messages from outside the home to the sources, such as what the person said or a tool's answer."""
        for message in outside:
            self.sources.raise_to(self.label_of_message(message))

    def label_of_message(self, message: Message) -> Level:
        return max(map(self.label_of, (message.text, *(item.text for item in message.attachments))))


class HomeTransaction:
    """Lent to a function for the length of one call, on the thread that owns the file."""

    def __init__(self, tx: Transaction, scope: Scope, path: Path) -> None:
        self.unrestricted = tx  # Every row, as it is stored. Only `emma.homes` may use it, and a test checks that.
        self.scope = scope
        self.clearance = scope.clearance
        self.surface = scope.surface
        self.sources = scope.sources
        # What `Store.write` runs next, in a transaction of its own, before it returns
        self.next_step: Callable[[HomeTransaction], object] | None = None
        self._path = path
        self._is_choosing = False
        self.viewer = {
            "clearance": int(scope.clearance),
            "own_clearance": int(max(scope.clearance, scope.own_clearance)),
            "own_surface": scope.surface,
        }

    @property
    def folder(self) -> Path:
        return self._path.parent

    # Reading

    def select(self, table: type[T], where: str, /, **values: Any) -> list[T]:
        """Returns the rows that meet a condition, which may go on with ORDER BY and LIMIT."""
        sql = f"SELECT {columns_of(table)} FROM {table.__tablename__} WHERE {where}"
        cursor = self.unrestricted.execute(narrowed(table.metadata, sql, reads_text=True), **values, **self.viewer)
        rows = rows_of(table, cursor)
        if rows and isinstance(table.access, Labelled):
            rows = [row for row in rows if self._redact(table, row)] if self.redactor else rows
            self._count_as_read(rows)
        return rows

    def find(self, table: type[T], /, **where: Any) -> list[T]:
        """Returns the rows whose columns equal the given values, oldest first."""
        return self.select(table, f"{_equal(*where)} ORDER BY rowid", **where)

    def get(self, table: type[T], /, **where: Any) -> T | None:
        return next(iter(self.select(table, f"{_equal(*where)} LIMIT 1", **where)), None)

    def has(self, table: type[HomeTable], /, **where: Any) -> bool:
        """Whether there is such a row. It does not count as read."""
        sql = f"SELECT 1 FROM {table.__tablename__} WHERE {_equal(*where)} LIMIT 1"
        return bool(self.unrestricted.rows(narrowed(table.metadata, sql, reads_text=True), **where, **self.viewer))

    def rows(self, sql: str, /, **values: Any) -> list[Row]:
        """Runs a query on `state.db` that reads no text, only such things as ids, times and counts."""
        return self.unrestricted.rows(narrowed(StateTable.metadata, sql, reads_text=False), **values, **self.viewer)

    def choose(self, choose: Callable[[], list[Chosen]]) -> list[Chosen]:
        """Runs a search. Of all the rows that it reads, only those that it returns count as read."""
        was_choosing, self._is_choosing = self._is_choosing, True
        try:
            chosen = choose()
        finally:
            self._is_choosing = was_choosing
        self._count_as_read(chosen)
        return chosen

    def sources_stand(self) -> bool:
        """Whether all that this request has read is still there, and still within the clearance."""
        return self.changes.leave_standing(self.clearance)

    # Writing. A `label` among the values is the person's own choice, and takes the place of their surface's default.

    def insert(self, table: type[HomeTable], /, **values: Any) -> None:
        self.unrestricted.insert(table, **self.stamped(table, values))

    def insert_new(self, table: type[HomeTable], content: str = "", /, **values: Any) -> bool:
        """Inserts unless the key is taken, and returns whether it did. `content` is the text of the row's file."""
        return self.unrestricted.insert_new(table, **self.stamped(table, values, content=content))

    def put(self, table: type[HomeTable], /, **values: Any) -> None:
        """Inserts into an exempt table, replacing any row with the same key."""
        if isinstance(table.access, Labelled):
            raise NotAuthorized("A replacement could overwrite a row that the caller may not see.")
        self.unrestricted.put(table, **values)

    def update(self, table: type[HomeTable], where: Mapping[str, Any], /, **values: Any) -> int:
        """Returns how many rows changed. New text can raise a row's label, and nothing lowers it."""
        _require_writable(table)
        name, condition = table.__tablename__, f"{_equal(*where)} AND {visible(table)}"
        reworded = isinstance(table.access, Labelled) and any(values.get(column) for column in table.access.text)
        if reworded and self.clearance < Level.FORBIDDEN:
            values = self.stamped(table, values)
            if values["label"] <= self.clearance and "sources" not in values:
                del values["surface"]
        changes = ", ".join(
            f"[{column}] = max([{column}], :new_{column})"
            if column in ("label", "raised_to")
            else f"[{column}] = :new_{column}"
            for column in values
        )
        new = {f"new_{column}": value for column, value in values.items()}
        sql = f"UPDATE {name} SET {changes} WHERE {condition}"
        return self.unrestricted.execute(sql, **where, **new, **self.viewer).rowcount

    def delete(self, table: type[HomeTable], /, **where: Any) -> int:
        """Returns how many rows went."""
        return self.delete_where(table, _equal(*where), **where)

    def delete_where(self, table: type[HomeTable], where: str, /, **values: Any) -> int:
        _require_writable(table)
        chosen = narrowed(table.metadata, f"SELECT rowid FROM {table.__tablename__} WHERE {where}", reads_text=True)
        sql = f"DELETE FROM {table.__tablename__} WHERE rowid IN ({chosen})"
        return self.unrestricted.execute(sql, **values, **self.viewer).rowcount

    # For the other modules of `emma.homes`

    @cached_property
    def redactor(self) -> NameRedactor | None:
        return redactor_for(self.unrestricted, self.clearance)

    @cached_property
    def changes(self) -> derived.SourceChanges:
        return derived.changes_to(self.unrestricted, self.sources)

    def is_own_words(self, surface: str, sources: str | None) -> bool:
        """Whether the person typed a row on this very surface, where it stays as they typed it."""
        return self.scope.is_from_here(surface) and sources is None

    def stamped(
        self, table: type[HomeTable], values: dict[str, Any], *, question: str | None = None, content: str = ""
    ) -> dict[str, Any]:
        """Returns a row's values with its label, its surface and, if a model wrote it, its sources."""
        _require_writable(table)
        if not issubclass(table, LabelledRow) or self.clearance is Level.FORBIDDEN:
            return values  # Upkeep copies rows with the labels that they have.
        label = max(values.get("label", self.scope.default_label), self.sources.label)
        for text in (*derived.texts_in(table, values), content):
            if text and label < Level.SENSITIVE:
                label = max(label, self.scope.label_of(text))
        values = values | {"label": label, "surface": self.surface}
        question = self.sources.question if question is None else question
        if question is not None and issubclass(table, DerivedRow):
            values = derived.recorded(table, values, self.sources, self.changes, question, content)
            self.sources.raise_to(values["label"])
        return values

    def _redact(self, table: type[HomeTable], row: Any) -> bool:
        """Redacts a row in place. Returns whether it may be shown."""
        assert self.redactor and isinstance(table.access, Labelled)
        if issubclass(table, LabelledRow) and self.is_own_words(row.surface, getattr(row, "sources", None)):
            return True
        if table.access.withhold:
            is_from_here = hasattr(row, "surface") and self.scope.is_from_here(row.surface)
            return is_from_here or not any(map(self.redactor.hides, derived.texts_in(table, dict(row))))
        for column, edit in table.access.text.items():
            if value := getattr(row, column):
                setattr(row, column, edit(value, self.redactor))
        return True

    def _count_as_read(self, rows: list[Any]) -> None:
        if self._is_choosing or not rows:
            return
        sources = self.sources
        for row in rows if self.clearance < Level.FORBIDDEN else ():
            if row.label > sources.label:
                sources.label = row.label
            if (table := table_of(row)) is StoredNote:
                sources.exposed |= row.kind == "segment"  # It was overheard.
                # A name turns up in replies that owe it nothing, and is redacted if it has to be.
                sources.notes[row.key] = "" if row.kind == "entity" else row.text
                continue
            sources.exposed |= derived.was_exposed(getattr(row, "sources", None))
            if table is StoredMessage:
                sources.add_message(row.session_id, row.seq, row.text, row.created_at)
            elif table is Summary:
                sources.summaries[row.session_id, row.seq] = row.text
            elif getattr(row, "sources", None):
                sources.inherited_notes.update(derived.decode_record(row.sources).notes)
        if quotes := [row.quotes for row in rows if getattr(row, "quotes", None)]:
            derived.inherit_quotes(self.unrestricted, sources, self.clearance, quotes)


def _require_writable(table: type[HomeTable]) -> None:
    if table is StoredNote:
        raise NotAuthorized("Notes change through `emma.homes.note_changes`, which keeps their labels and index true.")


@cache
def _equal(*columns: str) -> str:
    return " AND ".join(f"[{column}] = :{column}" for column in columns) or "TRUE"
