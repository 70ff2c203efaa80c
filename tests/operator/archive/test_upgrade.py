"""docs/upgrading.md, from the data folder that 0.1 wrote."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

RELEASED = Path(__file__).parents[2] / "homes" / "released"


def test_the_doctor_finishes_an_upgrade_and_names_the_copy_of_one_that_fails(run_emma, tmp_path):
    def failures():
        output = run_emma(tmp_path, "doctor", "--json", ok=False).stdout  # Unpacking has opened its permissions.
        return {row["check"]: row["detail"] for row in json.loads(output) if row["status"] == "fail"}

    def change(database, statement):
        with closing(sqlite3.connect(database)) as connection:
            connection.execute(statement)

    shutil.unpack_archive(RELEASED / "folder.zip", tmp_path)
    (tmp_path / "emma.env").write_text("")  # Its model and its bot are long gone.
    home = tmp_path / "profiles" / json.loads((RELEASED / "answers.json").read_text())["people"]["Mei"]["id"]
    change(home / "state.db", "CREATE TABLE question_vectors (in_the_way)")
    found, copy = failures(), home / "state.db.before-upgrade"
    assert "Mei's state.db" in found["databases"] and str(copy) in found["upgrade"]
    assert list(tmp_path.rglob("*.before-upgrade*")) == [copy]

    change(home / "state.db", "DROP TABLE question_vectors")
    assert failures().keys() == {"permissions"}
    assert list(tmp_path.rglob("*.before-upgrade*")) == []
    assert "warfarin" in run_emma(tmp_path, "people", "export", "Mei").stdout
