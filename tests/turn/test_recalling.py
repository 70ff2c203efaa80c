"""What a turn is given for a message with several questions, or one about a whole document."""

import pytest

from emma.app.selftest.world import World
from emma.text.search.question import questions_in

SALES = [
    "The demo kit is in the locked cabinet on the second floor",
    "Discounts over 15% need Åse to sign off",
    "Trade fair stand is B14 in Lillestrøm",
    "Kari looks after the Elkjøp account",
]
HANDBOOK = {
    "Annual leave": "Employees get 25 days of paid annual leave.",
    "Remote work": "You may work from home two days a week.",
    "Resignation": "The notice period is three months.",
    "Equipment": "Report a lost laptop to IT immediately.",
    "Fire": "The assembly point is the car park.",
}


def handbook(sections):
    return "\n\n".join(f"# {heading}\n\n{text}" for heading, text in sections.items())


@pytest.fixture(scope="module")
def office(tmp_path_factory):
    with World(tmp_path_factory.mktemp("emma"), EMMA_EMBEDDING="local", EMMA_EXTRACT="false") as world:
        kari, tom = world.add_person("Kari"), world.add_person("Tom")
        world.admin("spaces.add", name="sales", members=["Kari"])
        for text in SALES:
            kari.request("POST", "/v1/spaces/sales/notes", {"text": text})
        publish(world, "Employee Handbook.docx", handbook(HANDBOOK))
        yield world, kari, tom


def publish(world, name, text):
    world.model.will("INTERNAL", "CLEAN")
    assert world.admin("knowledge.add", name=name, text=text)["status"] == "published"


@pytest.mark.parametrize(
    ("said", "wanted"),
    [
        ("Where is the demo kit, and who approves big discounts?", SALES[:2]),
        ("Is the demo kit in the locked cabinet? Who approves big discounts?", SALES[:2]),
        ("Which stand do we have at the trade fair and what if my computer is gone?", [SALES[2], "lost laptop"]),
    ],
)
def test_each_question_of_a_message_gets_its_answer(office, said, wanted):
    _, kari, tom = office
    reply = kari.say(said)
    assert [text for text in wanted if text not in reply] == []
    assert not any(text in tom.say(said) for text in SALES)


@pytest.mark.parametrize(
    ("said", "count"),
    [
        ("Where is X, when is the party, and is lunch free?", 3),
        ("Hvor er nøkkelen og hvem har bilen?", 2),
        ("鍵はどこですか？それと、担当は誰ですか？", 2),
        ("鑰匙在哪裡，誰負責報帳？", 2),
        ("กุญแจอยู่ที่ไหน แล้วใครดูแลบัญชี", 2),
        ("Where are the salt and pepper?", 0),
        ("Hi Emma, where is the key? Thanks!", 0),
        ("Open https://example.com/page?id=4 for me", 0),
    ],
)
def test_a_message_is_cut_only_between_questions(said, count):
    assert len(questions_in(said)) == count


@pytest.mark.parametrize("said", ["Summarise the employee handbook", "Give me an overview of the handbook, please"])
def test_a_document_that_is_asked_for_comes_whole(office, said):
    reply = office[2].say(said)
    assert all(text in reply for text in HANDBOOK.values()) and "left out" not in reply


def test_a_long_document_in_a_space_comes_as_a_sample_and_to_members_alone(office):
    world, kari, tom = office
    clauses = {f"Clause {n}": f"Partners deliver batch{n}x within the quarter. " * 15 for n in range(200)}
    world.admin("spaces.add_document", space="sales", name="partner_agreement.pdf", text=handbook(clauses))
    reply = kari.say("Summarise the partner agreement")
    assert "batch0x" in reply and "batch199x" in reply and "[A part is left out here.]" in reply
    assert "batch" not in tom.say("Summarise the partner agreement")


def test_a_whole_document_leaves_out_what_the_model_is_not_cleared_for(start_world):
    world = start_world(EMMA_MODEL_CLEARANCE="private")
    kari = world.add_person("Kari")
    world.admin("spaces.add", name="sales", members=["Kari"])
    text = handbook({"Fire": HANDBOOK["Fire"], "Cards": "The company card is 4111 1111 1111 1111."})
    world.admin("spaces.add_document", space="sales", name="handbook.md", text=text)
    reply = kari.say("Summarise the handbook")
    assert HANDBOOK["Fire"] in reply and "company card" not in reply
