"""Runs everyday requests and their look-alikes through real turns, and counts what came out rightly.

    python scripts/bench/plain_requests.py FILE [--show]

FILE is JSON: `now`, `zone`, and for each of `languages` its `requests` and `look_alikes`. A request has `text` and
`intent`, with `content` for remember, `note` for forget, and `at`, `until`, `repeats` and `content` for remind.

Each message meets a person who has every note that the file forgets, a reminder, an act to undo and a question open,
so that a look-alike has something to break. The scripted model does nothing with it.
"""

# ruff: noqa: E402

import json
import sys
import tempfile
from datetime import datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

sys.path[0] = str(Path(__file__).parents[2])  # This file must not pass for the `requests` library.

import freezegun

from emma.app.selftest.model import Reply
from emma.app.selftest.world import World
from emma.text.languages import plain

CHAT = {"via": "telegram", "chat": "bench"}
UNDOABLE, PROPOSED, MODELS_REPLY = "Quince 4471", "Medlar 8820", "From the model."


def state_of(person):
    notes = person.request("GET", "/v1/memories", limit=100, sensitivity_max="sensitive").json()["data"]
    jobs = person.request("GET", "/api/jobs", include_disabled=True).json()["jobs"]
    return {note["text"]: note["id"] for note in notes}, {job["id"]: job for job in jobs}


def prepare(world, person, notes, had, jobs):
    for text in had.keys() - notes:
        person.request("DELETE", f"/v1/memories/{had[text]}")
    for text in notes - had.keys():
        person.request("POST", "/v1/memories", {"text": text, "sensitivity": "open"})
    for job_id in jobs:
        person.request("DELETE", f"/api/jobs/{job_id}")
    person.say("/new", **CHAT)
    saving = ("remind", {"when": "in 40 days", "text": UNDOABLE})
    world.model.will(Reply(calls=[saving, ("propose_memory", {"text": PROPOSED})]))
    person.say("Go on", **CHAT)


def is_right(case, reply, before, after, is_question_open, zone):
    (old_notes, old_jobs), (notes, jobs) = before, after
    saved, gone = notes.keys() - old_notes.keys(), old_notes.keys() - notes.keys()
    added = [job for job_id, job in jobs.items() if job_id not in old_jobs]
    content = plain(case.get("content", ""))
    match case["intent"]:
        case "remember":
            return len(saved) == 1 and content in plain(*saved) and not gone and jobs == old_jobs
        case "forget":
            return gone == {case["note"]} and not saved and jobs == old_jobs
        case "list":
            return before == after and all(text in reply for text in notes)
        case "yes":
            return saved == {PROPOSED}
        case "no":
            return before == after and not is_question_open
        case "undo":
            return notes == old_notes and old_jobs and not jobs
    if len(added) != 1 or saved or gone:
        return False
    (job,) = added
    first, last = (datetime.fromisoformat(case.get(end, case["at"])).replace(tzinfo=zone) for end in ("at", "until"))
    is_on_time = first <= datetime.fromisoformat(job["next_run_at"]) < last + timedelta(minutes=1)
    return is_on_time and (job["schedule"]["kind"] != "once") == case["repeats"] and content in plain(job["prompt"])


def run(world, clock, data, language, cases):
    """Yields each message's kind, whether it came out rightly, whether the model got it, its text and the reply."""
    zone = ZoneInfo(data["zone"])
    person, notes = world.add_person(language), {case["note"] for case in cases["requests"] if "note" in case}
    person.request("PATCH", "/v1/profile", {"timezone": data["zone"]})
    after = state_of(person)
    for case in [*cases["requests"], *cases["look_alikes"]]:
        case = {"text": case} if isinstance(case, str) else case
        clock.move_to(datetime.fromisoformat(data["now"]).replace(tzinfo=zone))
        prepare(world, person, notes, *after)
        before, waiting = state_of(person), person.say("/confirm", via="telegram", chat="aside")
        reply = person.say(case["text"], **CHAT)
        after, is_open = state_of(person), person.say("/confirm", via="telegram", chat="aside") == waiting
        if "intent" in case:
            yield "request", is_right(case, reply, before, after, is_open, zone), False, case["text"], reply
        else:
            yield "look-alike", before == after and is_open, MODELS_REPLY in reply, case["text"], reply


def main():
    data = json.loads(Path(sys.argv[1]).read_text())
    print(f"{'':8} {'carried out rightly':>22} {'look-alikes acted on':>22} {'kept from the model':>22}")
    with (
        tempfile.TemporaryDirectory() as folder,
        World(Path(folder)) as world,
        freezegun.freeze_time(data["now"], tick=True, real_asyncio=True) as clock,
    ):
        world.model.behave = lambda body: MODELS_REPLY
        for language, cases in data["languages"].items():
            results = list(run(world, clock, data, language, cases))
            requests, alikes = ([each for each in results if each[0] == kind] for kind in ("request", "look-alike"))
            counts = (
                (sum(each[1] for each in requests), len(requests)),
                (sum(not each[1] for each in alikes), len(alikes)),
                (sum(not each[2] for each in alikes), len(alikes)),
            )
            print(
                f"{language:8}",
                *(f"{f'{part}/{whole} ({part / whole:.1%})':>22}" for part, whole in counts),
                flush=True,
            )
            for kind, right, reached_model, text, reply in results if "--show" in sys.argv else ():
                if not right or (kind == "look-alike" and not reached_model):
                    print(f"    {kind}: {text} -> {reply!r}")


if __name__ == "__main__":
    main()
