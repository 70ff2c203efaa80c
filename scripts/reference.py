"""Writes docs/commands.md from the commands themselves. A test fails when the page has drifted."""

import tempfile
from pathlib import Path

import typer

from emma.app.selftest.world import World
from emma.cli.main import app

PAGE = Path(__file__).parent.parent / "docs" / "commands.md"

TEMPLATE = """# Commands

## In a chat

These are the same on every surface. Emma's own code answers them, so they work with any model or none. A number is a place in the last list, or the four digits that Emma gave.

| Command | Does |
|---|---|
{chat}

## In a terminal

Commands work with the daemon up or down. One that makes something prints only its id or key on standard output, and `--help` explains each option. Before the environment is activated, `scripts/run ARGUMENTS` runs `emma ARGUMENTS`.

| Command | Does |
|---|---|
{terminal}
"""  # noqa: E501


def row(usage: str, description: str) -> str:
    return "| `{}` | {} |".format(usage.strip().replace("|", "\\|"), " ".join(str(description).split()))


def terminal_rows(command, path: str):
    for name, child in sorted(getattr(command, "commands", {}).items()):
        yield from terminal_rows(child, f"{path} {name}")
    if not hasattr(command, "commands"):
        yield row(" ".join([path, *map(spelled, command.params)]), command.help.partition("\n\n")[0])


def spelled(parameter) -> str:
    if parameter.param_type_name == "option":
        names = [parameter.opts[0], *parameter.secondary_opts]
        text = "|".join(names) + ("" if parameter.is_flag else f" {parameter.metavar or parameter.name.upper()}")
    else:
        text = (parameter.metavar or parameter.name.upper()).replace("...", "").strip("[]") + "..." * (
            parameter.nargs == -1
        )
    return text if parameter.required else f"[{text}]"


def page(world: World) -> str:
    chat = (row(f"/{c.name} {c.usage}", str(c.description)) for c in world.services.assistant.commands.all)
    return TEMPLATE.format(chat="\n".join(chat), terminal="\n".join(terminal_rows(typer.main.get_command(app), "emma")))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, World(Path(scratch)) as scratch_world:
        PAGE.write_text(page(scratch_world))
