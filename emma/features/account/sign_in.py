"""`/login`: a link that signs a browser in, as the account that asked for it."""

from emma.base.db import Database
from emma.base.errors import Refused
from emma.features.ability import Ability, Command, Context
from emma.features.files.chat import handle_for
from emma.identity import sign_ins


def sign_in(system: Database, link_base: str) -> Ability:
    async def login(context: Context, text: str) -> str:
        caller = context.caller
        if not caller.is_direct:
            raise Refused("Send /login in a direct chat, where nobody else can use the link.")
        ticket = await system.write(lambda tx: sign_ins.issue_ticket(tx, caller))
        link = handle_for(context, f"{link_base}/login/{ticket}")
        return (
            f"Open this to see your own page and your private files: {link}\n\n"
            f"It works once, within {sign_ins.TICKET_LIFETIME // 60} minutes. Don't pass it on: whoever uses it is you."
        )

    return Ability(commands=[Command("login", "", "Sign a browser in to your own page and files", login)])
