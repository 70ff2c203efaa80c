"""Handing over a file. The model can make a private one; only the person can make it public."""

import math
import time
from typing import Any

from pydantic import BaseModel

from emma.base.errors import Invalid
from emma.features.ability import Ability, Command, Context, Tool
from emma.features.files.downloads import DEFAULT_LIFETIME, Downloads, File
from emma.features.topics import id_numbered, short_number, shortest_name
from emma.text.scanner import SECRETS, Scanner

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
        receipt = f"{_name(file)} is ready for {_time_left(file)}: {handle}\nIt opens only for you, after /login."
        if new.public:
            context.receipts.append(receipt)
            summary = f"Make a public link to {_name(file)}, which anyone who has it can open."
            await context.propose("publish_file", {"id": file.id}, summary)
        else:
            context.receipts.append(
                f"{receipt} For a link that anyone can open, send /files public {short_number(file.id)}"
            )
        return f"Saved privately as {handle}. The link and how to share it are added to your reply."

    async def publish(context: Context, arguments: dict[str, Any]) -> str:
        file = await downloads.publish(context.home, arguments["id"])
        return (
            f"Anyone who has this link can open {_name(file)} for {_time_left(file)}: {handle_for(context, file.url)}\n"
            f"To withdraw it, send /files revoke {short_number(file.id)}"
        )

    async def id_for(context: Context, word: str) -> str:
        return id_numbered(word, (file.id for file in await downloads.listing(context.home)))

    async def command(context: Context, text: str) -> str:
        match text.lower().split():
            case []:
                return _listed(context, await downloads.listing(context.home))
            case ["public", file_id]:
                return await publish(context, {"id": await id_for(context, file_id)})
            case ["revoke", file_id]:
                await downloads.revoke(context.home, await id_for(context, file_id))
                return "The file is gone, and its links no longer open."
        raise Invalid("Send /files to list your files, /files public ID to share one, or /files revoke ID.")

    return Ability(
        commands=[Command("files", "[public|revoke ID]", "List your files, share one or remove one", command)],
        tools=[Tool("make_file", "Give the user a text file to download.", NewFile, make_file, writes=True)],
        actions={"publish_file": publish},
    )


def _listed(context: Context, files: list[File]) -> str:
    lines = []
    for file in files[:MAX_LISTED]:
        mode = "public" if file.is_public else "private"
        number = shortest_name(file.id, (each.id for each in files))
        lines.append(f"- `{number}` {_name(file)}, {mode}, {_time_left(file)} left: {handle_for(context, file.url)}")
    if len(files) > MAX_LISTED:
        lines.append(f"\n{len(files) - MAX_LISTED} older ones are on your own page: send /login.")
    return "\n".join(lines) or "You have no files here."


def _name(file: File) -> str:
    """Shows a name as code, so that one which the model chose cannot pass for a link or for Emma's own words."""
    return "`{}`".format(file.filename.replace("`", "'"))


def _time_left(file: File) -> str:
    minutes = math.ceil((file.expires_at - time.time()) / 60)
    if minutes >= 48 * 60:
        return f"{minutes // (24 * 60)} days"
    return f"{minutes // 60} hours" if minutes >= 120 else f"{minutes} min"
