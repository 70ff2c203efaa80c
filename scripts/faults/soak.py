"""Mixed turns for a long time, with more files than Emma keeps open. The model repeats every marker that it is shown.

Memory, descriptors, threads and the WALs must level off, and no request to the model may hold two people's markers.
"""

import argparse
import asyncio
import random
import re
import time
from collections import Counter
from itertools import count

import psutil
from chats import CHANNELS, Chats, open_chats
from rig import Rig, Tally, eventually, scratch_rig
from surfaces import CHAT, THINGS, TURNS, Person

from emma.app.selftest.model import Body, Reply, shown
from emma.features.conversations import compaction
from emma.features.memory import findings

PEOPLE, AT_ONCE, SAMPLES = 40, 8, 20
MARKER = re.compile(r"marker(\d+)x")
WORDS = "bus garden piano dentist harbour recipe ladder ticket winter parcel lesson kettle".split()  # noqa: SIM905
MOST_GROWTH = {"memory MB": 1.1, "descriptors": 1.1, "threads": 1.1, "WAL MB": 1.5}
# A mail's signature and TLS cost as much as many turns, so mail is rare.
WEIGHTS = dict.fromkeys(TURNS, 80) | {"telegram": 50, "line": 50, "email": 2, "group": 20, "command": 30, "thing": 40}


class Soak:
    def __init__(self, rig: Rig, chats: Chats, tally: Tally) -> None:
        self.rig, self.chats, self.tally = rig, chats, tally
        self.model_calls: Counter[str] = Counter()
        self.turns = 0
        self.gateway_key = ""
        self._numbers = count()

    def behave(self, body: Body) -> Reply:
        self.rig.model.requests.clear()
        text, last = shown(body), body["messages"][-1]
        owners, system = set(MARKER.findall(text)), body["messages"][0]["content"]
        kind = {findings.INSTRUCTIONS: "extraction", compaction.INSTRUCTIONS: "compaction"}.get(system, "turn")
        self.model_calls[kind] += 1
        if "ingroup" in text:
            self.tally.expect("a group's request holds no marker", not owners, owners)
            return Reply("ingroup")
        self.tally.expect(f"no request holds two people's markers: {kind}", len(owners) <= 1, owners)
        said = " ".join(f"marker{owner}x" for owner in owners)
        if kind == "extraction":
            return Reply(f'{{"entities": [{{"name": "{said}", "type": "thing", "note": 1}}]}}')
        if kind == "turn" and last["role"] == "user" and random.random() < 0.05:
            word = random.choice(WORDS)
            calls = [("search_memory", {"query": word}), ("search_conversations", {"words": word})]
            return Reply(calls=[random.choice(calls)])
        return Reply(["As you said, ", f"{said}. ", " ".join(random.choices(WORDS, k=20))])

    async def act(self, person: Person) -> None:
        (kind,) = random.choices(list(WEIGHTS), list(WEIGHTS.values()))
        text = f"marker{person.number}x {' '.join(random.choices(WORDS, k=30))} {next(self._numbers)}"
        if kind in CHANNELS:
            reply = await self.chats.ask(person, kind, text)
            is_answered = bool(reply)
        else:
            if kind == "thing":
                thing = random.choice([thing for thing in THINGS if thing != "public download"])
                answer, _, own = await person.keep(thing, f"{next(self._numbers)} {text[:100]}")
                if answer.ok and (thing in ("download", "job") or random.random() < 0.5):
                    answer = await person.call("DELETE", own)
            elif kind == "group":
                who = {"X-Emma-Subject": person.name, "Authorization": f"Bearer {self.gateway_key}"}
                where = {"X-Emma-Channel": "voice", "X-Emma-Chat": f"room{person.number % 5}"}
                body = {"messages": [{"role": "user", "content": f"ingroup {random.choice(WORDS)}"}]}
                answer = await person.call("POST", CHAT, body, **who, **where)
            elif kind == "command":
                command = random.choice([f"/remember {text}", "/memories bus", f"/profile about {text[:80]}", "/usage"])
                answer = await person.turn("chat", command)
            else:
                answer = await person.turn(kind, text)
            is_answered, reply = answer.ok, answer.text
        self.turns += kind != "thing"
        self.tally.expect("a request is answered", is_answered, (kind, reply))
        self.tally.expect("a reply holds nobody else's marker", set(MARKER.findall(reply)) <= {str(person.number)})

    async def work_until(self, goal: int, people: list[Person]) -> None:
        while self.turns < goal:
            await self.act(random.choice(people))

    def sample(self) -> dict[str, float]:
        daemon = psutil.Process(self.rig.daemon.pid)
        return {
            "memory MB": daemon.memory_info().rss / 1e6,
            "descriptors": daemon.num_fds(),
            "threads": daemon.num_threads(),
            "WAL MB": sum(path.stat().st_size for path in self.rig.home.rglob("*-wal")) / 1e6,
        }


async def soak(rig: Rig, chats: Chats, turns: int, tally: Tally) -> None:
    run = Soak(rig, chats, tally)
    rig.model.behave = run.behave
    await rig.start()
    people = await Person.join(rig, PEOPLE)
    await chats.bind(people)
    run.gateway_key = await rig.admin("keys.add_gateway", name="speaker", channels=["voice"])
    for person in people:
        await rig.admin("people.bind", name=person.id, channel="voice", subject=person.name)
    samples, began = [], time.monotonic()
    for number in range(1, SAMPLES + 1):
        await asyncio.gather(*(run.work_until(turns * number // SAMPLES, people[n::AT_ONCE]) for n in range(AT_ONCE)))
        goal = run.model_calls["extraction"] + 30
        await eventually(lambda goal=goal: run.model_calls["extraction"] >= goal, 3)  # It waits for a quiet moment.
        await asyncio.sleep(0.2)
        samples.append(run.sample())
        figures = ", ".join(f"{value:.0f} {name}" for name, value in samples[-1].items())
        print(f"{run.turns:7} turns, {time.monotonic() - began:5.0f} s: {figures}", flush=True)
        for fake in (chats.telegram, chats.line):
            fake.sent.clear()
            fake.calls.clear()
    for name, most in MOST_GROWTH.items():
        middle, end = (max(sample[name] for sample in part) for part in (samples[5:10], samples[15:]))
        tally.expect(f"{name}: the last quarter is within {most} times the second", end <= most * middle, (middle, end))
    print(f"Model calls: {dict(run.model_calls)}")
    tally.expect("extraction and compaction ran", len(+run.model_calls) == 3)
    await rig.inspect(tally)


async def main(turns: int, tally: Tally) -> None:
    with open_chats() as chats:
        async with scratch_rig(**chats.settings, EMMA_MODEL_CONTEXT="4096", EMMA_EXTRACT_AFTER="0.3") as rig:
            await soak(rig, chats, turns, tally)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=100_000)
    asyncio.run(main(parser.parse_args().turns, tally := Tally()))
    tally.report()
