"""The way in. A link's GET only shows a button, since chat apps and mail scanners fetch links before people do."""

from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from emma.base.errors import Refused
from emma.base.phrases import Phrase
from emma.identity import sign_ins
from emma.identity.authority import Claim
from emma.identity.keys import key_hash
from emma.identity.resolver import Resolver
from emma.web.cookies import root_of, set_cookies
from emma.web.origins import own_form
from emma.web.rendering import render
from emma.web.site import Site, as_page

SPENT = Phrase("That link has been used or has expired.")


def by_link(site: Site[Any]) -> APIRouter:
    async def welcome(request: Request) -> Response:
        return site.signed_out(request, 200)

    async def offer(request: Request) -> Response:
        secret = request.path_params["token"]
        if await site.system.read(lambda tx: sign_ins.ticket(tx, site.name, secret)):
            return render(request, "sign_in.html", {"site": site.name})
        return site.signed_out(request, 404, SPENT)

    async def accept(request: Request) -> Response:
        await own_form(request)
        return await _enter(request, site, request.path_params["token"])

    router = APIRouter()
    router.add_route("/", as_page(welcome), methods=["GET"])
    router.add_route("/login", as_page(welcome), methods=["GET"])
    router.add_route("/login/{token}", as_page(offer), methods=["GET"])
    router.add_route("/login/{token}", as_page(accept), methods=["POST"])
    return router


def by_key(site: Site[Any], resolver: Resolver) -> APIRouter:
    async def accept(request: Request) -> Response:
        form = await own_form(request)
        try:
            caller = await resolver.resolve(Claim(key_hash=key_hash(form.get("key", "").strip())))
        except Refused:
            return site.signed_out(request, 401, Phrase("That is not a personal key that works here."))
        return await _enter(request, site, await site.system.write(lambda tx: sign_ins.issue_ticket(tx, caller)))

    router = APIRouter()
    router.add_route("/login", as_page(accept), methods=["POST"])
    return router


async def _enter(request: Request, site: Site[Any], ticket: str) -> Response:
    secret = await site.system.write(lambda tx: sign_ins.redeem(tx, site.name, ticket))
    if secret is None:
        return site.signed_out(request, 404, SPENT)
    response = RedirectResponse(root_of(request, site.name, secret), 303)
    set_cookies(request, response, site.name, secret)
    return response
