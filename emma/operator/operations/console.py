"""The way into the console."""

from dataclasses import dataclass

from emma.base.audit import log as audit
from emma.base.db import Database, Transaction
from emma.identity import sign_ins
from emma.identity.authority import Operator


@dataclass(frozen=True)
class ConsoleOperations:
    """Issues the console's sign-in links."""

    system: Database
    console_port: int

    async def link(self, operator: Operator) -> str:
        """Returns a link that signs one browser in as this operator."""

        def issue(tx: Transaction) -> str:
            audit.record(tx, operator.name, "console.link")
            return sign_ins.issue_ticket(tx, operator)

        return f"http://127.0.0.1:{self.console_port}/login/{await self.system.write(issue)}"
