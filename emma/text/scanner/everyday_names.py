"""Tells a name from the everyday English or Norwegian word that is spelt like it, such as Will, May or Per."""

import re

from emma.text.search.vocabulary import STOP_WORDS

MONTHS = frozenset({"april", "may", "june", "august", "mai", "juni", "jan"})
ALSO_WORDS = """
    ace amber angel apple archer art ash autumn baker bank banks bar bass bay beach bear bell ben best bill bird bishop
    black blue bond book boss brook brown buck bud bush butler candy case cash chance charity chase cherry chip chuck
    clay cliff cook crystal daisy dale dawn day dean don dot drew duke earl faith fern field fish ford forest fox frank
    free frost gay gene ginger gold golden grace grant gray green grey guy hall harmony hazel heather hill holly honey
    hope house hunt hunter ice iris ivy jack jade jasmine jay jewel joy june king kit lake lane lily little long love
    major mark mason max may melody mercy miles mint moon net nice nick noon north olive page park pat patience pearl
    penny pepper pink poppy price prince rain ray red reed rice rich river rob robin rock rod rose ruby sage sandy sky
    small snow star sterling stone storm strong sue summer sun sunny tin violet wade wall ward warren west white will
    willow win winter wise wolf wood young admin guest test user mum mom dad baby
    alt ask bakke berg bjørk bjørn bo borg bror dag dal eng even frank frøken gro gry hage hans hauk haug hege helge
    inga jo kai kjell knut lie lin liv lund lykke mai mo mor far nes odd orm per rein ro rose rune sand siv skog sol
    stein stig strand tale tom tone tor tore trygg tur ulv ur varg vår øde ørn ås
"""
EVERYDAY = frozenset(ALSO_WORDS.split()) | MONTHS | STOP_WORDS

OPENS_A_SENTENCE = re.compile(r"(?:\A|[.!?:\n])[\s\"“*-]*\Z")
# What follows a verb that opens a sentence, and hardly ever a name: "Will you", "Mark the", "Hope it"
AFTER_A_VERB = re.compile(r" (?:I|you|we|he|she|they|it|this|that|there|the|a|an|your|my|our|be|not|all|someone)\b")
BEFORE_A_MONTH = re.compile(
    r"(?i)(?:\d(?:st|nd|rd|th|\.)?(?: of)?|\b(?:in|until|since|early|late|mid|next|last))[ -]\Z"
)
AFTER_A_MONTH = re.compile(r" \d")
REACH = 24


def is_a_word_here(text: str, start: int, end: int) -> bool:
    """Returns whether a match of a name is more likely the everyday word. In doubt, a capital makes it the name."""
    word, before = text[start:end], text[max(0, start - REACH) : start]
    if word.lower() not in EVERYDAY and word.lower().removesuffix("s") not in EVERYDAY:
        return False
    if word.lower() in MONTHS and (BEFORE_A_MONTH.search(before) or AFTER_A_MONTH.match(text, end)):
        return True
    return word.islower() or bool(OPENS_A_SENTENCE.search(before) and AFTER_A_VERB.match(text, end))
