"""The ways in for someone who has only a browser: an invitation the first time, and a passkey after that."""

from contextlib import suppress

from fastapi import APIRouter, Request, Response

from emma.base.errors import Invalid, Refused
from emma.features.account.profile import read_profile
from emma.features.reminders.due_list import DueList
from emma.features.reminders.profile import change_profile
from emma.homes.homes import Homes
from emma.identity.authority import Caller
from emma.identity.enrollment import Enrollment
from emma.identity.passkeys import Passkeys
from emma.web.forms import own_form
from emma.web.rendering import render
from emma.web.signing_in import entering, ticket_for
from emma.web.site import Site


def by_invitation(site: Site[Caller], enrollment: Enrollment, homes: Homes, due_list: DueList) -> APIRouter:
    async def offer(request: Request) -> Response:
        code = request.path_params["code"]
        try:
            await enrollment.check_for_browser(code, _sender(request))
        except Refused as refusal:
            return site.signed_out(request, 404, refusal.phrase)
        return render(request, "me/join.html", {"code": code})

    async def ticket_for_code(request: Request, fields: dict[str, str]) -> str:
        caller = await enrollment.join_in_browser(fields.get("code", ""), _sender(request))
        home = homes.of(caller)
        if (zone := fields.get("timezone")) and "timezone" not in await home.state.read(read_profile):
            with suppress(Invalid):  # The browser's own, which only spares the person a question
                await change_profile(due_list, home, {"timezone": zone})
        return await ticket_for(site, caller)

    router = APIRouter()
    router.add_route("/join/{code}", site.as_entrance(offer), methods=["GET"])
    router.add_route("/login/by/invitation", entering(site, ticket_for_code), methods=["POST"])
    return router


def by_passkey(site: Site[Caller], passkeys: Passkeys) -> APIRouter:
    async def options(request: Request) -> Response:
        await own_form(request)
        return Response(passkeys.options_to_sign_in(origin_of(request)), media_type="application/json")

    async def ticket_for_passkey(request: Request, fields: dict[str, str]) -> str:
        return await ticket_for(site, await passkeys.holder_of(origin_of(request), fields.get("answer", "")))

    router = APIRouter()
    router.add_route("/login/by/passkey/options", site.as_page(options), methods=["POST"])
    router.add_route("/login/by/passkey", entering(site, ticket_for_passkey), methods=["POST"])
    return router


def origin_of(request: Request) -> str:
    """Returns the origin of a form that `own_form` has accepted."""
    return request.headers.get("origin", "")


def _sender(request: Request) -> str:
    """Returns what guesses are counted by. Whoever forges the header gains only tries at a code of 60 bits."""
    forwarded = request.headers.get("x-forwarded-for", "").rpartition(",")[2].strip()
    return forwarded[:50] or (request.client.host if request.client else "")
