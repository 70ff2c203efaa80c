"""`emma people import`."""

import openpyxl
import openpyxl.comments
import pytest

from emma.base.errors import EmmaError
from emma.operator.operations import people

CLEAN = "name,telegram,email\nÅse Berg,7100042,ase@example.no\n陳美,,mei@example.tw\n"
EXPECTED = {"Åse Berg": ["telegram:7100042", "email:ase@example.no"], "陳美": ["email:mei@example.tw"]}


def everyone(world):
    people = world.admin("people.listing")
    return {person["name"]: [f"{b['channel']}:{b['subject']}" for b in person["bindings"]] for person in people}


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN,
        "First Name,Last Name,Telegram,Work email\nÅse,Berg,7100042,ase@example.no\n陳美,,,mei@example.tw\n",
        CLEAN.replace(",", ";").replace("name", "Navn").replace("email", "E-post"),
        "\ufeff" + CLEAN.replace(",", ";").replace("\n", "\r\n"),
        "Staff list, 2027\n\n" + CLEAN.replace(",", "\t").replace("email", "E-Mail").replace("name", "NAME") + "\t\t\n",
        ',"Name", Telegram,email,\n,"Åse Berg", 7100042 ,Ase@Example.no,\n,,,,\n,陳美,,mei@example.tw',
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(world, run_emma, tmp_path, saved):
    (tmp_path / "people.csv").write_bytes(saved.encode())
    assert len(run_emma(world.folder, "people", "import", tmp_path / "people.csv").stdout.split()) == 2
    assert everyone(world) == EXPECTED


def test_a_workbooks_first_sheet_is_read(world, run_emma, tmp_path):
    book, file = openpyxl.Workbook(), tmp_path / "staff.xlsx"
    for row in (["Staff"], [], ["Name", "Telegram", "Email"], ["Åse Berg", 7100042, "ase@example.no"]):
        book.active.append(row)
    book.active.append(["陳美", None, "mei@example.tw"])
    book.active["A4"].comment = openpyxl.comments.Comment("Part time", "HR")
    book.create_sheet("Left").append(["Kai"])
    file.write_bytes(b"PK broken")
    assert "staff.xlsx: " in run_emma(world.folder, "people", "import", file, ok=False).stderr
    book.save(file)
    run_emma(world.folder, "people", "import", file)
    assert everyone(world) == EXPECTED


def test_roles_come_only_from_the_column_that_is_named(world, run_emma, tmp_path):
    (file := tmp_path / "people.csv").write_text("Name,Role,Team\nÅse,Manager,Customer Care\nKai,Manager,\n")
    command = (world.folder, "people", "import", file, "--roles-from")
    assert "no column is called 'Teams'" in run_emma(*command, "Teams", ok=False).stderr
    assert run_emma(*command, "team").stderr.endswith("passed over: 'Role'.\n")
    assert [person["role"] for person in world.admin("people.listing")] == ["customer-care", "member"]


def test_other_columns_are_passed_over_and_named(world, run_emma, tmp_path):
    table = "Name,Desk,Telegram ID,E-mail address\nÅse Berg,4,7100042,ase@example.no\n陳美,5,,mei@example.tw\n"
    (tmp_path / "people.csv").write_bytes(table.encode("utf-16"))
    assert "Desk" in run_emma(world.folder, "people", "import", tmp_path / "people.csv").stderr
    assert everyone(world) == EXPECTED


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        (CLEAN + "Kai,7.1E+06,\n", "Line 4: '7.1E"),
        (CLEAN + ",55,\n", "Line 4: A name"),
        (CLEAN + "Kai,7100042,\n", "Line 4: 7100042 is someone else's"),
        (CLEAN + "åse berg,,\n", "Line 4: someone is already called"),
        (CLEAN + "Kai,,,extra\n", "Line 4: 'extra' stands under no heading"),
        (CLEAN + "TOTAL:,14200085,\n", "Line 4: 'TOTAL:' is not a person"),
        ("name,telgram\nKai,1\n", "'telgram' looks like telegram"),
        (CLEAN + '"Kai,55,\nMei,56,\n', "Line 4 has a quote that is never closed"),
        ("Kai,55\n", "No row is a header"),
    ],
)
def test_one_bad_row_is_named_and_nobody_is_added(world, table, cause):
    with pytest.raises(EmmaError, match=cause):
        world.admin("imports.people_table", text=table)
    assert everyone(world) == {}
    assert not list(world.folder.glob("profiles/*"))


def test_everyone_gets_a_working_home_of_their_own(world, run_emma, monkeypatch):
    monkeypatch.setattr(people, "HOMES_AT_ONCE", 3)
    ids = world.admin("imports.people_table", text="\n".join(["name", *(f"Person {n}" for n in range(7))]))
    for key in world.admin("keys.add", names=ids):
        saved = world.http.post(
            world.url() + "/v1/responses", json={"input": "hi"}, headers={"Authorization": f"Bearer {key}"}
        )
        assert saved.is_success
    assert "fail" not in run_emma(world.folder, "doctor").stdout
    assert not [path for path in (world.folder / "profiles").rglob("*") if path.stat().st_mode & 0o077]
