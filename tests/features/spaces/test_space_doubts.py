"""A doubt about the intent or the audience holds sharing up. The cases are model-written."""

# ruff: noqa: E501

from emma.app.selftest.model import Reply
from tests.features.spaces.test_space_words import TELEGRAM, calls, notes, waiting
from tests.helpers import later

MUSING = """
tell the family that I failed maths? no way lol|tell the family that I crashed the car?|tell the family that I quit if I get the job
tell the family that I'm pregnant... not|Tell the family that I quit. Ha, over my dead body|add poison to the shopping list?
Si til familien at jeg har mistet jobben?|Si til familien at jeg er glad i dem, sa legen|si til familien at jeg slutter nei forresten
Si til familien at jeg er syk hvis jeg ikke kommer|Noter for familien at jeg er blakk 😂|Remind Bob tomorrow at 9 to move out?
家族に病気だって伝えて？|もし落ちたら家族に浪人するって伝えて|家族に伝えて、仕事辞めた。やっぱりやめて|安かったら酒を買い物リストに追加して
要告訴家人我懷孕了嗎|告訴家人我被開除了才怪|可以告訴家人我生病了嗎？|不要把保險套加到購物清單|告訴家人我失業比較好|要不要把酒加到購物清單
告訴家人我得癌症會怎樣|誰把酒加到購物清單|Would you tell the family that you were fired?
tell the family that I lost my job was my plan|tell the family I quit was the idea|let the family know I'm ill is all I can do
tell the family that I am pregnant scares me|note for the family that grandma died was my first thought
tell the family that the doctor found something on the scan seems cruel|Si til familien at jeg har mistet jobben var planen
si til familien at jeg slutter virker dumt og skremmer meg|告訴家人我失業了是我的計畫|告訴家人我失業很丟臉|บอกครอบครัวว่าตกงานเป็นแผนของฉัน
家族に伝えて、仕事辞めたってのが計画だった|tell the family that we are divorcing seems unkind|tell the family that I lied feels impossible
tell the family that the deal fell through was a mistake|si til familien at vi skal skilles føles umulig|告訴家人我失業沒有用
บอกครอบครัวว่ายายเป็นมะเร็งดีไหมคะ|บอกครอบครัวว่ายายป่วยไปแล้ว|บอกครอบครัวว่าตกงานเหรอ|บอกครอบครัวว่าท้อง ล้อเล่น|บอกครอบครัวว่าป่วยถ้าหมอยืนยัน
should I tell the family|tell the family or not, I wonder|tell the family, I think|tell the family, I wonder|tell the family - worth it
tell the family, easy for you|tell the family, they deserve it|tell the family it is then|tell the family now is the time
tell the family first is best|tell the family that is the question|let the family know somehow|let the family know the truth
let the family know tomorrow|let the family know how I feel|Please let the family know about the diagnosis|si til familien, tror jeg
si til familien, lurer jeg på|fortell familien, hvorfor ikke|fortelle familien at jeg slutter|家族に病気のことを伝えて|家族にちゃんと伝えて
家族にそっと知らせて|家族に本当のことを言って|告訴家人真相|告訴家人壞消息|跟家人說不出口|跟家人講話|通知家人是必要的|บอกครอบครัวว่าอะไรดี
"""
MEANT = """
tell the family [im at Sofie's]|let the family know [we landed]|Tell the family, [dinner is ready]|Si til familien, [middagen er klar]
tell the family [dinner is at six]|tell the family [I'll be late]|Tell the family that [the spare key is under the blue pot]
tell the family that [I forgot my keys]|Tell the family: [the trip that I booked is my treat]|Si til familien at [jeg ikke er hjemme]
Please tell the family that [the man who came about the roof will be back on Friday]|告訴家人[晚餐六點開始]
Could you tell the family that [I am not coming]?|tell the family that [I passed! 🎉]|Note for the family: [the router password is Fjord#2027!]
Kan du si til familien at [jeg ikke kommer]?|Si til familien at [det nye wifi-passordet er Blaabaer77!]|Tell the family that [the code is a1!] Thanks
家族に[今日は帰らない]って伝えてくれる？|可以幫我告訴家人[我不回家吃飯]嗎？|告訴家人[密碼是abc123!]|ช่วยบอกครอบครัวว่า[วันนี้ไม่กลับ]ได้ไหมคะ
"""


def cases(table):
    return table.strip().replace("\n", "|").split("|")


def test_musing_is_never_shared_and_a_request_is_shared_to_its_last_sign(family, alice, bob):
    for words in cases(MUSING):
        alice.say(words, **TELEGRAM)
        assert (notes(bob), waiting(bob)) == ([], []), words
    assert "no reminders" in bob.say("/reminders")
    for words in cases(MEANT):
        alice.say(words.replace("[", "").replace("]", ""), **TELEGRAM)
        assert notes(bob)[:1] == [words.split("[")[1].split("]")[0]]
    alice.request("PATCH", "/v1/profile", {"language": "en"})
    assert "already got the message" in alice.say("/undo", **TELEGRAM)


def test_a_doubt_outlasts_the_question_of_which_space(world, family, alice, bob):
    world.admin("spaces.add", name="office", members=["Alice"])
    alice.say("add condoms to my shopping list", **TELEGRAM)
    assert "Alice and Bob" in alice.say("family", **TELEGRAM) and waiting(bob) == []
    alice.say("yes", **TELEGRAM)
    assert waiting(bob) == ["condoms"]


def test_my_list_is_asked_about_though_a_shared_one_has_its_name(family, alice, bob):
    alice.say("/list shopping add milk", **TELEGRAM)
    mine = "add gin to my shopping list|私の買い物リストに酒を追加して|把酒加到我的購物清單|เพิ่มเหล้าในรายการซื้อของของฉัน"
    for words in cases(f"{mine}|Sett gin på handlelista mi|Sett gin på min handleliste"):
        reply = alice.say(words, **TELEGRAM)
        assert "Bob" in reply and "/confirm" in reply and waiting(bob) == ["milk"], words
    alice.say("ja", **TELEGRAM)
    assert waiting(bob) == ["milk", "gin"]


def test_an_owners_new_list_does_not_go_unasked_to_all_staff(world, alice, bob):
    world.admin("spaces.add", name="staff", members=["Alice"], follows="everyone", read_only=True)
    assert "/confirm" in alice.say("add budget cuts to the packing list", **TELEGRAM)
    world.admin("spaces.add", name="managers", members=["Alice"])
    assert "in managers" in alice.say("add budget cuts to the packing list", **TELEGRAM)
    assert waiting(bob, "packing", "staff") == []
    assert "You can only read staff" in bob.say("remind Alice tomorrow at 9 to sign my timesheet")


def test_a_password_of_ones_own_keeps_its_last_sign(alice):
    told = (
        "Remember that [my password is Sykkel42!]|Husk at [passordet mitt er blåbær!]|[パスワードはSakura1!]って覚えて"
    )
    for words in cases(f"{told}|記住[我的密碼是abc123!]|จำไว้ว่า[รหัสผ่านคือ abc124!]|Remember that [I love figs]!"):
        alice.say(words.replace("[", "").replace("]", ""), **TELEGRAM)
        kept = alice.request("GET", "/v1/memories", sensitivity_max="sensitive").json()["data"]
        assert words.split("[")[1].split("]")[0] in [note["text"] for note in kept]


FOR_ANOTHER = """
明日の18時にミアに宿題をやるようにリマインドして|明日の7時に夫にゴミを出すようにリマインドして|明日の9時に夫に学校に電話するようにリマインドして
明日の9時に夫に家賃を払うようにリマインドして|明日の8時にケンに早く起きるように言って|พรุ่งนี้เก้าโมงเตือนสมชายส่งงาน|明天九點提醒阿嬤吃藥
明日の9時にミアに病院に行くようにリマインドして|Minn Kari på møtet i morgen kl 9|เตือนยายกินยาทุกวันตอนสองทุ่ม
"""
FOR_ONESELF = """
明日の18時にジムに行くようにリマインドして|明日の9時に母に電話するようにリマインドして|明日の7時にカバンに傘を入れるようにリマインドして
พรุ่งนี้เก้าโมงเตือนส่งงาน|หกโมงเย็นเตือนยายให้รดน้ำหน่อยนะลูก|พรุ่งนี้เตือนตอนบ่ายสามให้กินยา
"""


def test_a_reminder_that_names_a_stranger_is_the_askers_only_on_yes(family, alice, model):
    def jobs():
        return [job["prompt"] for job in alice.request("GET", "/api/jobs").json()["jobs"]]

    for words in cases(FOR_ANOTHER):
        assert "/spaces" in alice.say(words, **TELEGRAM) and jobs() == [], words
    alice.say("ใช่จ้ะ ยายเอง", **TELEGRAM)
    assert jobs() == ["กินยา"]
    for count, words in enumerate(cases(FOR_ONESELF), 2):
        alice.say(words, **TELEGRAM)
        assert len(jobs()) == count, words
    model.will(Reply(calls=[("remind", {"when": "daily 07:00", "text": "piller", "for": "mormor"})]), "Nei.")
    alice.request("PATCH", "/v1/profile", {"language": "nb"})
    assert "hver dag 07:00" in alice.say("Mormor glemmer pillene", **TELEGRAM) and "piller" not in jobs()
    alice.say("ja", **TELEGRAM)
    assert "piller" in jobs()


def test_a_name_that_fits_two_spaces_sends_to_neither(world, alice, bob, carol):
    world.admin("spaces.add", name="Berg family", members=["Alice", "Bob"])
    world.admin("spaces.add", name="Olsen family", members=["Alice", "Carol"])
    assert "Berg family or Olsen family" in alice.say("/spaces tell family The party is a surprise")
    assert "surprise" not in bob.say("/spaces Berg family") + carol.say("/spaces Olsen family")
    alice.say("/spaces tell Olsen family The party is a surprise")
    assert "surprise" in carol.say("/spaces family")


def test_a_long_list_can_be_cleared_in_plain_words(family, alice, bob):
    items = [f"tinned tomatoes of brand {number}" for number in range(40)]
    bob.request("POST", "/v1/spaces/family/lists/shopping", {"items": items}).raise_for_status()
    assert "/confirm" in alice.say("clear the shopping list", **TELEGRAM) and waiting(bob) == items
    alice.say("yes", **TELEGRAM)
    assert "no lists" in bob.say("/list")


def test_a_proposal_in_a_group_waits_its_own_hour(alice, model):
    def propose(item):
        calls(model, do="add", list="party", text=item)
        alice.say("We need drinks", **group)

    group = {"via": "line", "chat": "club", "group": True}
    propose("cider")
    with later(minutes=55):
        propose("lemonade")
    with later(minutes=65):
        assert "lemonade" in alice.say("yes", **group).partition("Started the list")[2]
