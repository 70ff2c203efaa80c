"""A full disk, a read-only folder, a damaged or missing database, a clock that jumps, a model's download that is cut
off and a calendar or a tool server that fails, under every surface.

Those affected must get a clear error, everyone else must carry on, and recovery must need no repair by hand.
Run it as root: it mounts a small tmpfs in its scratch folder.
"""

import argparse
import asyncio
import os
import random
import shutil
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import partial
from itertools import product
from pathlib import Path

from bad_servers import bad_programs, bad_servers
from chats import open_chats
from harness import run
from rig import PATIENCE, Rig, Tally, eventually, scratch_rig
from scene import Scene, new_mark
from tampering import drop_capabilities, fetch_as_converted, fetch_whisper_as_converted, shorten_waits

from emma.models.embedding.backends import embedded_model
from emma.models.transcription.embedded import whisper_model
from tests.faults.hub import COMMIT, open_hub
from tests.speech import spoken, with_real_whisper

YEAR = 365 * 24 * 3600
HARMS = {
    "missing": lambda path: path.unlink(),
    "empty": lambda path: path.write_bytes(b""),
    "cut short": lambda path: os.truncate(path, path.stat().st_size // 2),
    "noise": lambda path: path.write_bytes(random.randbytes(path.stat().st_size)),
    "noise after the stamp": lambda path: path.write_bytes(path.read_bytes()[:8192].ljust(path.stat().st_size, b"z")),
    "no folder": lambda path: shutil.rmtree(path.parent),
}


@asynccontextmanager
async def small_disk(rig: Rig, folder: Path, size: str) -> AsyncIterator[None]:
    run(["mount", "--mkdir", "-t", "tmpfs", "-o", f"size={size},mode=700", "tmpfs", folder])
    try:
        yield
    finally:
        await rig.kill()
        run(["umount", folder])


async def full_disk(scene: Scene) -> None:
    rig = scene.rig
    filler = rig.home / "filler"

    def fill(spare: int) -> None:
        with (rig.home / "logs" / "emma.log").open("ab") as log:  # Or its last page would still have room
            log.write(b"\n" * (-log.tell() % 4096))
        with filler.open("ab", buffering=0) as file:
            with suppress(OSError):
                while file.write(bytes(1 << 20)):
                    pass
            file.truncate(max(0, file.tell() - spare))

    async with small_disk(rig, rig.home, "48m"):
        await scene.begin()
        # With a little room, the disk fills at a different write each time.
        for spare in (0, *(random.randrange(4096, 300_000) for _ in range(scene.size))):
            fill(spare)
            await scene.suffers(scene.one)
        fill(0)
        async with scene.chats_wait(scene.one):
            await scene.commands_explain()
            filler.unlink()
        await scene.all_is_well(scene.one)
        fill(0)
        await scene.restart_or_explain()
        await rig.kill()
        await scene.commands_explain()
        filler.unlink()
        await rig.start()
        await scene.all_is_well(scene.one, scene.other)
        await scene.end()


async def full_backup_disk(scene: Scene) -> None:
    rig, folder = scene.rig, scene.rig.scratch / "backups"
    await scene.begin()
    async with small_disk(rig, folder, "4m"):
        backup = folder / "emma.zip"
        await rig.admin("backups.create", path=str(backup))
        await scene.one.keep("segments", "large " * 1000)
        for spare in range(0, 800_000, 800_000 // (4 * scene.size)):
            earlier = backup.read_bytes()
            (folder / "filler").write_bytes(b"")
            (folder / "filler").write_bytes(bytes(shutil.disk_usage(folder).free - spare))
            encrypted = ["--to", rig.age_recipient] * random.getrandbits(1)
            status, said = await rig.command("backup", backup, "--overwrite", *encrypted)
            if status:
                scene.refused += 1
                scene.expect("a backup without room says so", "space" in said or "Its disk" in said, said)
                scene.expect("it leaves only the earlier backup", backup.read_bytes() == earlier, said)
            scene.expect("a backup leaves no draft", len(list(folder.iterdir())) == 2)
        await scene.end()


async def read_only(scene: Scene) -> None:
    rig = scene.rig
    rig.tampering.append(drop_capabilities)
    await scene.begin()
    for change in ("a-w", "a-rwx"):
        await rig.kill()
        run(["chmod", "-R", change, scene.one.folder])
        await rig.start()
        await scene.suffers(scene.one, is_told_in_chats=True)
        await scene.all_is_well(scene.other)
        await scene.commands_explain()
        run(["chmod", "-R", "u+rwX", scene.one.folder])
        await scene.all_is_well(scene.one)
    run(["chmod", "-R", "a-w", rig.home])
    await scene.suffers(scene.one)
    await scene.commands_explain()
    await scene.restart_or_explain()
    await rig.kill()
    run(["chmod", "-R", "u+rwX", rig.home])
    await rig.start()
    await scene.all_is_well(scene.one, scene.other)
    await scene.end()


async def damage(scene: Scene) -> None:
    rig, backup = scene.rig, scene.rig.scratch / "backup.zip"
    await scene.begin()
    await rig.admin("backups.create", path=str(backup))
    in_backup = list(scene.kept)
    theirs = {"another's": lambda path: path.write_bytes((scene.other.folder / path.name).read_bytes())}
    for name, harm in scene.some_of((HARMS | theirs).items()):
        for file in ("state.db", "response_store.db"):
            scene.name = f"{file} {name}"
            await rig.stop()
            harm(scene.one.folder / file)
            await rig.start()
            await scene.suffers(scene.one, is_told_in_chats=True)
            await scene.all_is_well(scene.other)
            await scene.commands_explain()
            status, said = await rig.command("doctor")
            scene.expect("the doctor names the damaged home", status and scene.one.name in said, said)
            status, said = await rig.command("restore", backup, "--person", scene.one.name, "--overwrite")
            scene.expect("a damaged home can be restored", not status, said)
            scene.kept = [entry for entry in scene.kept if entry[0] is scene.other or entry in in_backup]
            await scene.all_is_well(scene.one)
    scene.name = "damage"
    await scene.end()


async def shared_damage(scene: Scene) -> None:
    """These files serve everyone, so everyone is affected, and the backup of everything mends them."""
    rig, backup = scene.rig, scene.rig.scratch / "backup.zip"
    await scene.begin()
    await rig.admin("backups.create", path=str(backup))
    in_backup = list(scene.kept)
    for file, harm in scene.some_of(product(("system.db", "channels.db", "shared/knowledge.db"), ("missing", "noise"))):
        scene.name = f"{file} {harm}"
        await rig.stop()
        HARMS[harm](rig.home / file)
        await scene.restart_or_explain()
        await scene.commands_explain()
        if harm == "noise" or file == "system.db":
            status, said = await rig.command("doctor")
            scene.expect("the doctor names the damaged file", status and Path(file).stem in said, said)
        await rig.kill()
        status, said = await rig.command("restore", backup, "--overwrite")
        scene.expect("everything can be restored", not status, said)
        await rig.start()
        scene.kept = list(in_backup)
        for kind, answer in (await scene.try_everything(scene.one)).items():
            scene.expect("the unaffected and the recovered are served", answer.ok, kind, answer)
    scene.name = "shared-damage"
    await scene.end()


async def space_damage(scene: Scene) -> None:
    """Only what asks for the space itself may fail."""
    rig, backup = scene.rig, scene.rig.scratch / "backup.zip"
    await scene.begin()
    await rig.admin("spaces.add", name="club", members=[scene.one.id])
    await scene.one.call("POST", "/v1/spaces/club/notes", {"text": "The key is under the anchor"})
    await rig.admin("backups.create", path=str(backup))
    in_backup, club = (
        list(scene.kept),
        {space["name"]: space["id"] for space in await rig.admin("spaces.listing")}["club"],
    )
    for name, harm in scene.some_of(HARMS.items()):
        scene.name = f"space.db {name}"
        await rig.stop()
        harm(rig.home / "spaces" / club / "space.db")
        await rig.start()
        await scene.all_is_well(scene.one)
        answer = await scene.one.call("POST", "/v1/spaces/club/notes", {"text": "And the oars"})
        scene.expect("a damaged space gives a clear error", answer.is_clear_error, answer)
        await scene.commands_explain()
        status, said = await rig.command("doctor")
        scene.expect("the doctor names the damaged space", status and "club" in said, said)
        await rig.kill()
        status, said = await rig.command("restore", backup, "--overwrite")
        await rig.start()
        scene.kept, answer = list(in_backup), await scene.one.call("GET", "/v1/spaces/club/notes")
        scene.expect("a damaged space can be restored", "anchor" in answer.text, said, answer)
        await scene.mail_catches_up(scene.one)
    scene.name = "space-damage"
    await scene.end()


async def model_download(scene: Scene) -> None:
    """The hub is a stand-in. It serves this machine's copy of the embedded model, which is converted already."""
    rig, model, cache = scene.rig, embedded_model(None), scene.rig.scratch / "cache"
    await asyncio.to_thread(model.fetch)
    files = {path.name: path.read_bytes() for path in model.folder.iterdir()}
    rig.tampering.append(partial(fetch_as_converted, COMMIT, sorted(files)))

    async def finds_by_meaning() -> bool:
        found = await scene.one.call("GET", "/v1/context?query=Do+I+have+any+pets%3F&sensitivity_max=sensitive")
        return "dog" in found.text

    with open_hub(files) as hub:
        rig.settings |= hub.settings | {"EMMA_EMBEDDING": "local", "XDG_CACHE_HOME": str(cache)}
        hub.fault = "stall"
        await scene.begin()
        await scene.one.keep("memory", "My dog is called Rex")
        scene.expect("the download stalls", await eventually(hub.has_stalled.is_set))
        await rig.kill()
        hub.fault = "cut"
        await rig.start()
        await scene.all_is_well(scene.one)
        await eventually(lambda: "could not be downloaded" in (rig.home / "logs" / "emma.log").read_text())
        _, said = await rig.command("doctor")
        scene.expect("the doctor tells of the download", "could not be downloaded" in said, said)
        scene.expect("search is by words meanwhile", not await finds_by_meaning())
        hub.fault = None
        status, said = await rig.command("models", "fetch")
        scene.expect("the model can be fetched afterwards", not status, said)
        deadline = time.monotonic() + 2 * PATIENCE
        while not await finds_by_meaning() and time.monotonic() < deadline:  # noqa: ASYNC110
            await asyncio.sleep(1)
        scene.expect("search by meaning begins without a restart", await finds_by_meaning())
        scene.expect("no part of a download stays", not list(cache.rglob("*.incomplete")))
        await scene.end()


async def whisper_download(scene: Scene) -> None:
    """The same for the smallest Whisper, which the first voice note has Emma fetch."""
    rig, cache = scene.rig, scene.rig.scratch / "cache"
    rig.tampering.append(shorten_waits)
    await scene.begin()
    await rig.stop()
    rig.settings |= await asyncio.to_thread(with_real_whisper)
    files = {path.name: path.read_bytes() for path in whisper_model("tiny", None).folder.iterdir()}
    rig.tampering.append(partial(fetch_whisper_as_converted, COMMIT, sorted(files)))

    async def is_told(words: str) -> None:
        deadline, recording = time.monotonic() + PATIENCE, spoken("What is the weather like today?", "ogg")
        answer = await scene.one.transcribed(recording)
        while words not in answer.text and "still being fetched" in answer.text and time.monotonic() < deadline:
            answer = await scene.one.transcribed(recording)
        scene.refused += not answer.ok
        scene.expect("a voice note is heard, or is told what the download lacks", words in answer.text, words, answer)
        scene.expect("other turns are served", (await scene.other.turn("chat", "Hello")).ok)

    with open_hub(files) as hub:
        rig.settings |= hub.settings | {"XDG_CACHE_HOME": str(cache)}
        hub.fault = "stall"
        await rig.start()
        await is_told("still being fetched")
        scene.expect("the download stalls", await eventually(hub.has_stalled.is_set))
        await rig.kill()
        hub.fault = "cut"
        await rig.start()
        await is_told("could not be fetched")
        hub.fault = None
        await is_told("weather")
        scene.expect("no part of a download stays", not list(cache.rglob("*.incomplete")))
        await scene.end()


async def clock(scene: Scene) -> None:
    rig, chats = scene.rig, scene.chats
    rig.tampering.append(rig.controls.shift_clock)
    await scene.begin()
    await chats.ask(scene.one, "telegram", "/reminders add every 2h water the fern")

    async def fires(seconds: float, times: int) -> None:
        def fired() -> int:
            return sum("water the fern" in reply for reply in chats.replies(scene.one, "telegram"))

        before, rig.controls.clock.value = fired(), seconds
        await eventually(lambda: fired() > before, 15 if times else 3)
        await asyncio.sleep(1)
        scene.expect("a repeating reminder fires once when due, and only then", fired() - before == times, seconds)

    async def is_served() -> None:
        await scene.suffers(scene.other)
        await scene.chats.ask(scene.other, "telegram", "Hello")

    await fires(YEAR, 1)
    await is_served()
    await fires(0, 0)
    await scene.all_is_well(scene.other)
    await fires(2.1 * 3600, 1)
    await fires(1.9 * 3600, 0)
    await fires(2.2 * 3600, 0)
    await fires(YEAR, 1)
    await rig.kill()
    rig.controls.clock.value = -YEAR
    await rig.start()
    await is_served()
    await fires(-YEAR + 2.1 * 3600, 1)
    # A reply that is waiting to be sent again when the clock goes back
    await fires(YEAR, 1)
    chats.telegram.fail("sendMessage", (502, {"ok": False, "error_code": 502, "description": "Bad Gateway"}))
    sends = len(chats.telegram.called("sendMessage"))
    await chats.send(scene.other, "telegram", mark := new_mark(scene.other))
    await eventually(lambda: len(chats.telegram.called("sendMessage")) > sends)
    await asyncio.sleep(0.2)
    await rig.kill()
    rig.controls.clock.value = 0
    await rig.start()
    scene.expect(
        "a retry is not put off by the clock",
        await eventually(lambda: mark in chats.replies(scene.other, "telegram")[-1], 70),
    )
    await scene.all_is_well(scene.other)
    await scene.end()


SCENES = {
    "full-disk": full_disk,
    "full-backup-disk": full_backup_disk,
    "read-only": read_only,
    "damage": damage,
    "shared-damage": shared_damage,
    "space-damage": space_damage,
    "model-download": model_download,
    "whisper-download": whisper_download,
    "bad-servers": bad_servers,
    "bad-programs": bad_programs,
    "clock": clock,
}


async def main(names: list[str], size: int, tally: Tally) -> None:
    for name in names:
        with open_chats() as chats:
            async with scratch_rig(**chats.settings, EMMA_MODEL_CONTEXT="1000000") as rig:
                await SCENES[name](Scene(name, rig, chats, tally, size))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=SCENES, action="append")
    parser.add_argument("--size", type=int, default=8, help="the most variations of each hardship")
    options = parser.parse_args()
    asyncio.run(main(options.only or list(SCENES), options.size, tally := Tally()))
    tally.report()
