"""Where a port's pages live, and whether a request came from there."""

from dataclasses import dataclass
from urllib.parse import urlsplit

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from emma.api.app import BaseApp
from emma.base.errors import Refused
from emma.base.phrases import Phrase
from emma.text.install_locale import InstallLocale

WRONG_NAME = Phrase("Emma's pages are not served under this name. The operator sets it in EMMA_PUBLIC_URL.")


class Misdirected(Refused):
    status = 421
    code = "unknown_host"


@dataclass(frozen=True)
class Address:
    port: int
    public_url: str | None = None  # Behind a reverse proxy, which may add a path and strip it again

    @property
    def prefix(self) -> str:
        return urlsplit(self.public_url or "").path

    @property
    def origins(self) -> list[str]:
        local = [f"http://{host}:{self.port}" for host in ("127.0.0.1", "localhost", "[::1]")]
        return [*local, self.public_url.removesuffix(self.prefix)] if self.public_url else local


class PagesApp(BaseApp):
    """The app of a port that a browser visits."""

    def __init__(self, routers: list[APIRouter], address: Address, locale: InstallLocale, *, is_english: bool) -> None:
        super().__init__(routers)
        self.address = address
        self.locale = locale
        self.is_english = is_english  # Whoever reads it


def app_of(request: Request) -> PagesApp:
    app: PagesApp = request.app
    return app


def address_of(request: Request) -> Address:
    return app_of(request).address


def check_host(request: Request) -> None:
    """Refuses an unknown host. Another site's name can be made to lead here, and its scripts could read the pages."""
    names = {_without_port(urlsplit(origin).netloc) for origin in address_of(request).origins}
    if _host_of(request) not in names:
        raise Misdirected(WRONG_NAME)


def on_to_localhost(request: Request) -> Response | None:
    """Returns a redirect for a browser that has opened 127.0.0.1, where links lead until Emma has an address.

    A passkey needs a name, so people are signed in under `localhost`, and that is where their cookies are.
    """
    is_browsing = request.headers.get("sec-fetch-mode") == "navigate"
    if address_of(request).public_url or not is_browsing or _host_of(request) != "127.0.0.1":
        return None
    return RedirectResponse(request.url.replace(hostname="localhost"), 303)


def _host_of(request: Request) -> str:
    return _without_port(request.headers.get("host", "").lower())


def _without_port(host: str) -> str:
    name, colon, port = host.rpartition(":")
    return name if colon and port.isdigit() else host
