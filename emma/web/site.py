"""Pages and forms behind a sign-in. Neither can be reached without the session's authority."""

import hmac
import math
from collections.abc import Awaitable, Callable, Mapping, MutableMapping
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from cachetools import TTLCache
from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from emma.api.paging import Paging
from emma.base.db import Database
from emma.base.errors import EmmaError, Invalid, Refused
from emma.base.ids import digest
from emma.base.phrases import Phrase
from emma.identity import sign_ins
from emma.identity.sign_ins import SignIn
from emma.text.translations import Translator
from emma.web.cookies import SESSION_COOKIE, path_segment_of, root_of
from emma.web.locales import PageLocale, visitors_locale
from emma.web.origins import check_host, own_form
from emma.web.rendering import message_page, render

Who = TypeVar("Who")
Endpoint = Callable[[Request], Awaitable[Response]]

PAGE_SIZE = 50
NOTICE_KEPT = 300


@dataclass(frozen=True)
class Feedback:
    """What a form did. It is shown once, on the page that the browser goes to next."""

    text: str | Phrase
    failed: bool = False
    secret: str | None = None  # A new key or code
    qr: str | None = None  # What a QR code beside the secret holds
    to: str | None = None  # Another page than the form's own


@dataclass(frozen=True)
class Visit(Generic[Who]):
    """One request from a browser that is signed in."""

    request: Request
    who: Who
    session: SignIn
    fields: Mapping[str, str]  # A page's query, or a form's fields
    locale: PageLocale

    @property
    def say(self) -> Translator:
        return self.locale.say

    def __getitem__(self, name: str) -> str:
        return self.fields.get(name, "")

    def number(self, name: str, default: int | None = None) -> int:
        text = self[name].strip()
        if not text and default is not None:
            return default
        if not (text.isascii() and text.isdigit() and len(text) < 17):
            raise Invalid(Phrase("“{field}” must be a whole number.", field=name.replace("_", " ").capitalize()))
        return int(text)

    @property
    def paging(self) -> Paging:
        return Paging(PAGE_SIZE, (max(self.number("page", 1), 1) - 1) * PAGE_SIZE)


View = Callable[[Visit[Who]], Awaitable[dict[str, Any]]]
Action = Callable[[Visit[Who]], Awaitable[str | Phrase | Feedback | Response]]


def as_page(endpoint: Endpoint) -> Endpoint:
    """Checks the host, and shows an error as a page."""

    async def guarded(request: Request) -> Response:
        try:
            check_host(request)
            return await endpoint(request)
        except EmmaError as error:
            return message_page(request, Phrase("That did not work"), error.phrase, error.status)

    return guarded


class Section(Generic[Who]):
    """One page, with the forms that are on it. Its template is `<site>/<name>.html`."""

    def __init__(self, name: str, title: str | Phrase, page: View[Who], **actions: Action[Who]) -> None:
        self.name = name
        self.title = title
        self.page = page
        self.actions = actions


class Site(Generic[Who]):
    """Routes to its sections, once the session and, for a form, its token have been checked."""

    def __init__(
        self,
        name: sign_ins.Site,
        system: Database,
        identify: Callable[[SignIn], Awaitable[Who]],
        sections: list[Section[Who]],
        locale_of: Callable[[Request, Who], Awaitable[PageLocale]] | None = None,
    ) -> None:
        self.name = name
        self.system = system  # It holds the sign-ins.
        self.router = APIRouter()
        self._identify = identify
        self._locale_of = locale_of
        self.sections = sections
        # By session, and in memory, since one may hold a new key. Nobody's pushes out another's.
        self._notices: MutableMapping[str, Feedback] = TTLCache(math.inf, NOTICE_KEPT)
        root = f"/{name}/{{segment}}/"
        self._route("GET", root, self._showing(sections[0]))
        self._route("POST", f"{root}sign-out", self._acting(sections[0], self._sign_out))
        for section in sections:
            self._route("GET", root + section.name, self._showing(section))
            for verb, action in section.actions.items():
                self._route("POST", f"{root}{section.name}/{verb}", self._acting(section, action))

    def signed_out(self, request: Request, status: int = 401, problem: Phrase | None = None) -> Response:
        return render(request, f"{self.name}/signed_out.html", {"problem": problem}, status)

    def _route(self, method: str, path: str, handle: Callable[[Visit[Who]], Awaitable[Response]]) -> None:
        async def endpoint(request: Request) -> Response:
            secret = request.cookies.get(SESSION_COOKIE, "")
            session = await self.system.read(lambda tx: sign_ins.session(tx, self.name, secret))
            if session is None or request.path_params["segment"] != path_segment_of(secret):
                return self.signed_out(request)
            try:
                who = await self._identify(session)
            except Refused:
                return self.signed_out(request)
            fields = await own_form(request) if method == "POST" else request.query_params
            if method == "POST" and not hmac.compare_digest(fields.get("csrf", "").encode(), _csrf(session).encode()):
                raise Refused(Phrase("That form is out of date. Go back and reload the page."), code="cross_site")
            locale = await self._locale_of(request, who) if self._locale_of else visitors_locale(request)
            return await handle(Visit(request, who, session, fields, locale))

        self.router.add_route(path, as_page(endpoint), methods=[method])

    def _showing(self, section: Section[Who]) -> Callable[[Visit[Who]], Awaitable[Response]]:
        async def show(visit: Visit[Who]) -> Response:
            frame = {
                "visit": visit,
                "root": self._root(visit),
                "sections": self.sections,
                "section": section,
                "csrf": _csrf(visit.session),
                "page_size": PAGE_SIZE,
                "notice": self._notices.pop(visit.session.hash, None),
            }
            try:
                values = await section.page(visit)
            except EmmaError as error:
                frame["notice"] = Feedback(error.phrase, failed=True)
                return render(visit.request, f"{self.name}/frame.html", frame, error.status, visit.locale)
            return render(visit.request, f"{self.name}/{section.name}.html", frame | values, locale=visit.locale)

        return show

    def _acting(self, section: Section[Who], action: Action[Who]) -> Callable[[Visit[Who]], Awaitable[Response]]:
        async def act(visit: Visit[Who]) -> Response:
            try:
                outcome = await action(visit)
            except EmmaError as error:
                outcome = Feedback(error.phrase, failed=True)
            if isinstance(outcome, Response):
                return outcome
            self._notices[visit.session.hash] = notice = outcome if isinstance(outcome, Feedback) else Feedback(outcome)
            query = visit.request.url.query
            return RedirectResponse(self._root(visit) + (notice.to or section.name + (query and f"?{query}")), 303)

        return act

    async def _sign_out(self, visit: Visit[Who]) -> Response:
        await self.system.write(lambda tx: tx.delete(sign_ins.SignIn, hash=visit.session.hash))
        return self.signed_out(visit.request, 200)

    def _root(self, visit: Visit[Who]) -> str:
        return root_of(visit.request, self.name, visit.request.cookies[SESSION_COOKIE])


def _csrf(session: SignIn) -> str:
    return digest("csrf", session.hash)[:32]
