"""Every name in 0.1's docs is still the product's. released_tests.py runs this among that release's tests."""

import re
from pathlib import Path

import typer

import emma
from emma.base.settings import SettingsGroup
from emma.cli.main import app

DOCS = Path(__file__).parent.parent / "docs"
MANUAL = "\n".join(page.read_text() for page in DOCS.glob("*.md"))
COMMANDS = (DOCS / "commands.md").read_text()
SOURCE = "\n".join(path.read_text() for path in Path(emma.__file__).parent.rglob("*.py"))


def declared_settings(group=SettingsGroup):
    own = {group.model_config["env_prefix"] + name.upper(): field for name, field in group.model_fields.items()}
    return own | {name: field for each in group.__subclasses__() for name, field in declared_settings(each).items()}


def test_settings_keep_their_names_and_defaults(world):
    declared, named = declared_settings(), set(re.findall(r"\b(?:EMMA|SAFETY)_[A-Z_]*[A-Z]\b", MANUAL))
    assert len(named) > 40
    named = {name for name in named if not name.startswith("EMMA_BENCH_")}  # The benchmarks', not the product's
    assert [name for name in named - set(declared) if f'"{name}"' not in SOURCE] == []
    defaults = dict(re.findall(r"^\| `(EMMA_\w+)` \| `([^`]+)` \|", (DOCS / "settings.md").read_text(), re.M))
    assert {name: str(declared[name].default).lower().removesuffix(".0") for name in defaults} == defaults


def test_terminal_commands_keep_their_options_and_need_no_more_arguments():
    usages = re.findall(r"^\| `emma ([a-z ]+)(.*?)` \|", COMMANDS, re.M)
    assert len(usages) > 50
    for words, rest in usages:
        command = typer.main.get_command(app)
        for word in words.split():
            command = command.commands[word]
        options = {name for each in command.params for name in (*each.opts, *each.secondary_opts)}
        assert set(re.findall(r"--[a-z-]+", rest)) <= options, words
        required = re.sub(r"--[a-z-]+ ", "", re.sub(r"\[.*\]", "", rest)).split()
        assert sum(each.required for each in command.params) <= len(required), words


def test_chat_commands_are_answered_without_a_model(alice, model):
    names = re.findall(r"^\| `(/\w+)", COMMANDS, re.M)
    listed = alice.say("/help")
    assert len(names) == 18
    for name in names:
        assert name in listed and alice.say(name), name
    assert model.requests == []


def test_routes_keep_their_methods(world):
    def shape(path):
        return re.sub(r"{\w+}", "{}", path)

    paths = {
        shape(path): methods for path, methods in world.http.get(f"{world.url()}/openapi.json").json()["paths"].items()
    }
    routes = re.findall(r"((?:`(?:GET|POST|PUT|PATCH|DELETE)(?:`, |` or | ))+)(/(?:v1|api|chat)[\w/{}]*)", MANUAL)
    named = {(method, shape(path)) for methods, path in routes for method in re.findall("[A-Z]+", methods)}
    assert len(named) > 40
    assert [(method, path) for method, path in named if method.lower() not in paths.get(path, ())] == []


def test_headers_and_error_codes_are_still_spoken():
    names = {*re.findall(r"\bX-(?:Emma|Hermes|OpenWebUI)-[A-Za-z-]+", MANUAL), "Idempotency-Key"}
    names |= {*re.findall(r"\b[45]\d\d `([a-z_]+)`", MANUAL), "hermes.tool.progress"}
    assert [name for name in names if name.lower() not in SOURCE.lower()] == []
