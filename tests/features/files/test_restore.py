from tests.features.files.test_links import fetch, make
from tests.helpers import eventually, files_holding, later


def test_restoring_a_person_withdraws_their_public_links_and_their_files_still_expire(world, alice, tmp_path):
    backup = str(tmp_path / "backup")
    before = make(alice, "quince", mode="public", expires_in=3600)
    world.admin("backups.create", path=backup)
    after = make(alice, mode="public")
    world.admin("backups.restore_person", path=backup, name="Alice", overwrite=True)
    (restored,) = alice.request("GET", "/v1/downloads").json()["data"]

    assert fetch(world, before["url"]).status_code == fetch(world, after["url"]).status_code == 404
    assert (restored["mode"], fetch(world, restored["url"], alice).text) == ("private", "quince")

    world.admin("data.erase", name="Alice")
    world.admin("backups.restore_person", path=backup, name="Alice", overwrite=False)
    assert files_holding(world.folder, "quince")
    with later(hours=2):
        world.restart()
        eventually(lambda: not files_holding(world.folder, "quince"))
