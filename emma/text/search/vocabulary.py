"""What a stemmer does not know about English and Norwegian."""

# Indexed like any other word, but left out of a query that has better ones. A word that means something in the other
# language, such as "men" or "and" (a duck), goes by its commoner use.
_STOP_WORDS = """
    a about after again all also am an and any are as at be because been before being both but by can could did do does
    doing don done each for from had has have having he her here hers him his how i if in into is it its just ll m me
    might more most my no nor not of off on or other our out re s shall she should so some such t than that the their
    them then there these they this those to too up us ve very was we were what when where which while who whom whose
    why with would you your
    av ble da de deg dei dem den denne der dere det dette din ditt du eller en er et etter fra han hans har henne hun
    hva hvem hvilke hvilken hvor hvordan hvorfor ikke jeg kan med meg min mitt noe noen og om pa seg skal som til var
    vi vil
"""
STOP_WORDS = frozenset(_STOP_WORDS.split())

_IRREGULAR = """
    become:became begin:began,begun break:broke,broken bring:brought build:built buy:bought catch:caught
    child:children choose:chose,chosen come:came dig:dug draw:drew,drawn drink:drank,drunk drive:drove,driven
    eat:ate,eaten fall:fell,fallen feed:fed feel:felt fight:fought find:found fly:flew,flown foot:feet
    forget:forgot,forgotten get:got,gotten give:gave,given go:went,gone,goes grow:grew,grown hear:heard hide:hid,hidden
    hold:held keep:kept know:knew,known lead:led learn:learnt lend:lent lose:lost make:made man:men mean:meant meet:met
    mouse:mice pay:paid person:people ride:rode,ridden run:ran say:said see:saw,seen seek:sought sell:sold send:sent
    shoot:shot sing:sang,sung sit:sat sleep:slept speak:spoke,spoken spend:spent stand:stood steal:stole,stolen
    swim:swam take:took,taken teach:taught tell:told think:thought throw:threw,thrown tooth:teeth wake:woke
    wear:wore,worn wife:wives win:won woman:women write:wrote,written
    mother:mom,mum,moms,mums father:dad,dads child:kid,kids favorite:favourite,fave,fav color:colour
    picture:pic,pics,photo,photos
"""
BASE_FORMS = {
    form: base for base, forms in (entry.split(":") for entry in _IRREGULAR.split()) for form in forms.split(",")
}

# A message that has no telling words but these asks for nothing.
SMALL_TALK = frozenset(
    """
    hi hello hey thanks thank please ok okay yes emma good morning afternoon evening night bye cheers great lol haha
    hei heisann hallo takk tusen morgen kveld natt supert flott greit hjelpen
    こんにちは こんばんは おはよう おはようございます おやすみ おやすみなさい ありがとう ありがとうございます エマ
    你好 您好 哈囉 早安 午安 晚安 謝謝 謝謝你 再見 掰掰
    สวัสดี สวัสดีค่ะ สวัสดีครับ หวัดดี ขอบคุณ ขอบคุณค่ะ ขอบคุณครับ ขอบคุณมาก แล้วเจอกัน เป็นไงบ้าง สบายดีไหม
    """.split()  # noqa: SIM905
)
