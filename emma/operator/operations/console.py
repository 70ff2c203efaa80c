"""The way into the console."""

from emma.app.services import Services
from emma.base.audit import log as audit
from emma.base.db import Transaction
from emma.identity import sign_ins
from emma.identity.authority import Operator


async def link(services: Services, operator: Operator) -> str:
    """A link that signs one browser in as this operator."""

    def issue(tx: Transaction) -> str:
        audit.record(tx, operator.name, "console.link")
        return sign_ins.issue_ticket(tx, operator)

    return f"http://127.0.0.1:{services.settings.console_port}/login/{await services.system.write(issue)}"
