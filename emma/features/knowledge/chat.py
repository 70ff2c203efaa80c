"""Shared knowledge in a chat. `/share` is the only way from a person into it: the model can only search."""

from collections.abc import Sequence

from pydantic import BaseModel

from emma.base.errors import Invalid, Refused
from emma.base.phrases import Phrase
from emma.features.ability import Ability, Command, Context, Tool
from emma.features.knowledge.library import Knowledge, question_asked
from emma.features.knowledge.proposals import MAX_CHARACTERS, members, propose
from emma.homes.sharing import require_shareable
from emma.identity.directory import Directory

# The same whatever was redacted, or it would tell who else uses Emma.
RECEIPT = Phrase(
    "I've passed that to the operator, who sees it with your name. If they approve it, everyone here can read it. "
    "I take out members' names, and the phone numbers and email addresses that I recognise. Other names, street "
    "addresses and bare numbers stay. To share something word for word with people you choose, see /spaces."
)


class KnowledgeQuery(BaseModel):
    query: str


def share(knowledge: Knowledge, directory: Directory) -> Ability:
    async def run(context: Context, text: str) -> str:
        if not context.caller.is_direct:
            raise Refused(Phrase("Send /share to me in a direct chat."))
        if not text:
            raise Invalid(Phrase("Say what to share, as in `/share The bins go out on Tuesdays`."))
        if len(text) > MAX_CHARACTERS:
            raise Invalid(
                Phrase("That is over {most:,} characters. Give it to the operator as a file.", most=MAX_CHARACTERS)
            )
        await require_shareable(context.home, text)
        await propose(knowledge, context.caller, text, await directory.read(members))
        return context.say(RECEIPT)

    return Ability(commands=[Command("share", Phrase("TEXT"), Phrase("Offer something for everyone to know"), run)])


def searching_again(knowledge: Knowledge) -> Ability:
    """Each message is searched for as it stands. The model often knows better words, or another language's."""

    async def search(context: Context, arguments: KnowledgeQuery) -> str:
        asker, label = context.caller.principal_id, context.sources.label
        found = await knowledge.search(await question_asked(knowledge.embedder, arguments.query, asker, label))
        new = [passage for passage in found if passage not in context.passages]
        context.passages = [*context.passages, *new]
        passages = "\n\n".join(f"From {passage.source}:\n{passage.text}" for passage in new)
        return passages or ("Nothing was found beyond what you were shown." if found else "Nothing was found.")

    description = "Search the shared documents with other words, if what you were shown does not answer."
    tool = Tool("search_knowledge", description, KnowledgeQuery, search)

    async def tools_for(context: Context) -> Sequence[Tool[KnowledgeQuery]]:
        return [tool] if await knowledge.has_passages() else []

    return Ability(tools_for=tools_for)
