"""`/login`: a link that signs a browser in, as the account that asked for it."""

from emma.base.db import Database
from emma.base.errors import Refused
from emma.base.phrases import Phrase
from emma.features.ability import Ability, Command, Context
from emma.features.files.chat import handle_for
from emma.identity import sign_ins


def sign_in(system: Database, link_base: str) -> Ability:
    async def login(context: Context, text: str) -> str:
        caller = context.caller
        if not caller.is_direct:
            raise Refused(Phrase("Send /login in a direct chat, where nobody else can use the link."))
        ticket = await system.write(lambda tx: sign_ins.issue_ticket(tx, caller))
        link = handle_for(context, f"{link_base}/login/{ticket}")
        return context.say(
            "Open this to see your own page and your private files: {link}\n\nIt works once, within "
            "{minutes} minutes. Don't pass it on: whoever uses it is you.",
            link=link,
            minutes=sign_ins.TICKET_LIFETIME // 60,
        )

    return Ability(commands=[Command("login", "", Phrase("Sign a browser in to your own page and files"), login)])
