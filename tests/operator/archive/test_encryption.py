"""Encrypted backups, against the real `age` program."""

import resource
import shutil
import subprocess
import sys
from zipfile import ZipFile

import pytest

from emma.base.errors import EmmaError, Invalid
from emma.operator.archive.encryption import PLAIN_FILE, Encryption, encrypt
from tests.terminal import Terminal

pytestmark = pytest.mark.skipif(not shutil.which("age"), reason="needs age")

PASSPHRASE = "blåbær på 山の上 2027"


def keygen(path):
    subprocess.run(["age-keygen", "-o", path], check=True, capture_output=True)
    return subprocess.check_output(["age-keygen", "-y", path], text=True).strip()


@pytest.fixture
def alice(alice):
    alice.say("/profile about keeps bees")
    return alice


def test_either_key_opens_it_in_age_and_in_emma(world, alice, run_emma, tmp_path):
    keys = [keygen(tmp_path / name) for name in ("first", "second", "other")]
    (disk := tmp_path / "disk").mkdir()
    run_emma(world.folder, "backup", backup := disk / "emma.zip.age", "--to", keys[0], "--to", keys[1])
    assert list(disk.iterdir()) == [backup] and backup.stat().st_mode & 0o077 == 0
    assert not (world.folder / PLAIN_FILE).exists()
    subprocess.run(["age", "-d", "-i", tmp_path / "second", "-o", tmp_path / "plain.zip", backup], check=True)
    assert b"keeps bees" in ZipFile(tmp_path / "plain.zip").read(f"profiles/{alice.id}/state.db")

    alice.say("/profile about keeps goats")
    restore = (world.folder, "restore", backup, "--person", "Alice", "--overwrite")
    assert "--identity" in run_emma(*restore, ok=False).stderr
    assert "another key" in run_emma(*restore, "--identity", tmp_path / "other", ok=False).stderr
    assert "keeps goats" in alice.say("hi")
    run_emma(*restore, "--identity", tmp_path / "first")
    assert "keeps bees" in alice.say("hi")
    assert not (world.folder / PLAIN_FILE).exists()


def test_a_typed_passphrase_opens_it_in_age_and_in_emma(world, alice, run_emma, tmp_path):
    backup = tmp_path / "emma.zip.age"
    for again, outcome in ((f"{PASSPHRASE}!", "differ"), (PASSPHRASE, "It is encrypted")):
        assert not backup.exists()
        with Terminal(sys.executable, "-m", "emma", "backup", backup, "--passphrase", EMMA_HOME=world.folder) as emma:
            emma.answer("Passphrase: ", PASSPHRASE)
            emma.answer("again: ", again)
            emma.expect(outcome)
            assert PASSPHRASE not in emma.screen
    with Terminal("age", "-d", "-o", tmp_path / "plain.zip", backup) as age:
        age.answer("passphrase: ", PASSPHRASE)
        assert age.process.wait(120) == 0
    assert ZipFile(tmp_path / "plain.zip").testzip() is None
    assert "passphrase is wrong" in run_emma(tmp_path / "new", "restore", backup, input="a guess", ok=False).stderr
    assert "Restored 1 people" in run_emma(tmp_path / "new", "restore", backup, input=PASSPHRASE).stderr
    assert not (tmp_path / "new" / PLAIN_FILE).exists()


def test_what_age_encrypted_restores_unless_it_is_cut_short(world, alice, run_emma, tmp_path):
    world.admin("backups.create", path=str(tmp_path / "plain.zip"))
    key, backup = keygen(tmp_path / "key"), tmp_path / "armoured"
    subprocess.run(["age", "-a", "-r", key, "-o", backup, tmp_path / "plain.zip"], check=True)
    (tmp_path / "short").write_bytes(subprocess.check_output(["age", "-r", key, tmp_path / "plain.zip"])[:-1])
    restore = (tmp_path / "new", "restore", "--identity", tmp_path / "key")
    assert "damaged" in run_emma(*restore, tmp_path / "short", ok=False).stderr
    assert "Restored 1 people" in run_emma(*restore, backup).stderr


def test_nothing_is_written_for_a_weak_or_mistaken_secret(world, run_emma, tmp_path):
    key, backup = keygen(tmp_path / "key"), tmp_path / "emma.zip.age"
    secret_key = (tmp_path / "key").read_text().split()[-1]
    for mistake, said in [
        ({"recipients": [secret_key]}, "not an age public key"),
        ({"passphrase": "short"}, "at least 12"),
        ({"recipients": [key], "passphrase": PASSPHRASE}, "not to both"),
    ]:
        with pytest.raises(EmmaError, match=said) as raised:
            world.admin("backups.create", path=str(backup), **mistake)
        assert secret_key not in raised.value.message
    assert "would not be encrypted" in run_emma(world.folder, "backup", backup, ok=False).stderr
    assert not backup.exists()


@pytest.mark.parametrize("room", [1000, 200_000])
def test_a_disk_that_fills_even_at_the_last_bytes_is_an_error(tmp_path, room):
    (tmp_path / "plain").write_bytes(bytes(200_000))
    encryption, usual = Encryption([keygen(tmp_path / "key")]), resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.raises(Invalid, match="could not be written"):
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, usual[1]))
        try:
            encrypt(tmp_path / "plain", tmp_path / "sealed", encryption)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, usual)


def test_a_plain_copy_that_a_crash_left_goes_at_the_next_start(world):
    (world.folder / PLAIN_FILE).write_bytes(b"PK")
    world.restart()
    assert not (world.folder / PLAIN_FILE).exists()
