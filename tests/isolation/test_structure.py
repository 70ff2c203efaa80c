"""Rules about the source itself."""

import ast
import re
from collections import Counter
from pathlib import Path

import emma

PACKAGE = Path(emma.__file__).parent
ANSWERING = ("api/", "turn/", "channels/")
SOURCES = {str(path.relative_to(PACKAGE)): path.read_text() for path in PACKAGE.rglob("*.py")}


def calling(*names):
    def calls(source):
        called = (node.func for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Call))
        return any(re.search(rf"(^|\.)({'|'.join(names)})$", ast.unparse(function)) for function in called)

    return {name for name, source in SOURCES.items() if calls(source)}


def matching(pattern):
    return {name for name, source in SOURCES.items() if re.search(pattern, source)}


def test_only_the_resolver_makes_a_caller():
    assert calling("Caller") == {"identity/resolver.py"}
    assert matching(r"replace\(\s*(\w+\.)?(caller|who)\b") == set()


def test_only_homes_opens_a_persons_files():
    assert calling("Home", "Store", "Pool", "HomeTransaction") == {"homes/homes.py", "homes/home.py"}
    assert calling("Database") == {"homes/pool.py"}
    # The rest open an empty schema, a copy, the shared knowledge, a snapshot, a backup not yet in use, or Hermes' file.
    assert calling("sqlite3.connect") == {
        "base/db/database.py",
        "base/db/safety_copy.py",
        "base/db/schema.py",
        "homes/statements.py",
        "features/knowledge/library.py",
        "operator/archive/backup.py",
        "operator/archive/restore.py",
        "operator/archive/revocations.py",  # Only system.db
        "operator/archive/handled_messages.py",  # Only channels.db
        "operator/archive/hermes.py",
    }


def test_no_turn_or_chat_route_has_the_operators_authority():
    wielding = calling("Operator", "local_operator", "homes.whole", "homes.groups")
    assert wielding and not [name for name in wielding if name.startswith(ANSWERING)]
    assert not [name for name in matching(r"emma\.operator") if name.startswith(ANSWERING)]


def test_only_homes_reads_past_the_clearance_or_redacts_names():
    inside = matching(r"\.unrestricted\b|\bat_any_level\b|\bchangeable\b|\.redactor\b(?! import)|\bNameRedactor\b")
    assert inside and all(name.startswith("homes/") for name in inside)


def test_each_class_name_is_defined_once():
    names = Counter(name for source in SOURCES.values() for name in re.findall(r"(?m)^class (\w+)", source))
    assert [name for name, count in names.items() if count > 1] == []


def test_nothing_holds_a_principal_ambiently():
    assert matching(r"ContextVar|threading\.local|(?m:^\s*global )") == set()


def test_only_admin_operations_change_the_system_rules():
    assert calling(r"rules\.(set|revert)") == {"operator/operations/rules.py"}
    assert matching(r"\bRulesVersion\b") == {"turn/system_rules.py", "app/system_schema.py"}


def test_the_isolation_code_points_to_its_documents():
    for name in ("identity/resolver.py", "homes/homes.py", "turn/assistant.py", "turn/prompt.py"):
        cited = re.findall(r"docs/\S+\.md", ast.get_docstring(ast.parse(SOURCES[name])))
        assert [Path(path).name for path in cited] == ["technical-design.md", "checklist.md"]
        assert all((PACKAGE.parent / path).exists() for path in cited)
