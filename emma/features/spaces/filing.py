"""Keeps the files that came with a chat message in a space."""

from dataclasses import replace

from emma.base.errors import Invalid
from emma.base.phrases import Phrase
from emma.features.ability import Context
from emma.features.attachments.reading import FileReader, PartlyReadFile
from emma.features.spaces import notes
from emma.features.spaces.contents import Entry
from emma.features.spaces.door import Space
from emma.features.spaces.showing import with_audience
from emma.features.spaces.tables import SpaceRole
from emma.features.topics import shortest_names
from emma.text.documents import SUFFIXES

ONLY_EXCERPTS = Phrase("Open WebUI passes me only parts of a file. Send /login, and attach it in the chat there.")


async def keep_files(context: Context, space: Space) -> list[str]:
    """Keeps each attachment as a document, and returns the receipts. If one cannot be read, none is kept."""
    if context.caller.channel == "openwebui":
        raise Invalid(ONLY_EXCERPTS)
    await space.require(SpaceRole.MEMBER)
    say, receipts = context.say, []
    turn = await FileReader(space.jobs.worker, space.author).with_documents(replace(context.turn, history=None))
    if not (files := turn.said[-1].attachments):
        raise Invalid(Phrase("A space keeps text and documents, but no pictures."))
    for file in files:
        document, _ = await notes.keep_document(space, file.name, file.text)
        words = {"space": await with_audience(context, space), "text": f"📄 {document.title}"}
        receipts.append(say("Kept in {space}: {text}", **words))
        if isinstance(file, PartlyReadFile) and file.unread:
            receipts.append(say.text(file.unread))
        receipts += await _namesakes(context, space, document)
    return receipts


def left_out(context: Context, space: Space) -> list[str]:
    """Returns a receipt for a file that came with a note. It may only have been quoted, so it is not shared unasked."""
    if not any(file.name.lower().endswith(SUFFIXES) for file in context.turn.said[-1].attachments):
        return []
    how = f"/spaces note {space.name}".strip()
    return [context.say("The file was not kept. To keep it, send it with just `{command}`.", command=how)]


async def _namesakes(context: Context, space: Space, document: Entry) -> list[str]:
    """Points out other people's documents of the same name, which are usually its earlier versions."""
    kept = (await space.contents()).of_kind("note", "document")
    others = [each for each in kept if each.title == document.title and each.id != document.id]
    numbers = shortest_names(each.id for each in kept) if others else {}
    return [
        context.say(
            "Someone else's document of that name, number {number}, is still there, and I use both.",
            number=numbers[other.id],
        )
        for other in others
    ]
