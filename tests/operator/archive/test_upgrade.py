"""docs/running/install.md, from the data folder that 0.1 wrote."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

RELEASED = Path(__file__).parents[2] / "homes" / "released"


def test_the_doctor_finishes_an_upgrade_and_names_the_copy_of_one_that_fails(run_emma, tmp_path):
    def change(database, statement):
        with closing(sqlite3.connect(database)) as connection:
            connection.execute(statement)

    shutil.unpack_archive(RELEASED / "folder.zip", tmp_path)
    for path in tmp_path.rglob("*"):
        path.chmod(path.stat().st_mode & 0o700)
    (tmp_path / "emma.env").write_text("")  # Its model and its bot are long gone.
    home = tmp_path / "profiles" / json.loads((RELEASED / "answers.json").read_text())["people"]["Mei"]["id"]
    change(home / "state.db", "CREATE TABLE question_vectors (in_the_way)")
    findings = json.loads(run_emma(tmp_path, "doctor", "--json", ok=False).stdout)
    found = {row["check"]: row["detail"] for row in findings if row["status"] == "fail"}
    copy = home / "state.db.before-upgrade"
    assert "Mei's state.db" in found["databases"] and str(copy) in found["upgrade"]
    assert list(tmp_path.rglob("*.before-upgrade*")) == [copy]

    change(home / "state.db", "DROP TABLE question_vectors")
    run_emma(tmp_path, "doctor")
    assert list(tmp_path.rglob("*.before-upgrade*")) == []
    assert "warfarin" in run_emma(tmp_path, "people", "export", "Mei").stdout
