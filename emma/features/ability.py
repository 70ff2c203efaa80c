"""What a feature adds to a conversation: commands for the person, tools for the model, actions to be confirmed."""

import time
from collections import Counter
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Generic, TypeVar

import msgspec
from pydantic import BaseModel

from emma.base.ids import digest, new_id
from emma.base.levels import Level
from emma.base.phrases import Phrase
from emma.features.knowledge.library import Passage
from emma.features.tools.provenance import Provenance
from emma.features.topics import MOST_NUMBERED, Topic, short_number, with_free_number
from emma.features.turns import Proposed, Turn
from emma.homes.home import Home
from emma.homes.homes import Homes
from emma.homes.sources import Sources
from emma.homes.tables.proposals import Proposal
from emma.homes.transaction import HomeTransaction
from emma.identity.authority import Caller
from emma.models.registry import ListedModel
from emma.text.scanner.stand_ins import StandIns
from emma.text.search.question import NO_QUESTION, Question
from emma.text.translations import Translator

Arguments = TypeVar("Arguments", bound=BaseModel)

PROPOSAL_LIFETIME = 7 * 24 * 3600
NEWEST_PROPOSALS = f"SELECT id FROM proposals ORDER BY rowid DESC LIMIT {MOST_NUMBERED}"


@dataclass
class Context:
    """All that a command, tool or action gets of a turn. There is no way from here to anyone else's home."""

    caller: Caller
    turn: Turn
    _homes: Homes
    sources: Sources = field(default_factory=Sources)  # The home fills it in.
    model: ListedModel | None = None  # The one that answers. A command has none.
    links: dict[str, str] = field(default_factory=dict)  # Download handles, which the output filter turns into URLs
    receipts: list[str] = field(default_factory=list)  # Emma's own account of what happened, added to the reply
    proposals: list[Proposed] = field(default_factory=list)
    question: Question = NO_QUESTION  # What the message was searched by
    passages: Sequence[Passage] = ()  # The shared knowledge that the model was shown
    stand_ins: StandIns = field(default_factory=StandIns)  # The placeholders that the model got for secrets
    topic: Topic = field(default_factory=Topic)  # What this chat is in the middle of
    provenance: Provenance = field(default_factory=Provenance)  # Of the words that a call would send outside
    say: Translator = field(kw_only=True)  # Says Emma's own sentences in the person's language
    _ids_made: Counter[str] = field(default_factory=Counter)

    @cached_property
    def home(self) -> Home:
        """Raises `Refused` where others can read the reply."""
        return self._homes.of(self.caller, sources=self.sources, for_model=self.ceiling)

    @property
    def ceiling(self) -> Level:
        """The highest label that this turn's model may be sent. The home gives out nothing above it."""
        return self.model.clearance if self.model else Level.SENSITIVE

    def with_secrets(self, arguments: str, *, leaves: bool) -> str:
        """Returns a call's JSON with secrets in their placeholders, or masks where it `leaves` or may be steered."""
        return self.stand_ins.in_json(arguments, restore=not (leaves or self.sources.exposed))

    def new_id(self, kind: str, length: int = 16) -> str:
        """Returns an id for something that this turn makes. A redone turn gets the same ones, so it acts once."""
        if self.turn.key is None:
            return new_id(length)
        self._ids_made[kind] += 1
        return digest(self.caller.principal_id, self.turn.key, kind, str(self._ids_made[kind]))[:length]

    async def propose(self, action: str, arguments: Mapping[str, Any], summary: str, *, is_aside: bool = False) -> None:
        """Puts an action to the person. `summary` says exactly what their `/confirm` would do."""
        first_id, now = self.new_id("proposal", 8), time.time()
        row = {"action": action, "arguments": msgspec.json.encode(arguments).decode(), "summary": summary}

        def save(tx: HomeTransaction) -> str:
            # Answered ones count too, so that a number that is sent twice cannot confirm something else.
            proposal_id = with_free_number(first_id, [each[0] for each in tx.rows(NEWEST_PROPOSALS)])
            tx.delete_where(
                Proposal, "id = :id OR created_at < :oldest", id=proposal_id, oldest=now - PROPOSAL_LIFETIME
            )
            tx.insert_new(Proposal, **row, id=proposal_id, created_at=now)
            return proposal_id

        proposed = Proposed(await self.home.state.write(save), summary, is_aside)
        self.proposals.append(proposed)
        self.receipts.append(f"{summary}\n{how_to_answer(proposed.id, self.say)}")


def how_to_answer(proposal_id: str, say: Translator) -> str:
    number = short_number(proposal_id)
    return say("Say yes or no. Later, send /confirm {number} or /reject {number}.", number=number)


@dataclass(frozen=True)
class Command:
    """Run by Emma's own code, with no model. `run` gets the text after the name and returns the reply."""

    name: str
    usage: str | Phrase
    description: str | Phrase
    run: Callable[[Context, str], Awaitable[str]]


@dataclass(frozen=True)
class Tool(Generic[Arguments]):
    """Offered to the model. `run` returns what the model is told, and raises to say no."""

    name: str
    description: str
    arguments: type[Arguments]
    run: Callable[[Context, Arguments], Awaitable[str]]
    writes: bool = False  # Such a tool is not offered in a turn that stores nothing
    schema: Mapping[str, Any] | None = None  # Replaces the one that `arguments` implies
    outside: Level | None = None  # For a tool that reaches outside, the least label of its answers

    @cached_property
    def definition(self) -> msgspec.Raw:
        parameters = self.schema or _untitled(self.arguments.model_json_schema())
        function = {"name": self.name, "description": self.description, "parameters": parameters}
        return msgspec.Raw(msgspec.json.encode({"type": "function", "function": function}))


# Carries out a confirmed proposal, given its arguments, and returns the receipt.
Action = Callable[[Context, dict[str, Any]], Awaitable[str]]


@dataclass(frozen=True)
class Ability:
    commands: Sequence[Command] = ()
    tools: Sequence[Tool[Any]] = ()
    actions: Mapping[str, Action] = field(default_factory=dict)
    declines: Mapping[str, Action] = field(default_factory=dict)  # For the actions whose rejection means something
    tools_for: Callable[[Context], Awaitable[Sequence[Tool[Any]]]] | None = None  # Those that depend on the caller
    in_groups: bool = False  # Its `tools_for` needs no home, and is asked where others read the reply too.
    acts_outside: bool = False  # Its actions cannot tell a repeat, so one that a crash cut off is not tried again


def _untitled(schema: Any) -> Any:
    """Removes Pydantic's titles, which only repeat the names: every byte here is sent on every turn."""
    if not isinstance(schema, dict):
        return schema
    return {key: _untitled(value) for key, value in schema.items() if not (key == "title" and isinstance(value, str))}
