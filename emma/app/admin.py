"""Opens the way to the admin operations: through the daemon if one is up, or else in this process.

The first case imports nothing of the server.
"""

import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from emma.base.ownership import reach
from emma.operator.client import Admin


@contextmanager
def open_admin(folder: Path) -> Iterator[Admin]:
    with reach(folder) as found:
        if isinstance(found, socket.socket):
            with found.makefile("rb") as answers:

                def exchange(request: bytes) -> Iterator[bytes]:
                    with suppress(ConnectionError):  # A daemon that has stopped has left word of it.
                        found.sendall(request)
                    return answers

                yield Admin(exchange, partial(found.shutdown, socket.SHUT_WR), daemon_is_up=True)
        else:
            from emma.app.in_process import in_process

            with in_process(found) as local:
                yield Admin(*local, daemon_is_up=False)
