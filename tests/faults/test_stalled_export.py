"""A reader that stops reading must not hold a snapshot open, or the WAL could never be reused."""

import socket

from tests.web.visitors import Visitor

MOST_WAL_BYTES = 7_000_000  # SQLite checkpoints at 4 MB, after the transaction that passes it.


def test_the_wal_stays_bounded_under_a_stalled_export(world, alice):
    def wal_after_writing(number):
        said = {"id": "m", "parent": None, "role": "user", "text": "." * 900_000, "at": 1}
        chat = {"id": str(number), "title": "", "account": None, "messages": [said], "exposed": False, "left_out": 0}
        world.admin("imports.chats", source="chatgpt", name="Alice", batch=[chat], dry_run=False)
        return (world.folder / "profiles" / alice.id / "state.db-wal").stat().st_size

    for number in range(12):  # More than the sockets' buffers hold
        wal_after_writing(number)
    visitor = Visitor.by_chat(alice)
    form = {"data": {"csrf": visitor.csrf}, "headers": {"Connection": "close"}}
    request = visitor.http.build_request("POST", visitor.root + "data/export", **form)
    headers = "".join(f"{name}: {value}\r\n" for name, value in request.headers.items())
    with socket.socket() as reader:
        reader.settimeout(60)
        reader.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        reader.connect((request.url.host, request.url.port))
        reader.sendall(f"POST {request.url.path} HTTP/1.1\r\n{headers}\r\n".encode() + request.read())
        assert reader.recv(12) == b"HTTP/1.1 200"

        assert max(map(wal_after_writing, range(12, 28))) < MOST_WAL_BYTES
        assert reader.makefile("rb").read().count(b"." * 900_000) == 12
