"""The operator as a person: their key for `emma chat`, and their way into the chat in a browser."""

from dataclasses import dataclass
from typing import TypedDict

from emma.identity import people, sign_ins
from emma.identity.authority import Claim, Operator
from emma.identity.directory import Directory
from emma.identity.keys import key_hash
from emma.identity.resolver import Resolver
from emma.identity.tables import Key


class OwnKeyState(TypedDict):
    works: bool
    name_is_taken: bool


@dataclass(frozen=True)
class FirstRunOperations:
    """Serves `emma init` and `emma serve`. Like `emma chat` they show a personal key: an operator opens no home."""

    directory: Directory
    resolver: Resolver
    link_base: str

    async def own_key(self, operator: Operator, key: str, name: str) -> OwnKeyState:
        """Returns whether a key is still someone's, and whether someone has the name that a newcomer would get."""
        return await self.directory.read(
            lambda tx: OwnKeyState(
                works=tx.get(Key, hash=key_hash(key)) is not None, name_is_taken=people.find(tx, name) is not None
            )
        )

    async def chat_link(self, operator: Operator, key: str) -> str:
        """Returns a link that signs one browser in as the key's owner, as `/login` does."""
        caller = await self.resolver.resolve(Claim(key_hash=key_hash(key)))
        ticket = await self.directory.note(lambda tx: sign_ins.issue_ticket(tx, caller))
        return f"{self.link_base}/login/{ticket}"
