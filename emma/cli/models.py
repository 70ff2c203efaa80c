"""`emma models`."""

from typing import Annotated

import typer

from emma.base.paths import data_folder
from emma.cli.common import AsJson, call, group, show, tell
from emma.cli.connecting import ask_secret
from emma.operator.client import operations

app = group("Add models beside the default one, and say who may use each and for what.")

Clearance = Annotated[
    str | None,
    typer.Option(help="The highest label that it is sent. By default sensitive if it is local, and else private."),
]
Context = Annotated[int | None, typer.Option(help="Its context in tokens, if its server does not tell.")]
Local = Annotated[
    bool | None, typer.Option("--local/--remote", help="Whether it runs on your own machine, if its address misleads.")
]


@app.command()
def add(
    name: str,
    url: Annotated[str | None, typer.Option(help="Its server. By default the default model's, with that key.")] = None,
    model: Annotated[str | None, typer.Option(help="What the server calls it, if that is not NAME.")] = None,
    ask_key: Annotated[bool, typer.Option("--ask-key", help="Read its key, typed or piped in.")] = False,
    clearance: Clearance = None,
    role: Annotated[list[str] | None, typer.Option(help="Only for people with this role. Repeat for more.")] = None,
    purpose: Annotated[
        list[str] | None, typer.Option("--for", help="fallback, pictures, background or judge. Repeat for more.")
    ] = None,
    context: Context = None,
    timeout: Annotated[float | None, typer.Option(help="Seconds of silence after which a call fails.")] = None,
    tools: Annotated[bool, typer.Option(help="Whether it is offered tools.")] = True,
    local: Local = None,
    replace: Annotated[bool, typer.Option("--replace", help="Replace the model of this name.")] = False,
) -> None:
    """Add a model."""
    added = call(
        operations.models.add,
        name=name,
        url=url,
        model=model,
        key=ask_secret("Key", "EMMA_ADDED_MODEL_KEY", None) if ask_key else None,
        clearance=clearance,
        roles=role or [],
        purposes=purpose or [],
        replace=replace,
        context=context,
        timeout=timeout,
        tools=tools,
        local=local,
    )
    whom = f"the role {' or '.join(added['roles'])}" if added["roles"] else "everyone"
    tell(f"Added, for {whom}: {', '.join(added['for'])}. It is sent nothing above {added['clearance']}.")
    tell("`emma doctor` checks that it answers.")


@app.command("list")
def listing(as_json: AsJson = False) -> None:
    """List the models, and who may use each."""
    show(call(operations.models.listing), as_json, "name", "model", "url", "clearance", "roles", "for")


@app.command()
def remove(name: str) -> None:
    """Remove an added model and its key."""
    call(operations.models.remove, name=name)


@app.command()
def fetch() -> None:
    """Download and prepare the models that Emma runs herself."""
    from emma.models.embedding.embedder import EmbeddingSettings
    from emma.models.transcription.transcriber import TranscriptionSettings

    groups = EmbeddingSettings.load(data_folder()), TranscriptionSettings.load(data_folder())
    wanted = [group.embedded_model for group in groups if group.embedded_model]
    for model in wanted:
        if not model.folder.exists():
            source = model.own_copy or f"a download of {model.megabytes:,} MB"
            tell(f"Preparing {model.repository}, from {source}.")
        model.fetch(show_progress=True)
        tell(f"{model.repository} is ready, in {model.folder}.")
    if not wanted:
        tell("The settings call for no embedded model.")
