"""Kill Emma at each step in turn of a backup, a restore, an erasure and a migration, and check the next start.

The steps are those that change the disk, so this reaches the narrow moments that a kill at a random time would miss.
"""

import argparse
import asyncio
import shutil
import zipfile
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from rig import Rig, Tally, rows, scratch_rig
from surfaces import CHAT, THINGS, Person
from tampering import add_migrations

from emma.base.errors import EmmaError


@dataclass
class Belongings:
    """One thing of each kind, all with one mark."""

    person: Person
    mark: str
    addresses: dict[str, str]

    @classmethod
    async def make(cls, person: Person, age: str) -> "Belongings":
        mark = f"{age}{person.name}mark"
        addresses = {}
        for thing in (*THINGS, "response"):
            # What repeats a private note cannot be made public.
            answer, addresses[thing], _ = await person.keep(thing, mark + thing.replace(" ", ""))
            assert answer.ok, answer
        return cls(person, mark, addresses)

    async def readable(self) -> set[str]:
        answers = {thing: await self.person.call("GET", address) for thing, address in self.addresses.items()}
        return {thing for thing, answer in answers.items() if answer.ok and self.mark in answer.text}

    async def are_there(self) -> bool:
        return await self.readable() == set(self.addresses)


class Trials:
    """Two people with old belongings, which a backup holds, and new ones, which it does not."""

    def __init__(self, rig: Rig, tally: Tally, vault: Path) -> None:
        self.rig, self.tally = rig, tally
        self.backup, self.pristine = vault / "old.zip", vault / "pristine"

    async def prepare(self) -> None:
        rig = self.rig
        rig.model.behave = lambda body: body["messages"][-1]["content"]
        await rig.start()
        self.one, self.other = people = await Person.join(rig, 2)
        self.old = [await Belongings.make(person, "old") for person in people]
        await rig.admin("backups.create", path=str(self.backup))
        self.new = [await Belongings.make(person, "new") for person in people]
        gateway = await rig.admin("keys.add_gateway", name="gateway", channels=["voice"])
        await rig.admin("people.bind", name=self.one.id, channel="voice", subject="one")
        in_group = {"X-Emma-Channel": "voice", "X-Emma-Subject": "one", "X-Emma-Chat": "kitchen"}
        said = {"messages": [{"role": "user", "content": self.new[0].mark}]}
        assert (await self.one.call("POST", CHAT, said, Authorization=f"Bearer {gateway}", **in_group)).ok
        await self.one.turn("chat", f"/share {self.new[0].mark}")
        await rig.kill()
        shutil.copytree(rig.home, self.pristine, ignore=shutil.ignore_patterns("*.sock"))
        rig.tampering.append(rig.controls.count_steps)

    async def each_step(
        self, name: str, act: Callable[[], Awaitable[object]], before: Callable[[], Awaitable[object]] | None = None
    ) -> AsyncIterator[bool]:
        """Yields after each restart whether the operation was acknowledged. The last time, it was not killed."""
        rig = self.rig
        for step in count(1):
            await rig.kill()
            shutil.rmtree(rig.home)
            shutil.copytree(self.pristine, rig.home)
            await (before or rig.start)()
            rig.controls.fuse.value, acknowledged = step, False
            with suppress(EmmaError, OSError, SystemExit):
                acknowledged = await act() is not False
            survived, rig.controls.fuse.value = rig.controls.fuse.value > 0, 0
            await rig.kill()
            await rig.start()
            yield acknowledged
            self.tally.expect("the other person's old data stays", await self.old[1].are_there(), (name, step))
            await rig.inspect(self.tally)
            strays = [*rig.scratch.glob("tmp/*"), *rig.home.glob(".restore*"), *rig.home.glob(".backup*")]
            self.tally.expect("no scratch files stay", not strays, (name, step, strays))
            shutil.rmtree(rig.scratch / "tmp")
            (rig.scratch / "tmp").mkdir()
            if survived:
                self.tally.expect("left alone, the operation succeeds", acknowledged, name)
                print(f"{name}: {step - 1} kills", flush=True)
                return

    async def backup_(self) -> None:
        folder = self.rig.scratch / "backups"
        target = folder / "new.zip"
        folder.mkdir()
        async for done in self.each_step("backup", lambda: self.rig.admin("backups.create", path=str(target))):
            self.tally.expect("an acknowledged backup exists", target.exists() or not done)
            if target.exists():
                with zipfile.ZipFile(target) as archive:
                    held = archive.read(f"profiles/{self.one.id}/state.db")
                    self.tally.expect("a backup is whole", not archive.testzip() and self.new[0].mark.encode() in held)
                target.unlink()
            self.tally.expect("a backup leaves no drafts", not list(folder.iterdir()), list(folder.rglob("*")))
            shutil.rmtree(folder)
            folder.mkdir()

    async def restore(self) -> None:
        async def act() -> bool:
            return (await self.rig.command("restore", self.backup, "--overwrite"))[0] == 0

        async for done in self.each_step("restore", act, before=self.rig.kill):
            new = [await belongings.readable() for belongings in self.new]
            is_restored, is_untouched = not any(new), all(found == set(self.new[0].addresses) for found in new)
            self.tally.expect("a restore is done or not begun", is_restored or (is_untouched and not done), new)
            if is_restored:
                self.tally.expect("a restore is audited", await self.is_audited("restore"))
                await self.expect_gone("what a restore replaced is in no file", *(b.mark for b in self.new))

    async def restore_person(self) -> None:
        async for done in self.each_step("restore of one person", self.restore_one):
            old, new = await self.old[0].readable(), await self.new[0].readable()
            is_restored = not new and old == set(self.old[0].addresses) - {"public download"}
            is_untouched = old == new == set(self.new[0].addresses)
            self.tally.expect("a restore is done or not begun", is_restored or (is_untouched and not done), (old, new))
            self.tally.expect("the other person's new data stays", await self.new[1].are_there())
            if is_restored:
                self.tally.expect("a restore is audited", await self.is_audited("restore"))

    async def restore_erased(self) -> None:
        async def erase_first() -> None:
            await self.rig.start()
            await self.rig.admin("data.erase", name=self.one.name)

        async for done in self.each_step("restore of an erased person", self.restore_one, erase_first):
            if await self.is_listed():
                export = await self.rig.admin("data.export", name=self.one.name)
                self.tally.expect("a person who is back has their home", self.old[0].mark in export)
            else:
                self.tally.expect("an acknowledged restore holds", not done)
                await self.expect_gone("a person who is not back is in no file", self.old[0].mark)

    async def erasure(self) -> None:
        async for done in self.each_step("erasure", lambda: self.rig.admin("data.erase", name=self.one.name)):
            if await self.is_listed():
                self.tally.expect("an erasure is done or not begun", not done and await self.new[0].are_there())
            else:
                await self.expect_gone("an erased person is in no file", self.one.name)

    async def migration(self) -> None:
        async def act() -> None:
            await self.rig.start()
            with suppress(Exception):
                await self.new[0].readable()

        self.rig.tampering.append(add_migrations)
        async for _ in self.each_step("migration", act, before=self.rig.kill):
            self.tally.expect("a migration loses nothing", await self.new[0].are_there())
            await self.rig.kill()
            for path in (self.rig.home / "system.db", *self.one.folder.glob("*.db")):
                steps = rows(path, "SELECT step FROM migrated")
                self.tally.expect("each migration has run once", steps == [(1,), (2,)], (path.name, steps))
            await self.rig.start()
        self.rig.tampering.pop()

    async def restore_one(self) -> None:
        await self.rig.admin("backups.restore_person", path=str(self.backup), name=self.one.name, overwrite=True)

    async def is_listed(self) -> bool:
        return any(person["id"] == self.one.id for person in await self.rig.admin("people.listing"))

    async def is_audited(self, action: str) -> bool:
        return action in (await self.rig.command("audit", "--json"))[1]

    async def expect_gone(self, claim: str, *marks: str) -> None:
        self.tally.expect(claim, not (left := self.rig.holding(*marks)), left)


OPERATIONS = {
    "backup": Trials.backup_,
    "restore": Trials.restore,
    "restore-person": Trials.restore_person,
    "restore-erased": Trials.restore_erased,
    "erasure": Trials.erasure,
    "migration": Trials.migration,
}


async def main(names: list[str], tally: Tally) -> None:
    async with scratch_rig() as rig, scratch_rig() as vault:
        trials = Trials(rig, tally, vault.scratch)
        await trials.prepare()
        for name in names:
            await OPERATIONS[name](trials)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=OPERATIONS, action="append")
    asyncio.run(main(parser.parse_args().only or list(OPERATIONS), tally := Tally()))
    tally.report()
