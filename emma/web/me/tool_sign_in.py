"""The browser's part of an OAuth sign-in to a tool server.

The session's cookie is not sent when another site leads back here, so a sign-in has a cookie of its own. Without one,
a person could have somebody else finish their sign-in, and get that person's account.
"""

from urllib.parse import urlsplit

from fastapi import APIRouter, Request, Response

from emma.base.errors import EmmaError, Refused
from emma.base.ids import new_secret
from emma.base.phrases import Phrase
from emma.features.tools.toolbox import SIGN_IN_LIFETIME, Toolbox
from emma.identity.authority import Caller
from emma.identity.resolver import Resolver
from emma.web.origins import address_of, check_host, on_to_localhost
from emma.web.rendering import message_page, render
from emma.web.site import Visit

COOKIE = "emma_tool_sign_in"


async def begin(toolbox: Toolbox, visit: Visit[Caller]) -> Response:
    """Returns a page with a link, since the pages' policy lets no form lead to another site."""
    request, browser, name = visit.request, new_secret(), visit["name"]
    comes_back_to = [urlsplit(toolbox.link_base).hostname] + ([] if address_of(request).public_url else ["localhost"])
    if request.url.hostname not in comes_back_to:
        raise Refused(Phrase("Open this page through /login, and try again. A sign-in comes back to that address."))
    url = await (await toolbox.account(visit.who, name)).start(browser)
    toolbox.signing_in[browser] = visit.who, name
    values = {"server": name, "url": url, "host": urlsplit(url).hostname}
    page = render(request, "me/tool_sign_in.html", values, locale=visit.locale)
    path, secure = f"{address_of(request).prefix}/oauth/", toolbox.link_base.startswith("https:")
    page.set_cookie(COOKIE, browser, SIGN_IN_LIFETIME, path=path, secure=secure, httponly=True, samesite="lax")
    return page


def routes(toolbox: Toolbox, resolver: Resolver) -> APIRouter:
    async def finish(request: Request) -> Response:
        if (begun := toolbox.signing_in.get(browser := request.cookies.get(COOKIE, ""))) is None:
            if moved := on_to_localhost(request):
                return moved
            raise Refused(Phrase("The sign-in did not go through. Begin it again on your own page."))
        caller, name = await resolver.resolve_again(begun[0].claim, begun[0].principal_id), begun[1]
        # Behind a proxy, this is the address that the browser asked for.
        await (await toolbox.account(caller, name)).finish(
            f"{toolbox.link_base}{request.url.path}?{request.url.query}", browser
        )
        text = Phrase("You are signed in to {server}. You can close this page.", server=name)
        return message_page(request, Phrase("Connected."), text, 200)

    async def come_back(request: Request) -> Response:
        try:
            check_host(request)
            return await finish(request)
        except EmmaError as error:
            return message_page(request, Phrase("That did not work"), error.phrase, error.status)

    router = APIRouter()
    router.add_route("/oauth/{issuer}/callback", come_back, methods=["GET"])
    return router
