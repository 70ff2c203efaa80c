"""The docs fail the build when they drift from the product."""

import re
import runpy
from pathlib import Path

import pytest

from emma.base.settings import SettingsGroup
from emma.channels.settings import ChannelSettings

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
MANUAL = "\n".join(page.read_text() for page in PAGES)
SETTING = re.compile(r"\b(?:EMMA|SAFETY)_[A-Z_]*[A-Z]\b")


def test_the_page_of_commands_is_current(world):
    reference = runpy.run_path(str(ROOT / "scripts" / "reference.py"))
    assert reference["PAGE"].read_text() == reference["page"](world), "Run python scripts/reference.py"


def test_every_setting_is_documented_and_no_other(world):
    sections = [*SettingsGroup.__subclasses__(), *ChannelSettings.__subclasses__()]
    declared = {
        section.model_config["env_prefix"] + name.upper() for section in sections for name in section.model_fields
    }
    code = "\n".join(path.read_text() for folder in ("emma", "scripts") for path in (ROOT / folder).rglob("*.py"))
    documented = set(SETTING.findall(MANUAL))
    assert declared - documented == set()
    assert documented - declared - set(SETTING.findall(code)) == set()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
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
