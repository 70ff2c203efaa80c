"""`emma chat`: a conversation in the terminal."""

import sys
from base64 import b64encode
from collections.abc import Iterator
from pathlib import Path
from select import select
from typing import TYPE_CHECKING, Annotated

import typer

from emma.app.admin import open_admin
from emma.base.errors import EmmaError, Invalid, SetupError
from emma.base.paths import TERMINAL_KEY_FILE, data_folder
from emma.cli.common import call, tell
from emma.cli.serve import add_first_person
from emma.operator.client import operations

if TYPE_CHECKING:
    from rich.console import Console

EncodedFile = tuple[str, str]  # Its name, and its content in base64

MAX_FILE_BYTES = 20 << 20
PIPED_NAME = "piped text"
PATIENCE_SECONDS = 3
# A model must not be able to drive the terminal.
NO_CONTROLS = dict.fromkeys({*range(32), *range(127, 160)} - {ord("\n"), ord("\t")})


def chat(
    message: Annotated[list[str] | None, typer.Argument(help="Say this, print the reply and leave.")] = None,
    key: Annotated[str | None, typer.Option(envvar="EMMA_KEY", help="Your personal key.")] = None,
    file: Annotated[
        list[Path] | None,
        typer.Option("--file", "-f", help="Attach a document or a picture.", exists=True, dir_okay=False),
    ] = None,
) -> None:
    """Talk to Emma. Piped text is attached to the message; with no message, its lines are sent one by one."""
    key = key or _saved_key(data_folder())
    files = [_attached(path) for path in file or ()]
    if not message and sys.stdin.isatty():
        _converse(key, files)
        return
    if message and (piped := _piped()).strip():
        files.append(_encoded(PIPED_NAME, piped))
    for text in [" ".join(message)] if message else _piped_lines(has_files=bool(files)):
        for part in _reply(key, text.strip(), files):
            typer.echo(part.get("text", ""), nl=False)
        typer.echo()
        files = []


def _attached(path: Path) -> EncodedFile:
    with path.open("rb") as stream:
        return _encoded(path.name, stream.read(MAX_FILE_BYTES + 1))


def _encoded(name: str, content: bytes) -> EncodedFile:
    if len(content) > MAX_FILE_BYTES:
        raise Invalid(f"{name} is larger than {MAX_FILE_BYTES >> 20} MB.")
    return name, b64encode(content).decode()


def _piped() -> bytes:
    if not sys.stdin or sys.stdin.isatty():
        return b""
    if not select([sys.stdin], [], [], PATIENCE_SECONDS)[0]:
        tell("Waiting for piped text. If none is coming, add `< /dev/null`.")
    return sys.stdin.buffer.read(MAX_FILE_BYTES + 1)


def _piped_lines(has_files: bool) -> Iterator[str]:
    """Yields each line as it comes. Files that come with no words are sent by themselves."""
    lines = filter(str.strip, sys.stdin)
    if has_files:
        yield next(lines, "")
    yield from lines


def _saved_key(folder: Path) -> str:
    if not (folder / TERMINAL_KEY_FILE).exists():
        add_first_person(folder)
    if not (folder / TERMINAL_KEY_FILE).exists():
        raise SetupError("Say who you are: make a key with `emma keys add NAME`, and set EMMA_KEY to it.")
    return (folder / TERMINAL_KEY_FILE).read_text().strip()


def _reply(key: str, text: str, files: list[EncodedFile]) -> Iterator[dict[str, str]]:
    # Opened for each turn, so that an idle chat never keeps the daemon from starting.
    with open_admin(data_folder()) as admin:
        for part in admin.stream(operations.terminal.say, key=key, text=text, files=files):
            yield {kind: value.translate(NO_CONTROLS) for kind, value in part.items()}


def _converse(key: str, files: list[EncodedFile]) -> None:
    from prompt_toolkit import PromptSession
    from prompt_toolkit.completion import WordCompleter
    from rich.console import Console

    greeting, console = call(operations.terminal.greeting, key=key), Console(markup=False, highlight=False)
    commands = WordCompleter(list(greeting["commands"]), meta_dict=greeting["commands"], sentence=True)
    session: PromptSession[str] = PromptSession([("bold ansicyan", "you › ")], completer=commands)
    console.print(
        f"Hello, {greeting['name']}. /help lists commands, Ctrl-C stops a reply, Ctrl-D leaves.\n", style="dim"
    )
    while True:
        try:
            text = session.prompt().strip()
            if text in ("/quit", "/exit"):
                return
            if not text:
                continue
            reply, files = _reply(key, text, files), []
            _show(console, reply)
        except EmmaError as error:
            console.print(error.message, style="red")
        except KeyboardInterrupt:
            pass
        except EOFError:
            return
        console.print()


def _show(console: "Console", parts: Iterator[dict[str, str]]) -> None:
    """Shows the newest screenful while the reply comes, and then all of it."""
    from rich.console import RenderableType
    from rich.live import Live
    from rich.markdown import Markdown
    from rich.segment import SegmentLines
    from rich.spinner import Spinner

    reply, spinner = "", Spinner("dots")

    def so_far() -> RenderableType:
        if spinner.text or not reply:
            return spinner
        lines = console.render_lines(Markdown(reply, hyperlinks=False), pad=False)
        return SegmentLines(lines[2 - console.height :], new_lines=True)

    try:
        with Live(console=console, get_renderable=so_far, refresh_per_second=8, transient=True):
            for part in parts:
                reply += part.get("text", "")
                spinner.text = part.get("tool", "").replace("_", " ")
    finally:
        console.print(Markdown(reply, hyperlinks=False))
