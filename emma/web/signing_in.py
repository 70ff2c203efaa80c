"""The way in. A link's GET only shows a button, since chat apps and mail scanners fetch links before people do."""

from collections.abc import Awaitable, Callable
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from emma.base.db import Transaction
from emma.base.errors import Refused
from emma.base.phrases import Phrase
from emma.identity import sign_ins
from emma.identity.authority import Caller, Claim
from emma.identity.keys import key_hash
from emma.identity.resolver import Resolver
from emma.web.cookies import earlier_session, root_of, set_cookies
from emma.web.double_taps import DoubleTaps
from emma.web.forms import own_form
from emma.web.rendering import render
from emma.web.site import Endpoint, Site

SPENT = Phrase("That link has been used or has expired.")

# Given a sign-in form's fields, returns the ticket that they earn, or raises `Refused`.
Proof = Callable[[Request, dict[str, str]], Awaitable[str]]


def by_link(site: Site[Any]) -> APIRouter:
    async def welcome(request: Request) -> Response:
        return site.signed_out(request, 200)

    async def offer(request: Request) -> Response:
        secret = request.path_params["token"]
        if await site.system.read(lambda tx: sign_ins.ticket(tx, site.name, secret)):
            return render(request, "sign_in.html", {"site": site.name})
        return site.signed_out(request, 404, SPENT)

    async def ticket_in_link(request: Request, fields: dict[str, str]) -> str:
        return str(request.path_params["token"])

    router = APIRouter()
    router.add_route("/", site.as_entrance(welcome), methods=["GET"])
    router.add_route("/login", site.as_entrance(welcome), methods=["GET"])
    router.add_route("/login/{token}", site.as_entrance(offer), methods=["GET"])
    router.add_route("/login/{token}", entering(site, ticket_in_link), methods=["POST"])
    return router


def by_key(site: Site[Caller], resolver: Resolver) -> APIRouter:
    async def ticket_for_key(request: Request, fields: dict[str, str]) -> str:
        try:
            caller = await resolver.resolve(Claim(key_hash=key_hash(fields.get("key", "").strip())))
        except Refused:
            raise Refused(Phrase("That is not a personal key that works here.")) from None
        return await ticket_for(site, caller)

    router = APIRouter()
    for path in ("/login", "/login/by/key"):  # Only the second is told of the browser's earlier session.
        router.add_route(path, entering(site, ticket_for_key), methods=["POST"])
    return router


async def ticket_for(site: Site[Caller], caller: Caller) -> str:
    return await site.system.write(lambda tx: sign_ins.issue_ticket(tx, caller))


def entering(site: Site[Any], proof: Proof) -> Endpoint:
    """Returns the endpoint of a sign-in form. The new session takes the place of the browser's earlier one."""
    double_taps = DoubleTaps[Response](lambda response: isinstance(response, RedirectResponse))

    async def enter(request: Request, fields: dict[str, str]) -> Response:
        try:
            ticket = await proof(request, fields)
        except Refused as refusal:
            return site.signed_out(request, 401, refusal.phrase)

        def redeem(tx: Transaction) -> str | None:
            return sign_ins.redeem(tx, site.name, ticket, replacing=earlier_session(request, site.name))

        if (secret := await site.system.write(redeem)) is None:
            return site.signed_out(request, 404, SPENT)
        response = RedirectResponse(root_of(request, site.name, secret), 303)
        set_cookies(request, response, site.name, secret)
        return response

    async def endpoint(request: Request) -> Response:
        form = await own_form(request)
        return await double_taps.once(request.url.path, form, lambda: enter(request, form.fields))

    return site.as_page(endpoint)
