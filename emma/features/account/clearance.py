"""A person's choice of how much each of their own accounts may see."""

from functools import partial

from emma.base.errors import Invalid
from emma.base.levels import Level
from emma.features.ability import Command, Context
from emma.identity.authority import Caller
from emma.identity.clearances import OwnAccount, accounts_of, choose_clearance
from emma.identity.directory import Directory

USAGE = "To change one, send `/clearance ACCOUNT LEVEL`, as in `/clearance telegram private`."
SEES = {
    Level.OPEN: "only what is open",
    Level.PRIVATE: "your private notes, conversations and files too",
    Level.SENSITIVE: "everything, the sensitive included",
}


async def set_own_clearance(
    directory: Directory, caller: Caller, channel: str, subject: str, level: Level
) -> OwnAccount:
    return await directory.change(lambda tx: choose_clearance(tx, caller, channel, subject, level))


def clearance_receipt(account: OwnAccount) -> str:
    level = account.clearance
    receipt = f"Your {account.title} account is now cleared for {level}: it can show {SEES[level]}."
    if level > Level.OPEN:
        return f"{receipt} Whoever gets into that account, or runs the service behind it, could read them."
    return receipt


def clearance_command(directory: Directory) -> Command:
    return Command("clearance", "[ACCOUNT LEVEL]", "Show or set what each account may see", partial(_run, directory))


async def _run(directory: Directory, context: Context, text: str) -> str:
    caller = context.home.caller  # Which refuses where others can read the reply
    accounts = await directory.read(lambda tx: accounts_of(tx, caller))
    if not text:
        lines = [f"- {each.title} `{each.subject}`: {each.clearance}{' (here)' * each.is_here}" for each in accounts]
        return (
            "\n".join(["Your accounts:", *lines, "", USAGE]) if lines else "You have no accounts yet. /link adds one."
        )
    if len(parts := text.rsplit(maxsplit=1)) < 2:
        raise Invalid(USAGE)
    account, level = _named(accounts, parts[0]), Level.of_clearance(parts[1].lower())
    if account.is_here and level < account.clearance:
        # From that moment this very turn would be refused, and its receipt with it.
        raise Invalid("To lower the account that you are using, send /login and open Access, or use another account.")
    return clearance_receipt(await set_own_clearance(directory, caller, account.channel, account.subject, level))


def _named(accounts: list[OwnAccount], name: str) -> OwnAccount:
    name = name.strip("`").lower()
    match [each for each in accounts if name in (each.channel, each.title.lower(), each.subject.lower())]:
        case [account]:
            return account
        case []:
            raise Invalid("You have no such account. /clearance lists them.")
    raise Invalid("You have several of those. Name one by its id, which /clearance shows.")
