"""Cuts a long list into pages, for the API and for a browser alike."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

T = TypeVar("T")


class Page(list[T]):
    """The first `limit` of some rows, and whether more follow."""

    def __init__(self, rows: Sequence[T], limit: int) -> None:
        super().__init__(rows[:limit])
        self.has_more = len(rows) > limit


@dataclass(frozen=True)
class Paging:
    """Which page is asked for. One row more than it holds is read, which tells whether another follows."""

    limit: int
    offset: int = 0

    @property
    def rows_needed(self) -> int:
        """How many rows, from the very first, `cut` has to be given."""
        return self.offset + self.limit + 1

    def cut(self, rows: Sequence[T]) -> Page[T]:
        """Returns the page, out of rows that begin with the very first."""
        return Page(rows[self.offset : self.rows_needed], self.limit)

    def fetch(self, query: Callable[[int, int], Sequence[T]]) -> Page[T]:
        """Returns the page, from a query that takes a limit and an offset."""
        return Page(query(self.limit + 1, self.offset), self.limit)
