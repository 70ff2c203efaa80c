"""A person's own account: who they are here, their profile, and adding another channel."""

from functools import partial

from emma.base.errors import Invalid, Refused
from emma.base.levels import Level
from emma.base.phrases import Phrase
from emma.features.ability import Ability, Command, Context
from emma.features.account.clearance import clearance_command
from emma.features.account.profile import ALLOWED_FIELDS, read_profile
from emma.features.reminders.due_list import DueList
from emma.features.reminders.profile import change_profile
from emma.identity import invitations, people
from emma.identity.directory import Directory
from emma.text.sentences import LEVEL_NAMES
from emma.text.translations import translator


def account(directory: Directory, due_list: DueList) -> Ability:
    async def whoami(context: Context, text: str) -> str:
        caller = context.caller
        if not caller.is_direct:
            return context.say("I know you, but others can read this chat, so nothing personal is used here.")
        bindings, keys = await directory.read(
            lambda tx: (people.bindings_of(tx, caller.principal_id), people.keys_of(tx, caller.principal_id))
        )
        say, clearance = context.say, LEVEL_NAMES[caller.clearance]
        who = {"name": caller.name, "channel": caller.channel, "clearance": clearance}
        lines = [say("You are {name}, on {channel}, with `{clearance}` clearance.", **who), ""]
        lines.append(say("These open your home:"))
        for binding in bindings:
            most = binding.ceiling if binding.chosen is None else binding.chosen
            line = say("{channel} account `{subject}`", channel=binding.channel, subject=binding.subject)
            held = "" if most is None else say("(at most `{level}`)", level=LEVEL_NAMES[Level(most)])
            lines.append(f"- {line} {held}".rstrip())
        for key in keys:
            line = (
                say("key `{id}`, gateway {gateway} ({channels})", id=key.id, gateway=key.gateway, channels=key.channels)
                if key.gateway
                else say("key `{id}`, personal", id=key.id)
            )
            lines.append(f"- {line}")
        return "\n".join(lines)

    async def link(context: Context, text: str) -> str:
        caller = context.caller
        if not caller.is_direct:
            raise Refused(Phrase("Accounts are linked only in a direct chat, where nobody else can read the code."))
        match text.split():
            case []:
                code = await directory.change(lambda tx: invitations.start_link(tx, caller))
                return context.say(
                    "Within 10 minutes, send this to me from the account that you want to add:\n\n/link {code}",
                    code=code,
                )
            case [word, number] if word.lower() == "confirm":
                added = await directory.change(lambda tx: invitations.confirm_link(tx, caller, number))
                return context.say(
                    "Linked: the {channel} account `{subject}` is now you, too.",
                    channel=added.channel,
                    subject=added.subject,
                )
        raise Invalid(Phrase("This account is linked already. Send /link alone to get a code for another one."))

    profile = partial(_profile, due_list)
    return Ability(
        commands=[
            Command("whoami", "", Phrase("Who you are here, and what opens your home"), whoami),
            Command(
                "profile",
                Phrase("[FIELD VALUE]"),
                Phrase("Show or set your name, language, time zone and so on"),
                profile,
            ),
            clearance_command(directory),
            Command("link", "", Phrase("Add another account of yours"), link),
        ]
    )


async def _profile(due_list: DueList, context: Context, text: str) -> str:
    if text:
        name, *value = text.split(maxsplit=1)
        changes = {"display_name" if name.lower() == "name" else name.lower(): "".join(value)}
        profile = await change_profile(due_list, context.home, changes)
    else:
        profile = await context.home.state.read(read_profile)
    say = translator(profile.language(context.turn.language_hint))  # It may just have been changed.
    unset = say("not set")
    fields = (f"- `{name}`: {profile.get(name, unset)}" for name in ALLOWED_FIELDS)
    return "\n".join([say("Your profile, which I use in every direct chat:"), *fields])
