"""The kinds of wording that are requests, each beside a look-alike that is not. The cases are model-written."""

# ruff: noqa: E501

import pytest

from emma.features.reminders.schedule import spoken
from emma.features.requests.matching import share_found, telling_words
from emma.features.requests.recognising import recognise, yes_or_no
from emma.features.requests.wording import wording_of
from emma.text.languages import LANGUAGES, plain
from tests.features.requests.test_recognising import OSLO, WEDNESDAY, firings


def rows(table):
    return [line.split("|") for line in table.strip().splitlines()]


# A message, with what is to be kept in brackets, and its look-alike
REMEMBER = """
Dear Emma, would you be so kind as to remember that [I take sugar]. Thank you dear|My wife says remember that I take sugar
remeber [im allergic to nuts] lol|Can you remember when we went to Spain?
[wifi pw is otter] save that pls|that's a good one, gonna write that down
[My shoe size is 9]. Can you remember that?|She has 3 kids, remember?
I'm bad with names. Remember that [the neighbour is Priya]|Write a story. Remember that the hero is a dog
For future reference, [my dog is called Ty]|keep in mind I'm a beginner, explain recursion
Please make a note, [Dr Shah retires in June]|Make a note to the teacher sound kinder: Tom is ill
Remember [the oven runs at 200°]|remember that you are a pirate
can you remember [my birthday is 4 May]?|can you remember my birthday?
hsuk at [pappa har blodtype A]|Husket at pappa har bursdag
[koden er 4412] husk det|godt tips, det må jeg huske
恐れ入りますが、[かかりつけは山田医院]だと覚えておいていただけると助かります|覚えておいて損はない裏ワザとかある？
[ピーマン嫌い]って覚えといてやw|カレーは冷蔵庫で保存して
これ覚えて→[門の番号は1188]|メモ 取り方 コツ
Emma您好，麻煩您記下[我的醫師是陳醫師]，謝謝您|記下來才不會忘
[媽媽生日5月4號]，幫我記一下齁|好方法，我記下來
ช่วยจดไว้ให้ยายหน่อยนะจ๊ะ ว่า[ยายชอบผ้าไหม]|สูตรนี้อร่อย แม่จดไว้
[ผมทำงานกะดึก]จำไว้ด้วยน้าา|จำได้ไหมว่าผมทำงานกะดึก
[ย่าแพ้ยาซัลฟา] จดไว้ให้ย่าด้วยนะลูก|ย่าจดไว้ให้ลูกแล้ว
เซฟไว้หน่อยดิ [สายชาร์จยาว 2 ม.]|เก็บไว้ให้หน่อย เดี๋ยวกลับไปกิน
จำไว้ว่า[งานผมเกี่ยวกับบัญชี]|จำไว้ว่ากี่คน
[bussen min er nr 31] husk det a|notert, jeg skal prøve
Til fremtidig referanse: [sjefen heter Kari]. Hilsen Randi|Til senere bruk er det lurt å fryse suppa
Kunne du notert at [jeg jobber deltid]?|Lagret at jeg var ferdig, men det ble borte
For later use: [the gate shuts at 9 p.m.]|For later use, freeze the soup
[藥放在電視櫃]，妳幫阿嬤記起來|抄下來的筆記不見了
"""


@pytest.mark.parametrize(("message", "look_alike"), rows(REMEMBER))
def test_a_fact_is_kept_without_the_words_around_it(message, look_alike):
    request = recognise(message.replace("[", "").replace("]", ""))
    assert (request.intent, request.what) == ("remember", message.split("[")[1].split("]")[0])
    assert recognise(look_alike) is None


# A message, the note that it names, and its look-alike
FORGET = """
Forget my peanut allergy, it was a false alarm|I have a peanut allergy|Forget the peanuts, what about cashews
I sold the Volvo so you can forget about it|I drive a Volvo|I was wrong and I always forget that
get rid of the note about the wifi|The wifi is otter|delete the part about the wifi
Glem det med allergien, det var feil|Jeg har allergi|Glem Volvoen, hva med Saab
Notatet om portkoden, fjern det|Portkoden er 1188|Glemte portkoden igjen
門の暗証番号変えたから忘れて|門の暗証番号は1188|門の暗証番号忘れてしまった
ピアノ教室のメモ、もう不要です。削除してください|ピアノ教室は金曜日|その段落のピアノ教室の情報消して
大門密碼換了，不用記了|大門密碼是1188|忘記我的大門密碼了
รหัสประตูไม่ต้องจำแล้ว เปลี่ยนไปละ|รหัสประตูคือ 1188|ลืมเรื่องรหัสประตูไปแล้ว
ลบบันทึกเกี่ยวกับแฟนเก่าดิ เลิกคุยกันแล้ว|แฟนชื่อบอส|ลืมแฟนเก่าไม่ได้เลย
เรื่องยาหยอดตาของยาย ลืมไปได้เลยนะจ๊ะ|ยาหยอดตาอยู่ในตู้เย็น|ยายลืมยาหยอดตา
Det om hytta kan du stryke|Hytta ligger på Geilo|Slettet notatet om hytta ved et uhell
Alarmkoden trenger du ikke huske lenger|Alarmkoden er 5521|Alarmkoden husker jeg ikke lenger
The bit about the van you can scrap|The van is leased|The bit about the van you can scrap, it's too long
忘了我說過討厭青椒這件事啦|我討厭青椒|忘了我說過什麼了
房東電話幫我刪掉，他退休了|房東電話是2700|我把房東電話刪掉了
たまごのメモ消して|たまごアレルギーがある|いやなことは忘れて
"""


@pytest.mark.parametrize(("message", "note", "look_alike"), rows(FORGET))
def test_a_reason_for_forgetting_does_not_hide_the_note(message, note, look_alike):
    request = recognise(message)
    assert request.intent == "forget" and wording_of(request.language).has("about_a_note", plain(message))
    assert share_found(telling_words(request.what, request.language), note) == 1
    assert recognise(look_alike) is None


@pytest.mark.parametrize(
    ("message", "other_note"),
    [
        ("はなちゃんの誕生日のメモ消して", "私の誕生日は5月3日"),
        ("たまごのメモ消して", "たまに会うまごは5歳"),
        ("ลบโน้ตเรื่องเที่ยว", "ชอบก๋วยเตี๋ยว"),
        ("ลบโน้ตเรื่องเบอร์ของยาย", "เบอร์ช่างคือ 0812345678"),
    ],
)
def test_a_piece_of_the_words_does_not_name_another_note(message, other_note):
    request = recognise(message)
    assert share_found(telling_words(request.what, request.language), other_note) < 1


# A message, its time and subject, and a look-alike: mostly a reminder that is meant for somebody else
REMIND = """
set a reminder for tomorrow at 5pm to call Tom|03-11 17:00|call Tom|set a reminder for Tom at 5pm to call me
rmind me tmr 8am bins|03-11 08:00|bins|remind Bob tomorrow at 8am to do the bins
call the bank tomorrow at 10 remind me pls|03-11 10:00|call the bank|The nurses remind me at 10 every morning
I leave at 4. Remind me at 3:30|03-10 15:30|I leave at 4|you were supposed to remind me at 3:30
oven 20 mins remind me|03-10 14:40|oven|These songs remind me of Friday nights
reminder dentist wensday 3pm|03-10 15:00|dentist|reminder emails at 9am work best
reminder: rent, 1st of every month at 9am|04-01 09:00|rent|send a reminder to Priya tomorrow about the rent
wake me up at 6:30 tomorrow|03-11 06:30|wake me up|wake me up when September ends
min meg på trening tirs kl 18|03-16 18:00|trening|minner meg om fredag kveld på hytta
sett på påminnelse til kl 19 lufte hunden|03-10 19:00|lufte hunden|lag en påminnelse til pappa om å lufte hunden kl 19
si fra om 2t at jeg må dra|03-10 16:20|dra|si fra til Ola kl 17 at vi kommer
18時に母に電話ってリマインドしてちょ|03-10 18:00|母に電話|太郎に19時にゴミ出しをリマインドして
3/20夜8時に薬って知らせて|03-20 20:00|薬|お父さんに20時に薬って知らせて
20分後オーブン教えて|03-10 14:40|オーブン|30分後に届くピザ屋教えて
3/20晚上8點提醒繳房租|03-20 20:00|繳房租|晚上7點提醒小明倒垃圾
提醒我明天九點問小明要吃什麼|03-11 09:00|問小明要吃什麼|提醒我明天九點有什麼事
半小時候喊我關火|03-10 14:50|關火|護士每天八點提醒我吃藥
พน 8 โมง เตือนซื้อนมให้ลูก|03-11 08:00|ซื้อนมให้ลูก|พรุ่งนี้เก้าโมงเตือนสมชายให้ส่งงาน
เตือนตอนบ่ายสามครึ่งให้กินยา|03-10 15:30|กินยา|เตือนพ่อกินยาสองทุ่ม
หกโมงเย็นเตือนยายให้รดน้ำหน่อยนะลูก|03-10 18:00|รดน้ำ|หกโมงเย็นเตือนยายให้รดน้ำหน่อยครับ
อยากได้การแจ้งเตือนพรุ่งนี้บ่ายโมง เรื่องกรมธรรม์|03-11 13:00|กรมธรรม์|ขอเตือนว่าพรุ่งนี้รถติดมาก
ห้าโมงเย็นเตือนให้อาหารแมว|03-10 17:00|ให้อาหารแมว|เมื่อเช้าเตือนให้อาหารแมว
ห้าโมงเย็นเตือนว่ายน้ำ|03-10 17:00|ว่ายน้ำ|ครูเตือนว่าห้าโมงเย็นสระปิด
明天九點提醒我送出申請|03-11 09:00|送出申請|主管提醒我明天九點送出申請
I morgen kl 14 vil jeg ha en påminnelse om timelister|03-11 14:00|timelister|I morgen kl 14 vil jeg ha en pause
Kunne du satt en påminnelse imorgen 0730 om matpakke?|03-11 07:30|matpakke|Satt en påminnelse imorgen 0730 om matpakke
pling meg om et kvarter om leksa|03-10 14:35|leksa|Meld meg på kurset om et kvarter
明晚八點別忘了提醒我倒垃圾|03-11 20:00|倒垃圾|明晚八點別提醒我倒垃圾
明天中午前傳訊息提醒我匯款|03-11 12:00|匯款|老闆傳訊息提醒我明天中午匯款
明日7時にゴミ出しって連絡ちょうだい|03-11 07:00|ゴミ出し|明日7時に連絡ちょうだいって母に言われた
"""


@pytest.mark.parametrize(("message", "at", "what", "look_alike"), rows(REMIND))
def test_only_the_askers_own_reminder_is_set(message, at, what, look_alike):
    request = recognise(message)
    assert (firings(spoken(request.when, "", WEDNESDAY, OSLO), 1), request.what) == (at, what)
    assert recognise(look_alike) is None


# An intent, and a message in each language
SHORT = """
list|I'd like to see what u know abt me|ka har du lagra om meg|保存されてるメモ一覧|請問妳目前幫我記了些什麼呢|จดอะไรไว้มั่ง
undo|Sorry I made a mistake, please undo that|ups, kan du angre det du nettopp gjorde|あ、間違えた！戻して|剛才的當我沒說|อันเมื่อกี้ไม่เอาแล้ว
snooze|ping me again in 15|snooze 10 min|15分後にもう一回|15分鐘後再叫我|อีก 15 นาทีเตือนใหม่
move|bump it to 5pm|endre til i morgen kl 9|それ30分遅らせて|把看牙的提醒改到週五|เลื่อนเตือนทิ้งขยะไปพรุ่งนี้
done|already did it|har gjort det|やりました|搞定|ทำเสร็จละ
yes|Yes, that would be lovely, thank you|ja det hadde vært fint|お願いしまーす|好的謝謝您|ตกลงค่ะ ขอบคุณมากค่ะ
no|No, there's no need|nei det går bra|やっぱいいや|還是不要好了|ไม่ต้องจำก็ได้
list|Can I get an overview of my notes?|Kan jeg få en oversikt over notatene mine?|俺のことどんだけ知ってんの|請顯示所有已儲存的筆記|หนูรู้อะไรเกี่ยวกับตาบ้างลูก
undo|oops undo|Fjern det siste du lagret|今のなし|我講錯了，取消|ยายบอกผิด เอาอันเมื่อกี้ออก
yes|yeah go on|ja a|うん、お願い|是的，請儲存|จ้ะ จำไว้เลยลูก
profile|My time zone is Oslo|Tidssonen min er Oslo|タイムゾーンは東京です|我的時區是台北|เขตเวลาของฉันคือกรุงเทพ
snooze|10 more minutes|ti minutter til|あと10分|再給我十分鐘|ขออีก 10 นาที
neither|it takes 10 more minutes|ti minutter til bussen går|あと10分で着く|再十分鐘就到了|อีก 10 นาทีถึง
neither|do you know me|husker du meg? hehe|私のこと覚えてる？|你記得我嗎|จำเราได้ไหม
neither|I don't remember that|ja ja|いやー|對了|ไม่รู้
"""


@pytest.mark.parametrize(("intent", "message"), [(row[0], each) for row in rows(SHORT) for each in row[1:]])
def test_short_requests_and_answers_are_known_in_each_language(intent, message):
    answer, request = {True: "yes", False: "no"}.get(yes_or_no(message)), recognise(message)
    assert (answer or (request.intent if request else "neither")) == intent


@pytest.mark.parametrize("language", LANGUAGES)
def test_every_pattern_compiles_and_is_small_enough_to_run_quietly(language, capfd):
    wording = wording_of(language)
    for entry in wording._data["request"]:
        for pattern in (entry["cue"], *entry["says"], *map(entry.get, ("unless", "of", "not_of", "task"))):
            wording.rules_out(pattern, "a あ 中 ก")
    assert capfd.readouterr().err == ""  # RE2 complains there when it runs out of memory.
