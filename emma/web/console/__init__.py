"""The operator's console. It calls the command line's own operations, so it shows nobody's private content."""

from emma.db import Row
from emma.identity.authority import Operator
from emma.services import Services
from emma.web.console import audit, channels, keys, knowledge, overview, people, rules, usage
from emma.web.site import Site


def console() -> Site[Operator]:
    parts = (overview, people, keys, rules, knowledge, channels, usage, audit)
    return Site("console", _operator, [part.section for part in parts])


async def _operator(services: Services, session: Row) -> Operator:
    return Operator(session["holder"])
