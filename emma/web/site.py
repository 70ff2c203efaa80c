"""Pages and forms behind a sign-in. Neither can be reached without the session's authority."""

import hmac
import math
from collections.abc import Awaitable, Callable, Mapping, MutableMapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Generic, NamedTuple, TypeVar

from cachetools import TTLCache
from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse

from emma.api.bodies import Json
from emma.api.paging import Paging
from emma.base.db import Database
from emma.base.errors import EmmaError, Invalid, Refused
from emma.base.ids import digest
from emma.base.phrases import Phrase
from emma.identity import sign_ins
from emma.identity.sign_ins import SignIn
from emma.text.translations import Translator
from emma.web.cookies import SESSION_COOKIE, clear_cookies, path_segment_of, root_of
from emma.web.double_taps import DoubleTaps
from emma.web.forms import SentForm, Upload, has_uploads, is_from_script, own_form
from emma.web.locales import PageLocale, visitors_locale
from emma.web.origins import address_of, check_host, on_to_localhost
from emma.web.rendering import markup, message_page, render
from emma.web.typed import Outdated, Typed, require_unchanged

Who = TypeVar("Who")
Endpoint = Callable[[Request], Awaitable[Response]]

PAGE_SIZE = 50
NOTICE_KEPT = 300


class SignedOut(Exception):
    """The request has no session that still stands."""


@dataclass(frozen=True)
class Feedback:
    """What a form did. It is shown once, on the page that the browser goes to next."""

    text: str | Phrase
    failed: bool = False  # If so, the form keeps what was typed.
    secret: str | None = None  # A new key, code or link
    links: Mapping[str, str] = field(default_factory=dict)  # By their titles. Each is shown with its QR code.
    to: str | None = None  # Another page than the form's own
    quoted: Sequence[str] = ()  # Texts to show below it
    typed: Typed | None = None
    values: Mapping[str, Any] = field(default_factory=dict)  # For the page's template, as `notice.values`


@dataclass(frozen=True)
class Visit(Generic[Who]):
    """One request from a browser that is signed in."""

    request: Request
    who: Who
    session: SignIn
    fields: Mapping[str, str]  # A page's query, or a form's fields
    locale: PageLocale
    section: "Section[Who]"
    root: str  # The path that the session's pages start with
    uploads: Sequence[Upload] = ()

    def __getitem__(self, name: str) -> str:
        return self.fields.get(name, "")

    @property
    def say(self) -> Translator:
        return self.locale.say

    @property
    def csrf(self) -> str:
        return digest("csrf", self.session.hash)[:32]

    @property
    def paging(self) -> Paging:
        return Paging(PAGE_SIZE, (max(self.number("page", 1), 1) - 1) * PAGE_SIZE)

    @property
    def frame(self) -> dict[str, Any]:
        """What every template of a section is given."""
        shared = {"visit": self, "root": self.root, "section": self.section, "csrf": self.csrf}
        return shared | {"page_size": PAGE_SIZE, "notice": None}

    def number(self, name: str, default: int | None = None) -> int:
        text = self[name].strip()
        if not text and default is not None:
            return default
        if not (text.isascii() and text.isdigit() and len(text) < 17):
            raise Invalid(Phrase("“{field}” must be a whole number.", field=name.replace("_", " ").capitalize()))
        return int(text)

    def require_unchanged(self, stored: Mapping[str, object]) -> None:
        """Refuses a form unless these values are still the ones that it was given as `seen`."""
        require_unchanged(self.fields, stored)

    def fragment(self, template: str, **values: Any) -> str:
        """Returns a piece of this section's page, for its script to put in place."""
        return markup(self.request, template, self.frame | values, self.locale)


View = Callable[[Visit[Who]], Awaitable[dict[str, Any] | Response]]
Action = Callable[[Visit[Who]], Awaitable[str | Phrase | Feedback | Response]]


class Section(Generic[Who]):
    """One page, with the forms that are on it. Its template is `<site>/<name>.html`."""

    def __init__(self, name: str, title: str | Phrase, page: View[Who], **actions: Action[Who]) -> None:
        self.name = name
        self.title = title
        self.page = page
        self.actions = actions


class FormAnswer(NamedTuple):
    response: Response
    notice: Feedback | None = None

    def is_page(self) -> bool:
        """A download or a stream is not kept for a second tap."""
        return isinstance(self.response, HTMLResponse | RedirectResponse)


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
        self.sections = sections
        self._identify = identify
        self._locale_of = locale_of
        self._double_taps = DoubleTaps(FormAnswer.is_page)
        # By session, and in memory, since one may hold a new key. Nobody's pushes out another's.
        self._notices: MutableMapping[str, Feedback] = TTLCache(math.inf, NOTICE_KEPT)
        self._route("GET", "", partial(self._show, sections[0]))
        self._route("POST", "sign-out", partial(self._receive, sections[0], "", self._sign_out))
        for section in sections:
            self._route("GET", section.name, partial(self._show, section))
            for verb, action in section.actions.items():
                self._route("POST", f"{section.name}/{verb}", partial(self._receive, section, verb, action))

    def signed_out(self, request: Request, status: int = 401, problem: str | Phrase | None = None) -> Response:
        return render(request, f"{self.name}/signed_out.html", {"problem": problem}, status)

    def as_page(self, endpoint: Endpoint) -> Endpoint:
        """Checks the host, and shows an error as a page."""

        async def guarded(request: Request) -> Response:
            try:
                check_host(request)
                return await endpoint(request)
            except SignedOut:
                return self.signed_out(request)
            except EmmaError as error:
                if is_from_script(request):
                    return Json({"failed": visitors_locale(request).say.text(error.phrase)}, error.status)
                return message_page(request, Phrase("That did not work"), error.phrase, error.status)

        return guarded

    def as_entrance(self, endpoint: Endpoint) -> Endpoint:
        """The same for a page where a sign-in begins. A person's is moved to where a passkey can work."""

        async def named(request: Request) -> Response:
            return (self.name == "me" and on_to_localhost(request)) or await endpoint(request)

        return self.as_page(named)

    def _route(self, method: str, path: str, endpoint: Endpoint) -> None:
        self.router.add_route(f"/{self.name}/{{segment}}/{path}", self.as_page(endpoint), methods=[method])

    async def _visit(self, request: Request, section: Section[Who]) -> Visit[Who]:
        secret = request.cookies.get(SESSION_COOKIE, "")
        session = await self.system.read(lambda tx: sign_ins.session(tx, self.name, secret))
        if session is None or request.path_params["segment"] != path_segment_of(secret):
            raise SignedOut
        try:
            who = await self._identify(session)
        except Refused:
            raise SignedOut from None
        if sign_ins.needs_renewing(session):
            await self.system.write(partial(sign_ins.renew, session=session))
        locale = await self._locale_of(request, who) if self._locale_of else visitors_locale(request)
        return Visit(request, who, session, request.query_params, locale, section, root_of(request, self.name, secret))

    async def _show(self, section: Section[Who], request: Request) -> Response:
        visit = await self._visit(request, section)
        frame = visit.frame | {"sections": self.sections}
        try:
            values = await section.page(visit)
        except EmmaError as error:
            frame["notice"] = Feedback(error.phrase, failed=True)
            return render(request, f"{self.name}/frame.html", frame, error.status, visit.locale)
        if isinstance(values, Response):
            return values
        frame["notice"] = self._notices.pop(_browser_of(request), None)
        return render(request, f"{self.name}/{section.name}.html", frame | values, locale=visit.locale)

    async def _receive(self, section: Section[Who], verb: str, action: Action[Who], request: Request) -> Response:
        async def act(form: SentForm | None) -> FormAnswer:
            visit = await self._visit(request, section)
            form = form or await own_form(request, takes_uploads=True)
            if not hmac.compare_digest(form.fields.get("csrf", "").encode(), visit.csrf.encode()):
                raise Refused(Phrase("That form is out of date. Go back and reload the page."), code="cross_site")
            return await _answer(replace(visit, fields=form.fields, uploads=form.uploads), verb, action)

        if has_uploads(request):
            answer = await act(None)  # So much is read only from someone who is signed in.
        else:
            # Before the session is looked for, since the first tap may have ended it
            form = await own_form(request)
            answer = await self._double_taps.once(_browser_of(request) + request.url.path, form, partial(act, form))
        if answer.notice:
            self._notices[_browser_of(request)] = answer.notice
        return answer.response

    async def _sign_out(self, visit: Visit[Who]) -> Response:
        await self.system.write(lambda tx: tx.delete(sign_ins.SignIn, hash=visit.session.hash))
        response = RedirectResponse(f"{address_of(visit.request).prefix}/", 303)
        clear_cookies(visit.request, response, self.name)
        return response


async def _answer(visit: Visit[Who], verb: str, action: Action[Who]) -> FormAnswer:
    """Runs a form's action. The browser is sent on to a page, so that reloading repeats nothing."""
    try:
        outcome = await action(visit)
    except EmmaError as error:
        outcome = Feedback(error.phrase, failed=True, quoted=error.newer if isinstance(error, Outdated) else ())
    if isinstance(outcome, Response):
        return FormAnswer(outcome)
    notice = outcome if isinstance(outcome, Feedback) else Feedback(outcome)
    if is_from_script(visit.request):
        return FormAnswer(Json({"failed" if notice.failed else "text": visit.say.text(notice.text)}))
    if notice.failed or notice.values:
        notice = replace(notice, typed=Typed(f"{visit.section.name}/{verb}", visit.fields))
    query = visit.request.url.query
    next_page = notice.to or visit.section.name + (query and f"?{query}")
    return FormAnswer(RedirectResponse(visit.root + next_page, 303), notice)


def _browser_of(request: Request) -> str:
    return digest("browser", request.cookies.get(SESSION_COOKIE, ""))
