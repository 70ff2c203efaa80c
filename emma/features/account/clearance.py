"""A person's choice of how much each of their own accounts may see."""

from functools import partial

from emma.base.errors import Invalid
from emma.base.levels import Level
from emma.base.phrases import Phrase
from emma.features.ability import Command, Context
from emma.identity.authority import Caller
from emma.identity.clearances import OwnAccount, accounts_of, choose_clearance
from emma.identity.directory import Directory
from emma.text.sentences import LEVEL_NAMES
from emma.text.translations import Translator

USAGE = Phrase("To change one, send `/clearance ACCOUNT LEVEL`, as in `/clearance telegram private`.")
# The other titles are names.
COMMON_NOUNS = {"email": Phrase("Email"), "voice": Phrase("Voice"), "browser": Phrase("Browser")}
SEES = {
    Level.OPEN: Phrase("only what is open"),
    Level.PRIVATE: Phrase("your private notes, conversations and files too"),
    Level.SENSITIVE: Phrase("everything, the sensitive included"),
}


async def set_own_clearance(
    directory: Directory, caller: Caller, channel: str, subject: str, level: Level
) -> OwnAccount:
    return await directory.change(lambda tx: choose_clearance(tx, caller, channel, subject, level))


def account_title(say: Translator, account: OwnAccount) -> str:
    return say.text(COMMON_NOUNS.get(account.channel, account.title))


def clearance_receipt(account: OwnAccount, say: Translator) -> str:
    level, title = account.clearance, account_title(say, account)
    receipt = say(
        "Your {title} account is now cleared for {level}: it can show {what}.",
        title=title,
        level=LEVEL_NAMES[level],
        what=SEES[level],
    )
    if level > Level.OPEN:
        warning = say("Whoever gets into that account, or runs the service behind it, could read them.")
        return f"{receipt} {warning}"
    return receipt


def clearance_command(directory: Directory) -> Command:
    return Command(
        "clearance",
        Phrase("[ACCOUNT LEVEL]"),
        Phrase("Show or set what each account may see"),
        partial(_run, directory),
    )


async def _run(directory: Directory, context: Context, text: str) -> str:
    caller = context.home.caller  # Which refuses where others can read the reply
    accounts = await directory.read(lambda tx: accounts_of(tx, caller))
    if not text:
        say, here = context.say, context.say("(here)")
        lines = []
        for each in accounts:
            title, cleared = account_title(say, each), say(LEVEL_NAMES[each.clearance])
            lines.append(f"- {title} `{each.subject}`: {cleared} {here * each.is_here}".rstrip())
        return (
            "\n".join([say("Your accounts:"), *lines, "", say(USAGE)])
            if lines
            else say("You have no accounts yet. /link adds one.")
        )
    if len(parts := text.rsplit(maxsplit=1)) < 2:
        raise Invalid(USAGE)
    account, level = _named(accounts, parts[0]), Level.of_clearance(parts[1].lower())
    if account.is_here and level < account.clearance:
        # From that moment this very turn would be refused, and its receipt with it.
        raise Invalid(
            Phrase("To lower the account that you are using, send /login and open Access, or use another account.")
        )
    changed = await set_own_clearance(directory, caller, account.channel, account.subject, level)
    return clearance_receipt(changed, context.say)


def _named(accounts: list[OwnAccount], name: str) -> OwnAccount:
    name = name.strip("`").lower()
    match [each for each in accounts if name in (each.channel, each.title.lower(), each.subject.lower())]:
        case [account]:
            return account
        case []:
            raise Invalid(Phrase("You have no such account. /clearance lists them."))
    raise Invalid(Phrase("You have several of those. Name one by its id, which /clearance shows."))
