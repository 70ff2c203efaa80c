"""The certificates that Emma trusts when she calls a service."""

import os
import ssl
from functools import lru_cache


def tls_context() -> ssl.SSLContext:
    """Returns the context that clients share, since each would cost 1 MB and 25 ms of the event loop."""
    return _loaded(os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR"))


@lru_cache(maxsize=1)
def _loaded(*settings_that_httpx_reads: str | None) -> ssl.SSLContext:
    import httpx  # It brings its own roots, and some Pythons on macOS have none.

    return httpx.create_ssl_context()
