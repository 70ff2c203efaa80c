import socket
from contextlib import ExitStack

import pytest

from emma.app.ports import listen
from emma.app.selftest.world import free_ports
from emma.base.errors import SetupError


def test_no_other_program_answers_for_localhost_on_the_public_port(world):
    (port,), settings = free_ports(1), world.services.settings
    try:
        other = socket.create_server(("::1", port), family=socket.AF_INET6)
    except OSError:
        pytest.skip("This machine has no IPv6")
    assert world.http.get(f"http://[::1]:{settings.public_port}/").status_code == 200

    ports = {"api_port": 0, "openwebui_port": 0, "console_port": 0, "public_port": port}
    with other, ExitStack() as stack, pytest.raises(SetupError, match="in use"):
        listen(settings.model_copy(update=ports), stack)
