"""IMAP. The mailbox is opened read-only: Emma keeps her own place in it, and changes no mail or flag."""

import asyncio
import socket
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from datetime import UTC, datetime
from typing import Any, NamedTuple

from imapclient import IMAPClient
from imapclient.exceptions import IMAPClientAbortError, IMAPClientError, LoginError

from emma.base.background import until_set
from emma.base.durations import DAY
from emma.channels.channel import TryAgain
from emma.channels.email.login import TIMEOUT, Login, unreachable

STARTTLS_PORT = 143
MAX_MAIL_BYTES = 36_000_000  # What 25 MB of attachments, the usual limit of providers, come to in base64


class Mail(NamedTuple):
    raw: bytes | None  # None where it is too large to fetch
    arrived_at: float


class Mailbox:
    def __init__(self, client: IMAPClient, validity: int, idles: bool) -> None:
        self.validity = validity
        self._client = client
        self._idles = idles

    async def uids_after(self, uid: int, since: float) -> list[int]:
        await _call(self._client.noop)  # A search may see only what the server has announced.
        day = datetime.fromtimestamp(since - DAY, UTC).date()  # The server counts days in its own zone.
        found = await _call(self._client.search, ["UID", f"{uid + 1}:*"] if uid else ["SINCE", day])
        return sorted(other for other in found if other > uid)  # `n:*` matches the last mail, even below n.

    async def fetch(self, uid: int) -> Mail | None:
        """Returns a mail, or None if it has been deleted."""
        about = (await _call(self._client.fetch, [uid], ["RFC822.SIZE", "INTERNALDATE"])).get(uid, {})
        if not about.get(b"INTERNALDATE"):
            return None
        arrived_at = about[b"INTERNALDATE"].timestamp()
        if about[b"RFC822.SIZE"] > MAX_MAIL_BYTES:
            return Mail(None, arrived_at)
        raw = (await _call(self._client.fetch, [uid], ["BODY.PEEK[]"])).get(uid, {}).get(b"BODY[]")
        return Mail(raw, arrived_at) if raw else None

    async def wait(self, seconds: float) -> None:
        """Waits so long, or until the server has news."""
        if not self._idles:
            return await asyncio.sleep(seconds)
        loop, news, descriptor = asyncio.get_running_loop(), asyncio.Event(), self._client.socket().fileno()
        await _call(self._client.idle)
        loop.add_reader(descriptor, news.set)
        try:
            await until_set(news, seconds)
        finally:
            loop.remove_reader(descriptor)
        await _call(self._client.idle_done)
        return None


@asynccontextmanager
async def open_mailbox(login: Login) -> AsyncIterator[Mailbox]:
    settings, secret = login.settings, await login.secret()
    upgrades = settings.imap_port == STARTTLS_PORT
    client = await _call(
        IMAPClient, settings.servers.imap, settings.imap_port, ssl=not upgrades, ssl_context=login.tls, timeout=TIMEOUT
    )
    client.normalise_times = False

    def enter() -> Mailbox:
        if upgrades:
            client.starttls(login.tls)
        try:
            if login.refresh_token:
                client.oauth2_login(login.user, secret)
            elif (login.user + secret).isascii():
                client.login(login.user, secret)
            else:
                client.plain_login(login.user, secret)
        except LoginError:
            raise login.refused_by("IMAP") from None
        try:
            selected = client.select_folder(settings.mailbox, readonly=True)
        except IMAPClientAbortError:
            raise
        except IMAPClientError:
            raise TryAgain("The IMAP server cannot open the folder that EMMA_EMAIL_MAILBOX names") from None
        return Mailbox(client, selected[b"UIDVALIDITY"], settings.idle and client.has_capability("IDLE"))

    try:
        yield await _call(enter)
    finally:
        with suppress(OSError):
            client.socket().shutdown(socket.SHUT_RDWR)  # Frees a thread that is still reading.
        with suppress(OSError):
            client.shutdown()


async def _call(command: Callable[..., Any], /, *arguments: Any, **options: Any) -> Any:
    try:
        return await asyncio.to_thread(command, *arguments, **options)
    except (IMAPClientError, OSError) as error:
        raise unreachable("IMAP", error) from None
