"""Makes a workload ordinary, so that every part of a turn has work: history, hidden names, a space, and the scanner."""

from collections.abc import Collection

from harness import Emma, Server
from prose import Prose

HIDDEN_NAMES = ("Solveig Brandt", "Okabe Clinic", "Tamsin", "Project Heron", "Wanjiru")
CONVERSATIONS, EXCHANGES = 5, 6
SPACE_NOTES = 100
DETAILS = ("+47 22 33 44 55", "", "post@example.org", "", HIDDEN_NAMES[2], "", "4111 1111 1111 1111", "")


def with_details(text: str, number: int) -> str:
    """Every other message gets a phone number, an address, a hidden name or a card."""
    detail = DETAILS[number % len(DETAILS)]
    return f"{text} ({detail})" if detail else text


def furnish(emma: Emma, daemon: Server, keys: Collection[str]) -> None:
    """Gives these people a space to share, and each of them hidden names and stored conversations."""
    prose = Prose()
    emma.cli("spaces", "add", "family", "--follow", "everyone")
    for key in keys:
        with daemon.client(key) as http:
            for _ in range(SPACE_NOTES // len(keys)):
                http.post("/v1/spaces/family/notes", json={"text": prose.sentence(12)})
            for name in HIDDEN_NAMES:
                http.post("/v1/entities", json={"type": "person", "name": name, "sensitivity": "forbidden"})
            for number in range(CONVERSATIONS * EXCHANGES):
                body = {"messages": [{"role": "user", "content": with_details(prose.sentence(20), number)}]}
                http.post("/v1/chat/completions", json=body, headers={"X-Emma-Chat": f"chat{number // EXCHANGES}"})
