"""Kill Emma at each step in turn of each long operation, and check the next start.

The steps are those that change the disk, so this reaches the narrow moments that a kill at a random time would miss.
"""

import argparse
import asyncio
import io
import json
import shutil
import time
import zipfile
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

import aiohttp
import pyrage
from behaviours import resourceful
from rig import Rig, Tally, eventually, rows, scratch_rig
from surfaces import CHAT, THINGS, Person

from emma.base.errors import EmmaError
from tests.homes.test_released import RELEASED, THEN, as_then, texts

IN_THE_SPACE = "The spare key is under the anchor"
MANY_NOTES = 2500  # A change to so many takes several transactions.
UNINDEXED = "SELECT 1 FROM passages WHERE id NOT IN (SELECT id FROM passage_vectors WHERE vector NOT NULL)"
TRANSCRIPT = "/v1/sessions/long/segments"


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

    def __init__(self, rig: Rig, tally: Tally, vault: Path, first: int, every: int) -> None:
        self.rig, self.tally, self.first, self.every = rig, tally, first, every
        self.old: list[Belongings] = []
        self.backup, self.pristine = vault / "old.zip", vault / "pristine"

    async def prepare(self) -> None:
        rig = self.rig
        rig.model.behave = resourceful(lambda body: body["messages"][-1]["content"])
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
        await rig.admin("spaces.add", name="club", members=[person.id for person in people])
        assert (await self.one.call("POST", "/v1/spaces/club/notes", {"text": IN_THE_SPACE})).ok
        await self.one.turn("chat", "/learning save")
        await rig.settle()
        await rig.kill()
        shutil.copytree(rig.home, self.pristine, ignore=shutil.ignore_patterns("*.sock"))
        rig.tampering.append(rig.controls.count_steps)

    async def each_step(
        self, name: str, act: Callable[[], Awaitable[object]], before: Callable[[], Awaitable[object]] | None = None
    ) -> AsyncIterator[bool]:
        """Yields after each restart whether the operation was acknowledged. The last time, it was not killed."""
        rig = self.rig
        for kills, step in enumerate(count(self.first, self.every)):
            await rig.kill()
            shutil.rmtree(rig.home)
            shutil.copytree(self.pristine, rig.home)
            await (before or rig.start)()
            rig.controls.fuse.value, acknowledged = step, False
            with suppress(EmmaError, OSError, SystemExit, aiohttp.ClientError):
                acknowledged = await act() is not False
            survived, rig.controls.fuse.value = rig.controls.fuse.value > 0, 0
            await rig.kill()
            await rig.start()
            yield acknowledged
            if self.old:
                self.tally.expect("the other person's old data stays", await self.old[1].are_there(), (name, step))
            await rig.inspect(self.tally)
            strays = [*rig.scratch.glob("tmp/*"), *rig.home.glob(".restore*"), *rig.home.glob(".backup*")]
            self.tally.expect("no scratch files stay", not strays, (name, step, strays))
            shutil.rmtree(rig.scratch / "tmp")
            (rig.scratch / "tmp").mkdir()
            if survived:
                self.tally.expect("left alone, the operation succeeds", acknowledged, name)
                print(f"{name}: {kills} kills", flush=True)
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

    async def scheduled_backup(self) -> None:
        """It is encrypted, and takes the place of the only earlier one."""
        rig, folder = self.rig, self.rig.scratch / "scheduled"

        async def with_an_earlier_one() -> None:
            await rig.start()
            await rig.admin("backups.set_schedule", values={"folder": str(folder), **how})
            await rig.admin("backups.add_to_rotation")

        how = {"recipients": rig.age_recipient, "keep": "1"}
        async for _ in self.each_step(
            "scheduled backup", partial(rig.admin, "backups.add_to_rotation"), with_an_earlier_one
        ):
            self.tally.expect("a backup leaves no drafts", not list(folder.glob(".*")), list(folder.rglob("*")))
            self.tally.expect("rotation always leaves a backup", kept := list(folder.glob("*.age")))
            for path in kept:
                plain = io.BytesIO(pyrage.decrypt(path.read_bytes(), [rig.age_key]))
                self.tally.expect("a backup is whole", not zipfile.ZipFile(plain).testzip(), path)

    async def chat_import(self) -> None:
        def copies() -> int:
            return len(rows(self.one.folder / "state.db", "SELECT 1 FROM messages WHERE text LIKE '%imported'"))

        bring = partial(self.one.import_chat, "This was imported")
        async for done in self.each_step("import", bring):
            self.tally.expect("an import is whole or absent", copies() in (2, 2 * done), copies())
            await bring()
            self.tally.expect("an import that is repeated adds nothing twice", copies() == 2, copies())

    async def people_import(self) -> None:
        table = "name\nAda\nBo\n"
        async for done in self.each_step(
            "import of people", partial(self.rig.admin, "imports.people_table", text=table)
        ):
            listed = {person["id"] for person in await self.rig.admin("people.listing")}
            self.tally.expect("everyone in a table is added, or nobody", len(listed) in (4, 2 + 2 * done), listed)
            homes = {path.name for path in self.rig.home.glob("profiles/*")}
            self.tally.expect("everyone who is listed has a home", listed <= homes, homes ^ listed)

    async def learning(self) -> None:
        """A fact is said, read by the model, saved and given its vector, all in the background."""
        fact = "My sister Ingrid keeps bees"

        def saved() -> list[tuple[int]]:
            query = (
                f"SELECT key IN (SELECT id FROM note_vectors WHERE vector NOT NULL) FROM notes WHERE text = '{fact}'"
            )
            return rows(self.one.folder / "state.db", query)

        async def say() -> None:
            nonlocal was_answered
            was_answered = False
            was_answered = (await self.one.turn("chat", fact)).ok
            await self.rig.settle()

        was_answered = False
        async for _ in self.each_step("learning", say):
            await self.one.turn("chat", "What does she keep?")
            is_learnt = await eventually(lambda: saved() == [(True,)], 10 * was_answered)
            self.tally.expect(
                "a fact is learnt once, and indexed", is_learnt or (not was_answered and not saved()[1:]), saved()
            )

    async def hiding_a_name(self) -> None:
        async def hide() -> bool:
            entity = {"type": "person", "name": "Zephyrine", "sensitivity": "private"}
            return (await self.one.call("POST", "/v1/entities", entity)).ok

        async def is_found(path: str, level: str) -> bool:
            return "Zephyrine" in (await self.one.call("GET", f"{path}sensitivity_max={level}")).text

        async for done in self.each_step("hiding a name", hide, self.with_a_long_transcript):
            is_hidden, search = await is_found("/v1/entities?", "private"), "/v1/context?query=kayak&"
            shown = [await is_found(path, "open") for path in (f"{TRANSCRIPT}?", search)]
            self.tally.expect("a name is hidden everywhere or nowhere", shown == [not is_hidden] * 2, shown)
            self.tally.expect("a name that was acknowledged is hidden", is_hidden or not done)
            self.tally.expect("its owner still finds the notes", await is_found(search, "private"))

    async def transcript_deletion(self) -> None:
        async def delete() -> bool:
            return (await self.one.call("DELETE", TRANSCRIPT)).ok

        async for done in self.each_step("deletion of a transcript", delete, self.with_a_long_transcript):
            if not done:
                answer = await self.one.call("DELETE", TRANSCRIPT)
                self.tally.expect("a deletion that was cut off can be repeated", answer.status in (200, 404), answer)
            await self.expect_gone("a deleted transcript is in no file", "Zephyrine", "zephyrin")

    async def document_rewrite(self) -> None:
        async def publish(day: str) -> None:
            text = f"The office is closed on {day}."
            document = await self.rig.admin("knowledge.add", name="hours", text=text, hold=True)
            await self.rig.admin("knowledge.approve", id=document["id"])

        def is_indexed() -> bool:
            return not rows(self.rig.home / "shared" / "knowledge.db", UNINDEXED)

        async def with_a_document() -> None:
            await self.rig.start()
            await publish("Mondays")

        async for done in self.each_step("rewrite of a document", partial(publish, "Fridays"), with_a_document):
            self.tally.expect("a document is indexed after the start", await eventually(is_indexed, 20))
            said = (await self.other.turn("chat", "When is the office closed?")).text
            days = [day for day in ("Mondays", "Fridays") if day in said]
            is_whole = days == ["Fridays"] or (days == ["Mondays"] and not done)
            self.tally.expect("one version of a document is in force", is_whole, (days, done))

    async def space_erasure(self) -> None:
        async for done in self.each_step("erasure of a space", partial(self.rig.admin, "spaces.erase", name="club")):
            if (notes := await self.other.call("GET", "/v1/spaces/club/notes")).ok:
                self.tally.expect("an erasure is done or not begun", not done and IN_THE_SPACE in notes.text)
            else:
                await eventually(lambda: not any(self.rig.home.glob("spaces/*")), 10)  # Just after the start
                await self.expect_gone("an erased space is in no file", IN_THE_SPACE)

    async def upgrade(self) -> None:
        """Opens the folder that 0.1 wrote, a minute after 0.1 stopped. It has to come last."""
        rig, self.old = self.rig, []
        shutil.rmtree(self.pristine)
        shutil.unpack_archive(RELEASED / "folder.zip", self.pristine)
        for path in (self.pristine, *self.pristine.rglob("*")):
            path.chmod(0o700 if path.is_dir() else 0o600)
        rig.settings |= THEN["settings"]
        rig.tampering.append(rig.controls.shift_clock)
        rig.controls.clock.value = THEN["at"] + 60 - time.time()

        async def exports() -> dict[str, Any]:
            """Opens every file."""
            names = [person["name"] for person in await rig.admin("people.listing")]
            return {name: json.loads(await rig.admin("data.export", name=name)) for name in names}

        async def act() -> None:
            await rig.start()
            await exports()

        async for _ in self.each_step("upgrade from 0.1", act, before=rig.kill):
            now = await exports()
            for name, then in THEN["exports"].items():
                self.tally.expect("an upgrade loses nothing", texts(then) <= texts(now[name]), name)
                person = Person(rig, 0, THEN["people"][name]["id"], THEN["people"][name]["key"])
                for path, answer in THEN["reads"][name]["api"].items():
                    (found,) = (await person.call("GET", path)).objects
                    self.tally.expect("the API answers as 0.1 did", as_then(found, answer) == answer, (path, found))
            copies = list(rig.home.rglob("*.before-upgrade*"))
            self.tally.expect("no copy from before the upgrade stays", not copies, copies)

    async def with_a_long_transcript(self) -> None:
        await self.rig.start()
        said = ({"id": str(n), "text": f"Zephyrine took kayak {n}", "sensitivity": "open"} for n in range(MANY_NOTES))
        assert (await self.one.call("POST", "/v1/segments", {"session_id": "long", "segments": list(said)})).ok
        await self.rig.settle()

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
    "scheduled-backup": Trials.scheduled_backup,
    "space-erasure": Trials.space_erasure,
    "chat-import": Trials.chat_import,
    "people-import": Trials.people_import,
    "learning": Trials.learning,
    "hiding-a-name": Trials.hiding_a_name,
    "transcript-deletion": Trials.transcript_deletion,
    "document-rewrite": Trials.document_rewrite,
    "upgrade": Trials.upgrade,
}


async def main(names: list[str], first: int, every: int, tally: Tally) -> None:
    async with scratch_rig(EMMA_EXTRACT_AFTER="0.05") as rig, scratch_rig() as vault:
        trials = Trials(rig, tally, vault.scratch, first, every)
        await trials.prepare()
        for name in filter(names.__contains__, OPERATIONS):
            await OPERATIONS[name](trials)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=OPERATIONS, action="append")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="kill at only every Nth step")
    parser.add_argument("--first", type=int, default=1, metavar="N", help="begin at the Nth step")
    options = parser.parse_args()
    asyncio.run(main(options.only or list(OPERATIONS), options.first, options.every, tally := Tally()))
    tally.report()
