"""Handing over a file. The model can make a private one; only the person can make it public."""

import math
import time
from typing import Any

from pydantic import BaseModel

from emma.base.errors import Invalid
from emma.base.phrases import Phrase
from emma.features.ability import Ability, Command, Context, Tool
from emma.features.files.downloads import DEFAULT_LIFETIME, Downloads, File
from emma.features.tools.calls import visible
from emma.features.topics import id_numbered, short_number, shortest_names
from emma.text.scanner import SECRETS, Scanner
from emma.text.translations import Translator

MAX_LISTED = 20


class NewFile(BaseModel):
    filename: str
    text: str
    public: bool = False


def handle_for(context: Context, url: str) -> str:
    """Returns what stands for a link until the output filter has passed the text."""
    handle = f"emma-file:{context.new_id('link')}"
    context.links[handle] = url
    return handle


def files(downloads: Downloads, scanner: Scanner) -> Ability:
    async def make_file(context: Context, new: NewFile) -> str:
        # A file is output too, so it loses secrets as a reply does.
        filename, text = scanner.redact(new.filename, SECRETS), scanner.without_live_secrets(new.text)
        file = await downloads.add(context.home, context.new_id("file"), filename, text, DEFAULT_LIFETIME)
        handle = handle_for(context, file.url)
        receipt = context.say(
            "{name} is ready for {time}: {handle}\nIt opens only for you, after /login.",
            name=_name(file),
            time=_time_left(context.say, file),
            handle=handle,
        )
        if new.public:
            context.receipts.append(receipt)
            summary = context.say("Make a public link to {name}, which anyone who has it can open.", name=_name(file))
            if context.sources.exposed:  # Outside text may have chosen what is in it.
                summary += "\n```\n{}\n```".format("\n".join(map(visible, text.split("\n"))))
            await context.propose("publish_file", {"id": file.id}, summary)
        else:
            how = context.say(
                "For a link that anyone can open, send /files public {number}", number=short_number(file.id)
            )
            context.receipts.append(f"{receipt} {how}")
        return f"Saved privately as {handle}. The link and how to share it are added to your reply."

    async def publish(context: Context, arguments: dict[str, Any]) -> str:
        file = await downloads.publish(context.home, arguments["id"])
        return context.say(
            "Anyone who has this link can open {name} for {time}: {link}\nTo withdraw it, send /files revoke {number}",
            name=_name(file),
            time=_time_left(context.say, file),
            link=handle_for(context, file.url),
            number=short_number(file.id),
        )

    async def id_for(context: Context, word: str) -> str:
        return id_numbered(word, (file.id for file in await downloads.listing(context.home)), "/files")

    async def command(context: Context, text: str) -> str:
        match text.lower().split():
            case []:
                return _listed(context, await downloads.listing(context.home))
            case ["public", file_id]:
                return await publish(context, {"id": await id_for(context, file_id)})
            case ["revoke", file_id]:
                await downloads.revoke(context.home, await id_for(context, file_id))
                return context.say("The file is gone, and its links no longer open.")
        raise Invalid(Phrase("Send /files to list your files, /files public ID to share one, or /files revoke ID."))

    return Ability(
        commands=[
            Command("files", Phrase("[public|revoke ID]"), Phrase("List your files, share one or remove one"), command)
        ],
        tools=[Tool("make_file", "Give the user a text file to download.", NewFile, make_file, writes=True)],
        actions={"publish_file": publish},
    )


def _listed(context: Context, files: list[File]) -> str:
    lines, numbers = [], shortest_names(file.id for file in files)
    for file in files[:MAX_LISTED]:
        name, left, link = _name(file), _time_left(context.say, file), handle_for(context, file.url)
        line = (
            context.say("{name}, public, {left} left: {link}", name=name, left=left, link=link)
            if file.is_public
            else context.say("{name}, private, {left} left: {link}", name=name, left=left, link=link)
        )
        lines.append(f"- `{numbers[file.id]}` {line}")
    if len(files) > MAX_LISTED:
        lines += [
            "",
            context.say("{count} older ones are on your own page: send /login.", count=len(files) - MAX_LISTED),
        ]
    return "\n".join(lines) or context.say("You have no files here.")


def _name(file: File) -> str:
    """Shows a name as code, so that one which the model chose cannot pass for a link or for Emma's own words."""
    return "`{}`".format(file.filename.replace("`", "'"))


def _time_left(say: Translator, file: File) -> str:
    minutes = math.ceil((file.expires_at - time.time()) / 60)
    if minutes >= 48 * 60:
        return say("{count} days", count=minutes // (24 * 60))
    return say("{count} hours", count=minutes // 60) if minutes >= 120 else say("{minutes} min", minutes=minutes)
