"""Mixed turns for a long time, with more files than Emma keeps open. The model repeats every marker that it is shown.

Memory, descriptors, threads and the WALs must level off, and no request to the model may hold two people's markers.
"""

import argparse
import asyncio
import json
import os
import random
import re
import signal
import time
from collections import Counter
from contextlib import nullcontext
from itertools import count

import psutil
from behaviours import purpose_of, resourceful
from bookings import TOOLS, Booker, Servers, booking, open_servers
from chats import CHANNELS, Chats, open_chats
from passkeys import Device
from rig import Rig, Tally, eventually, scratch_rig
from surfaces import CHAT, THINGS, TURNS, Answer, Person
from tampering import start_afresh
from weighed import ACCOUNT

from emma.app.selftest.model import Body, Reply, shown

PEOPLE, SPACES, AT_ONCE, SAMPLES = 40, 8, 8, 12
MARKER = re.compile(r"marker(\d+)x")
WORDS = "bus garden piano dentist harbour recipe ladder ticket winter parcel lesson kettle".split()  # noqa: SIM905
MOST_GROWTH = {"memory MB": 1.1, "descriptors": 1.1, "threads": 1.1, "WAL MB": 1.5}
# A mail's signature and TLS cost as much as many turns, so mail is rare.
WEIGHTS = dict.fromkeys(TURNS, 80) | {"telegram": 50, "line": 50, "email": 2, "group": 20, "command": 30, "thing": 40}
WEIGHTS |= {"document": 20, "picture": 10, "voice": 10, "web-search": 20}
WEIGHTS |= {"space": 30, "fact": 30, "plain request": 20, "import": 5}
OUTSIDE_WEIGHTS = {"booking": 40, "passkey": 20}
PLAIN_REQUESTS = ["Remind me tomorrow at 9 to {}", "Cancel my reminder about {}", "What do you know about me?"]


class Soak:
    def __init__(self, rig: Rig, chats: Chats, tally: Tally) -> None:
        self.rig, self.chats, self.tally = rig, chats, tally
        self.model_calls: Counter[str] = Counter()
        self.turns = 0
        self.gateway_key = ""
        self.weights = dict(WEIGHTS)
        self.bookers: dict[int, Booker] = {}
        self.devices: dict[int, Device] = {}
        self._numbers = count()

    async def reach_outside(self, people: list[Person], servers: Servers) -> None:
        """Gives everyone a calendar, an MCP server and passkeys."""
        self.weights |= OUTSIDE_WEIGHTS
        await servers.offer(self.rig)
        for number, person in enumerate(people):
            self.bookers[number] = await Booker.begin(person, servers, self.chats, self.tally, asks=number % 2 == 0)
            self.devices[number] = Device(person, self.tally)

    def behave(self, body: Body) -> Reply | str:
        self.rig.model.requests.clear()
        text, kind = shown(body), purpose_of(body)
        owners = set(MARKER.findall(text))
        self.model_calls[kind] += 1
        if "ingroup" in text:
            self.tally.expect("a group's request holds no marker", not owners, owners)
            return Reply("ingroup")
        self.tally.expect(f"no request holds two people's markers: {kind}", len(owners) <= 1, owners)
        return booking(resourceful(self._answer))(body)

    def _answer(self, body: Body) -> Reply:
        kind, last = purpose_of(body), body["messages"][-1]
        said = " ".join({found[0] for found in MARKER.finditer(shown(body))})
        if kind == "extraction":
            return Reply(f'{{"entities": [{{"name": "{said}", "type": "thing", "note": 1}}]}}')
        if kind == "turn" and last["role"] == "user" and random.random() < 0.05:
            word = random.choice(WORDS)
            calls = [("search_memory", {"query": word}), ("search_conversations", {"words": word})]
            return Reply(calls=[random.choice(calls)])
        return Reply(["As you said, ", f"{said}. ", " ".join(random.choices(WORDS, k=20))])

    async def act(self, person: Person) -> None:
        (kind,) = random.choices(list(self.weights), list(self.weights.values()))
        text = f"marker{person.number}x {' '.join(random.choices(WORDS, k=30))} {next(self._numbers)}"
        if kind == "import":
            await person.import_chat(text)
            return
        if kind == "passkey":
            await self.devices[person.number].use()
            return
        if kind == "booking":
            booker, title = self.bookers[person.number], f"marker{person.number}x{next(self._numbers)}"
            reply = await booker.book(random.choice(TOOLS), "sessions", title)
            is_answered = booker.booked[title]
        elif kind in CHANNELS:
            is_answered = bool(reply := await self.chats.ask(person, kind, text))
        else:
            answer = await self._over_http(person, kind, text)
            is_answered, reply = answer.ok, answer.text
        self.turns += kind not in ("thing", "space")
        self.tally.expect("a request is answered", is_answered, (kind, reply))
        self.tally.expect("a reply holds nobody else's marker", set(MARKER.findall(reply)) <= {str(person.number)})

    async def _over_http(self, person: Person, kind: str, text: str) -> Answer:
        words = " ".join(random.sample(WORDS, 3))
        match kind:
            case "thing":
                thing = random.choice([thing for thing in THINGS if thing != "public download"])
                answer, _, own = await person.keep(thing, f"{next(self._numbers)} {text[:100]}")
                is_deleted = answer.ok and (thing in ("download", "job") or random.random() < 0.5)
                return await person.call("DELETE", own) if is_deleted else answer
            case "space":  # What members write there is meant for each other, so it has no marker.
                path, body = random.choice(
                    [("notes", {"text": f"The {words}"}), ("lists/shopping", {"items": [words]})]
                )
                return await person.call("POST", f"/v1/spaces/team{person.number % SPACES}/{path}", body)
            case "group":
                who = {"X-Emma-Subject": person.name, "Authorization": f"Bearer {self.gateway_key}"}
                where = {"X-Emma-Channel": "voice", "X-Emma-Chat": f"room{person.number % 5}"}
                body = {"messages": [{"role": "user", "content": f"ingroup {words}"}]}
                return await person.call("POST", CHAT, body, **who, **where)
            case "command":
                command = random.choice([f"/remember {text}", "/memories bus", f"/profile about {text[:80]}", "/usage"])
                return await person.turn("chat", command)
            case "fact":
                return await person.turn("sessions", f"My {words} is called marker{person.number}x.")
            case "plain request":
                return await person.turn("sessions", random.choice(PLAIN_REQUESTS).format(words))
        return await person.turn(kind, text)

    async def work_until(self, goal: int, people: list[Person]) -> None:
        while self.turns < goal:
            await self.act(random.choice(people))

    def sample(self) -> dict[str, float]:
        daemon = psutil.Process(self.rig.daemon.pid)
        return {
            "memory MB": daemon.memory_info().rss / 1e6,
            "MB in workers": sum(child.memory_info().rss for child in daemon.children(recursive=True)) / 1e6,
            "descriptors": daemon.num_fds(),
            "threads": daemon.num_threads(),
            "WAL MB": sum(path.stat().st_size for path in self.rig.home.rglob("*-wal")) / 1e6,
        }


async def print_what_holds_memory(rig: Rig) -> None:
    path = rig.scratch / ACCOUNT
    path.unlink(missing_ok=True)
    os.kill(rig.daemon.pid, signal.SIGUSR1)
    await eventually(path.exists)
    held = json.loads(path.read_text())
    everything, heap, modules = held.pop("all"), held.pop("heap"), Counter(held["modules"])
    held["modules"] = modules.total()
    held["the rest"] = everything - sum(held.values())
    views = {f"Of {everything / 1e6:.0f} MB": held, "Of the modules": dict(modules.most_common(8)), "C heap": heap}
    for title, parts in views.items():
        print(f"{title}:", ", ".join(f"{name} {size / 1e6:.0f}" for name, size in parts.items()), flush=True)


async def soak(rig: Rig, chats: Chats, turns: int, servers: Servers | None, tally: Tally) -> None:
    run = Soak(rig, chats, tally)
    rig.model.behave = run.behave
    rig.tampering.append(start_afresh)
    await rig.start()
    await print_what_holds_memory(rig)
    people = await Person.join(rig, PEOPLE)
    await chats.bind(people)
    run.gateway_key = await rig.admin("keys.add_gateway", name="speaker", channels=["voice"])
    for person in people:
        await rig.admin("people.bind", name=person.id, channel="voice", subject=person.name)
        await person.turn("chat", f"/learning {'save' if person.number % 2 else 'offer'}")
    if servers:
        await run.reach_outside(people, servers)
    for number in range(SPACES):
        await rig.admin("spaces.add", name=f"team{number}", members=[person.id for person in people[number::SPACES]])
    await rig.admin("knowledge.add", name="handbook", text=" ".join(random.choices(WORDS, k=2000)), hold=True)
    (rig.scratch / "backups").mkdir()
    schedule = {"folder": str(rig.scratch / "backups"), "recipients": rig.age_recipient, "keep": "1"}
    await rig.admin("backups.set_schedule", values=schedule)
    samples, began = [], time.monotonic()
    for number in range(1, SAMPLES + 1):
        await asyncio.gather(*(run.work_until(turns * number // SAMPLES, people[n::AT_ONCE]) for n in range(AT_ONCE)))
        goal = run.model_calls.total() + 100
        await eventually(lambda goal=goal: run.model_calls.total() >= goal, 2)  # Reading waits for a quiet moment.
        if number % 4 == 0:
            await rig.admin("backups.add_to_rotation")
        await asyncio.sleep(0.2)
        samples.append(run.sample())
        figures = ", ".join(f"{value:.0f} {name}" for name, value in samples[-1].items())
        print(f"{run.turns:7} turns, {time.monotonic() - began:5.0f} s: {figures}", flush=True)
        for fake in (chats.telegram, chats.line):
            fake.sent.clear()
            fake.calls.clear()
    for name, most in MOST_GROWTH.items():
        middle, end = (max(sample[name] for sample in part) for part in (samples[3:6], samples[9:]))
        tally.expect(f"{name}: the last quarter is within {most} times the second", end <= most * middle, (middle, end))
    daemon = psutil.Process(rig.daemon.pid)
    print(f"{1000 * sum(daemon.cpu_times()[:2]) / run.turns:.1f} ms of the daemon's CPU a turn, its start included")
    print(f"{daemon.memory_info().shared / 1e6:.0f} MB of its memory are mapped files, mostly libraries' code")
    print(f"Model calls: {dict(run.model_calls)}")
    tally.expect("background work ran", {"compaction", "extraction", "learning"} <= run.model_calls.keys())
    await print_what_holds_memory(rig)
    await rig.inspect(tally)
    for number, booker in run.bookers.items():
        booker.check_the_servers()
        run.devices[number].check_on_disk()


async def main(turns: int, outside: bool, tally: Tally) -> None:
    with open_chats() as chats:
        settings = {"EMMA_MODEL_CONTEXT": "4096", "EMMA_EXTRACT_AFTER": "0.3", "EMMA_EMBEDDING": "local"}
        async with (
            scratch_rig(**chats.settings, **settings) as rig,
            open_servers(rig) if outside else nullcontext() as servers,
        ):
            await soak(rig, chats, turns, servers, tally)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=10_000)
    parser.add_argument("--outside", action="store_true", help="add calendars, an MCP server and passkeys")
    options = parser.parse_args()
    asyncio.run(main(options.turns, options.outside, tally := Tally()))
    tally.report()
