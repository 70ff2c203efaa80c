"""`emma knowledge`."""

from typing import Annotated

import typer

from emma.app.admin import open_admin
from emma.base.errors import Invalid
from emma.base.paths import data_folder
from emma.cli.common import AsJson, call, group, show, tell
from emma.cli.knowledge_add import InSpace, add, printable
from emma.operator.client import operations

app = group("Shared knowledge, which everyone can ask about.")
app.command()(add)

NOWHERE = (
    "No document changed, since none is known to lack exactly that value. In files that you add from now on it is "
    "kept, unless it stands there as a password."
)


@app.command("list")
def listing(as_json: AsJson = False, space: InSpace = None) -> None:
    """List every document."""
    if space:
        show(call(operations.spaces.documents, space), as_json, "id", "source", "added_at")
        return
    documents = call(operations.knowledge.listing)
    for document in [] if as_json else documents:
        if document["replaces"]:
            document["status"] += f" rewrite of {document['replaces']}"
        elif document["rewrite"]:
            document["status"] += ", still in force"
    show(documents, as_json, "id", "source", "status", "label", "checked_by", "redacted", "added_at")


@app.command("show")
def show_text(id: str, space: InSpace = None) -> None:
    """Print a document as it is stored, after redaction."""
    text = call(operations.spaces.document_text, space, id) if space else call(operations.knowledge.show, id=id)["text"]
    typer.echo(printable(text))


@app.command()
def review(as_json: AsJson = False) -> None:
    """Show what waits for you: held documents and people's proposals."""
    waiting = call(operations.knowledge.review)
    if as_json:
        show(waiting, as_json)
        return
    for document in waiting:
        title = f"proposed by {document['author']}" if document["author"] else document["source"]
        typer.echo(printable(f"{document['id']}  {title}  {document['reason']}".strip()))
        if document["replaces"]:
            typer.echo(f"    A rewrite of {document['replaces']}, which stays in force until this is published.")
        for line in filter(None, printable(document["text"]).split("\n")):
            typer.echo(f"    | {line}")
        if document["numbers"]:
            typer.echo(f"    Not redacted, and maybe a phone number or a code: {', '.join(document['numbers'])}")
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
        waiting = admin.call(operations.knowledge.review) if every else []
        # A proposal could have come in since the operator last looked.
        for id in dict.fromkeys(ids or [document["id"] for document in waiting if document["status"] == "held"]):
            document = admin.call(operations.knowledge.approve, id=id)
            tell(f"{printable(document['source'])}: {document['status']}. {document['reason']}")
            if document["caveat"]:
                tell(f"  {document['caveat']}")
            typer.echo(document["id"])
    if proposals := sum(document["status"] == "proposed" for document in waiting):
        tell(f"Proposals still waiting: {proposals}. Approve each by its id from `emma knowledge review`.")
    elif every and not waiting:
        tell("Nothing is waiting.")


@app.command()
def remove(ids: list[str], space: InSpace = None) -> None:
    """Delete documents, or turn proposals and rewrites down."""
    if space:
        call(operations.spaces.remove_documents, space, ids)
        return
    with open_admin(data_folder()) as admin:
        rewrites = [document for document in admin.call(operations.knowledge.listing) if document["replaces"]]
        admin.call(operations.knowledge.remove, ids=ids)
    for rewrite in rewrites:
        if rewrite["replaces"] in ids:
            tell(f"{printable(rewrite['source'])}: removed, and its rewrite too.")
        elif rewrite["id"] in ids:
            tell(f"{printable(rewrite['source'])}: the rewrite is removed, and {rewrite['replaces']} stays in force.")


@app.command()
def allow(value: Annotated[str | None, typer.Argument()] = None, as_json: AsJson = False) -> None:
    """Put one finding back, such as the office's phone number. Without a value, list those allowed."""
    if value is None:
        show([{"value": value} for value in call(operations.knowledge.allowed)], as_json, "value")
    else:
        restored = call(operations.knowledge.allow, value=value)
        tell(f"Allowed. Documents in which it is back: {restored}." if restored else NOWHERE)


@app.command()
def disallow(value: str) -> None:
    """Redact an allowed finding again, everywhere."""
    tell(f"Documents in which it is now redacted: {call(operations.knowledge.disallow, value=value)}.")
