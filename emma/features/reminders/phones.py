"""Finds the account that gets a person's reminders when the chat where they were set cannot be written to."""

from collections.abc import Collection
from dataclasses import dataclass

from emma.base.errors import Invalid, Refused
from emma.base.phrases import Phrase
from emma.homes.home import Store
from emma.homes.tables.learning import Preference
from emma.identity import people
from emma.identity.accounts import Account
from emma.identity.authority import Caller, Claim
from emma.identity.directory import Directory
from emma.identity.resolver import Resolver

PHONE = "phone"  # In a reminder's `deliver`
NOWHERE = "nowhere"
CHOICE = "reminders_to"


@dataclass(frozen=True)
class Phones:
    directory: Directory
    resolver: Resolver
    channels: Collection[str]  # Those that are running

    async def accounts(self, principal_id: str) -> list[Account]:
        """Returns the person's accounts that Emma can write to, oldest first."""
        bindings = await self.directory.read(lambda tx: people.bindings_of(tx, principal_id)) if self.channels else []
        return [Account(bound.channel, bound.subject) for bound in bindings if bound.channel in self.channels]

    async def of(self, principal_id: str, store: Store) -> Caller | None:
        """Returns the person on their chosen account or, until they choose, on their first messaging app."""
        if not (accounts := await self.accounts(principal_id)):
            return None
        chosen = await store.read(lambda tx: tx.get(Preference, name=CHOICE))
        fitting = [each for each in accounts if (each.channel == chosen.value if chosen else each.channel != "email")]
        try:
            return await self.resolver.resolve_again(Claim(fitting[0]), principal_id) if fitting else None
        except Refused:
            return None

    async def choose(self, principal_id: str, store: Store, channel: str) -> None:
        choices = dict.fromkeys([*(account.channel for account in await self.accounts(principal_id)), NOWHERE])
        if channel not in choices:
            raise Invalid(
                Phrase(
                    "I can send your reminders to one of these: {channels}. /link adds an account.",
                    channels=", ".join(choices),
                )
            )
        await store.write(lambda tx: tx.put(Preference, name=CHOICE, value=channel))
