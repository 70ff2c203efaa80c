"""Admits the sender of a chat message, who is known, is joining with a code, or is refused."""

from collections.abc import Awaitable, Callable

from emma.base.db import Transaction
from emma.base.errors import Refused
from emma.base.ids import new_id
from emma.base.phrases import Phrase
from emma.base.rate_limit import RateLimit
from emma.identity import invitations
from emma.identity.accounts import Account
from emma.identity.authority import Caller, Claim
from emma.identity.channel_registry import BROWSER
from emma.identity.chat_audiences import link_writer
from emma.identity.directory import Directory
from emma.identity.resolver import Resolver, Stranger
from emma.identity.tables import Binding

MAX_GUESSES = 5
MAX_BROWSER_GUESSES = 20  # Many people can share an address.
GUESS_WINDOW = 900

# Given a newcomer, the welcome, their message and their channel's language hint, returns what to tell them.
Greeter = Callable[[Caller, Phrase, str, str], Awaitable[str]]


class Enrollment:
    def __init__(self, directory: Directory, resolver: Resolver, greet: Greeter) -> None:
        self._greet = greet
        self._directory = directory
        self._resolver = resolver
        # Counted by account, so that one guesser cannot keep everybody else out
        self._guesses = RateLimit(MAX_GUESSES, GUESS_WINDOW)
        self._wrong_in_browsers = RateLimit(MAX_BROWSER_GUESSES, GUESS_WINDOW)

    async def admit(self, claim: Claim, text: str, language_hint: str = "") -> Caller | str | Phrase:
        """Returns the caller, or the reply to a stranger who sent a good code. Anyone else gets `Refused`."""
        try:
            return await self._resolver.resolve(claim, may_join=True)
        except Stranger as stranger:
            if claim.account and not invitations.code_in(text):
                raise self._resolver.refuse(claim.account.channel, stranger) from None
            return await self.join(claim, text, stranger, language_hint)

    async def join(self, claim: Claim, text: str, stranger: Stranger, language_hint: str = "") -> str | Phrase:
        """Redeems the code in a stranger's message, and returns the reply. Without a code, the refusal stands."""
        account, code = claim.account, invitations.code_in(text)
        if not account or not code:
            raise stranger
        try:
            if claim.group is not None:
                raise Refused(Phrase("A code works only in a direct chat, never in a group."), code="code_in_group")
            if not self._guesses.take(account):
                raise TooManyGuesses(Phrase("Too many codes were tried from this account. Wait a quarter of an hour."))
            reply, has_joined = await self._directory.change(lambda tx: _redeem(tx, code, account))
        except Refused as refusal:
            raise self._resolver.refuse(account.channel, refusal) from None
        return (
            await self._greet(await self._resolver.resolve(claim), reply, text, language_hint) if has_joined else reply
        )

    async def check_for_browser(self, text: str, sender: str) -> str:
        """Returns the code in a text, if it is an open invitation. `sender` is the browser's network address."""
        if self._wrong_in_browsers.is_reached(sender):
            wait = Phrase("Too many codes were tried from here. Wait a quarter of an hour.")
            raise self._resolver.refuse(BROWSER, TooManyGuesses(wait))
        code = invitations.code_in(text) or ""
        if await self._directory.read(lambda tx: invitations.is_open_invitation(tx, code)):
            return code
        self._wrong_in_browsers.take(sender)
        raise self._resolver.refuse(BROWSER, Refused(invitations.BAD_CODE, code="invalid_code"))

    async def join_in_browser(self, text: str, sender: str) -> Caller:
        """Spends an invitation on a new account, which only the browser's session and its passkeys will stand for."""
        code, account = await self.check_for_browser(text, sender), Account(BROWSER, new_id(12))
        await self._directory.change(lambda tx: invitations.redeem(tx, code, account))
        return await self._resolver.resolve(Claim(account))


def _redeem(tx: Transaction, code: str, account: Account) -> tuple[Phrase, bool]:
    """Returns the reply, and whether the account is bound now. One that is being linked waits to be confirmed."""
    reply = invitations.redeem(tx, code, account)
    link_writer(tx, account)
    return reply, tx.get(Binding, **account.columns()) is not None


class TooManyGuesses(Refused):
    status = 429
    code = "too_many_guesses"
