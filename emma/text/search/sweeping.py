"""Moves or removes many documents by going through an index in the order of its terms.

`TextIndex` would analyse each document again, and visit a common term's list once for every batch of documents. A
sweep needs no text, visits each list once, and can stop after any term.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from heapq import merge
from itertools import groupby
from operator import itemgetter

from emma.base.db import Transaction
from emma.text.search.postings import BLOCK, HEAD

REMOVED = -1  # In place of a tier
BEFORE_ALL = -1  # No term is negative.
ROWS_AT_ONCE = 1500
POSTING = 8  # Bytes

Lists = dict[int, bytes]  # One term's postings, by tier


def sweep(tx: Transaction, table: str, tiers: Mapping[int, int], after: int) -> int | None:
    """Puts documents in these tiers, for some of the terms after one. Returns the last term, or None at the end."""
    query = f"SELECT term FROM {table} WHERE term > :after ORDER BY term LIMIT 1 OFFSET {ROWS_AT_ONCE}"
    last = row[0] if (row := tx.row(query, after=after)) else None
    blocks = tx.rows(
        f"SELECT term, shelf, postings FROM {table} WHERE term > :after AND term <= :last ORDER BY term, until",
        after=after,
        last=2**63 - 1 if last is None else last,
    )
    changed, rows = [], list[tuple[int, int, int, int, bytes]]()
    for term, its_blocks in groupby(blocks, itemgetter(0)):
        lists: Lists = {}
        for _, tier, postings in its_blocks:
            lists[tier] = lists[tier] + postings if tier in lists else postings
        if (moved := _moved(lists, tiers)) != lists:
            changed.append(term)
            for tier, postings in moved.items():
                rows += _rows(term, tier, postings)
    tx.execute(f"DELETE FROM {table} WHERE term IN (SELECT value FROM json_each(:terms))", terms=str(changed))
    tx.connection.executemany(f"INSERT INTO {table} VALUES (?, ?, ?, ?, ?)", rows)
    return last


def _moved(lists: Lists, tiers: Mapping[int, int]) -> Lists:
    moved: Lists = {}
    for tier, postings in lists.items():
        targets = [tiers.get(document, tier) for document in _documents(postings)]
        parts = {targets[0]: postings} if targets.count(targets[0]) == len(targets) else _split(postings, targets)
        for target, part in parts.items():
            if target != REMOVED:
                moved[target] = _merged(moved[target], part) if target in moved else part
    return moved


def _split(postings: bytes, targets: list[int]) -> Lists:
    """Takes whole runs of postings, since documents that were added together mostly move together."""
    parts, start = defaultdict(list), 0
    for target, run in groupby(targets):
        parts[target].append(postings[start : (start := start + POSTING * len(list(run)))])
    return {target: b"".join(runs) for target, runs in parts.items()}


def _merged(*lists: bytes) -> bytes:
    each = (zip(_documents(one), _postings(one), strict=True) for one in lists)
    return b"".join(posting for _, posting in merge(*each))


def _rows(term: int, tier: int, postings: bytes) -> list[tuple[int, int, int, int, bytes]]:
    """Cuts a list into blocks, of which the last is its head."""
    size = BLOCK * POSTING
    head = (len(postings) - 1) // size * size
    rows = [(term, tier, HEAD, len(postings) // POSTING, postings[head:])]
    for start in range(0, head, size):
        rows.append((term, tier, _documents(block := postings[start : start + size])[-1], 0, block))
    return rows


def _documents(postings: bytes) -> memoryview:
    return memoryview(postings).cast("I")[::2]


def _postings(postings: bytes) -> Iterator[bytes]:
    return (postings[start : start + POSTING] for start in range(0, len(postings), POSTING))
