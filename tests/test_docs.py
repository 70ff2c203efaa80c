"""The docs fail the build when they drift from the product."""

import re
import runpy
from pathlib import Path

import pytest
import typer

from emma.base.settings import SettingsGroup
from emma.channels.settings import ChannelSettings
from emma.cli.main import app
from tests.isolation.test_coverage import routes

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
MANUAL = "\n".join(page.read_text() for page in PAGES)
SETTING = re.compile(r"\b(?:EMMA|SAFETY)_[A-Z_]*[A-Z]\b")
HEADER = re.compile(r"\bx-(?:emma|hermes)-[a-z-]+")
PLACE = re.compile(r"\{[\w:]+\}")


def test_the_page_of_commands_is_current(world):
    reference = runpy.run_path(str(ROOT / "scripts" / "reference.py"))
    assert reference["PAGE"].read_text() == reference["page"](world), "Run python scripts/reference.py"


def test_every_setting_is_documented_and_no_other(world):
    sections = [*SettingsGroup.__subclasses__(), *ChannelSettings.__subclasses__()]
    declared = {
        section.model_config["env_prefix"] + name.upper() for section in sections for name in section.model_fields
    }
    code = "\n".join(path.read_text() for folder in ("emma", "scripts") for path in (ROOT / folder).rglob("*.py"))
    assert declared - set(SETTING.findall((ROOT / "docs/settings.md").read_text())) == set()
    assert set(SETTING.findall(MANUAL)) - declared - set(SETTING.findall(code)) == set()


def test_every_route_and_header_of_the_api_is_documented(world):
    page = PLACE.sub("{}", (ROOT / "docs/api.md").read_text())
    paths = {PLACE.sub("{}", path) for _, _, path in routes(world, "api", "openwebui")}
    assert paths - set(re.findall(r"[` ](/[\w/{}.]+)", page)) == set()
    code = "\n".join(path.read_text() for path in (ROOT / "emma/api").glob("*.py"))
    assert set(HEADER.findall(code.lower())) == set(HEADER.findall(page.lower()))


def test_every_command_line_in_the_docs_names_a_command_and_its_options():
    lines = re.findall(r"(?:^|`|\| )(?:emma|scripts/run) ([a-z][^`#\n]*)", MANUAL, re.M)
    assert len(lines) > 100
    for line in lines:
        command, words = typer.main.get_command(app), line.split()
        while words and hasattr(command, "commands"):
            assert words[0] in command.commands, line
            command = command.commands[words.pop(0)]
        options = {name for parameter in command.params for name in parameter.opts + parameter.secondary_opts}
        assert set(re.findall(r"--[a-z-]+", re.sub(r'".*?"', "", line))) <= options, line


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.S)
    for target, _, anchor in (link.partition("#") for link in re.findall(r"\]\(([^):]+)\)", prose)):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if str(page.relative_to(ROOT)) not in PAGES[0].read_text()] == []


def test_every_test_that_the_docs_name_exists():
    cited = re.findall(r"`(\S+\.py)::(test_\w+)`", MANUAL)
    assert len(cited) > 40
    assert [name for file, name in cited if f"def {name}(" not in (ROOT / "tests" / file).read_text()] == []


def test_every_page_that_the_code_names_exists():
    files = [ROOT / "CHANGELOG.md", *(p for top in ("emma", "scripts", "tests") for p in (ROOT / top).rglob("*.py"))]
    named = {(path, name) for path in files for name in re.findall(r"(?<![\w/])docs/[\w/-]+\.md", path.read_text())}
    assert [(str(path), name) for path, name in named if not (ROOT / name).exists()] == []
