"""A person's own page. It reaches their home as the caller who asked to sign in, and so within that clearance."""

from emma.app.services import Services
from emma.identity import sign_ins
from emma.identity.authority import Caller
from emma.identity.sign_ins import SignIn
from emma.web.me import access, conversations, data, files, memories, profile, proposals, reminders, tools
from emma.web.site import Site


def me(own_data: data.OwnData) -> Site[Caller]:
    parts = (memories, proposals, conversations, reminders, files, tools, profile, access)
    return Site("me", _caller, [*(part.section for part in parts), data.section(own_data)])


async def _caller(services: Services, session: SignIn) -> Caller:
    return await sign_ins.signed_in(services.resolver, session)
