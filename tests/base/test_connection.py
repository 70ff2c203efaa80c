"""What Emma needs of aiosqlite's private members. A new release of it has to pass these."""

import asyncio
import sqlite3
import threading

import pytest

from emma.base.db.connection import ThreadedConnection


def test_a_visit_runs_on_one_thread_and_a_switch_keeps_that_thread(tmp_path):
    def where(connection):
        return threading.get_ident(), connection.execute("PRAGMA database_list").fetchone()[2]

    async def main():
        connection = ThreadedConnection(lambda: sqlite3.connect(tmp_path / "a"), iter_chunk_size=1)
        await connection.open()
        try:
            first = await connection.visit(where)
            await connection.switch(lambda: sqlite3.connect(tmp_path / "b"))
            return first, await connection.visit(where)
        finally:
            await connection.close()

    (thread, first), (same_thread, second) = asyncio.run(main())
    assert thread == same_thread != threading.get_ident()
    assert (first[-1], second[-1]) == ("a", "b")


def test_a_failed_opening_leaves_no_thread():
    threads = []

    def connect():
        threads.append(threading.current_thread())
        raise sqlite3.OperationalError

    with pytest.raises(sqlite3.OperationalError):
        asyncio.run(ThreadedConnection(connect, iter_chunk_size=1).open())
    assert not threads[0].is_alive()
