"""The few requests that CalDAV (RFC 4791) takes, and the one that a feed does.

The `caldav` library opens its own connections, which the check on private addresses could not reach.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import UTC
from typing import NamedTuple

from aiohttp import encode_basic_auth
from msgspec.structs import replace
from yarl import URL

from emma.base.errors import Conflict, Invalid
from emma.base.phrases import Phrase
from emma.base.worker import Worker
from emma.features.calendars import ical
from emma.features.calendars.values import CalendarAccount, Resource, TimeSpan
from emma.features.web.fetching import Fetched, FetchFailed, fetch, require_success, web_address

NAMESPACES = {"d": "DAV:", "c": "urn:ietf:params:xml:ns:caldav"}
_DECLARED = " ".join(f'xmlns:{prefix}="{name}"' for prefix, name in NAMESPACES.items())
DESCRIBE = f"""<?xml version="1.0" encoding="utf-8"?>
<d:propfind {_DECLARED}><d:prop>
<d:resourcetype/><d:displayname/><d:current-user-principal/><c:calendar-home-set/><c:supported-calendar-component-set/>
</d:prop></d:propfind>"""
QUERY = f"""<?xml version="1.0" encoding="utf-8"?>
<c:calendar-query {_DECLARED}><d:prop><d:getetag/><c:calendar-data/></d:prop>
<c:filter><c:comp-filter name="VCALENDAR"><c:comp-filter name="VEVENT">
<c:time-range start="{{:%Y%m%dT%H%M%SZ}}" end="{{:%Y%m%dT%H%M%SZ}}"/>
</c:comp-filter></c:comp-filter></c:filter></c:calendar-query>"""
MULTI_STATUS = 207
MOST_STEPS = 4  # From a server's root to the principal, to their calendars' home, to a calendar


class DavEntry(NamedTuple):
    href: str
    name: str
    holds_events: bool
    home: str  # Where the person's calendars are
    principal: str
    etag: str
    data: str


@dataclass(frozen=True)
class CalendarClient:
    """One account, on one person's behalf."""

    account: CalendarAccount
    trusted: Collection[str]
    worker: Worker
    owner: str

    async def discover(self) -> list[tuple[str, CalendarAccount]]:
        """Returns the calendars, by name, at an address that may be a server's, a calendar's or a feed's."""
        url = web_address(self.account.url)
        if self.account.user and (found := await self._calendars_from(url)):
            return found
        feed = await self._request(url, "GET")
        may_be_a_site = self.account.user and b"BEGIN:VCALENDAR" not in feed.body[:1000].upper()
        if may_be_a_site and (found := await self._calendars_from(url.with_path("/.well-known/caldav"))):
            return found
        require_success(feed)
        name = await self.worker.run(ical.name_of_feed, feed.body, owner=self.owner)
        return [(name, replace(self.account, is_feed=True))]

    async def resources(self, period: TimeSpan) -> list[Resource]:
        url = web_address(self.account.url)
        if self.account.is_feed:
            require_success(feed := await self._request(url, "GET"))
            return [Resource(self.account.url, "", feed.body)]
        query = QUERY.format((period.start - ical.MARGIN).astimezone(UTC), (period.end + ical.MARGIN).astimezone(UTC))
        require_success(answer := await self._dav(url, "REPORT", query, depth=1))
        entries = await self._entries(answer)
        return [
            Resource(str(web_address(e.href, answer.url)), e.etag or "*", e.data.encode()) for e in entries if e.data
        ]

    async def add(self, uid: str, data: bytes) -> None:
        """Adds an event, unless an earlier try has."""
        answer = await self._change(web_address(self.account.url) / f"{uid}.ics", data, {"If-None-Match": "*"})
        if answer.status != 412:
            require_success(answer)

    async def read(self, url: str) -> bytes:
        return _unchanged(await self._request(web_address(url), "GET")).body

    async def replace(self, url: str, etag: str, data: bytes | None) -> None:
        """Rewrites or, with None, deletes an event, unless somebody has changed it meanwhile."""
        _unchanged(await self._change(web_address(url), data, {"If-Match": etag}))

    async def _calendars_from(self, url: URL) -> list[tuple[str, CalendarAccount]]:
        for _ in range(MOST_STEPS):
            answer = await self._dav(url, "PROPFIND", DESCRIBE, depth=0)
            if answer.status != MULTI_STATUS or not (entries := await self._entries(answer)):
                break
            here = entries[0]
            if here.home and not here.holds_events:
                answer = await self._dav(web_address(here.home, answer.url), "PROPFIND", DESCRIBE, depth=1)
                require_success(answer)
                entries = await self._entries(answer)
            if here.home or here.holds_events or not here.principal:
                found = ((e.name, str(web_address(e.href, answer.url))) for e in entries if e.holds_events)
                return [(name, replace(self.account, url=address)) for name, address in found]
            url = web_address(here.principal, answer.url)
        return []

    async def _entries(self, answer: Fetched) -> list[DavEntry]:
        return await self.worker.run(entries_in, answer.body, owner=self.owner)

    async def _change(self, url: URL, data: bytes | None, condition: dict[str, str]) -> Fetched:
        headers = condition | ({"Content-Type": "text/calendar; charset=utf-8"} if data else {})
        answer = await self._request(url, "PUT" if data else "DELETE", headers, data)
        if answer.status == 403:
            raise Invalid(Phrase("The server does not let this account change that calendar."))
        return answer

    async def _dav(self, url: URL, method: str, body: str, *, depth: int) -> Fetched:
        headers = {"Depth": str(depth), "Content-Type": "application/xml; charset=utf-8"}
        return await self._request(url, method, headers, body.encode())

    async def _request(
        self, url: URL, method: str, headers: Mapping[str, str] | None = None, body: bytes | None = None
    ) -> Fetched:
        account = self.account
        signed = {"Authorization": encode_basic_auth(account.user, account.password)} if account.user else {}
        answer = await fetch(url, method, {**signed, **(headers or {})}, body, trusted=self.trusted)
        if answer.status == 401:
            raise FetchFailed(Phrase("The server does not accept that user name and password."))
        return answer


def entries_in(multistatus: bytes) -> list[DavEntry]:
    """Parses a server's answer. Run it in the worker."""
    from lxml import etree  # type: ignore[import-untyped]

    try:
        root = etree.fromstring(multistatus, etree.XMLParser(resolve_entities=False, no_network=True))
    except etree.XMLSyntaxError:
        root = None
    if root is None or root.tag != "{DAV:}multistatus":
        raise Invalid(ical.NO_CALENDAR)
    takes_events = "not(.//c:supported-calendar-component-set/c:comp) or .//c:comp[@name='VEVENT']"
    paths = (
        "normalize-space(d:href)",
        "normalize-space(.//d:displayname)",
        f"boolean(.//d:resourcetype/c:calendar) and ({takes_events})",
        "normalize-space(.//c:calendar-home-set/d:href)",
        "normalize-space(.//d:current-user-principal/d:href)",
        "normalize-space(.//d:getetag)",
        "string(.//c:calendar-data)",
    )
    finders = [etree.XPath(path, namespaces=NAMESPACES, smart_strings=False) for path in paths]
    return [DavEntry(*(find(each) for find in finders)) for each in root.iterfind("d:response", NAMESPACES)]


def _unchanged(answer: Fetched) -> Fetched:
    if answer.status in (404, 412):
        raise Conflict(ical.CHANGED)
    require_success(answer)
    return answer
