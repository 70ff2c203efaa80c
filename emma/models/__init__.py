"""Talks to the model server and other services."""

from urllib.parse import urlsplit
from urllib.request import getproxies_environment, proxy_bypass_environment  # type: ignore[attr-defined]

CONNECT_TIMEOUT = 10
KEEP_ALIVE = 4  # Less than the 5 s after which many servers drop an idle connection
THIS_MACHINE = ("127.0.0.1", "localhost", "::1")


def proxy_for(url: str) -> str | None:
    """Returns the proxy that `HTTPS_PROXY` and `NO_PROXY` give an address. Plain HTTP never goes through one."""
    address = urlsplit(url)
    if address.scheme != "https" or address.hostname in THIS_MACHINE:
        return None
    proxy = (proxies := getproxies_environment()).get("https")
    if not proxy or proxy_bypass_environment(address.netloc, proxies):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"
