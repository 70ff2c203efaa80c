"""Freezes today's file formats, and a data folder and backups in them, for the tests in tests/homes.

    python -m scripts.released_data

Run it after appending a migration. It adds each new version's tables to `later_formats/`, where nothing is ever
rewritten, and replaces `frozen/unreleased/`. At a release, rename that folder after the version.
Everything is made through HTTP, a fake Telegram and the command line. All of it, keys included, is sample data.
"""

import json
import os
import re
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path

import pyrage

from emma.app.selftest.model import Reply
from emma.app.selftest.world import World
from emma.operator.archive.encryption import Encryption, encrypt
from tests.channels.fakes.telegram import FakeTelegram, error
from tests.features.attachments.test_documents import attaching
from tests.features.outside import radicale_server
from tests.helpers import eventually
from tests.homes.test_formats import SCHEMAS, frozen_format
from tests.web.visitors import Visitor

TARGET = Path(__file__).resolve().parent.parent / "tests" / "homes" / "frozen" / "unreleased"
SETTINGS = {"EMMA_PUBLIC_URL": "https://emma.example.com", "EMMA_SIGNING_SECRET": "sample", "EMMA_EXTRACT": "false"}
PASSPHRASE = "a sample passphrase"
LABELS = ("open", "private", "sensitive", "forbidden")
DOCUMENTS = {
    "bins.md": "The bins go out on Tuesdays. Call +47 22 33 44 55 if they are missed.",
    "money.md": "The budget for the roof is 90,000.",
    "staff.md": "Notes on a dismissal.",
}
NOTE_VIEWS = """
    memories entities entities/clustered entities/pending relations promises promises/due sessions/walk/segments
    emotions/arc
"""
LISTINGS = ("people list", "keys list", "clearance list", "rules history", "knowledge list", "knowledge review")
LISTINGS += ("knowledge allow", "tools list", "usage", "tools switches", "spaces list", "people invitations")


def command(world, *arguments):
    arguments = [sys.executable, "-m", "emma", *map(str, arguments)]
    environment = os.environ | {"EMMA_HOME": str(world.folder)}
    return subprocess.run(arguments, env=environment, stdout=subprocess.PIPE, text=True, check=True).stdout.strip()


def post(person, path, **body):
    return person.request("POST", path, body).raise_for_status().json()


def get(person, path, via="api"):
    return person.request("GET", path, via=via).raise_for_status().json()


def behave(body):
    system, text = body["messages"][0]["content"], body["messages"][-1]["content"]
    if system.startswith("You label"):
        return "STRICTLY_CONFIDENTIAL" if "dismissal" in text else "CONFIDENTIAL" if "budget" in text else "INTERNAL"
    if system.startswith("You guard"):
        return "CLEAN"
    return "They are planning a trip to Tromsø." if "running summary" in system else "Noted."


def keep_notes(mei, ola):
    mei.request("PATCH", "/v1/profile", {"about": "keeps bees", "timezone": "Europe/Oslo"}).raise_for_status()
    facts = ("My bike is blue", "My locker code is quince", "I take warfarin daily", "The diary is in the piano")
    for label, fact, name in zip(LABELS, facts, ("Bergen", "Ingrid Dahl", "Solvang Clinic", "Zorro"), strict=True):
        post(mei, "/v1/memories", text=fact, sensitivity=label)
        post(mei, "/v1/entities", type="topic", name=name, sensitivity=label)
        post(mei, "/v1/relations", source="me", type="knows", target=name, sensitivity=label)
        post(mei, "/v1/promises", text=f"Return the {label} book", due=time.time() + 2 * 86400, sensitivity=label)
        segment = {"id": label, "speaker": "Mei", "text": f"A {label} remark", "emotion": "calm", "sensitivity": label}
        post(mei, "/v1/segments", session_id="walk", segments=[segment])
    post(mei, "/v1/memories", text="Lunch with Ingrid Dahl on Fridays", sensitivity="open")
    post(mei, "/v1/entities", type="place", name="Lofoten", pending=True)
    mei.say("/remember 好きな食べ物は寿司です", via="line")
    ola.say("/remember Shopping list:\n1. Milk\n2. Eggs")


def converse(model, mei, ola):
    """Returns the paths at which the responses and the run can be read."""
    model.will("Your bike is blue.", "Your locker code is quince.", "You take warfarin daily.", "Say hello to Tove.")
    mei.say("What colour is my bike?", via="line", chat="direct")
    mei.say("What is my locker code?", via="openwebui", chat="locker")
    mei.say("Do I take warfarin?", via="voice", chat="kitchen")
    mei.say("I am meeting a friend", via="email", chat="thread")
    post(mei, "/v1/entities", type="person", name="Tove", sensitivity="private")
    post(mei, "/api/sessions", id="holiday", title="Holiday", system_prompt="Be brief.")
    for message in ("We go north in June. " + "And so on. " * 1700, "What should we pack?", "And the tickets?"):
        post(mei, "/api/sessions/holiday/chat", message=message)
    post(mei, "/api/sessions/holiday/fork", id="holiday_b", title="Holiday, by train")
    post(mei, "/api/sessions/holiday_b/chat", message="By train instead?")
    first = post(mei, "/v1/responses", input="Apples are on offer")["id"]
    second = post(mei, "/v1/responses", input="And pears?", previous_response_id=first)["id"]
    post(mei, "/v1/responses", input="Paint the shed", conversation="plans")
    run = post(mei, "/v1/runs", input="Count the hives")["run_id"]
    eventually(lambda: get(mei, f"/v1/runs/{run}")["status"] == "completed")
    mei.say("Picnic on Sunday?", via="line", chat="family", group=True)
    ola.say("I will bring waffles", via="line", chat="family", group=True)
    return [
        f"/v1/responses/{first}",
        f"/v1/responses/{second}",
        f"/v1/responses/{second}/input_items",
        f"/v1/runs/{run}",
    ]


def administer(world, scratch, ola):
    for name, text in (DOCUMENTS | {"rules.txt": "Answer kindly, and in few words."}).items():
        (scratch / name).write_text(text)
    command(world, "knowledge", "allow", "+47 22 33 44 55")
    command(world, "knowledge", "add", *(scratch / name for name in DOCUMENTS))
    ola.say("/share The ladder hangs in the garage")
    command(world, "rules", "set", scratch / "rules.txt")
    command(world, "budget", "set", "--tokens", 200_000)
    command(world, "budget", "set", "Ola", "--turns", 50)
    command(world, "clearance", "set", "email", "private")
    command(world, "people", "role", "Mei", "adult")
    command(world, "people", "add", "Åse")
    command(world, "keys", "add", "Ola", "--clearance", "open")


def share(world, mei, ola):
    """Returns a code that lets someone into the family's space."""
    mei.say("/spaces new family", via="line")
    code = post(mei, "/v1/spaces/family/codes")["code"]
    ola.say(f"/spaces join {code}")
    ola.say("/list shopping add rhubarb, leeks")
    ola.say("/list shopping tick leeks")
    post(ola, "/v1/spaces/family/notes", text="The spare key is under the gnome")
    post(mei, "/v1/spaces/family/documents", name="boiler.md", text="The boiler is reset with the red lever.")
    mei.say("/reminders for Ola in 40 days Wax the skis")
    mei.say("/reminders mute Ola")
    mei.say("Where is the spare key?", via="line", chat="keys")
    command(world, "spaces", "add", "staff", "Mei", "--follow", "everyone", "--read-only", "--label", "private")
    for words in ("/remember The pitch is at Voldsløkka", "/list kit add cones", "/spaces tie family yes"):
        mei.say(words, via="line", chat="club", group=True)
    return post(mei, "/v1/spaces/family/codes")["code"]


def connect(world, mei, new_account):
    """Adds what reaches outside: a model, a tool server and calendars."""
    command(world, "models", "add", "spare", "--url", "http://spare.invalid/v1", "--model", "scripted")
    world.add_person("Kai").say("/model spare")
    program = "python tests/features/tools/calendar_server.py"
    command(world, "tools", "add", "diary", "--command", program, "--credential", "CALENDAR_TOKEN")
    command(world, "tools", "grant", "diary", "Mei")
    command(world, "tools", "off", "weather")
    mei.request("PUT", "/v1/tools/diary/credential", {"secret": "alice-token"}).raise_for_status()
    mei.say("/tools allow diary__book")
    (account := new_account()).make("chores", "Chores")
    account.connect(mei)
    page = Visitor.by_chat(mei)
    page.do("tools/give_calendar", id=re.search(r'name="id" value="(\w+)"', page.read("tools"))[1], space="family")


def choose(mei):
    """Comes last, so that `/undo` would take the pin back."""
    mei.say([attaching("Are dogs allowed?")], headers={"X-Hermes-Session-Id": "lease"})
    for words in ("/learning off", "/label default sensitive", "/clearance voice private", "/pin bike"):
        mei.say(words, chat="choices")


def leave_waiting(world, telegram, mei, ola):
    """Comes last, since a further turn would collect these. Returns the id of the proposal."""
    world.model.will(Reply(calls=[("propose_memory", {"text": "My tent is green"})]), "Shall I?")
    proposal = re.search(r"/confirm (\w+)", mei.say("My tent is green"))[1]
    mei.say("/reminders add weekdays 7:30 Feed the cat")
    ola.say("/reminders add in 30 days Renew the passport")
    telegram.say(ola.subjects["telegram"], "Good morning")
    eventually(lambda: "Noted." in telegram.texts(ola.subjects["telegram"]))
    world.model.will("The ferry leaves at noon.")
    telegram.fail("sendMessage", *[error(502, "Bad Gateway")] * 1000)
    telegram.say(ola.subjects["telegram"], "When is the ferry?")
    eventually(lambda: any(row["failures"] for row in world.admin("channels.deliveries")))
    world.model.will("The hives need checking.")
    job = post(mei, "/api/jobs", name="Hives", schedule="every 2 weeks", prompt="What needs doing?")["job"]["id"]
    post(mei, f"/api/jobs/{job}/run")
    eventually(lambda: get(mei, f"/api/jobs/{job}")["job"]["last_status"] == "waiting")
    return proposal


def reads_of(person, via, more=()):
    paths = [f"/v1/{view}?sensitivity_max=sensitive" for view in NOTE_VIEWS.split()]
    paths += ["/v1/spaces", "/v1/spaces/family/notes", "/v1/spaces/family/lists/shopping", "/v1/preferences"]
    paths += ["/v1/accounts", "/v1/profile", "/v1/downloads", "/api/jobs?include_disabled=true", "/api/sessions", *more]
    paths += [f"/api/sessions/{session['id']}/messages" for session in get(person, "/api/sessions", via)["data"]]
    return {path: get(person, path, via) for path in paths}


def back_up(world, scratch):
    """Writes the backup in each encrypted form, and returns the key that opens one."""
    key = pyrage.x25519.Identity.generate()
    command(world, "backup", scratch / "for-a-key.zip.age", "--to", key.to_public())
    shutil.copy(scratch / "for-a-key.zip.age", TARGET)
    command(world, "backup", scratch / "backup.zip")
    encrypt(scratch / "backup.zip", TARGET / "for-a-passphrase.zip.age", Encryption(passphrase=PASSPHRASE))
    return str(key)


def make(scratch, stack):
    telegram = stack.enter_context(FakeTelegram())
    host, new_account = stack.enter_context(radicale_server.running(scratch))
    passing = {"EMMA_CALENDAR_HOSTS": host, "EMMA_EMBEDDING": "local", **telegram.settings}
    # A browser could not follow a link to the public address.
    with World(scratch / "data", **SETTINGS | {"EMMA_PUBLIC_URL": ""}, **passing) as world:
        world.model.behave = behave
        mei, ola = world.add_person("Mei"), world.add_person("Ola")
        keep_notes(mei, ola)
        stored = converse(world.model, mei, ola)
        administer(world, scratch, ola)
        space_code = share(world, mei, ola)
        connect(world, mei, new_account)
        world.restart(**SETTINGS)
        choose(mei)
        record = {
            "settings": SETTINGS,
            "space_code": space_code,
            "gateway_key": world.gateway_key,
            "people": {one.name: {"id": one.id, "key": one.key, "subjects": one.subjects} for one in (mei, ola)},
            "invitation": command(world, "people", "invite", "Åse"),
            "private_file": post(mei, "/v1/downloads", filename="plan.txt", text="Leave at six")["url"],
            "public_file": post(ola, "/v1/downloads", filename="menu.txt", text="Soup", mode="public")["url"],
            "proposal": leave_waiting(world, telegram, mei, ola),
        }
        world.restart()  # So that every answer comes from the disk.
        record |= {
            "reads": {
                "Mei": {"api": reads_of(mei, "api", stored), "line": reads_of(mei, "line")},
                "Ola": {"api": reads_of(ola, "api")},
            },
            "exports": {name: json.loads(command(world, "people", "export", name)) for name in ("Mei", "Ola")},
            # Last, since they say when each key was used.
            "commands": {words: json.loads(command(world, *words.split(), "--json")) for words in LISTINGS},
        }
        assert record["exports"]["Mei"]["summaries"]
        record["audit"] = json.loads(command(world, "audit", "--limit", 1000, "--json"))
        record |= {"backup_key": back_up(world, scratch), "passphrase": PASSPHRASE}
    shutil.rmtree(world.folder / "logs")
    shutil.make_archive(TARGET / "folder", "zip", world.folder)
    return record | {"at": time.time()}


def freeze_tables(scratch):
    for schema in (each for each in SCHEMAS if not frozen_format(each.kind, each.version).exists()):
        schema.create(path := scratch / f"{schema.kind}.db", "owner")
        with closing(sqlite3.connect(path)) as connection:
            statements = connection.execute("SELECT sql FROM sqlite_master WHERE name NOT LIKE 'sqlite%'").fetchall()
        lines = [" ".join(sql.split()) + ";\n" for (sql,) in statements]
        frozen_format(schema.kind, schema.version).write_text("".join(lines))


def main():
    TARGET.mkdir(parents=True, exist_ok=True)
    os.environ["PATH"] = f"{Path(sys.executable).parent}:{os.environ['PATH']}"  # For the tool server's program
    os.environ["LOGNAME"] = "sample"  # The audit log names the operator's account.
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        freeze_tables(Path(scratch))
        record = make(Path(scratch), stack)
    lines = (f"{json.dumps(name)}: {json.dumps(value, ensure_ascii=False)}" for name, value in record.items())
    (TARGET / "answers.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main()
