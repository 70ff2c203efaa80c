"""`/share`: the only way from a person to shared knowledge. The model has no tool for it."""

from emma.base.errors import Invalid, Refused
from emma.features.ability import Ability, Command, Context
from emma.features.knowledge.library import Knowledge
from emma.features.knowledge.proposals import MAX_CHARACTERS, members, propose
from emma.homes.sharing import require_shareable
from emma.identity.directory import Directory

# The same whatever was redacted, or it would tell who else uses Emma.
RECEIPT = (
    "I've passed that to the operator, who sees it with your name. If they approve it, everyone here can read it. "
    "Members' names and all contact details are taken out first."
)


def share(knowledge: Knowledge, directory: Directory) -> Ability:
    async def run(context: Context, text: str) -> str:
        if not context.caller.is_direct:
            raise Refused("Send /share to me in a direct chat.")
        if not text:
            raise Invalid("Say what to share, as in `/share The bins go out on Tuesdays`.")
        if len(text) > MAX_CHARACTERS:
            raise Invalid(f"That is over {MAX_CHARACTERS:,} characters. Give it to the operator as a file.")
        await require_shareable(context.home, text)
        await propose(knowledge, context.caller, text, await directory.read(members))
        return RECEIPT

    return Ability(commands=[Command("share", "TEXT", "Offer something for everyone to know", run)])
