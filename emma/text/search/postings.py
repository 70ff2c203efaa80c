"""Each term's documents, in blocks of one table.

Documents stand on numbered shelves, each with lists of its own, and a search reads none above a given one. A list is
cut into blocks by document id. Its newest block, the head, also holds the length of the whole list.
"""

from array import array
from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, islice

import msgspec

from emma.base.db import Transaction
from emma.base.responsiveness import paced

HEAD = 2**32  # Above every document id
BLOCK = 112  # Postings. With more, a row would spill out of its page.
TERMS_AT_ONCE = 200  # Keeps short each step that cannot be interrupted

# A document's id and the term's impact on it, in turn, by rising id.
Postings = Sequence[int]
# The new impact on each document. Zero removes it.
Changes = Mapping[int, int]


class PostingLists:
    def __init__(self, table: str) -> None:
        self.ddl = (
            # A list's tier is stored as `shelf`.
            f"CREATE TABLE {table} (term INTEGER, shelf INTEGER, until INTEGER, total INTEGER, postings BLOB,"
            " PRIMARY KEY (term, until, shelf)) WITHOUT ROWID"
        )
        # One row, because each row that is fetched gives up the interpreter's lock.
        self._heads = f"""
            SELECT json_group_array(json_array(term, shelf, total, length(postings) / 4)),
                CAST(group_concat(postings, '') AS BLOB)
            FROM json_each(:terms) AS wanted CROSS JOIN {table}
            ON term = wanted.value AND until = {HEAD} AND shelf <= :shelf
        """
        self._older = f"""
            SELECT postings FROM {table} WHERE term = :term AND shelf = :shelf AND until < {HEAD} ORDER BY until DESC
        """
        self._block = f"""
            SELECT until, postings FROM {table} WHERE term = :term AND shelf = :shelf AND until >= :id
            ORDER BY until LIMIT 1
        """
        self._any = f"SELECT 1 FROM {table} WHERE term = ? AND until = {HEAD} AND shelf BETWEEN ? AND ? LIMIT 1"
        self._put = f"INSERT OR REPLACE INTO {table} VALUES (?, ?, ?, ?, ?)"
        self._delete = f"DELETE FROM {table} WHERE term = ? AND shelf = ? AND until = ?"

    def heads(self, tx: Transaction, terms: Iterable[int], highest: int) -> list[tuple[int, int, int, memoryview]]:
        """Returns the term, tier, length and newest postings of each list up to a tier."""
        values = {"terms": msgspec.json.encode(list(terms)).decode(), "shelf": highest}
        lists, joined = tx.connection.execute(self._heads, values).fetchone()
        numbers, start, heads = memoryview(joined or b"").cast("I"), 0, []
        for term, tier, total, size in msgspec.json.decode(lists):
            heads.append((term, tier, total, numbers[start : start + size]))
            start += size
        return heads

    def has_list(self, tx: Transaction, term: int, lowest: int, highest: int) -> bool:
        """Returns whether a term has documents in a range of tiers."""
        return tx.connection.execute(self._any, (term, lowest, highest)).fetchone() is not None

    def newest(self, tx: Transaction, term: int, tier: int, head: memoryview, count: int) -> Postings:
        """Returns the last `count` postings of a list, which has at least that many."""
        if len(head) < 2 * count:
            blocks, missing = [head.tobytes()], 8 * count - head.nbytes
            cursor = tx.connection.execute(self._older, {"term": term, "shelf": tier})
            while missing > 0:
                blocks.append(cursor.fetchone()[0])
                missing -= len(blocks[-1])
            cursor.close()
            head = memoryview(b"".join(reversed(blocks))).cast("I")
        return head[-2 * count :]

    def change(self, tx: Transaction, tier: int, changes: Mapping[int, Changes]) -> None:
        """Applies changes, given by term. It takes the terms in the table's order, to visit each page once."""
        terms = iter(sorted(changes))
        while some := {term: changes[term] for term in islice(terms, TERMS_AT_ONCE)}:
            self._change(tx, tier, some)

    def _change(self, tx: Transaction, tier: int, changes: Mapping[int, Changes]) -> None:
        heads = {term: (total, head) for term, at, total, head in self.heads(tx, changes, tier) if at == tier}
        rows, emptied = [], []
        for term, impacts in paced(changes.items()):
            total, head = heads.get(term, (0, memoryview(b"")))
            blocks = {HEAD: array("I", head.tobytes())}
            postings = sorted(impacts.items())
            if head and postings[0][0] > head[-2] and all(impacts.values()):  # As in most of an ingest
                blocks[HEAD].extend(chain.from_iterable(postings))
                total, postings = total + len(postings), []
            for document, impact in postings:
                in_head = term not in heads or (head and document >= head[0])
                until = HEAD if in_head else self._load(tx, term, tier, document, blocks)
                total += _set(blocks[until], document, impact)
            for until, block in blocks.items():
                while len(block) > 2 * BLOCK:
                    rows.append((term, tier, block[2 * BLOCK - 2], 0, block[: 2 * BLOCK].tobytes()))
                    del block[: 2 * BLOCK]
                if total if until == HEAD else block:
                    rows.append((term, tier, until, total if until == HEAD else 0, block.tobytes()))
                else:
                    emptied.append((term, tier, until))
        tx.connection.executemany(self._delete, emptied)
        tx.connection.executemany(self._put, paced(rows))

    def _load(self, tx: Transaction, term: int, tier: int, document: int, blocks: dict[int, "array[int]"]) -> int:
        """Adds the block where a document belongs to `blocks`, and returns its key."""
        until, postings = tx.connection.execute(self._block, {"term": term, "shelf": tier, "id": document}).fetchone()
        blocks.setdefault(until, array("I", postings))
        return int(until)


def _set(block: "array[int]", document: int, impact: int) -> int:
    """Returns by how many postings the block grew."""
    at = len(block) if not block or document > block[-2] else 2 * bisect_left(block[::2], document)
    was_there = at < len(block) and block[at] == document
    block[at : at + 2 * was_there] = array("I", (document, impact) if impact else ())
    return bool(impact) - was_there
