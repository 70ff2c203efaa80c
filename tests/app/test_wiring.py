"""What holds the parts together: the list of system tables, the names of operations, and the HTTP server."""

import re
import socket
from pathlib import Path

import pytest

import emma
from emma.app.admin import open_admin
from emma.app.serve import MAX_HEAD_BYTES
from emma.app.system_schema import TABLES
from emma.base.errors import EmmaError
from emma.operator.client import operations


def test_every_system_table_is_listed():
    source = "".join(path.read_text() for path in Path(emma.__file__).parent.rglob("*.py"))
    declared = re.findall(r"class (\w+)\(SystemTable, table=True", source)
    assert sorted(table.__name__ for table in TABLES) == sorted(declared)


def test_an_operation_takes_its_arguments_by_position_or_by_name(world):
    with open_admin(world.folder) as admin:
        ids = admin.call(operations.people.add, ["Mei"]) + admin.call(operations.people.add, names=["Kai"])
        with pytest.raises(EmmaError, match=r"people\.hire failed"):
            admin.call_by_name("people.hire", names=["Ola"])
        listed = admin.call(operations.people.listing)
    assert {person["id"]: person["name"] for person in listed} == dict(zip(ids, ["Mei", "Kai"], strict=True))


def test_headers_have_a_limit_which_a_body_does_not_count_towards(world, alice):
    def status(header_bytes):
        with socket.create_connection(("127.0.0.1", world.services.settings.api_port), timeout=30) as peer:
            # The head is left unfinished when it is too long, so that Emma has read all of it by the time it closes.
            ending = b"\r\n\r\n" if header_bytes < MAX_HEAD_BYTES else b""
            peer.sendall(b"GET /health HTTP/1.1\r\nHost: localhost\r\nX-Filler: ".ljust(header_bytes, b"a") + ending)
            return int(peer.recv(12).split()[1])

    assert (status(MAX_HEAD_BYTES - 100), status(MAX_HEAD_BYTES + 1)) == (200, 400)
    download = {"filename": "long.txt", "text": "word " * MAX_HEAD_BYTES}
    assert alice.request("POST", "/v1/downloads", download).status_code == 200
