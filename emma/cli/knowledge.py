"""`emma knowledge`."""

from typing import Annotated

import typer

from emma.admin.client import open_admin
from emma.cli.common import AsJson, call, group, show, tell
from emma.cli.knowledge_add import add, printable
from emma.errors import Invalid
from emma.paths import data_folder

app = group("Shared knowledge, which everyone can ask about.")
app.command()(add)


@app.command("list")
def listing(as_json: AsJson = False) -> None:
    """List every document."""
    show(call("knowledge.listing"), as_json, "id", "source", "status", "label", "checked_by", "redacted", "added_at")


@app.command("show")
def show_text(id: str) -> None:
    """Print a document as it is stored, after redaction."""
    typer.echo(printable(call("knowledge.show", id=id)["text"]))


@app.command()
def review(as_json: AsJson = False) -> None:
    """Show what waits for you: held documents and people's proposals."""
    waiting = call("knowledge.review")
    if as_json:
        show(waiting, as_json)
        return
    for document in waiting:
        title = f"proposed by {document['author']}" if document["author"] else document["source"]
        typer.echo(printable(f"{document['id']}  {title}  {document['reason']}".strip()))
        for line in filter(None, printable(document["text"]).split("\n")):
            typer.echo(f"    | {line}")
        if len(document["text"]) < document["characters"]:
            typer.echo(f"    ... `emma knowledge show {document['id']}` prints the rest.")
    if waiting:
        tell("Publish with `emma knowledge approve ID`, or turn down with `emma knowledge remove ID`.")
    else:
        tell("Nothing is waiting.")


@app.command()
def approve(
    ids: Annotated[list[str] | None, typer.Argument()] = None,
    every: Annotated[bool, typer.Option("--all", help="Every held file. Proposals go by id alone.")] = False,
) -> None:
    """Publish held documents or proposals. Prints their ids."""
    if bool(ids) == every:
        raise Invalid("Give either ids or --all. `emma knowledge review` shows what waits.")
    with open_admin(data_folder()) as admin:
        waiting = admin.call("knowledge.review") if every else []
        # A proposal could have come in since the operator last looked.
        for id in dict.fromkeys(ids or [document["id"] for document in waiting if document["status"] == "held"]):
            document = admin.call("knowledge.approve", id=id)
            tell(f"{printable(document['source'])}: {document['status']}. {document['reason']}")
            typer.echo(id)
    if proposals := sum(document["status"] == "proposed" for document in waiting):
        tell(f"Proposals still waiting: {proposals}. Approve each by its id from `emma knowledge review`.")
    elif every and not waiting:
        tell("Nothing is waiting.")


@app.command()
def remove(ids: list[str]) -> None:
    """Delete documents, or turn proposals down."""
    call("knowledge.remove", ids=ids)


@app.command()
def allow(value: Annotated[str | None, typer.Argument()] = None, as_json: AsJson = False) -> None:
    """Let one finding through, such as the office's phone number. Without a value, list those allowed."""
    if value is None:
        show([{"value": value} for value in call("knowledge.allowed")], as_json, "value")
    else:
        call("knowledge.allow", value=value)
        tell("Allowed. Run `emma knowledge add` again on the files that hold it.")


@app.command()
def disallow(value: str) -> None:
    """Redact an allowed finding again, everywhere."""
    tell(f"Documents in which it is now redacted: {call('knowledge.disallow', value=value)}.")
