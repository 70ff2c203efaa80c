"""A person's own account: who they are here, their profile, and adding another channel."""

from functools import partial

from emma.base.errors import Invalid, Refused
from emma.base.levels import Level
from emma.features.ability import Ability, Command, Context
from emma.features.account.clearance import clearance_command
from emma.features.account.profile import ALLOWED_FIELDS, read_profile
from emma.features.reminders.due_list import DueList
from emma.features.reminders.profile import change_profile
from emma.identity import invitations, people
from emma.identity.directory import Directory


def account(directory: Directory, due_list: DueList) -> Ability:
    async def whoami(context: Context, text: str) -> str:
        caller = context.caller
        if not caller.is_direct:
            return "I know you, but others can read this chat, so nothing personal is used here."
        bindings, keys = await directory.read(
            lambda tx: (people.bindings_of(tx, caller.principal_id), people.keys_of(tx, caller.principal_id))
        )
        lines = [f"You are {caller.name}, on {caller.channel}, with `{caller.clearance}` clearance.", ""]
        lines.append("These open your home:")
        for binding in bindings:
            most = binding.ceiling if binding.chosen is None else binding.chosen
            held = "" if most is None else f" (at most `{Level(most)}`)"
            lines.append(f"- {binding.channel} account `{binding.subject}`{held}")
        for key in keys:
            kind = f"gateway {key.gateway} ({key.channels})" if key.gateway else "personal"
            lines.append(f"- key `{key.id}`, {kind}")
        return "\n".join(lines)

    async def link(context: Context, text: str) -> str:
        caller = context.caller
        if not caller.is_direct:
            raise Refused("Accounts are linked only in a direct chat, where nobody else can read the code.")
        match text.split():
            case []:
                code = await directory.change(lambda tx: invitations.start_link(tx, caller))
                return f"Within 10 minutes, send this to me from the account that you want to add:\n\n/link {code}"
            case [word, number] if word.lower() == "confirm":
                added = await directory.change(lambda tx: invitations.confirm_link(tx, caller, number))
                return f"Linked: the {added.channel} account `{added.subject}` is now you, too."
        raise Invalid("This account is linked already. Send /link alone to get a code for another one.")

    profile = partial(_profile, due_list)
    return Ability(
        commands=[
            Command("whoami", "", "Who you are here, and what opens your home", whoami),
            Command("profile", "[FIELD VALUE]", "Show or set your name, language, time zone and so on", profile),
            clearance_command(directory),
            Command("link", "", "Add another account of yours", link),
        ]
    )


async def _profile(due_list: DueList, context: Context, text: str) -> str:
    if text:
        name, *value = text.split(maxsplit=1)
        changes = {"display_name" if name.lower() == "name" else name.lower(): "".join(value)}
        profile = await change_profile(due_list, context.home, changes)
    else:
        profile = await context.home.state.read(read_profile)
    fields = (f"- `{name}`: {profile.get(name, 'not set')}" for name in ALLOWED_FIELDS)
    return "\n".join(["Your profile, which I use in every direct chat:", *fields])
