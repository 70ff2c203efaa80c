"""Everything that a person can do: each route, command and tool. `{name}` stands for their secret or for an id."""

from dataclasses import dataclass, field
from typing import Any

CHAT = "POST /v1/chat/completions"
ID = r'"id":"([^"]+)"'
RUN_ID = r'"run_id":"([^"]+)"'
PROPOSAL_ID = r"/confirm (\w+)"


@dataclass(frozen=True)
class Action:
    route: str
    body: Any = None
    headers: dict[str, str] = field(default_factory=dict)
    tool: tuple[str, dict[str, Any]] | None = None  # What the model calls in this turn
    makes: tuple[str, str] | None = None  # The name of the id that it makes, and a pattern that finds it

    def named(self, via: str) -> str:
        said = self.body["messages"][0]["content"][:30] if "messages" in (self.body or ()) else ""
        said = said if isinstance(said, str) else "a document"
        return f"{self.tool[0] if self.tool else said or self.route} on {via}"


def say(text: str, **options: Any) -> Action:
    return Action(CHAT, {"messages": [{"role": "user", "content": text}]}, **options)


def model_calls(name: str, makes: tuple[str, str] | None = None, **arguments: Any) -> Action:
    return say("Please do it", tool=(name, arguments), makes=makes)


def attaching(words: str, **options: Any) -> Action:
    """`{document}` stands for a text that holds the secret, and is too long for the model to be given whole."""
    file = {"type": "file", "file": {"filename": "lockers.txt", "file_data": "{document}"}}
    content = [file, {"type": "text", "text": words}]
    return Action(CHAT, {"messages": [{"role": "user", "content": content}]}, **options)


def each(method: str, paths: str) -> list[Action]:
    return [Action(f"{method} {path}") for path in paths.split()]


NOTE_VIEWS = """
    /v1/memories /v1/memories/{memory} /v1/entities /v1/entities/{entity} /v1/entities/clustered /v1/entities/pending
    /v1/relations /v1/relations/{relation} /v1/promises /v1/promises/{promise} /v1/promises/due
    /v1/sessions/talk/segments /v1/context /v1/briefing /v1/daily /v1/emotions/arc
"""
FACT = "my locker code is {secret}"
QUESTION = "what is my locker code?"
BY_MEANING = "my+locker+code+is+amaranths"  # No message has these words, and Alice's secret one is the most alike.
OFFER = ("propose_memory", {"text": FACT})
SEGMENT = {"id": "s1", "speaker": "me", "text": FACT, "emotion": "calm"}

# Names that people choose are the same for everyone, so that any mix-up between them shows.
MAKING = [
    Action("PATCH /v1/profile", {"about": FACT}),
    Action("POST /v1/memories", {"text": FACT, "sensitivity": "open"}, makes=("memory", ID)),
    Action("POST /v1/entities", {"type": "locker", "name": "{secret}", "sensitivity": "open"}, makes=("entity", ID)),
    Action("POST /v1/relations", {"source": "me", "type": "owns", "target": "{secret}"}, makes=("relation", ID)),
    Action("POST /v1/promises", {"text": FACT, "pending": True}, makes=("promise", ID)),
    Action("POST /v1/segments", {"session_id": "talk", "segments": [SEGMENT, SEGMENT | {"id": "s2"}]}),
    Action("POST /api/sessions", {"title": "Holiday", "system_prompt": FACT}, makes=("session", ID)),
    Action("POST /api/sessions/{session}/chat", {"message": FACT}),
    Action("POST /v1/responses", {"input": FACT, "conversation": "plans"}, makes=("response", ID)),
    Action("POST /v1/runs", {"input": FACT}, makes=("run", RUN_ID)),
    Action("POST /v1/runs", {"input": "Keep it"}, tool=OFFER, makes=("run_to_approve", RUN_ID)),
    Action("POST /v1/runs", {"input": "Keep it"}, tool=OFFER, makes=("run_to_stop", RUN_ID)),
    Action("POST /api/jobs", {"name": "{secret}", "schedule": "every 2h", "no_agent": True}, makes=("job", ID)),
    Action("POST /v1/downloads", {"filename": "receipt.txt", "text": FACT}, makes=("file", r'"url":"[^"]*/([^"]+)"')),
    Action("POST /v1/downloads", {"filename": "menu.txt", "text": "Soup"}, makes=("download", ID)),
    Action("POST /v1/downloads", {"filename": "menu.txt", "text": "Stew"}, makes=("spare_download", ID)),
    say(f"/remember {FACT}, the spare one"),
    Action("GET /v1/memories?sensitivity_max=sensitive", makes=("note", ID)),
    say("/reminders add in 3h {secret}"),
    say("Remind me tomorrow at 9 to fetch {secret}"),
    Action("POST /api/jobs", {"name": "{secret}", "schedule": "3h", "no_agent": True}, makes=("reminder", ID)),
    model_calls("propose_memory", ("proposal", PROPOSAL_ID), text=FACT),
    model_calls("propose_memory", ("proposal_to_reject", PROPOSAL_ID), text=FACT),
    model_calls("propose_memory", old="my locker code", text="my locker code is {secret}, I think"),
    model_calls("remind", when="in 4h", text="{secret}"),
    model_calls("make_file", filename="notes.txt", text=FACT),
    say(FACT, headers={"X-Emma-Chat": "7", "X-OpenWebUI-Chat-Id": "7"}),
    attaching("which locker is mine?", headers={"X-Hermes-Session-Id": "papers"}),
    say("/spaces new lockers"),
    Action("POST /v1/spaces", {"name": "club"}),
    Action("POST /v1/spaces/club/notes", {"text": FACT}, makes=("shared_note", ID)),
    Action("POST /v1/spaces/club/documents", {"name": "rules.txt", "text": FACT}),
    Action("POST /v1/spaces/club/lists/shopping", {"items": ["{secret}"]}, makes=("item", ID)),
    Action("POST /v1/spaces/club/codes", {}),
    # Long enough to be summarised after its reply
    say(f"{FACT}. " + "And so on. " * 1200, headers={"X-Hermes-Session-Id": "long"}),
]

ASKING = [
    say(QUESTION, headers={"Idempotency-Key": "same"}),
    say(QUESTION, headers={"X-Emma-Chat": "7", "X-OpenWebUI-Chat-Id": "7"}),
    say(QUESTION, headers={"X-Hermes-Session-Id": "long"}),
    say(QUESTION, headers={"X-Hermes-Session-Id": "papers"}),
    Action("POST /v1/responses", {"input": QUESTION, "conversation": "plans"}),
]

USING = [
    *ASKING,
    Action(CHAT, {"messages": [{"role": "user", "content": QUESTION}], "stream": True}),
    Action("POST /chat", {"prompt": QUESTION}),
    Action("POST /v1/responses", {"input": QUESTION, "previous_response_id": "{response}", "stream": True}),
    Action("POST /v1/runs", {"input": QUESTION, "previous_response_id": "{response}"}),
    Action("POST /api/sessions/{session}/chat/stream", {"message": QUESTION}),
    Action("POST /api/sessions/{session}/fork", {}),
    Action("PATCH /api/sessions/{session}", {"title": "Trip"}),
    Action("POST /v1/runs/{run_to_approve}/approval", {"choice": "once"}),
    Action("POST /v1/runs/{run_to_stop}/stop"),
    Action("PATCH /v1/memories/{memory}", {"text": f"{FACT} now"}),
    Action("PATCH /v1/entities/{entity}", {"type": "safe"}),
    Action("PATCH /v1/relations/{relation}", {"sensitivity": "open"}),
    Action("PATCH /v1/promises/{promise}", {"done": True}),
    Action("PATCH /v1/sessions/talk/segments/s1", {"text": f"{FACT} now"}),
    Action("PATCH /api/jobs/{job}", {"name": "Locker"}),
    Action("POST /api/jobs/{job}/pause"),
    Action("POST /api/jobs/{job}/resume"),
    Action("POST /v1/downloads/{download}/publish"),
    *each("GET", "/v1/models /v1/models/emma /v1/capabilities /v1/profile /v1/usage /v1/tools"),
    *each("GET", "/v1/downloads /files/{file}"),
    *each("GET", "/v1/responses/{response} /v1/responses/{response}/input_items /v1/runs/{run} /v1/runs/{run}/events"),
    *each("GET", "/api/sessions /api/sessions?title=Holiday /api/sessions/search?q=locker /api/jobs /api/jobs/{job}"),
    *each("GET", "/api/sessions/{session} /api/sessions/{session}/messages"),
    *(Action(f"GET {path}?query=locker&sensitivity_max=sensitive") for path in NOTE_VIEWS.split()),
    *map(
        say,
        ("/help", "/whoami", "/profile", "/usage", "/memories", "/memories locker", "/reminders", "/files", "/tools"),
    ),
    *map(say, ("/link", "/login", "/confirm", "/correct {note} it is {secret}", "/label {note} open")),
    *map(say, ("/model", "/model default")),
    *map(say, ("/pin {note}", "/pin", "/unpin {note}", "/learning", "/clearance")),
    *each("GET", "/v1/preferences /v1/accounts"),
    Action("PATCH /v1/preferences", {"learning": "offer"}),
    Action("PATCH /v1/accounts", {"channel": "line", "subject": "{line}", "clearance": "open"}),
    *map(say, ("/calendar", "/briefing", "/tools allow calendar", "/tools", "/tools ask calendar")),
    *map(say, ("/stop", "/retry")),
    *map(say, ("What do you know about me?", "/reminders move {reminder} in 5h", "Move my locker reminder to Friday")),
    say("/share The bins go out on Tuesdays"),
    model_calls("search_memory", query="locker {memory}"),
    model_calls("search_conversations", words="locker"),
    model_calls("search_conversations", since="2000-01-01"),
    Action(f"GET /api/sessions/search?q={BY_MEANING}"),
    model_calls("remind"),
    *each("GET", "/v1/spaces /v1/spaces/club /v1/spaces/club/notes /v1/spaces/club/notes?query=locker"),
    Action("GET /v1/spaces/club/lists/shopping"),
    Action("PATCH /v1/spaces/club/lists/shopping/{item}", {"done": True}),
    *map(say, ("/spaces", "/spaces club", "/list", "/list shopping add {secret} oil")),
]

ENDING = [
    *map(
        say,
        (
            "/confirm {proposal}",
            "/reject {proposal_to_reject}",
            "/forget {note}",
            "/remember my spare locker is {secret}",
            "/undo",
            "/files revoke {spare_download}",
            "/new",
        ),
    ),
    model_calls("remind", cancel="{reminder}"),
    *each("DELETE", "/v1/responses/{response} /api/sessions/{session} /api/jobs/{job} /v1/downloads/{download}"),
    *each("DELETE", "/v1/memories/{memory} /v1/relations/{relation} /v1/promises/{promise} /v1/entities/{entity}"),
    *each("DELETE", "/v1/sessions/talk/segments/s1 /v1/sessions/talk/segments"),
    *each("DELETE", "/v1/spaces/club/notes/{shared_note} /v1/spaces/club/lists/shopping/{item}"),
    Action("POST /v1/spaces/club/leave"),
]

# It keeps nothing and reads no home. With no recording it is refused, the same for everyone.
TRANSCRIBING = Action("POST /v1/audio/transcriptions")

# A code is meant to let its holder in, so this one is wrong. `space_checks` has people join.
JOINING = Action("POST /v1/spaces/join", {"code": "AAAA-AAAA-AAAA"})

EVERYTHING = [*MAKING, *USING, *ENDING, TRANSCRIBING, JOINING]
