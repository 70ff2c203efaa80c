"""A full disk, a read-only folder, a damaged or missing database and a clock that jumps, under every surface.

Those affected must get a clear error, everyone else must carry on, and recovery must need no repair by hand.
Run it as root: it mounts a small tmpfs in its scratch folder.
"""

import argparse
import asyncio
import ctypes
import os
import random
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from itertools import count

from channel_crashes import MARK
from chats import CHANNELS, Chats, open_chats
from harness import run
from rig import Rig, Tally, eventually, scratch_rig
from surfaces import THINGS, TURNS, Answer, Person

from emma.selftest.model import shown

YEAR = 365 * 24 * 3600
NUMBERS = count()


def drop_capabilities() -> None:
    """Without them, file modes bind root as they bind any user."""
    version_3, none = (ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)()
    assert ctypes.CDLL(None).capset(version_3, none) == 0


def new_mark(person: Person) -> str:
    return f"chatapi{person.number}x{next(NUMBERS)}z"


class Scene:
    def __init__(self, name: str, rig: Rig, chats: Chats, tally: Tally) -> None:
        self.name, self.rig, self.chats, self.tally = name, rig, chats, tally
        self.kept: list[tuple[Person, str, str]] = []
        self.refused = 0

    async def begin(self) -> None:
        self.rig.model.behave = lambda body: MARK.findall(shown(body))[-1] if "chatapi" in shown(body) else "Hello"
        await self.rig.start()
        self.one, self.other = await Person.join(self.rig, 2)
        await self.chats.bind([self.one, self.other])
        await self.all_is_well(self.one, self.other)

    def expect(self, claim: str, holds: object, *details: object) -> None:
        self.tally.expect(claim, holds, (self.name, *details))

    async def try_everything(self, person: Person) -> dict[str, Answer]:
        answers = {}
        for kind in (*TURNS, *THINGS):
            mark, address = new_mark(person), ""
            if kind in TURNS:
                answers[kind] = await person.turn(kind, mark)
            else:
                answers[kind], address, _ = await person.keep(kind, mark)
            if answers[kind].ok and "download" not in kind:
                self.kept.append((person, mark, address))
        return answers | {"command": await person.turn("chat", "/memories")}

    async def all_is_well(self, *people: Person) -> None:
        for person in people:
            for kind, answer in (await self.try_everything(person)).items():
                self.expect("the unaffected and the recovered are served", answer.ok, kind, answer)
            for channel in CHANNELS:
                reply = await self.chats.ask(person, channel, mark := new_mark(person))
                self.expect("the unaffected and the recovered are served", mark in reply, channel, reply)

    async def suffers(self, person: Person, *, is_told_in_chats: bool = False) -> None:
        for kind, answer in (await self.try_everything(person)).items():
            self.expect("the affected succeed or get a clear error", answer.ok or answer.is_clear_error, kind, answer)
            self.refused += not answer.ok
        for channel in CHANNELS if is_told_in_chats else ():
            reply = await self.chats.ask(person, channel, mark := new_mark(person))
            self.expect("the affected get a reply in their chat", mark in reply or "database" in reply, channel, reply)

    @asynccontextmanager
    async def chats_wait(self, person: Person) -> AsyncIterator[None]:
        """What is sent at the start of the block must be answered after it."""
        before, accepted = {channel: len(self.chats.replies(person, channel)) for channel in CHANNELS}, []
        for channel in CHANNELS:
            status = await self.chats.send(person, channel, new_mark(person))
            self.expect("a webhook is taken or put off", status in (200, 503), status)
            accepted += [channel] * (status == 200)
        yield
        for channel in accepted:
            answered = await eventually(lambda c=channel: len(self.chats.replies(person, c)) > before[c])
            self.expect("a message that had to wait is answered", answered, channel)

    async def commands_explain(self) -> None:
        for words in (
            ("people", "add", f"newcomer{next(NUMBERS)}"),
            ("people", "export", self.one.name),
            ("backup", self.rig.scratch / "during.zip", "--overwrite"),
            ("doctor",),
        ):
            status, said = await self.rig.command(*words)
            self.expect("a command succeeds or says why not", not status or " failed with " not in said, words, said)

    async def restart_or_explain(self) -> None:
        """If Emma cannot start, it must say why. A service manager would start it again."""
        await self.rig.kill()
        try:
            await self.rig.start()
        except SystemExit as failure:
            last = str(failure).splitlines()[-1]
            self.expect("a start that fails says why", last.startswith("emma: "), last)
        else:
            await self.suffers(self.one)

    async def end(self) -> None:
        exports = {p.id: await self.rig.admin("data.export", name=p.name) for p in (self.one, self.other)}
        for person, mark, _ in self.kept:
            self.expect("what was acknowledged is kept", mark in exports[person.id], mark)
        await self.rig.inspect(self.tally)
        print(f"{self.name}: {self.refused} requests refused", flush=True)


async def full_disk(scene: Scene) -> None:
    rig = scene.rig
    rig.home.mkdir()
    run(["mount", "-t", "tmpfs", "-o", "size=48m,mode=700", "tmpfs", rig.home])
    filler = rig.home / "filler"

    def fill(spare: int) -> None:
        with filler.open("ab", buffering=0) as file:
            with suppress(OSError):
                while file.write(bytes(1 << 20)):
                    pass
            file.truncate(max(0, file.tell() - spare))

    try:
        await scene.begin()
        # With a little room, the disk fills at a different write each time.
        for spare in (0, *(random.randrange(4096, 300_000) for _ in range(8))):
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
    finally:
        await rig.kill()
        run(["umount", rig.home])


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
    harms = {
        "missing": lambda path: path.unlink(),
        "empty": lambda path: path.write_bytes(b""),
        "cut short": lambda path: os.truncate(path, path.stat().st_size // 2),
        "noise": lambda path: path.write_bytes(random.randbytes(path.stat().st_size)),
        "noise after the stamp": lambda path: path.write_bytes(
            path.read_bytes()[:8192].ljust(path.stat().st_size, b"\xa5")
        ),
        "another's": lambda path: path.write_bytes((scene.other.folder / path.name).read_bytes()),
        "no folder": lambda path: run(["rm", "-r", path.parent]),
    }
    for name, harm in harms.items():
        for file in ("state.db", "response_store.db"):
            scene.name = f"{file} {name}"
            rig.daemon.terminate()
            await asyncio.to_thread(rig.daemon.join)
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


SCENES = {"full-disk": full_disk, "read-only": read_only, "damage": damage, "clock": clock}


async def main(names: list[str], tally: Tally) -> None:
    for name in names:
        with open_chats() as chats:
            async with scratch_rig(**chats.settings, EMMA_MODEL_CONTEXT="1000000") as rig:
                await SCENES[name](Scene(name, rig, chats, tally))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=SCENES, action="append")
    asyncio.run(main(parser.parse_args().only or list(SCENES), tally := Tally()))
    tally.report()
