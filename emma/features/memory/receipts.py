"""Emma's own account of a change to a note, and of where that note will appear."""

from collections.abc import Iterable
from dataclasses import dataclass

from emma.base.levels import Level
from emma.base.phrases import Phrase
from emma.features.ability import Context
from emma.features.account.clearance import account_title
from emma.features.account.preferences import ask_once
from emma.features.memory import offers
from emma.features.memory.memory import Kept, Memory
from emma.homes.notes import Note
from emma.identity.channel_registry import CHAT_CHANNELS
from emma.identity.clearances import OwnAccount
from emma.text.scanner import SECRETS, Scanner
from emma.text.sentences import LEVEL_NAMES
from emma.text.translations import Translator

PINNED_AND_SENSITIVE = Phrase(
    "It is pinned and sensitive, so every conversation that may see it is sensitive too, and its "
    "files cannot get a public link."
)
# A browser is cleared like whatever signed it in, so /login from this chat would not help.
ONLY_WITH_A_KEY = Phrase(
    "That is above what this chat may show. Ask me on the computer that I run on, in `emma chat` or in the browser "
    "chat that `emma chat /login` opens, or in an app that you have connected to me with a key."
)


@dataclass(frozen=True)
class Receipts:
    memory: Memory
    scanner: Scanner

    async def for_save(
        self, context: Context, kept: Kept, *, is_corrected: bool = False, by_default: bool = False
    ) -> str:
        """Returns the receipt, and puts at most one question after it. `by_default`: nobody chose the label."""
        note, clearance, store = kept.note, context.caller.clearance, context.home.state
        say = context.say
        saved = (
            say("Corrected and saved as {label}.", label=LEVEL_NAMES[note.label])
            if is_corrected
            else say("Saved as {label}.", label=LEVEL_NAMES[note.label])
        )
        context.topic.is_about("note", note.id)
        if note.label is Level.FORBIDDEN:
            return saved + " " + say("I will never repeat it: only your export will hold it.")
        others = [account for account in await self.memory.accounts(context.home) if not account.is_here]
        cleared = _named(say, (each for each in others if each.clearance >= note.label))
        if kept.offer_id and (
            offer := await store.write(lambda tx: offers.take_to_show(tx, kept.offer_id or "", unasked=False))
        ):
            offers.show(context, offer)
        if self.scanner.redact(note.text, SECRETS) != note.text:
            saved += " " + say("A password or key never goes to a model, which gets a placeholder.")
        if note.label > clearance:
            summary = say("Keep it available here too, as {clearance}.", clearance=LEVEL_NAMES[clearance])
            await context.propose("keep_here", {"id": note.id, "identity": note.identity}, summary)
            where = (
                say("That is above what this chat may show, so ask me about it through {cleared}.", cleared=cleared)
                if cleared
                else say(ONLY_WITH_A_KEY)
            )
            return f"{saved} {where}"
        if not (lower := [each for each in others if each.clearance < note.label]):
            return saved
        if by_default and note.label is Level.PRIVATE:
            await ask_about_apps(self.memory, context, note.id)
        command = f"`/label that {min(each.clearance for each in lower)}`"
        return (
            saved
            + " "
            + say(
                "It will not come up on {accounts} unless you send {command}.",
                accounts=_named(say, lower),
                command=command,
            )
        )

    async def for_pin(self, context: Context, note: Note) -> str:
        lower = [each for each in await self.memory.accounts(context.home) if each.clearance < note.label]
        say = context.say
        if not (note.standing and lower):
            return pin_receipt(note, say)
        unseen = say(
            "It is {label}, so it will not come up on {accounts}.",
            label=LEVEL_NAMES[note.label],
            accounts=_named(say, lower),
        )
        return f"{pin_receipt(note, say)} {unseen}"


async def ask_about_apps(memory: Memory, context: Context, note_id: str) -> None:
    """Asks, after the first note that is private by default, whether such notes should reach the messaging apps."""
    accounts = await memory.accounts(context.home)
    apps = [each for each in accounts if each.channel in CHAT_CHANNELS and each.clearance is Level.OPEN]
    if apps and not context.proposals and await context.home.state.write(lambda tx: ask_once(tx, "default_label")):
        summary = context.say(
            "Should everyday notes, starting with this one, reach {accounts} too? I ask only once.",
            accounts=_named(context.say, apps, any_of=False),
        )
        await context.propose("open_by_default", {"id": note_id}, summary, is_aside=True)


def pin_receipt(note: Note, say: Translator) -> str:
    if not note.standing:
        return say("Unpinned. I still keep it, and bring it up when it is relevant.")
    return with_pin_warning(say("Pinned. I will have it in mind in every conversation."), note, say)


def with_pin_warning(receipt: str, note: Note, say: Translator) -> str:
    return f"{receipt} {warning}" if (warning := pin_warning(note, say)) else receipt


def pin_warning(note: Note, say: Translator) -> str | None:
    return say(PINNED_AND_SENSITIVE) if note.standing and note.label is Level.SENSITIVE else None


def _named(say: Translator, accounts: Iterable[OwnAccount], *, any_of: bool = True) -> str:
    return say.listed(list(dict.fromkeys(account_title(say, account) for account in accounts)), any_of=any_of)
