"""A real nginx, which ends TLS and strips a path's prefix, set up by the very lines in the docs."""

import re
import shutil
import socket
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
import trustme

from tests.helpers import eventually

DOCS = Path(__file__).parents[2] / "docs/running/reverse-proxy.md"
CONFIGURATION = """
daemon off; master_process off; pid nginx.pid; error_log stderr;
events {{}}
http {{
    client_body_temp_path body; proxy_temp_path proxy; fastcgi_temp_path f; uwsgi_temp_path u; scgi_temp_path s;
    access_log off;
    server {{
        listen 127.0.0.1:{port} ssl; ssl_certificate site.pem; ssl_certificate_key site.pem;
        {location}
    }}
}}
"""


@contextmanager
def nginx(folder, port, emma_port):
    if not (program := shutil.which("nginx")):
        pytest.skip("nginx is not installed")
    location = re.search(r"```nginx\n(.*?)```", DOCS.read_text(), re.S)[1].replace("8646", str(emma_port))
    trustme.CA().issue_cert("emma.test").private_key_and_cert_chain_pem.write_to_path(folder / "site.pem")
    (folder / "nginx.conf").write_text(CONFIGURATION.format(port=port, location=location))

    def is_listening():
        assert process.poll() is None, "nginx has ended"
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return True

    with subprocess.Popen([program, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as process:
        try:
            eventually(is_listening)
            yield
        finally:
            process.terminate()
