"""Starting afresh, and looking back."""

from datetime import date, datetime, time, tzinfo
from typing import Annotated

from pydantic import AliasChoices, BaseModel, BeforeValidator, Field

from emma.base.phrases import Phrase
from emma.features.ability import Ability, Command, Context, Tool
from emma.features.account.profile import read_profile, time_zone
from emma.features.conversations.searching import ALWAYS, ConversationSearch, Period
from emma.features.memory.lines import excerpt
from emma.homes.homes import Homes
from emma.homes.kept_out import leave_chats

MOST_EXCHANGES = 6
QUESTION_LENGTH, ANSWER_LENGTH = 250, 600

# Models leave a day empty, or add a time to it.
Day = Annotated[date | None, BeforeValidator(lambda day: day[:10] or None if isinstance(day, str) else day)]


class Lookup(BaseModel):
    words: str = Field("", validation_alias=AliasChoices("words", "query"))  # As the other searches name it
    since: Day = None
    until: Day = None


# A third of the size of the schema that `Lookup` implies
LOOKUP = {"type": "object", "properties": {name: {"type": "string"} for name in Lookup.model_fields}}


def conversation(homes: Homes, search: ConversationSearch) -> Ability:
    async def new(context: Context, text: str) -> str:
        chat, store = context.turn.place.chat, await homes.transcripts_of(context.caller)
        if chat and store:
            await store.write(lambda tx: leave_chats(tx, name=chat))
        elif context.turn.history is None and context.turn.place.session_id:
            return context.say("Your client chose this session. Start a new one there.")
        return context.say("Starting a new conversation.")

    async def look_back(context: Context, lookup: Lookup) -> str:
        state = context.home.state
        zone, lines = time_zone(await state.read(read_profile)), []
        for question, answer in await search.exchanges(
            context.home, lookup.words, _period(lookup, zone), MOST_EXCHANGES
        ):
            for message, length in ((question, QUESTION_LENGTH), (answer, ANSWER_LENGTH)):
                if message:
                    # Masked before it is cut, which could leave half a secret
                    text = excerpt(await state.jobs.without_secrets(message.text), length, lookup.words)
                    lines.append(f"{datetime.fromtimestamp(message.created_at, zone):%Y-%m-%d} {message.role}: {text}")
            lines.append("")
        return "\n".join(lines).strip() or "Nothing was found."

    description = "Search the person's past conversations by topic, dates (YYYY-MM-DD) or both. Only when they ask."
    return Ability(
        commands=[Command("new", "", Phrase("Start a new conversation"), new)],
        tools=[Tool("search_conversations", description, Lookup, look_back, schema=LOOKUP)],
    )


def _period(lookup: Lookup, zone: tzinfo) -> Period:
    """Returns the days as they fall for the person, the last included."""
    start = datetime.combine(lookup.since, time.min, zone).timestamp() if lookup.since else ALWAYS.start
    return Period(start, datetime.combine(lookup.until, time.max, zone).timestamp() if lookup.until else ALWAYS.end)
