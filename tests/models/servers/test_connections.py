"""Certificates and proxies, with a proxy that takes every name to one port of this machine."""

import asyncio
import ssl
import subprocess

import pytest

from emma.models import proxy_for
from emma.models.http import http_client
from tests.models.servers.families import Server


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    path = tmp_path_factory.mktemp("tls") / "both.pem"
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", path.with_suffix(".key")]
    names = ["-subj", "/CN=models.test", "-addext", "subjectAltName=DNS:models.test,IP:127.0.0.1"]
    subprocess.run(["openssl", "req", "-x509", *key, *names, "-out", path], check=True, capture_output=True)
    return path


@pytest.fixture
def server(certificate):
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    tls.load_cert_chain(certificate, certificate.with_suffix(".key"))
    return Server(tls=tls)


@pytest.fixture
def tunnels(shared_world, server, certificate, monkeypatch):
    asked = []

    async def copy(reader, writer):
        while data := await reader.read(65536):
            writer.write(data)
        writer.close()

    async def tunnel(reader, writer):
        asked.append((await reader.readuntil(b"\r\n\r\n")).decode())
        from_server, to_server = await asyncio.open_connection("127.0.0.1", server.port)
        writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
        await asyncio.gather(copy(reader, to_server), copy(from_server, writer), return_exceptions=True)

    async def close():
        proxy.close()

    proxy = shared_world.run(asyncio.start_server(tunnel, "127.0.0.1", 0))
    for name in ("https_proxy", "no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HTTPS_PROXY", f"http://127.0.0.1:{proxy.sockets[0].getsockname()[1]}")
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    yield asked
    shared_world.run(close())


def test_an_untrusted_certificate_is_named(meet, server):
    _, person = meet(server, url=lambda server: f"https://127.0.0.1:{server.port}/v1")
    assert "certificate" in person.complete("hi").json()["error"]["message"]


def test_the_model_and_the_channels_go_through_the_proxy(shared_world, meet, server, tunnels):
    _, person = meet(server, url=lambda _: "https://models.test/v1")
    assert person.say("hi") == "Fine."
    assert tunnels.pop().startswith("CONNECT models.test:443")

    async def as_a_channel():
        async with http_client(10, {"authorization": "Bearer token"}) as http:
            return await http.get("https://models.test:8443/v1/models")

    assert shared_world.run(as_a_channel()).is_success
    assert tunnels[-1].startswith("CONNECT models.test:8443") and "Bearer" not in tunnels[-1]


def test_this_machine_and_what_is_exempt_do_not(tunnels, monkeypatch):
    monkeypatch.setenv("NO_PROXY", "home.test")
    assert proxy_for("https://models.test/v1")
    assert not any(map(proxy_for, ["https://localhost/v1", "https://box.home.test:8000/v1", "http://models.test/v1"]))
