"""The operator's console. It calls the command line's own operations, so it shows nobody's private content."""

from emma.app.services import Services
from emma.identity.authority import Operator
from emma.identity.sign_ins import SignIn
from emma.operator.console import audit, channels, keys, knowledge, overview, people, rules, usage
from emma.web.site import Site


def console(operator: Operator) -> Site[Operator]:
    async def signed_in(services: Services, session: SignIn) -> Operator:
        return operator.acting_for(session.holder)

    parts = (overview, people, keys, rules, knowledge, channels, usage, audit)
    return Site("console", signed_in, [part.section for part in parts])
